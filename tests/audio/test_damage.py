"""Damage in the middle of a file gets one warning with its time, and a whole file gets none."""

import io
import random
import re
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio.ogg import Pages, check_pages
from aligner.audio.read import open_audio
from aligner.errors import AudioError

RATE = 16_000
FAULTS = Path(__file__).resolve().parents[3] / "shared" / "data" / "faults"
SHORT_UNITS = {"cluster_time_limit": "500"}
KEEP_THE_CLOCK = [
    ("a.webm", "libopus", {"options": SHORT_UNITS}),
    ("a.webm", "libopus", {"options": SHORT_UNITS | {"live": "1"}}),
    ("a.mkv", "pcm_s16le", {"options": SHORT_UNITS}),
    ("a.m4a", "aac", {}),
    ("a.ts", "aac", {}),
    ("a.mpg", "mp2", {}),
    ("a.wma", "wmav2", {}),
    ("a.opus", "libopus", {}),
    ("a.oga", "flac", {}),
    ("a.flac", "flac", {}),
    ("a.mxf", "pcm_s16le", {"rate": 48_000}),
    ("a.mp3", "mp3", {}),
    ("a.ac3", "ac3", {"rate": 32_000}),
    ("a.avi", "mp3", {}),
]
LOSE_THE_CLOCK = [("a.aac", "aac", {})]


def noise(seconds=12, rate=RATE):
    """It is loud in every other half second, which shows whether later sound keeps its time."""
    loud = np.arange(seconds * rate) // (rate // 2) % 2
    return (np.random.default_rng(0).uniform(-0.5, 0.5, len(loud)) * (0.1 + 0.9 * loud)).astype(np.float32)


def samples(audio, **options):
    return np.concatenate(list(open_audio(audio, **options).blocks()))


def levels(sound):
    return sound[: len(sound) // 1600 * 1600].reshape(-1, 1600).std(axis=1)


def spoil(path, from_s, to_s, junk=bytes):
    """Overwrites the bytes between two times."""
    with av.open(str(path)) as container:
        zero_s = (container.start_time or 0) / av.time_base
        packets = [p for p in container.demux(audio=0) if p.pos is not None and p.pts is not None]
        first, last = (next(p.pos for p in packets if p.pts * p.time_base - zero_s >= s) for s in (from_s, to_s))
    whole = path.read_bytes()
    path.write_bytes(whole[:first] + junk(last - first) + whole[last:])
    return path


def times(message):
    return [float(number) for number in re.findall(r"(\d+\.\d) s", message)]


@pytest.mark.parametrize("junk", [bytes, lambda n: random.Random(0).randbytes(n)], ids=["zeros", "junk"])
@pytest.mark.parametrize("case", KEEP_THE_CLOCK + LOSE_THE_CLOCK, ids=lambda case: f"{case[0]}-{case[1]}")
def test_a_hole_is_named_with_its_time(tmp_path, caplog, capfd, encode, case, junk):
    name, codec, how = case
    path = encode(tmp_path / name, codec, noise(rate=how.get("rate", RATE)), **how)
    whole = samples(path)
    samples(path, offset=9.5)
    assert not caplog.messages

    heard = samples(spoil(path, 5, 7, junk))
    (message,) = caplog.messages
    assert re.match(f"{path} .*is damaged", message)
    assert times(message)[0] == pytest.approx(5, abs=0.8)
    assert ("later times may be early" in message) == (case in LOSE_THE_CLOCK)
    if case in KEEP_THE_CLOCK:
        assert 6.5 < times(message)[-1] < 9
        assert levels(heard)[95:115] == pytest.approx(levels(whole)[95:115], abs=0.06)
    assert capfd.readouterr().err == ""


@cache
def loud_in_the_eleventh_second(kind, codec):
    sound = np.random.default_rng(0).uniform(-0.05, 0.05, 15 * RATE)
    sound[10 * RATE : 11 * RATE] *= 10
    soundfile.write(file := io.BytesIO(), sound, RATE, codec, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("n_bytes", [1, 3000])
@pytest.mark.parametrize("share", [0.05, 0.1, 0.5, 0.93])
@pytest.mark.parametrize(("kind", "codec"), [("FLAC", "PCM_16"), ("OGG", "VORBIS"), ("OGG", "OPUS")])
def test_a_failed_checksum_is_never_silent_and_moves_no_sound(tmp_path, caplog, kind, codec, share, n_bytes):
    """Also in the first sound, which would then pass for the start, and in the last."""
    path = tmp_path / "a.snd"
    content = bytearray(loud_in_the_eleventh_second(kind, codec))
    at = int(share * len(content))
    content[at : at + n_bytes] = bytes(byte ^ 1 for byte in content[at : at + n_bytes])
    path.write_bytes(content)
    assert np.flatnonzero(levels(samples(path)) > 0.15).tolist() == list(range(100, 110))
    assert "a.snd is damaged" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "mp2"), ("a.opus", "libopus")])
def test_a_long_hole_is_not_taken_for_a_new_clock(tmp_path, caplog, encode, name, codec):
    path = spoil(encode(tmp_path / name, codec, noise(40)), 10, 25)
    assert len(samples(path)) / RATE == pytest.approx(40, abs=0.2)
    assert times(caplog.text) == pytest.approx([10, 25], abs=1.1)


def test_a_hole_in_flash_video(tmp_path, caplog, encode):
    samples(spoil(encode(tmp_path / "a.flv", "aac", noise()), 5, 7))
    assert times(caplog.text) == pytest.approx([5, 7], abs=0.15)


def test_a_jump_in_a_broadcast_is_closed_and_named(tmp_path, caplog, encode):
    path = encode(tmp_path / "a.ts", "aac", noise(30), skip=range(80, 400))  # of 64 ms each
    assert len(samples(path)) / RATE == pytest.approx(30 - 320 * 0.064, abs=0.3)
    assert "jump in its clock" in caplog.text
    assert times(caplog.text) == pytest.approx([80 * 0.064], abs=0.5)


@pytest.mark.parametrize(("n_skipped", "expected"), [(20, []), (100, [2, 4])])
def test_a_gap_with_no_lost_bytes_may_be_a_pause(tmp_path, caplog, encode, n_skipped, expected):
    samples(encode(tmp_path / "a.webm", "libopus", noise(6), skip=range(100, 100 + n_skipped)))  # of 20 ms each
    assert times(caplog.text) == pytest.approx(expected, abs=0.11)
    assert all("paused" in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
        ("a.webm", "libopus", {"cluster_time_limit": "20000", "cluster_size_limit": "1000000"}),
        ("a.webm", "libopus", {"cluster_time_limit": "20000", "cluster_size_limit": "1000000", "live": "1"}),
    ],
)
def test_damage_that_ends_the_reading_says_so(tmp_path, caplog, encode, name, codec, options):
    path = encode(tmp_path / name, codec, noise(), options=options)
    samples(path)
    assert not caplog.messages
    heard_s = len(samples(spoil(path, 5, 7))) / RATE
    assert "cannot be read beyond" in caplog.text
    assert times(caplog.messages[-1]) == pytest.approx([heard_s], abs=0.1)
    assert heard_s == pytest.approx(5, abs=0.6)


def test_an_avi_that_is_shorter_than_it_says(tmp_path, caplog, encode):
    path = encode(tmp_path / "a.avi", "mp3", noise())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    heard_s = len(samples(path)) / RATE
    assert "before its stated length" in caplog.text
    assert times(caplog.text) == pytest.approx([heard_s], abs=0.1)


def test_each_place_is_named_once_and_only_for_the_part_that_is_read(tmp_path, caplog, encode):
    path = spoil(spoil(encode(tmp_path / "a.m4a", "aac", noise()), 8, 9), 2, 3)
    samples(path, offset=3.5, duration=3)
    assert not caplog.messages
    samples(path, offset=7, duration=3)
    assert times(caplog.text) == pytest.approx([8, 9], abs=0.15)
    caplog.clear()
    recording = open_audio(path)
    assert sum(map(len, recording.blocks())) == sum(map(len, recording.blocks()))
    assert times(caplog.text) == pytest.approx([2, 3, 8, 9], abs=0.15)


def test_a_file_that_is_mostly_damage_is_refused(tmp_path, encode):
    with pytest.raises(AudioError, match=r"a\.m4a: .*much of it"):
        samples(spoil(encode(tmp_path / "a.m4a", "aac", noise()), 1, 11))


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.aac", "aac"), ("a.ts", "mp2")])
def test_files_joined_end_to_end_are_not_damaged(tmp_path, caplog, encode, name, codec):
    path = encode(tmp_path / name, codec, noise(3))
    path.write_bytes(2 * path.read_bytes())
    assert len(samples(path)) / RATE == pytest.approx(6, abs=0.3)
    assert not caplog.messages


def test_any_wrong_byte_in_an_ogg_page_is_found(tmp_path):
    soundfile.write(path := tmp_path / "a.ogg", noise(3), RATE)
    whole = path.read_bytes()
    assert check_pages(str(path)) is Pages.WHOLE

    @settings(max_examples=100)
    @given(st.integers(0, len(whole) - 1), st.integers(1, 255))
    def check(at, flipped):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ flipped]) + whole[at + 1 :])
        assert check_pages(str(path)) is Pages.DAMAGED

    check()


@pytest.mark.skipif(not FAULTS.exists(), reason="needs the evaluation recordings")
def test_the_hole_in_the_lighthouse(caplog):
    samples(FAULTS / "lighthouse-hole.webm")
    assert "lighthouse-hole.webm is damaged from 5.4 s to 10.0 s" in caplog.text
