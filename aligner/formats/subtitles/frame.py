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
    """A phone stores an upright video on its side, and says so only in its frames. Pixels may not be square."""
    import av

    options = {"protocol_whitelist": "none"}  # the file may be an upload, which must lead to no other
    with (
        suppress(av.FFmpegError, OSError, ValueError),
        open(path, "rb") as file,
        av.open(file, "r", container_options=options, metadata_errors="replace") as container,
    ):
        for stream in container.streams.video:
            if stream.disposition & av.stream.Disposition.attached_pic:
                continue
            for frame in container.decode(stream):
                width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
                return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)
    return None
