"""WAV, FLAC, AIFF, Ogg Vorbis and Opus, through libsndfile."""

import logging
import os
import sys
from collections.abc import Iterator

import soundfile

from aligner.audio.headers import cut_off
from aligner.audio.source import Samples, Source
from aligner.errors import AudioError

log = logging.getLogger("aligner")

_UNKNOWN_LENGTH = 2**62
_SLACK_S = 0.1


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after every read of a seekable file, which is slow in FLAC and can fail in Opus."""

    def seekable(self) -> bool:
        return False


def open_sndfile(path: str) -> Source | None:
    """None for a file that libsndfile cannot read whole, and FFmpeg may."""
    # As bytes, a name that is not valid in the locale's encoding still opens.
    location = os.path.abspath(path) if sys.platform == "win32" else os.fsencode(os.path.abspath(path))
    try:
        file = soundfile.SoundFile(location)
    except (soundfile.SoundFileError, TypeError):  # TypeError: it takes any *.raw for samples with no header.
        return None
    with file:
        rate, n_channels, n_frames, kind = file.samplerate, file.channels, file.frames, file.format
        if not 0 < n_frames < _UNKNOWN_LENGTH or not file.seekable():
            return None
        if kind == "FLAC" and not _has_last_frame(file):
            raise cut_off(path)

    def read(offset_s: float) -> Iterator[Samples]:
        at = round(offset_s * rate)
        if at >= n_frames:
            return
        try:
            with _Sequential(location) as file:
                if at:
                    file.seek(at)
                while len(block := file.read(rate, dtype="float32", always_2d=True)):
                    at += len(block)
                    yield block
        except soundfile.SoundFileError:
            if kind != "OGG":
                raise AudioError(f"{path}: the file is damaged at {at / rate:.0f} s") from None
            # libsndfile gives up at the uneven time stamps of Opus that was copied out of WebM. Players do not.
            from aligner.audio.container import open_container

            yield from open_container(path, None, rate=rate).read(at / rate)
        else:
            if (lost_s := (n_frames - at) / rate) > _SLACK_S:  # libsndfile skips a damaged Ogg page without a word.
                log.warning("%s is damaged: %.1f s are missing, so later times are that much early", path, lost_s)

    return Source(rate, n_channels, n_frames / rate, read)


def _has_last_frame(file: soundfile.SoundFile) -> bool:
    try:
        file.seek(file.frames - 1)
        return len(file.read(1)) == 1
    except soundfile.SoundFileError:
        return False
