"""A page is sent to other people, so its result says nothing of the folders on the machine that made it."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

from aligner.formats.results.origin import name_of
from aligner.result import Alignment
from aligner.text.speakers import DIARIZED

_MAY_BE_PATHS = ("model", "adapter")  # in `made_with`
_OF_SPEAKERS = ("speakers", DIARIZED)  # the keys of `made_with` that the page edits
_MEDIA_FOLDER = re.compile(r'(\b(?:MEDIA_URL|EXTRACTED_FROM|LINK_URL|ASSOCIATED_WITH)=")[^"]*[/\\]')  # in an ELAN file


def without_paths(result: Alignment) -> Alignment:
    """Cut each of a result's paths that is absolute or leads upwards down to its file's name."""
    made_with = {key: _short(value) if key in _MAY_BE_PATHS else value for key, value in result.made_with.items()}
    source = result.source
    if source and source.get("format") == "eaf" and isinstance(source.get("document"), str):
        source = source | {"document": _MEDIA_FOLDER.sub(r"\1file:", source["document"])}
    identity = replace(result.identity, recording_path=None)
    return replace(result, audio=_short(result.audio), made_with=made_with, source=source, identity=identity)


def with_paths_of(original: Alignment, edited: Alignment) -> Alignment:
    """Put the original's paths back into the result that a page returns."""
    kept = {name: getattr(original, name) for name in ("audio", "source", "identity")}
    made_with = {key: value for key, value in original.made_with.items() if key not in _OF_SPEAKERS}
    made_with |= {key: value for key, value in edited.made_with.items() if key in _OF_SPEAKERS}
    return replace(edited, made_with=made_with, **kept)


def _short(path: str | None) -> str | None:
    if isinstance(path, str) and (PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts):
        return name_of(path)
    return path
