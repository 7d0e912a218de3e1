"""OTIO, FCP 7 XML and EDL through OpenTimelineIO, with what editing programs need and its adapters leave out."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange, to_timecode

from aligner.formats.timelines.timeline import Timeline

_EVENT = re.compile(r"(?m)^(\d+ +AX +)V {4}( C +).*$")


def otio_json(timeline: Timeline) -> str:
    kinds = ["Video"] * bool(timeline.size) + ["Audio"] * len(timeline.channels)
    return otio.adapters.write_to_string(_built(timeline, kinds), "otio_json")


def edl(timeline: Timeline) -> str:
    """Write a CMX 3600 list. The adapter's events have no sound, and drop frames at 29.97 whatever the file does."""
    built = _built(timeline, ["Video"], first_frame=0)
    for clip in built.find_clips():
        clip.metadata["cmx_3600"] = {"reel": "AX"}
    text = otio.adapters.write_to_string(built, "cmx_3600")
    is_mono = sum(timeline.channels) == 1
    tracks = ("B" if is_mono else "AA/V") if timeline.size else ("A" if is_mono else "AA")
    placed, first = timeline.placed(), timeline.first_frame

    def event(found: re.Match[str]) -> str:
        at, clip = next(placed)
        codes = (_timecode(timeline, frame) for frame in (first + clip.start, first + clip.stop, at, at + len(clip)))
        return f"{found[1]}{tracks:5}{found[2]}{' '.join(codes)}"

    title, events = _EVENT.sub(event, text).split("\n", 1)
    return f"{title}\nFCM: {'DROP' if timeline.drops_frames else 'NON-DROP'} FRAME\n{events}"


def fcp7_xml(timeline: Timeline) -> str:
    """Write XML for Premiere and Resolve. It has a track for each channel, linked to the picture."""
    n_channels, (width, height) = sum(timeline.channels), timeline.frame_size
    kinds = ["Video"] * bool(timeline.size) + ["Audio"] * n_channels
    rate = {"timebase": str(round(timeline.rate)), "ntsc": "TRUE" if timeline.rate.denominator > 1 else "FALSE"}
    picture = {"samplecharacteristics": {"rate": rate, "width": str(width), "height": str(height)}}
    picture["samplecharacteristics"] |= {"pixelaspectratio": "square"} if timeline.pixel_shape == 1 else {}
    sound = {"samplecharacteristics": {"depth": "16", "samplerate": str(timeline.sample_rate)}}
    timecode = {"displayformat": timeline.timecode_kind}
    built = _built(timeline, kinds, {"fcp_xml": {"timecode": timecode}})
    media = {"video": {"format": picture}, "audio": {"format": sound}}
    built.metadata["fcp_xml"] = {"timecode": timecode, "media": media}
    for number, clip in enumerate(built.find_clips(), 1):  # or it would write like clips of two tracks only once
        clip.metadata["fcp_xml"] = {"@id": f"clipitem-{number}"}
    root = fromstring(otio.adapters.write_to_string(built, "fcp_xml"))

    file = root.find(".//file/pathurl/..")
    assert file is not None
    for old in file.findall("media"):  # which the adapter guesses from the extension
        file.remove(old)
    _add(file, "media", ({"video": picture} if timeline.size else {}) | {"audio": sound | {"channelcount": n_channels}})
    _link(root.findall(".//sequence/media/*/track"), kinds)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE xmeml>\n{tostring(root, "unicode")}\n'


def _built(
    timeline: Timeline, kinds: Sequence[str], notes: dict[str, Any] | None = None, first_frame: int | None = None
) -> Any:
    """Make an OpenTimelineIO timeline with a track of each kind. `notes` are the file's metadata."""
    rate, name = float(timeline.rate), timeline.file_name
    first = timeline.first_frame if first_frame is None else first_frame

    def span(frames: range) -> Any:
        return TimeRange(RationalTime(first + frames.start, rate), RationalTime(len(frames), rate))

    built = otio.schema.Timeline(timeline.title, global_start_time=RationalTime(0, rate))
    for n, kind in enumerate(kinds):
        track = otio.schema.Track(f"{kind} {kinds[: n + 1].count(kind)}", kind=kind)
        for clip in timeline.clips:
            file = otio.schema.ExternalReference(timeline.path.as_uri(), span(range(timeline.n_frames)), notes)
            file.name = name
            track.append(otio.schema.Clip(name, file, span(clip)))
        built.tracks.append(track)
    return built


def _timecode(timeline: Timeline, frame: int) -> str:
    rate = float(timeline.rate) if timeline.drops_frames else round(timeline.rate)
    return to_timecode(RationalTime(frame, rate), rate, timeline.drops_frames)


def _link(tracks: Sequence[Element], kinds: Sequence[str]) -> None:
    """Say which channel each audio clip plays, and tie together the clips of each piece."""
    numbers = [kinds[: n + 1].count(kind) for n, kind in enumerate(kinds)]
    for index, items in enumerate(zip(*(track.findall("clipitem") for track in tracks), strict=True), 1):
        own = list(zip(items, map(str.lower, kinds), numbers, strict=True))
        for item, kind, number in own:
            for repeated in item.findall("rate")[1:]:
                item.remove(repeated)
            if kind == "audio":
                _add(item, "sourcetrack", {"mediatype": kind, "trackindex": number})
            for other, its_kind, its_number in own if own[1:] else ():
                place = {"mediatype": its_kind, "trackindex": its_number, "clipindex": index}
                _add(item, "link", {"linkclipref": other.get("id")} | place)


def _add(parent: Element, tag: str, content: Any) -> None:
    element = SubElement(parent, tag)
    if isinstance(content, dict):
        for key, value in content.items():
            _add(element, key, value)
    else:
        element.text = str(content)
