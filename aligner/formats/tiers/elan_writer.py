"""ELAN's annotation file: our tiers after the transcript's own."""

import mimetypes
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pympi.Elan import Eaf, to_adocument

from aligner.errors import AudioError, OutputError, TranscriptError
from aligner.formats.request import Request
from aligner.formats.results.origin import find_recording
from aligner.formats.tiers.elan_reader import open_elan, origin_ms, parse_elan
from aligner.formats.tiers.intervals import Interval, tiled
from aligner.formats.tiers.result_tiers import tiers_of
from aligner.result import Alignment

_TYPE = "aligned"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render(alignment: Alignment, request: Request) -> str:
    source = alignment.source or {}
    document = source.get("document") if source.get("format") == "eaf" else None
    try:
        eaf = _new(alignment, request) if document is None else open_elan(document, request.name)
    except (TranscriptError, AttributeError, KeyError, ValueError, IndexError):
        raise OutputError(f"{request.name}: the ELAN file that the result's 'source' holds is damaged") from None
    if _TYPE not in eaf.linguistic_types:
        eaf.add_linguistic_type(_TYPE)
    if document is None:
        for tier in source.get("tiers", ()):
            points = [(time, time + 0.001, text) for time, text in tier.get("points", ())]
            name = tier["name"] if tier["name"] not in ("", *eaf.tiers) else f"{tier['name']} {len(eaf.tiers) + 1}"
            _add_tier(eaf, name, tier.get("intervals", points), None)
    speakers = {line.speaker for line in alignment.lines}
    for name, intervals in tiers_of(alignment, eaf.tiers, request).items():
        speaker = name.removeprefix("aligned ").rpartition(" - ")[0]
        _add_tier(eaf, name, intervals, speaker if speaker in speakers else None)
    eaf.properties = [(key, value) for key, value in eaf.properties if not key.startswith("lastUsedAnnotation")]
    eaf.add_property("lastUsedAnnotationId", eaf.maxaid)
    root = to_adocument(eaf, pretty=False)
    if document is not None:
        root = _grafted(parse_elan(document, request.name), root)
    ElementTree.indent(root, "    ")
    body = _NOT_IN_XML.sub(" ", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _new(alignment: Alignment, request: Request) -> Any:
    eaf = Eaf(author="")
    eaf.adocument["DATE"] = f"{date.today()}T00:00:00"
    eaf.remove_tier("default")
    if audio := _path_of_recording(alignment, request):
        folder = request.folder if os.path.exists(audio) else None  # one that is missing may turn up beside the file
        eaf.add_linked_file(*_links(audio, folder), mimetypes.guess_type(audio)[0] or "unknown")
    return eaf


def _path_of_recording(alignment: Alignment, request: Request) -> str | None:
    if isinstance(request.audio, str | os.PathLike) and request.audio != "-":
        return os.fspath(request.audio)
    with suppress(AudioError):
        return find_recording(alignment)
    return alignment.audio and os.path.join(alignment.identity.folder or "", alignment.audio)


def _links(audio: str, folder: str | None) -> tuple[str, str]:
    """The recording's full address, and that from the file's folder. ELAN takes both as they are, with no decoding."""
    whole = Path(audio).parent.resolve() / Path(audio).name
    relative = whole.name
    if folder is not None:
        with suppress(ValueError):  # on another drive
            relative = Path(os.path.relpath(whole, os.path.realpath(folder))).as_posix()
    return f"file:///{whole.as_posix().lstrip('/')}", relative if relative.startswith("../") else f"./{relative}"


def _add_tier(eaf: Any, name: str, intervals: Iterable[Interval], speaker: str | None) -> None:
    eaf.add_tier(name, _TYPE, part=speaker)
    origin = origin_ms(eaf)
    in_ms = [(round(1000 * start) - origin, round(1000 * end) - origin, text) for start, end, text in intervals]
    for start, end, text in tiled(in_ms, 0, 0):
        if text:
            eaf.add_annotation(name, int(start), int(end), text)


def _grafted(old: ElementTree.Element, new: ElementTree.Element) -> ElementTree.Element:
    """The old document with what the new one adds. pympi would drop its links to vocabularies and lexicons."""
    for tag, key in (("TIER", "TIER_ID"), ("LINGUISTIC_TYPE", "LINGUISTIC_TYPE_ID")):
        known = {element.get(key) for element in old.findall(tag)}
        after = max(at for at, element in enumerate(old, 1) if element.tag in ("TIER", tag))
        old[after:after] = [element for element in new.findall(tag) if element.get(key) not in known]
    for tag in ("HEADER", "TIME_ORDER"):
        for element in old.findall(tag):
            element[:] = new.findall(f"{tag}/*")
    return old
