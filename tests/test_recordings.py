"""Which sound of a file is aligned, and what a result says of damage to it."""

import re
import sys
from base64 import b64decode
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile

from aligner import AlignerError, Alignment
from aligner.audio.read import open_audio
from aligner.cli.main import main
from aligner.engine.matching import tracks
from aligner.engine.request import open_request

RATE = 16_000
TEXT = """The old lighthouse stands at the end of the harbor.
Every evening, the keeper climbs the stairs and lights the lamp."""


@pytest.fixture(scope="module")
def speech(samples):
    return soundfile.read(samples / "lighthouse.flac", 8 * RATE, dtype="float32")[0]


@pytest.fixture(scope="module")
def other_speech(samples):
    return np.concatenate(list(open_audio(samples / "orchard.opus", duration=8).blocks()))


@pytest.fixture(scope="module")
def starts(samples):
    return [float(row.split()[0]) for row in (samples / "lighthouse.words.tsv").read_text().splitlines()[:21]]


def write(path, codec, *sounds, options=None):
    with av.open(str(path), "w", options=options) as container:
        streams = [container.add_stream(codec, RATE, layout="mono", bit_rate=48_000) for _ in sounds]
        for at in range(0, len(sounds[0]), RATE):
            for stream, sound in zip(streams, sounds, strict=True):
                frame = av.AudioFrame.from_ndarray(sound[None, at : at + RATE], "flt", "mono")
                frame.rate, frame.pts = RATE, at
                container.mux(stream.encode(frame))
        container.mux([packet for stream in streams for packet in stream.encode()])
    return path


def noise(like, n_channels):
    return np.random.default_rng(0).normal(0, like.std(), (len(like), n_channels)).astype(np.float32)


def test_speech_in_the_centre_is_heard_over_loud_channels(tiny, tmp_path, speech, starts):
    sound = 2 * noise(speech, 6)
    sound[:, 2] = speech
    soundfile.write(path := tmp_path / "a.flac", sound / 2, RATE)
    result = tiny.align(path, TEXT)
    assert result.verdict == "match" and result.made_with["centre_boost_db"] >= 15
    assert [word.start for word in result.words] == pytest.approx(starts, abs=0.1)
    assert "the keeper climbs the stairs" in tiny.align(path).text


def test_speech_outside_a_noisy_centre_keeps_the_plain_mix(pipeline, tmp_path, speech):
    sound = noise(speech, 6) * [0, 0, 1, 0, 0, 0] + speech[:, None] * [1, 1, 0, 0, 0, 0]
    soundfile.write(path := tmp_path / "a.flac", sound / 2, RATE)
    assert pipeline.choose_sound(open_request(path)).choices.made_with() == {}


def test_the_stream_that_matches_is_used_and_named(tiny, tmp_path, caplog, speech, other_speech, starts):
    path = write(tmp_path / "a.mkv", "flac", other_speech, speech)
    recording = open_audio(path)
    (result,) = tiny.align_many([(recording, TEXT)])
    assert result.verdict == "match" and result.made_with["audio_stream"] == 2
    assert [word.start for word in result.words] == pytest.approx(starts, abs=0.1)
    listing = "has audio streams 1 (no language), 2 (no language); using 2, which matches the text"
    assert result.warnings == (f"the recording {listing}",)
    assert np.concatenate(list(recording.as_used(result.made_with).blocks())) == pytest.approx(speech, abs=1e-4)
    assert caplog.messages == [f"{path} {listing}. `audio_stream=` picks another"]


@pytest.mark.parametrize(
    ("order", "text", "named"),
    [("os", None, None), ("os", TEXT, 1), ("ss", TEXT, None), ("qs", "Ein ganz anderer Satz über das Wetter.", None)],
    ids=["no text", "it is named", "both match", "none matches"],
)
def test_the_first_stream_stays(pipeline, tmp_path, speech, other_speech, order, text, named):
    sounds = {"s": speech, "o": other_speech, "q": 0 * speech}
    path = write(tmp_path / "a.mkv", "flac", *(sounds[key] for key in order))
    assert pipeline.choose_sound(open_request(path, text, audio_stream=named)).choices.made_with() == {
        "audio_stream": 1
    }


def test_a_stream_is_chosen_with_no_letter_head_too(pipeline, tmp_path, speech):
    request = open_request(write(tmp_path / "a.mkv", "flac", 0 * speech, speech), TEXT)
    headless = type("Timer", (), {"calibration": None})()
    assert tracks.choose_sound(
        request, headless, pipeline.policy, lambda items, _: pipeline.run(items)
    ).choices.made_with() == {"audio_stream": 2}


def test_one_stream_is_not_tried_first(pipeline, tmp_path, speech):
    request = open_request(write(tmp_path / "a.mkv", "flac", speech), TEXT)
    assert pipeline.choose_sound(request) is request


@pytest.mark.parametrize(("match", "most_s"), [(100.0, 8 * 120), (0.0, 7200)])
def test_eight_streams_of_a_film_cost_less_than_one_more_pass(pipeline, tmp_path, monkeypatch, speech, match, most_s):
    request = open_request(write(tmp_path / "a.mkv", "flac", *[speech[:RATE]] * 8), TEXT)
    request = replace(request, recording=replace(request.recording, duration_hint=7200))
    heard = []
    monkeypatch.setattr(tracks, "_excerpts", lambda _, starts_s: heard.extend(starts_s))
    monkeypatch.setattr(tracks._Judge, "__call__", lambda *_: tracks._Evidence(match))
    pipeline.choose_sound(request)
    assert 0 < 20 * len(heard) <= most_s
    assert len(heard) == 8 * len(set(heard)) and max(heard) - min(heard) > 5400


def damaged(path, codec, speech):
    """The second of sound from about 2 s on is overwritten."""
    content = bytearray(write(path, codec, speech).read_bytes())
    content[len(content) // 4 : len(content) // 4 + 6001] = bytes(6001)
    path.write_bytes(content)
    return path


def test_words_after_damage_keep_their_times_in_an_mp3(tiny, tmp_path, caplog, speech, starts):
    result = tiny.align(path := damaged(tmp_path / "a.mp3", "mp3", speech), TEXT)
    assert [word.start for word in result.words[10:]] == pytest.approx(starts[10:], abs=0.12)
    assert {word.status for word in result.words[10:]} == {"aligned"}
    (warning,) = result.warnings
    assert caplog.messages == [warning.replace("the recording", str(path))]
    result.save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json").warnings == (warning,)


@pytest.mark.parametrize("text", [TEXT, None, "A: " + TEXT.replace("\n", "\nB: ")], ids=["text", "none", "turns"])
def test_words_after_damage_are_uncertain_in_bare_aac(tiny, tmp_path, speech, text):
    result = tiny.align(damaged(tmp_path / "a.aac", "aac", speech), text)
    timed = [word for word in result.words if word.start is not None]
    assert timed[1].status == "aligned" and result.verdict == "partial"
    later = [word for word in timed if word.start > 3]
    assert len(later) >= 10 and all(word.status == "uncertain" and word.confidence <= 0.5 for word in later)
    (warning,) = result.warnings
    assert warning.startswith("the recording is damaged from") and "a.aac" not in warning


def test_the_page_of_the_command_plays_the_stream_that_was_used(pipeline, tmp_path, monkeypatch, speech):
    monkeypatch.setattr("aligner.api._latest", lambda *args: pipeline)
    path, page = write(tmp_path / "a.mkv", "flac", 0 * speech, speech), tmp_path / "a.html"
    (tmp_path / "a.txt").write_text(TEXT)
    with pytest.raises(SystemExit, match="0"):
        main([str(path), str(tmp_path / "a.txt"), "-o", str(page)])
    clip = b64decode(re.findall(r'class="clip">(.*?)<', page.read_text())[0])
    assert np.concatenate(list(open_audio(clip).blocks())).std() > speech.std() / 2


def test_sync_takes_the_stream_that_matches(tiny, tmp_path, speech, starts):
    first, second = TEXT.splitlines()
    late = f"1\n00:00:03,400 --> 00:00:06,100\n{first}\n\n2\n00:00:06,700 --> 00:00:10,600\n{second}\n"
    synced = tiny.sync(write(tmp_path / "a.mkv", "flac", 0 * speech, speech), late)
    times = re.findall(r"00:00:(\d+),(\d+) -->", synced.render())
    assert [float(".".join(time)) for time in times] == pytest.approx([starts[0], starts[10]], abs=0.15)


def test_tags_that_are_not_utf8_do_not_stop_a_file(tmp_path, speech):
    """PyAV needs an argument for this before version 19, and refuses that argument after."""
    path = write(tmp_path / "a.mkv", "flac", speech)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert np.concatenate(list(open_audio(path).blocks())) == pytest.approx(speech, abs=1e-4)


def test_without_pyav_an_mp3_is_read_and_a_film_names_it(tmp_path, monkeypatch, speech):
    mp3, film = write(tmp_path / "a.mp3", "mp3", speech), write(tmp_path / "a.mkv", "flac", speech)
    monkeypatch.setitem(sys.modules, "aligner.audio.container", None)
    assert open_audio(mp3).duration_hint == pytest.approx(8, abs=0.1)
    with pytest.raises(AlignerError, match="needs PyAV"):
        open_audio(film)
