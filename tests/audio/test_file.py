"""Recordings that are not in a file of their own, and floats on the scale of integers."""

import io
import os
import sys
import tempfile
import threading

import numpy as np
import pytest
import soundfile

from aligner.audio.read import open_audio
from aligner.errors import AudioError

RATE = 16_000
TONE = (0.5 * np.sin(np.arange(3 * RATE) / 7)).astype(np.float32)


def samples(audio, **options):
    return np.concatenate(list(open_audio(audio, **options).blocks()))


class Download:
    """Has only `read`, which gives less than is asked for."""

    def __init__(self, content):
        self._content = io.BytesIO(content)

    def read(self, size):
        return self._content.read(min(size, 1000))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "mp3"), ("a.m4a", "aac"), ("a.ts", "mp2")]
)
@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, Download])
def test_content_gives_what_its_file_gives(tmp_path, encode, name, codec, wrap):
    path = encode(tmp_path / name, codec, TONE)
    recording = open_audio(wrap(path.read_bytes()))
    assert recording.path is None
    for _ in range(2):
        assert np.array_equal(np.concatenate(list(recording.blocks())), samples(path))


def test_a_file_object_is_read_from_where_it_stands_or_from_its_start_if_that_is_its_end():
    soundfile.write(file := io.BytesIO(), TONE, RATE, "FLOAT", format="WAV")
    file.seek(0, os.SEEK_END)
    assert np.array_equal(samples(file), TONE)
    packed = io.BytesIO(b"other data" + file.getvalue())
    packed.seek(10)
    assert np.array_equal(samples(packed), TONE)
    assert not packed.closed


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_named_pipe(tmp_path, encode):
    content = encode(tmp_path / "a.wav", "pcm_f32le", TONE).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert np.array_equal(samples(pipe), TONE)


def test_the_copy_lasts_as_long_as_its_reader_and_no_longer(tmp_path, encode, monkeypatch):
    content = encode(tmp_path / "a.m4a", "aac", TONE).read_bytes()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    blocks = open_audio(content).blocks()
    assert len(list(scratch.iterdir())) == 1
    assert sum(map(len, blocks)) >= len(TONE)
    del blocks
    assert not list(scratch.iterdir())


def test_errors_name_what_was_given(tmp_path, encode, monkeypatch):
    path = encode(tmp_path / "a.wav", "pcm_s16le", TONE)
    path.write_bytes(path.read_bytes()[:5000])
    with path.open("rb") as file, pytest.raises(AudioError, match=r"a\.wav: the file is cut off"):
        open_audio(file)
    with pytest.raises(AudioError, match=r"a\.wav: .*closed file"):
        open_audio(file)
    with path.open() as file, pytest.raises(AudioError, match=r'a\.wav: it is open as text.*"rb"'):
        open_audio(file)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    with pytest.raises(AudioError, match="standard input: it is empty"):
        open_audio("-")


@pytest.mark.parametrize("scale", [1, 2**15, 2**23, 2**31])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_f32le"), ("a.wav", "pcm_f64le"), ("a.caf", "pcm_f32le"), ("a.mka", "pcm_f32le")]
)
def test_floats_in_a_file_are_scaled_as_in_an_array(tmp_path, encode, name, codec, scale):
    sound = TONE * np.repeat(np.float32([1e-3, 1e-3, 1]), RATE)
    path = encode(tmp_path / name, codec, sound * scale)
    assert np.array_equal(samples(path), sound)
    assert np.array_equal(samples(path), samples(sound * scale))
    assert np.array_equal(samples(path, duration=1), sound[:RATE])


def test_floats_that_only_overshoot_are_left(tmp_path, encode):
    assert np.array_equal(samples(encode(tmp_path / "a.wav", "pcm_f32le", 4 * TONE)), 4 * TONE)
