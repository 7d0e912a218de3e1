"""Which sound a result was made from: the file, the channel and the part."""

import os
from pathlib import Path

from aligner.result import Alignment


def find_recording(named: str | None, result_file: Path) -> str | None:
    """The path that a result has `named`, taken from here or from the result's folder, or else that name beside it."""
    if not named:
        return None
    places = (Path(named), result_file.parent / named, result_file.parent / Path(named).name)
    return next((str(place) for place in places if os.path.isfile(place)), None)


def channel_of(result: Alignment, speaker: str | None) -> int | None:
    """None if the channels were mixed."""
    channels = result.made_with.get("speakers")
    return (channels.get(speaker) if isinstance(channels, dict) else None) or result.made_with.get("channel")


def offset_of(result: Alignment) -> float | None:
    """Where it starts in its recording, in seconds, if a manifest's row gave that."""
    state = (result.extra or {}).get("batch")
    offset_s = state.get("offset") if isinstance(state, dict) else None
    return offset_s if isinstance(offset_s, int | float) else None
