import io
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import UploadFile

from aligner import writers
from aligner.serve.form import open_order


def post(client, clip, files=(), **fields):
    return client.post("/v1/align", data=fields, files={"audio": ("talk.wav", clip.wav), **dict(files)})


def refused(response, status=400):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]


def test_the_answer_is_the_result_of_the_python_call(client, clip, result):
    response = post(client, clip, transcript=clip.text)
    assert response.json() == replace(result, audio="talk.wav").to_dict()
    assert response.headers["x-align-verdict"] == "match"


def test_options_reach_the_reader_and_the_writer(client, clip):
    text = "Thé old lighthouse stands\nat the end of the harbor.\n".encode("cp1252")
    options = {"encoding": "cp1252", "language": "en", "lines": "sentences", "max-chars": "80", "word_cues": "false"}
    response = post(client, clip, {"transcript": ("talk.txt", text)}, format="SRT", channel="", **options)
    assert response.text.splitlines()[2:3] == ["Thé old lighthouse stands at the end of the harbor."]


@pytest.mark.parametrize(
    "format", [name for name in writers.FORMATS if name not in (*writers.WITH_SOUND, *writers.BINARY)]
)
def test_every_format_is_what_the_result_renders(canned, clip, result, format):
    response = post(canned, clip, transcript=clip.text, format=format)
    assert response.text == replace(result, audio="talk.wav").render(format)


def test_a_page_has_the_uploaded_sound(canned, clip):
    response = post(canned, clip, transcript=clip.text, format="html")
    assert response.headers["content-type"].startswith("text/html")
    assert "talk.wav" in response.text and len(response.text) > 10_000


@pytest.mark.parametrize(
    ("fields", "files", "cause"),
    [
        ({"chanel": "1"}, {}, "did you mean channel?"),
        ({"channel": "0"}, {}, "channel: 0 is not in the range"),
        ({"channel": "2"}, {}, "talk.wav: there is no channel 2"),
        ({"language": ["en", "de"]}, {}, "language: it is given more than once"),
        ({"language": "Elvish"}, {}, "unknown language 'Elvish'"),
        ({"format": "odt"}, {}, "format: 'odt' is not one of"),
        ({"word_cues": "maybe"}, {}, "word_cues: 'maybe' is not a valid boolean"),
        ({"max_seconds": "nan"}, {}, "`max_seconds=` must be more than zero"),
        ({"model": "large"}, {}, "chosen when the server starts"),
        ({"output": "out.json"}, {}, "there is no field 'output'"),
        ({"transcript": ""}, {}, "transcript: it is empty"),
        ({"transcript": "talk.txt"}, {}, "opens no paths or URLs"),
        ({}, {"language": ("a.txt", b"en")}, "language: it must be text"),
        ({}, {"transcript": ("../notes.txt", b"fLaC\0")}, "notes.txt: this is audio"),
        ({}, {"audio": ("talk.wav", b"")}, "talk.wav: it is empty"),
        ({}, {"audio": ("talk.mp4", bytes(range(256)) * 9)}, "talk.mp4: this is not audio or video"),
        ({}, {"audio": (None, "samples/lighthouse.flac")}, "audio: the server opens no paths or URLs"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, clip, fields, files, cause):
    message = refused(post(client, clip, files, **fields))
    assert cause in message and tempfile.gettempdir() not in message


@pytest.mark.parametrize(
    ("fields", "files", "param", "code"),
    [
        ({"chanel": "1"}, {}, "chanel", "unknown_parameter"),
        ({"channel": "0"}, {}, "channel", "invalid_value"),
        ({"model": "large"}, {}, "model", "unsupported_parameter"),
        ({"language": "Elvish"}, {}, "language", "invalid_value"),
        ({"transcript": ""}, {}, "transcript", "invalid_value"),
        ({"transcript": "Hello"}, {"dictionary": ("a.dict", b"\n")}, "dictionary", "invalid_value"),
        ({}, {"audio": ("talk.wav", b"")}, "audio", "invalid_value"),
        ({"max_seconds": "nan"}, {}, None, "invalid_request"),
    ],
)
def test_a_refusal_names_the_field_at_fault(canned, clip, fields, files, param, code):
    error = post(canned, clip, files, **fields).json()["error"]
    assert (error["param"], error["code"]) == (param, code)


def test_a_body_that_is_no_form_is_refused(client):
    assert "multipart/form-data" in refused(client.post("/v1/align", json={"audio": "a.wav"}), 415)
    broken = client.post("/v1/align", content=b"no parts", headers={"content-type": "multipart/form-data; boundary=x"})
    assert "multipart" in refused(broken)
    assert "audio: it is missing" in refused(client.post("/v1/align", files={"transcript": (None, "Hello")}))


def test_a_transcript_that_names_a_file_is_only_text(clip, tmp_path):
    (private := tmp_path / "private").write_text("Not for clients")
    order = open_order([("audio", UploadFile(io.BytesIO(clip.wav))), ("transcript", str(private))])
    assert order.request.transcript.text == str(private)


def test_a_dictionary_is_an_upload_and_never_a_path(client, clip, tmp_path):
    (private := tmp_path / "private").write_text("old OW1 L D\nlighthouse L AY1 T HH AW2 S\nthe DH QQ7\n")
    assert "dictionary: the server opens no paths" in refused(post(client, clip, dictionary=str(private)))
    response = post(client, clip, {"dictionary": ("my.dict", private.read_bytes())}, transcript=clip.text)
    assert [phone["text"] for phone in response.json()["words"][1]["phones"]] == ["OW1", "L", "D"]
    assert any(each.startswith("my.dict: line 3") for each in response.headers.get_list("x-align-warning"))
    assert tempfile.gettempdir() not in response.text + str(response.headers)


def test_a_vocabulary_is_an_upload_and_never_a_path(client, clip, tmp_path):
    (private := tmp_path / "private").write_text("LightHouse\n")
    assert "vocabulary: the server opens no paths" in refused(post(client, clip, vocabulary=str(private)))
    assert "old LightHouse stands" in post(client, clip, {"vocabulary": ("a.txt", b"LightHouse\n")}).json()["text"]


def test_repeated_options_flags_and_a_word_in_place_of_a_file(clip):
    soundfile.write(stereo := io.BytesIO(), np.stack([clip.samples] * 2, 1), 16_000, format="WAV")
    fields = [("speaker", "A=2"), ("speaker", "B=1"), ("phones", "true"), ("dictionary", "ipa")]
    order = open_order([("audio", UploadFile(io.BytesIO(stereo.getvalue()))), ("transcript", "A: a\nB: i"), *fields])
    assert order.request.choices.speakers == {"A": 2, "B": 1} and order.request.lexicon


def test_an_uploaded_playlist_opens_no_other_file(client, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # so that the upload's copy lies beside it
    (private := tmp_path / "private.wav").write_bytes(clip.wav)
    concat = b"ffconcat version 1.0\n#\x01\nfile private.wav\n"  # the control character passes it off as no text
    hls = f"#EXTM3U\n#\x01\n#EXT-X-TARGETDURATION:4\n#EXTINF:3,\n{private}\n#EXT-X-ENDLIST\n".encode()
    for upload in (("list.ffconcat", concat), ("list.m3u8", hls)):
        assert "this is not audio" in refused(post(client, clip, {"audio": upload}, transcript=clip.text))


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", "\0", " ", "é" * 150])).map("".join))
def test_any_name_of_an_upload_stays_a_name(clip, name):
    audio, text = (UploadFile(io.BytesIO(data), filename=name) for data in (clip.wav, b"Hello"))
    request = open_order([("audio", audio), ("transcript", text)]).request
    assert request.transcript.text == "Hello"
    assert Path(request.recording.name).name == request.recording.name != ".."


def test_a_warning_goes_to_the_client_whose_file_it_is_about(client, clip):
    with av.open(file := io.BytesIO(), "w", format="matroska") as container:
        streams = [container.add_stream("pcm_s16le", rate=16_000, layout="mono") for _ in range(2)]
        frame = av.AudioFrame.from_ndarray(clip.samples[None], format="s16", layout="mono")
        frame.sample_rate = 16_000
        for stream in streams:
            container.mux([*stream.encode(frame), *stream.encode(None)])
    response = post(client, clip, {"audio": ("two.mkv", file.getvalue())}, transcript=clip.text)
    (warning,) = response.headers.get_list("x-align-warning")
    assert "two.mkv has audio streams" in warning
    assert "x-align-warning" not in post(client, clip, transcript=clip.text).headers


def test_a_recording_too_long_for_a_page_is_refused_before_the_work(canned, clip, monkeypatch):
    monkeypatch.setattr(writers, "MAX_PAGE_HOURS", 1 / 3600)
    monkeypatch.setattr(canned.service, "align", None)
    assert "talk.wav: a review page holds at most" in refused(post(canned, clip, format="html"))


def test_the_openapi_page_lists_the_options_and_needs_no_other_site(client):
    route = client.get("/openapi.json").json()["paths"]["/v1/align"]["post"]
    fields = route["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert {"audio", "transcript", "language", "format", "max_chars"} <= set(fields)
    assert "--" not in json.dumps(fields)
    page = client.get("/", follow_redirects=True).text
    assert "swagger" in page and "//" not in page.replace("// ", "")
    assert client.get("/health").json().items() >= {"status": "ok", "model": "tiny", "max_queue": 64}.items()
