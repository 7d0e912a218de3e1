"""Whether a recording has a picture for the editor to show."""

from contextlib import suppress

import av


def video_type(path: str) -> str | None:
    """Give the media type under which browsers play the file, or None if it has no moving picture."""
    # It may be a stranger's upload, so FFmpeg gets it open and may open nothing itself.
    with (
        suppress(av.FFmpegError, OSError, UnicodeError),
        open(path, "rb") as file,
        av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container,
    ):
        streams, still = container.streams, av.stream.Disposition.attached_pic
        if streams.audio and not all(video.disposition & still for video in streams.video):
            return "video/webm" if "webm" in container.format.name else "video/mp4"
    return None
