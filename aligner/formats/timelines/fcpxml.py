"""FCPXML 1.8, for Final Cut Pro and Resolve.

OpenTimelineIO's adapter cannot serve: at 29.97 it writes no frame length, and times that lie between frames.
"""

from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from aligner.formats.timelines.timeline import Timeline


def render(timeline: Timeline) -> str:
    def time(frames: int, after_s: Fraction | int = 0) -> str:
        seconds = after_s + frames / timeline.rate
        return f"{seconds}s"

    root = Element("fcpxml", version="1.8")
    resources, name = SubElement(root, "resources"), timeline.file_name
    width, height = timeline.frame_size
    frame_s, shape = f"{timeline.rate.denominator}/{timeline.rate.numerator}s", timeline.pixel_shape
    picture = SubElement(resources, "format", id="r1", frameDuration=frame_s, width=str(width), height=str(height))
    if shape != 1:
        picture.attrib |= {"paspH": str(shape.numerator), "paspV": str(shape.denominator)}
    SubElement(
        resources,
        "asset",
        {"hasVideo": "1", "format": "r1"} if timeline.size else {},
        id="r2",
        name=name,
        src=timeline.path.as_uri(),
        start=time(0, timeline.start_s),
        duration=time(timeline.n_frames),
        hasAudio="1",
        audioSources=str(len(timeline.channels)),
        audioChannels=str(sum(timeline.channels)),
        audioRate=str(timeline.sample_rate),
    )
    event = SubElement(SubElement(root, "library"), "event", name=timeline.title)
    project, kind = SubElement(event, "project", name=timeline.title), timeline.timecode_kind
    duration = time(sum(map(len, timeline.clips)))
    sequence = SubElement(project, "sequence", format="r1", duration=duration, tcStart="0s", tcFormat=kind)
    spine = SubElement(sequence, "spine")
    for at, clip in timeline.placed():
        times = {"offset": time(at), "start": time(clip.start, timeline.start_s), "duration": time(len(clip))}
        SubElement(spine, "asset-clip", times, ref="r2", name=name, tcFormat=kind, audioRole="dialogue")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n{tostring(root, "unicode")}\n'
