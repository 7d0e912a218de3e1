"""ELAN's annotation files, through pympi."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from aligner.base.xml import parse_tree
from aligner.errors import TranscriptError
from aligner.formats.tiers.choose import Tier, Wanted, transcript_of
from aligner.formats.tiers.intervals import Interval, tiled
from aligner.text.transcript import Transcript

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NAMING_A_SLOT = {"TIME_SLOT_ID", "TIME_SLOT_REF1", "TIME_SLOT_REF2"}
_NAMING_AN_ANNOTATION = {"ANNOTATION_ID", "ANNOTATION_REF", "PREVIOUS_ANNOTATION"}


def is_elan(text: str) -> bool:
    return bool(re.match(r"\s*(<[?!][^>]*>\s*)*<ANNOTATION_DOCUMENT[\s>]", text[:10_000]))


def read_elan(text: str, name: str, tier: Wanted) -> Transcript:
    try:
        eaf = open_elan(text, name)
        found = {key: sorted(_intervals(eaf, key)) for key in eaf.tiers}
    except (KeyError, ValueError, IndexError, RecursionError) as error:
        raise TranscriptError(f"{name}: the ELAN file is broken: a part is missing or malformed ({error})") from None
    end = max((end for own in found.values() for _, end, _ in own), default=0.0)
    tiers = []
    for key, own in found.items():
        about, intervals = eaf.tiers[key][2], tuple(tiled(own, 0.0, end))
        if sum(bool(label) for *_, label in intervals) < sum(bool(label) for *_, label in own):
            raise TranscriptError(f"{name}: tier {key!r} has annotations that lie inside others or last no time")
        tiers.append(Tier(key, 0.0, end, intervals, None, about.get("PARTICIPANT", "").strip(), "PARENT_REF" in about))
    source = {"format": "eaf", "start": 0.0, "end": end, "document": text}
    transcript = transcript_of(tiers, name, tier, source)
    return replace(transcript, may_overlap=any(line.speaker for line in transcript.lines))


def parse_elan(text: str, name: str) -> ElementTree.Element:
    """Parse a document, and number its time slots as ELAN does. The format allows any names, but pympi does not."""
    root = parse_tree(text.lstrip(), name)
    slots = [slot.attrib["TIME_SLOT_ID"] for slot in root.iter("TIME_SLOT")]
    if not all(re.fullmatch(r"ts[0-9]+", slot) for slot in slots):
        numbered = {slot: f"ts{number}" for number, slot in enumerate(slots, 1)}
        for element in root.iter():
            for key in element.attrib.keys() & _NAMING_A_SLOT:
                element.set(key, numbered[element.attrib[key]])
    return root


def open_elan(text: str, name: str) -> Any:
    """Load a document as pympi's `Eaf`, which reads only files, and only those that name their schema."""
    from pympi.Elan import Eaf

    root = parse_elan(text, name)
    root.attrib.setdefault(_SCHEMA, "")
    for element in root.iter():  # pympi needs a digit in each name. What we write has the document's own again.
        for key in element.attrib.keys() & _NAMING_AN_ANNOTATION:
            if not re.search("[0-9]", element.attrib[key]):
                element.attrib[key] += " 0"
    with tempfile.TemporaryDirectory() as folder:
        ElementTree.ElementTree(root).write(path := Path(folder) / "a.eaf", "utf-8")
        return Eaf(path, suppress_version_warning=True)


def origin_ms(eaf: Any) -> int:
    """The time in the recording at which the annotations' clock starts. Of several media, the sound counts."""
    media = sorted(eaf.media_descriptors, key=lambda one: not one.get("MIME_TYPE", "").startswith("audio"))
    return int(media[0].get("TIME_ORIGIN") or 0) if media else 0


def _intervals(eaf: Any, tier: str) -> Iterator[Interval]:
    """Yield a tier's intervals. Annotations with no times of their own share those of what they divide evenly."""
    aligned, referring, *_ = eaf.tiers[tier]
    shared: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    following = {first: second for first, second, *_ in aligned.values()}
    preceding = {second: first for first, second in following.items()}
    for first, second, label, _ in aligned.values():
        shared[_time(eaf, first, preceding), _time(eaf, second, following)].append(label)
    for key, (_, label, *_) in referring.items():
        first, second, *_ = eaf.get_parent_aligned_annotation(key)
        if eaf.timeslots[first] is not None and eaf.timeslots[second] is not None:
            shared[eaf.timeslots[first], eaf.timeslots[second]].append(label)
    origin = origin_ms(eaf)
    for (start, end), labels in shared.items():
        edges = [(origin + start + (end - start) * i / len(labels)) / 1000 for i in range(len(labels) + 1)]
        yield from zip(edges, edges[1:], labels, strict=False)


def _time(eaf: Any, slot: str, onward: dict[str, str]) -> int:
    """Return a slot's time, or that of the nearest slot `onward` that has one."""
    return _time(eaf, onward[slot], onward) if eaf.timeslots[slot] is None else eaf.timeslots[slot]
