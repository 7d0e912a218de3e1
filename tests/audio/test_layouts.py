"""A channel's number means the same in every format, and a file says whether it has a centre."""

import av
import numpy as np
import pytest
import soundfile

from aligner.audio.read import open_audio

RATE = 48_000
LAYOUTS = {3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}


def tones(n_channels, seconds=1):
    """Channel n has a tone of 20 (n + 1) Hz, which is low enough for an LFE."""
    hertz = 20 * (2 + np.arange(n_channels))
    return (0.2 * np.sin(2 * np.pi * np.arange(seconds * RATE)[:, None] / RATE * hertz)).astype(np.float32)


def write(path, codec, n_channels, codec_options=None, seconds=1):
    layout = LAYOUTS[n_channels]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, RATE, codec_options, layout=layout)
        frame = av.AudioFrame.from_ndarray(tones(n_channels, seconds).reshape(1, -1), "flt", layout)
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def numbers(path):
    """Which tone each channel holds."""
    sound = np.concatenate(list(open_audio(path).channels()))[-12_000:]
    return [round(hertz / 20) - 1 for hertz in np.abs(np.fft.rfft(sound, 16_000, axis=0)).argmax(0)]


@pytest.mark.parametrize("n_channels", LAYOUTS)
@pytest.mark.parametrize(("name", "codec"), [("a.opus", "libopus"), ("a.mka", "libopus"), ("a.flac", "flac")])
def test_channels_are_numbered_as_in_wav(tmp_path, name, codec, n_channels):
    # Left to itself, FFmpeg's encoder puts five or seven channels in the wrong order.
    path = write(tmp_path / name, codec, n_channels, {"mapping_family": "1"} if codec == "libopus" else None)
    assert numbers(path) == list(range(1, n_channels + 1))
    assert open_audio(path).has_centre == (n_channels != 4)


def test_vorbis_is_numbered_alike_by_both_decoders(tmp_path):
    path = tmp_path / "a.ogg"
    soundfile.write(path, tones(6, 4)[:, [0, 2, 1, 4, 5, 3]], RATE)  # libsndfile stores the columns as they come
    assert numbers(path) == [1, 2, 3, 4, 5, 6]
    content = bytearray(path.read_bytes())
    content[content.index(b"OggS", content.index(b"\5vorbis")) + 22] ^= 1  # a wrong checksum hands it to FFmpeg
    path.write_bytes(content)
    assert numbers(path) == [1, 2, 3, 4, 5, 6]


def test_opus_with_no_layout_keeps_its_order(tmp_path):
    path = write(tmp_path / "a.opus", "libopus", 6, {"mapping_family": "255"})
    assert numbers(path) == [1, 2, 3, 4, 5, 6]
    assert not open_audio(path).has_centre


def test_a_wav_has_a_centre_only_if_its_mask_says_so(tmp_path):
    assert open_audio(write(tmp_path / "a.wav", "pcm_s16le", 6)).has_centre
    assert not open_audio(tmp_path / "a.wav", channel=3).has_centre
    assert not open_audio(write(tmp_path / "b.wav", "pcm_s16le", 4)).has_centre
    soundfile.write(tmp_path / "c.wav", tones(6), RATE)
    assert not open_audio(tmp_path / "c.wav").has_centre


@pytest.mark.parametrize(("stored", "share"), [(20, 10 / 15), (None, 1 / 6), ("loud", 1 / 6), (1e9, 1 / 6)])
def test_a_result_gives_its_mix_again(stored, share):
    sound = np.zeros((1000, 6), np.float32)
    sound[:, 2] = 1
    (mixed,) = open_audio(sound).as_used({"centre_boost_db": stored}).blocks()
    assert mixed == pytest.approx(share)
