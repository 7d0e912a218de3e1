"""Manifests in LJ Speech's layout: no header, no quoting, and `id|text|text as spoken` with the sound in wavs/."""

import os

from aligner.corpus.suffixes import AUDIO_SUFFIXES

FILE_NAME = "metadata.csv"
_FOLDERS = ("wavs", "wav", "", "clips", "audio")
_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".WAV")


def recording_of(name: str, folder: str) -> str | None:
    """The path from `folder` of the recording that a row's first cell stands for, if it is there."""
    suffixes = ("",) if is_file_name(name) else _SUFFIXES
    paths = (os.path.join(own, name.replace("\\", "/") + suffix) for suffix in suffixes for own in _FOLDERS)
    return next((path for path in paths if os.path.isfile(os.path.join(folder, path))), None)


def is_file_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES


def spoken_text(second: str, third: str) -> str:
    """Choose the cell with the text: the third, which has numbers spelt out, unless it is empty or a speaker."""
    is_speaker = third.isdecimal() or (len(third.split()) == 1 and len(second.split()) > 2)
    return second if second and (is_speaker or not third) else third
