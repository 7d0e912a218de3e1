"""Long lossy files give the same samples and warnings in parts as in one. Here the parts are made short."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio import container, parts, sndfile
from aligner.audio.read import open_audio
from aligner.base.pool import Pool

NOISE = np.random.default_rng(0).normal(0, 0.1, 8 * 48_000).astype(np.float32)


def read(path, **options):
    recording = open_audio(path, **options)
    return np.concatenate(list(recording.blocks())).tobytes(), recording.warnings, recording.unsure


@pytest.fixture
def compare(monkeypatch):
    """Asserts that a file reads the same in parts, and gives how many the pool was asked for."""

    def compare(path, in_children=False):
        expected, asked = read(path), []

        class Counting(Pool):
            def __init__(self, target, size, **_):
                super().__init__(target, 1, in_children)

            def submit(self, *call):
                asked.append(call)
                return super().submit(*call)

        small = {
            "_SHORTEST_S": 1,
            "N_THREADS": 4,
            "_N_LEADING": 120,
            "_N_RUN_UP": 50,
            "_PART": 40_000,
            "Pool": Counting,
        }
        with monkeypatch.context() as patch:
            for name, value in small.items():
                patch.setattr(parts, name, value)
            assert read(path) == expected
        return len(asked)

    return compare


@pytest.fixture
def mp3(encode, tmp_path):
    return encode(tmp_path / "a.mp3", "libmp3lame", NOISE, rate=48_000)


def test_children_decode_an_mp3_without_a_second_reading(mp3, compare, monkeypatch):
    monkeypatch.setattr(container, "Unjoinable", ())  # so that it is not caught
    assert compare(mp3, in_children=True) > 3


@pytest.mark.parametrize(
    ("name", "codec", "tuning"),
    [
        ("a.m4a", "aac", {"aac_pns": "0"}),
        ("a.mkv", "libmp3lame", {}),
        ("a.webm", "libopus", {"application": "lowdelay"}),
    ],
)
@pytest.mark.parametrize("fault", ["none", "gap", "overwritten"])
def test_a_container_reads_the_same(encode, compare, tmp_path, name, codec, tuning, fault):
    tone = np.sin(np.arange(len(NOISE)) ** 1.2 / 100, dtype=np.float32) / 4
    skip = range(220, 260) if fault == "gap" else range(0)
    path = encode(tmp_path / name, codec, tone, rate=48_000, skip=skip, tuning=tuning)
    if fault == "overwritten":
        content = bytearray(path.read_bytes())
        content[(at := len(content) * 2 // 3) : at + 1000] = b"\xff" * 1000
        path.write_bytes(content)
    assert compare(path) > 0


@pytest.mark.parametrize(("name", "codec", "rate"), [("a.m4a", "aac", 48_000), ("a.webm", "libopus", 8000)])
def test_substituted_noise_and_opus_s_speech_mode_are_decoded_in_one(encode, compare, tmp_path, name, codec, rate):
    tuning = {"application": "voip"} if codec == "libopus" else {}
    assert compare(encode(tmp_path / name, codec, NOISE[: 8 * rate], rate=rate, tuning=tuning)) == 0


def test_a_part_that_does_not_join_is_not_used(mp3, compare, monkeypatch):
    decode, gains = parts.Codec.decode, iter([1, 1, 1])
    monkeypatch.setattr(parts.Codec, "decode", lambda *args: decode(*args) * next(gains, 0.5))
    assert compare(mp3) > 3


def test_a_pyav_that_hides_side_data_decodes_in_one(mp3, compare, monkeypatch):
    monkeypatch.setattr(parts, "hasattr", lambda *args: False, raising=False)
    assert compare(mp3) == 0


@settings(max_examples=6)
@given(st.integers(1, 3), st.integers(0, 5))
def test_ogg_opus_reads_the_same_whether_or_not_its_parts_join(samples, run_up_s, offset):
    path = samples / "forms.opus"
    expected = read(path, offset=offset, duration=24)
    small = {"N_THREADS": 2, "_PART": 1, "_OPUS_BEFORE_THREADS_S": 3, "_OPUS_PART_S": 5, "_OPUS_RUN_UP_S": run_up_s}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in small.items():
            patch.setattr(sndfile, name, value)
        assert read(path, offset=offset, duration=24) == expected
        sizes = [len(block) for block in open_audio(path).blocks(any_size=True)]
    assert sum(sizes) == soundfile.info(path).frames
    assert max(sizes) == 5 * 16_000
