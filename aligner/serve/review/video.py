"""Whether a recording has a picture for the editor to show."""

from contextlib import suppress

import av

from aligner.audio.container import open_media
from aligner.audio.file import AudioFile


def video_type(path: str) -> str | None:
    """Give the media type under which browsers play the file, or None if it has no moving picture."""
    file = AudioFile(path, path, is_copy=True)  # as a copy, since it may be a stranger's upload
    with suppress(av.FFmpegError, OSError), open_media(file, {}) as container:
        streams, still = container.streams, av.stream.Disposition.attached_pic
        if streams.audio and not all(video.disposition & still for video in streams.video):
            return "video/webm" if "webm" in container.format.name else "video/mp4"
    return None
