"""Which sound a result was made from: the file, the channel and the part."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from aligner.base.digests import sampled_digest
from aligner.base.files import StrPath
from aligner.errors import AudioError, option
from aligner.result import Alignment


def identified(result: Alignment, folder: StrPath = ".") -> Alignment:
    """Give a result the digest of its recording, whose path starts from `folder`."""
    if not result.audio:
        return result
    found = sampled_digest(os.path.join(folder, result.audio))
    return replace(result, identity=replace(result.identity, recording=found, folder=os.path.abspath(folder)))


def as_seen_from(result: Alignment, folder: str) -> Alignment:
    """The result as it is to be saved in `folder`: with the way from there to its recording, if `audio` is not that."""
    if not (result.audio and result.identity.recording) or os.path.isabs(result.audio):
        return result
    try:
        found = Path(find_recording(result))
        way = Path(os.path.relpath(found.parent.resolve() / found.name, os.path.realpath(folder)))
    except (AudioError, ValueError):  # ValueError: on another drive
        return result
    path = None if way == Path(result.audio) else way.as_posix()
    return replace(result, identity=replace(result.identity, recording_path=path))


def find_recording(result: Alignment) -> str:
    """The path of the very file that was aligned. Raises an AudioError that says only why there is none."""
    if not result.audio:
        raise AudioError("the result names none")
    others = []
    for place in places_of(result):
        if is_its_recording(result, place):
            return place
        others.append(place)
    if others:
        raise AudioError(f"{others[0]} is another one, or has been changed")
    raise AudioError(f"{result.audio} is not there")


def recording_for(result: Alignment, path: Path, moved_to: Path | None) -> Path:
    """The recording of the result at `path`. If it has moved, it is at or under `moved_to`."""
    try:
        if not moved_to:
            return Path(find_recording(result))
        places = places_under(moved_to, result.audio)
        if not places:
            raise AudioError(f"{result.audio} is not in {moved_to}" if result.audio else "the result names none")
        return next((place for place in places if is_its_recording(result, place)), places[0])
    except AudioError as cause:
        raise AudioError(f"{path}: needs its recording, and {cause}; say where it is with {option('audio')}") from None


def places_under(moved_to: Path, named: str | None) -> list[Path]:
    """The files whose paths from there end as `named` does, the longest first; or `moved_to`, if it is no folder."""
    if not moved_to.is_dir():
        return [moved_to]
    stored = Path(named or "")
    places = (moved_to.joinpath(*stored.parts[n:]) for n in range(stored.is_absolute(), len(stored.parts)))
    return list(filter(os.path.isfile, places))


def is_its_recording(result: Alignment, path: StrPath) -> bool:
    """Tell whether a file has the recording's digest. Any passes if the result is too old to have one."""
    return result.identity.recording in (None, sampled_digest(path))


def places_of(result: Alignment, near_us: bool = True) -> Iterator[str]:
    """The files that may be its recording, the likeliest first.

    Those that its own folder leads to come first. With `near_us`, those from where a command may have run follow.
    """
    if not result.audio:
        return
    folder = Path(result.identity.folder or ".")
    places = [folder / result.identity.recording_path] if result.identity.recording_path else []
    places += [folder / result.audio, folder / name_of(result.audio)]
    if near_us:
        places += [above / result.audio for above in folder.parents]
        places.append(Path(result.audio))
    for place in dict.fromkeys(places):
        with suppress(OSError, ValueError):  # a name that no file can have
            if place.is_file():
                yield str(place)


def name_of(path: str) -> str:
    """The file's name in a path that was stored on any system."""
    return PureWindowsPath(path).name


def channel_of(result: Alignment, speaker: str | None) -> int | None:
    """Return the channel that the speaker was heard on, or None if the channels were mixed."""
    channels = result.made_with.get("speakers")
    return (channels.get(speaker) if isinstance(channels, dict) else None) or result.made_with.get("channel")


def offset_of(result: Alignment) -> float | None:
    """Where it starts in its recording, in seconds, if a manifest's row gave that."""
    state = (result.extra or {}).get("batch")
    offset_s = state.get("offset") if isinstance(state, dict) else None
    return offset_s if isinstance(offset_s, int | float) else None
