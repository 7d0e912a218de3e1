from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio.read import open_audio
from aligner.errors import AudioError

RATE = 16_000
REAL = Path(__file__).resolve().parents[3] / "shared" / "data" / "real"


def sweep(seconds=4.0):
    t = np.arange(round(RATE * seconds)) / RATE
    return (0.5 * np.sin(2 * np.pi * (200 + 300 * t) * t)).astype(np.float32)


def write(path, codec, *tracks, video=False, options=None, codec_options=None):
    """Each track is a list of (start in seconds, samples)."""
    with av.open(str(path), "w", options=options) as container:
        streams = [container.add_stream(codec, RATE, codec_options, layout="mono") for _ in tracks]
        if video:
            pictures = container.add_stream("mpeg4", 2, width=16, height=16)
            for _ in range(4):
                container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            container.mux(pictures.encode())
        for stream, track in zip(streams, tracks, strict=True):
            for start_s, sound in track:
                for at in range(0, len(sound), 800):
                    frame = av.AudioFrame.from_ndarray(sound[None, at : at + 800], "flt", "mono")
                    frame.rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(start_s * RATE) + at
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


def samples(path, **options):
    return np.concatenate(list(open_audio(path, **options).blocks()))


def lag_ms(late, early):
    n = 2**19
    at = np.fft.irfft(np.fft.rfft(late, n) * np.fft.rfft(early, n).conj()).argmax()
    return ((at + n // 2) % n - n // 2) / 16


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.m4a", "alac"), ("a.webm", "libopus"), ("a.mkv", "flac"), ("a.mp3", "mp3")]
)
def test_the_delay_of_the_encoder_is_left_out(tmp_path, name, codec):
    path = write(tmp_path / name, codec, [(0, sweep())])
    if codec == "mp3":  # PyAV 19 states a delay that is 529 samples short
        soundfile.write(path, sweep(), RATE)
    assert abs(lag_ms(samples(path), sweep())) <= 1
    part = samples(path, offset=2.5, duration=1)
    assert len(part) == RATE
    assert abs(lag_ms(part, sweep()[40_000:56_000])) <= 2


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "flac"), ("a.ts", "mp2")])
def test_sound_that_starts_after_the_picture_keeps_its_time(tmp_path, name, codec):
    path = write(tmp_path / name, codec, [(1.5, sweep())], video=True)
    assert lag_ms(samples(path), sweep()) == pytest.approx(1_500, abs=2)


def test_a_gap_in_the_time_stamps_is_silence(tmp_path):
    path = write(tmp_path / "a.mkv", "pcm_f32le", [(0, sweep(1)), (3, sweep(1))])
    assert np.array_equal(samples(path), np.concatenate([sweep(1), np.zeros(2 * RATE), sweep(1)]))


def test_an_audio_stream_is_picked_by_its_number(tmp_path, caplog):
    path = write(tmp_path / "a.mkv", "flac", [(0, sweep(1))], [(0, sweep(2))])
    assert len(samples(path, audio_stream=2)) == 2 * RATE
    assert not caplog.text
    assert len(samples(path)) == RATE
    assert "`audio_stream=` picks another" in caplog.text
    with pytest.raises(AudioError, match="no audio stream 3"):
        open_audio(path, audio_stream=3)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.m4a", "aac"), ("a.avi", "mp3")])
def test_tags_that_are_not_utf8_are_no_obstacle(tmp_path, name, codec):
    path = write(tmp_path / name, codec, [(0, sweep(1))])
    clean = samples(path)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe0v\xe9"))
    assert np.array_equal(samples(path), clean)


def test_a_silent_film_is_refused(tmp_path):
    with pytest.raises(AudioError, match="no audio stream"):
        open_audio(write(tmp_path / "a.mp4", "aac", video=True))


def test_a_vbr_mp3_with_no_length_header_is_read_whole(tmp_path, capfd, caplog):
    loud_then_silent = np.pad(np.random.default_rng(0).uniform(-0.5, 0.5, RATE).astype(np.float32), (0, 9 * RATE))
    variable = {"flags": "+qscale", "global_quality": "236"}
    path = write(
        tmp_path / "a.mp3", "mp3", [(0, loud_then_silent)], options={"write_xing": "0"}, codec_options=variable
    )
    path.write_bytes(path.read_bytes() + b"TAG" + bytes(125))
    assert len(samples(path)) / RATE == pytest.approx(10, abs=0.15)
    assert len(samples(path, offset=9, duration=0.5)) == RATE // 2
    assert capfd.readouterr().err == caplog.text == ""


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_a_cut_off_container_is_refused_at_once(tmp_path, name, codec):
    path = write(tmp_path / name, codec, [(0, sweep())])
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(AudioError, match="cut off"):
        open_audio(path)


@pytest.mark.parametrize(("name", "codec"), [("a.aac", "aac"), ("a.mp3", "mp3")])
def test_a_bare_stream_that_ends_inside_a_frame_gets_a_warning(tmp_path, caplog, name, codec):
    path = write(tmp_path / name, codec, [(0, sweep())], options={"write_xing": "0"} if codec == "mp3" else {})
    path.write_bytes(path.read_bytes()[:-3001])
    samples(path)
    assert "may be cut off" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.mp3", "mp3"), ("a.ogg", "libopus"), ("a.flac", "flac")]
)
def test_damage_gives_sound_or_one_line_and_prints_nothing(tmp_path, capfd, name, codec):
    path = write(tmp_path / name, codec, [(0, sweep(1))])
    whole = path.read_bytes()

    @settings(derandomize=True, deadline=None, max_examples=25)
    @given(st.integers(0, len(whole)), st.binary(max_size=40), st.integers(0, 40))
    def check(at, junk, n_lost):
        path.write_bytes(whole[:at] + junk + whole[at + n_lost :])
        with suppress(AudioError):
            assert np.isfinite(samples(path, duration=5)).all()

    check()
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(not REAL.exists(), reason="needs the evaluation recordings")
@pytest.mark.parametrize("extension", ["aac", "mp4", "webm"])
def test_one_recording_in_four_containers_is_on_one_clock(extension):
    assert abs(lag_ms(samples(REAL / f"sonnet_start.{extension}"), samples(REAL / "sonnet_start.ogg"))) <= 1
