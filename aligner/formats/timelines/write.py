"""The table of timeline formats. All but FCPXML are written through OpenTimelineIO, which is an extra."""

import os
from importlib import import_module
from importlib.util import find_spec

from aligner.base.files import StrPath
from aligner.errors import OutputError, installing
from aligner.formats.timelines.timeline import Timeline

# Extension: ("module.function", the package that it needs)
FORMATS = {
    ".otio": ("adapters.otio_json", "opentimelineio"),
    ".xml": ("adapters.fcp7_xml", "otio_fcp_adapter"),
    ".edl": ("adapters.edl", "otio_cmx3600_adapter"),
    ".fcpxml": ("fcpxml.render", None),
}
_TIMECODE_RATES = (24, 25, 30, 48, 50, 60)


def check(timeline: Timeline, path: StrPath) -> None:
    """Refuse a timeline that this installation or this format cannot write."""
    suffix = os.path.splitext(path)[1].lower()
    if (package := FORMATS[suffix][1]) and find_spec(package) is None:
        raise OutputError(f"{path}: this timeline needs OpenTimelineIO: {installing('timelines')}")
    has_timecode = round(timeline.rate) in _TIMECODE_RATES and timeline.rate.denominator in (1, 1001)
    if suffix in (".edl", ".xml") and not has_timecode:
        rate = f"{float(timeline.rate):g} frames a second"
        raise OutputError(f"{path}: there is no timecode for {rate}; write .otio or .fcpxml")


def render(timeline: Timeline, path: StrPath) -> str:
    module, function = FORMATS[os.path.splitext(path)[1].lower()][0].split(".")
    return getattr(import_module(f"aligner.formats.timelines.{module}"), function)(timeline)
