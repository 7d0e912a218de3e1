"""The size of the picture that subtitles will be shown on."""

import os
from contextlib import suppress

from aligner.errors import AudioError
from aligner.formats.request import Request
from aligner.formats.results.origin import find_recording
from aligner.result import Alignment


def frame_of(alignment: Alignment, request: Request) -> tuple[int, int] | None:
    """Return the width and height of the recording's video as a player shows it, or None if there is none."""
    with suppress(AudioError):
        audio = find_recording(alignment) if request.audio is None else request.audio
        path = audio if isinstance(audio, str | os.PathLike) else getattr(audio, "location", None)
        if path and os.path.isfile(path):
            return _shown_size(os.fspath(path))
    return None


def _shown_size(path: str) -> tuple[int, int] | None:
    import av

    from aligner.audio.container import open_media
    from aligner.audio.file import AudioFile
    from aligner.audio.picture import picture_of

    file = AudioFile(path, path, is_copy=True)  # it may be an upload, which must lead to no other file
    with suppress(av.FFmpegError, OSError, ValueError), open_media(file, {}) as container:
        if picture := picture_of(container):
            return max(1, round(picture.width * picture.pixel_shape)), picture.height
    return None
