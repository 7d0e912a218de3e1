"""WAV, FLAC, AIFF, Ogg Vorbis and Opus, through libsndfile."""

import os
import sys
from collections.abc import Iterator

import soundfile

from aligner.audio.headers import cut_off
from aligner.audio.source import Samples, Source
from aligner.errors import AudioError

_UNKNOWN_LENGTH = 2**62


def open_sndfile(path: str) -> Source | None:
    """None for a file that libsndfile cannot read whole, and FFmpeg may."""
    # As bytes, a name that is not valid in the locale's encoding still opens.
    location = os.path.abspath(path) if sys.platform == "win32" else os.fsencode(os.path.abspath(path))
    try:
        file = soundfile.SoundFile(location)
    except (soundfile.SoundFileError, TypeError):  # TypeError: it takes any *.raw for samples with no header.
        return None
    with file:
        rate, n_channels, n_frames = file.samplerate, file.channels, file.frames
        if not 0 < n_frames < _UNKNOWN_LENGTH or not file.seekable():
            return None
        if file.format == "FLAC" and not _has_last_frame(file):
            raise cut_off(path)

    def read(offset_s: float) -> Iterator[Samples]:
        at = round(offset_s * rate)
        if at >= n_frames:
            return
        try:
            with soundfile.SoundFile(location) as file:
                if at:
                    file.seek(at)
                while len(block := file.read(rate, dtype="float32", always_2d=True)):
                    at += len(block)
                    yield block
        except soundfile.SoundFileError:
            raise AudioError(f"{path}: the file is damaged at {at / rate:.0f} s") from None

    return Source(rate, n_channels, n_frames / rate, read)


def _has_last_frame(file: soundfile.SoundFile) -> bool:
    try:
        file.seek(file.frames - 1)
        return len(file.read(1)) == 1
    except soundfile.SoundFileError:
        return False
