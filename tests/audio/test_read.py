import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio import read
from aligner.audio.read import open_audio
from aligner.errors import AudioError

RATE = 16_000


def sweep(rate=RATE, seconds=3.0):
    t = np.arange(round(rate * seconds)) / rate
    return (0.5 * np.sin(2 * np.pi * (200 + 300 * t) * t)).astype(np.float32)


def samples(audio, **options):
    blocks = list(open_audio(audio, **options).blocks())
    assert all(block.dtype == np.float32 and block.ndim == 1 for block in blocks)
    return np.concatenate(blocks)


def assert_close(got, wanted, tolerance=0.02):
    assert len(got) == len(wanted)
    assert np.sqrt(np.mean((got - wanted) ** 2)) < tolerance


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.wav", "PCM_U8", 8_000),
        ("a.wav", "PCM_16", 44_100),
        ("A.WAV", "PCM_24", 96_000),
        ("a.wav", "PCM_32", 16_000),
        ("a.wav", "FLOAT", 22_050),
        ("a.wav", "DOUBLE", 48_000),
        ("a.wav", "ULAW", 8_000),
        ("a.rf64", "PCM_16", 16_000),
        ("a.aiff", "PCM_16", 44_100),
        ("naïve 録音: 1.flac", "PCM_16", 44_100),
        ("a.ogg", "VORBIS", 44_100),
        ("a.ogg", "OPUS", 48_000),
        ("a.mp3", None, 44_100),
    ],
)
def test_a_file_gives_its_sound_at_16_khz_with_no_lag(tmp_path, name, subtype, rate):
    soundfile.write(tmp_path / name, sweep(rate), rate, subtype)
    recording = open_audio(tmp_path / name)
    assert recording.path == recording.name == str(tmp_path / name)
    assert recording.duration_hint == pytest.approx(3, abs=0.1)
    assert_close(samples(tmp_path / name), sweep())
    assert_close(samples(tmp_path / name, offset=2.2, duration=0.5), sweep()[35_200:43_200])


def test_the_content_decides_and_not_the_extension(tmp_path):
    for name in ("a.mp3", "a.raw", "a"):
        soundfile.write(tmp_path / name, sweep(), RATE, format="WAV")
        assert_close(samples(tmp_path / name), sweep())


def test_blocks_can_be_read_twice_and_side_by_side(tmp_path):
    soundfile.write(tmp_path / "a.flac", sweep(44_100), 44_100)
    recording = open_audio(tmp_path / "a.flac")
    assert all(np.array_equal(a, b) for a, b in zip(recording.blocks(), recording.blocks(), strict=True))


def test_memory_does_not_grow_with_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((8_000 * 300, 2), np.int16), 8_000)
    tracemalloc.start()
    n_samples = sum(map(len, open_audio(tmp_path / "a.wav").blocks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_samples == 300 * RATE
    assert peak < 2_000_000


def test_pyav_is_not_imported_for_a_flac_file(tmp_path):
    soundfile.write(tmp_path / "a.flac", sweep(), RATE)
    code = "import sys; from aligner.audio.read import open_audio; list(open_audio(sys.argv[1]).blocks())"
    subprocess.run([sys.executable, "-c", code + "; assert 'av' not in sys.modules", tmp_path / "a.flac"], check=True)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float64),
        lambda x: (x * 32768).astype(np.int16),
        lambda x: (x * 32768).astype(np.int64),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 128 + 128).astype(np.uint8),
        lambda x: x * 32768,
        lambda x: x[None, None],
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], axis=1),
        lambda x: torch.tensor(x, requires_grad=True)[None],
        lambda x: torch.tensor(x).bfloat16(),
    ],
)
def test_arrays_of_any_type_and_layout(convert):
    assert_close(samples(convert(sweep())), sweep())


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    rate=st.sampled_from([8_000, 11_025, 16_000, 44_100, 48_000]),
    offset_ms=st.integers(0, 2_900),
    duration_ms=st.integers(10, 4_000),
)
def test_a_part_has_the_length_that_was_asked_for(rate, offset_ms, duration_ms):
    part = samples(sweep(rate), sample_rate=rate, offset=offset_ms / 1000, duration=duration_ms / 1000)
    assert abs(len(part) - 16 * min(duration_ms, 3_000 - offset_ms)) <= 2


def test_a_channel_is_picked_by_its_number():
    stereo = np.stack([np.zeros_like(sweep()), sweep()])
    assert not samples(stereo, channel=1).any()
    assert np.array_equal(samples(stereo, channel=2), sweep())
    assert np.array_equal(samples(stereo), sweep() / 2)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.lists(st.sampled_from([-1, 1]), min_size=3, max_size=3), min_size=2, max_size=2))
def test_channels_in_opposite_phase_are_not_lost_even_for_a_while(signs):
    stereo = np.repeat(np.array(signs, np.float32), RATE, axis=1) * sweep()
    assert (samples(stereo).reshape(3, -1).std(axis=1) > 0.34).all()


@pytest.mark.parametrize(
    ("audio", "options", "message"),
    [
        (np.array([0.0, np.nan]), {}, "NaN"),
        (np.zeros(0), {}, "empty"),
        (np.zeros((2, 2, 100)), {}, "shape"),
        (np.zeros((80, 3000)), {}, "shape"),
        (np.zeros(100, complex), {}, "complex"),
        (b"", {}, "the audio bytes: it is empty"),
        (b"RIFF\0\1", {}, "the audio bytes: this is not audio"),
        (None, {}, "not NoneType"),
        (np.zeros(100), {"sample_rate": 44.1}, "sample rate"),
        (np.zeros(100), {"channel": 0}, "counts from 1"),
        (np.zeros(100), {"channel": 2}, "no channel 2; it has 1"),
        (np.zeros(100), {"audio_stream": 2}, "no audio stream 2"),
        (np.zeros(100), {"offset": -1}, "offset"),
        (np.zeros(100), {"offset": 1}, "no sound in it after 1 s"),
        (np.zeros(100), {"duration": 0}, "duration"),
        ("missing.wav", {}, "missing.wav: no such file"),
        ("What was said.\nAnd more.", {}, "swapped"),
    ],
)
def test_bad_arguments_are_refused_at_once(audio, options, message):
    with pytest.raises(AudioError, match=message) as caught:
        open_audio(audio, **options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"Hello, world.\n", "swapped"),
        ("Привет, мир.".encode("utf-16"), "swapped"),
        ("Hello, world.".encode("utf-16-be"), "swapped"),
        (np.random.default_rng(0).bytes(20_000), "not audio"),
        (b"RIFF\x24\x10\0\0WAVEfmt ", "cut off"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_recording_is_refused_at_once(tmp_path, capfd, content, message):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"a.wav: .*{message}"):
        open_audio(tmp_path / "a.wav")
    assert capfd.readouterr().err == ""


def test_a_folder_a_header_alone_and_nan_are_refused(tmp_path):
    with pytest.raises(AudioError, match="folder"):
        open_audio(tmp_path)
    soundfile.write(tmp_path / "a.wav", np.zeros(0), RATE)
    with pytest.raises(AudioError, match="no sound"):
        open_audio(tmp_path / "a.wav")
    soundfile.write(tmp_path / "a.wav", np.full(100, np.nan), RATE, "FLOAT")
    with pytest.raises(AudioError, match="NaN"):
        samples(tmp_path / "a.wav")


@pytest.mark.parametrize("extension", ["wav", "rf64", "aiff", "nist", "flac", "ogg", "mp3"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_cut_off_file_is_refused_at_once(tmp_path, capfd, extension, share):
    path = tmp_path / f"a.{extension}"
    soundfile.write(path, sweep(), RATE)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(AudioError, match="cut off"):
        open_audio(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("placeholder", [0, 0x7FFF_F000, 0x7FFF_FFFF, 0xFFFF_FFFF])
def test_a_streamed_wav_is_read_whole(tmp_path, placeholder):
    soundfile.write(tmp_path / "a.wav", sweep(), RATE)
    data = bytearray((tmp_path / "a.wav").read_bytes())
    data[4:8] = data[40:44] = placeholder.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(data)
    assert open_audio(tmp_path / "a.wav").duration_hint == pytest.approx(3, abs=0.01)
    assert_close(samples(tmp_path / "a.wav"), sweep())


def test_chained_ogg_is_read_whole(tmp_path):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.ogg", sweep(), RATE, "OPUS")
    (tmp_path / "c.ogg").write_bytes((tmp_path / "a.ogg").read_bytes() + (tmp_path / "b.ogg").read_bytes())
    assert len(samples(tmp_path / "c.ogg")) / RATE == pytest.approx(6, abs=0.05)


def test_a_hole_in_an_ogg_file_is_reported(tmp_path, caplog):
    soundfile.write(tmp_path / "a.ogg", sweep(seconds=6), RATE, "OPUS")
    data = bytearray((tmp_path / "a.ogg").read_bytes())
    data[len(data) // 2] ^= 0xFF
    (tmp_path / "a.ogg").write_bytes(data)
    samples(tmp_path / "a.ogg")
    assert "a.ogg is damaged" in caplog.text


def test_the_limit_on_duration_counts_only_the_part(monkeypatch):
    monkeypatch.setattr(read, "MAX_AUDIO_HOURS", 2 / 3600)
    with pytest.raises(AudioError, match="limit"):
        open_audio(sweep())
    assert len(samples(sweep(), duration=1)) == RATE
