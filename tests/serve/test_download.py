"""What the editor fetches besides its result: that in other formats, and its video."""

from dataclasses import replace
from urllib.parse import unquote

import pytest

from aligner import writers
from aligner.cli.dispatch import dispatch
from aligner.errors import OutputError
from aligner.result import Alignment
from aligner.serve.review import review_router

from ..formats.conftest import ffmpeg, program  # noqa: F401, TID252
from .test_listing import data_of


@pytest.fixture
def client(serving, tmp_path, clip, result):
    (tmp_path / "a.wav").write_bytes(clip.wav)
    replace(result, audio=str(tmp_path / "a.wav")).save(tmp_path / "a.json")
    with serving(routers=lambda service: [review_router(service, tmp_path)]) as client:
        yield client


def test_every_format_is_what_convert_makes_of_the_unsaved_state(client, tmp_path):
    data, before = data_of(client, "edit?name=a.json"), (tmp_path / "a.json").read_bytes()
    edited = before.replace(b"harbor", b"marina")
    (tmp_path / "edited.json").write_bytes(edited)
    assert [format["name"] for format in data["formats"]] == list(writers.FORMATS)
    files = {format["file"].lower() for format in data["formats"]}
    assert len(files - {"a.json", "a.txt"}) == len(writers.FORMATS)
    for format in data["formats"]:
        name, path = format["name"], tmp_path / format["file"]
        address = f"/review/{data['links']['download']}&format={name}&max_chars=20"
        answer = client.post(address, content=edited.replace(f"{tmp_path}/".encode(), b""))  # as a page has it
        try:
            dispatch(["convert", str(tmp_path / "edited.json"), "-o", str(path), "--format", name, "--max-chars=20"])
        except (OutputError, SystemExit) as stop:
            if not isinstance(stop, SystemExit) or stop.code:
                assert answer.status_code == 400, name
                continue
        assert answer.status_code == 200, answer.text
        if name in ("html", "eaf"):  # these hold a time, or a random number
            assert "marina" in answer.text and len(answer.content) == pytest.approx(path.stat().st_size, rel=0.01)
        else:
            assert answer.content == path.read_bytes(), name
    assert (tmp_path / "a.json").read_bytes() == before


@pytest.mark.parametrize(
    ("query", "change", "cause"),
    [
        ("format=mp3", {}, "'mp3' is not one of"),
        ("format=srt&max_chars=0", {}, "max_chars"),
        ("format=srt&dictionary=a.json", {}, "there is no field 'dictionary'"),
        ("format=srt", {"words": 3}, "words"),
        ("format=html", {"audio": "b.wav"}, "another recording"),
    ],
)
def test_a_bad_download_names_its_cause(client, query, change, cause):
    state = client.get("/review/result?name=a.json").json() | change
    answer = client.post(f"/review/download?name=a.json&{query}", json=state)
    assert answer.status_code == 400 and cause in answer.json()["error"]["message"]


def test_a_writers_warning_comes_with_the_download(client, tmp_path):
    replace(Alignment.load(tmp_path / "a.json"), duration=60).save(tmp_path / "a.json")
    answer = client.post("/review/download?name=a.json&format=html", content=(tmp_path / "a.json").read_bytes())
    (warning,) = map(unquote, answer.headers["X-Align-Warning"].split(", "))
    assert "lasts 3.3 s, but the result is of 60.0 s" in warning


def test_only_a_recording_with_a_picture_is_served_as_a_video(client, tmp_path, result, ffmpeg):  # noqa: F811
    assert "video" not in data_of(client, "edit?name=a.json")["links"]
    assert client.get("/review/video?name=a.json").status_code == 404
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=3", "-i", tmp_path / "a.wav", video := tmp_path / "v.mp4")
    replace(result, audio=str(video), extra={"batch": {"offset": 0.5}}).save(tmp_path / "v.json")
    data = data_of(client, "edit?name=v.json")
    answer = client.get(f"/review/{data['links']['video']}", headers={"Range": "bytes=10-99"})
    assert (answer.status_code, answer.content, data["videoOffset"]) == (206, video.read_bytes()[10:100], 0.5)


def test_a_style_is_an_upload_and_never_a_path(client, tmp_path, clip, result):
    (path := tmp_path / "house.ass").write_text(result.render("ass", font="Baskerville"), "utf-16")
    form, audio = {"transcript": clip.text, "format": "ass"}, {"audio": ("a.wav", clip.wav)}
    assert "Baskerville" in client.post("/v1/align", data=form, files=audio | {"style": path.read_bytes()}).text
    address = f"/review/download?name=a.json&format=ass&style={path}"
    assert client.post(address, content=(tmp_path / "a.json").read_bytes()).status_code == 400
