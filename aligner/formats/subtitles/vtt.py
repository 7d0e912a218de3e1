"""WebVTT."""

from aligner.formats.plain import clock, one_line, unnamed_speaker
from aligner.formats.request import Request
from aligner.formats.subtitles.cues import make_cues, source_format
from aligner.formats.subtitles.markup import spell, without_blank_rows
from aligner.result import Alignment


def render(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "vtt"
    file = (alignment.source or {}) if same else {}
    cues = make_cues(alignment, request)
    blocks = [file.get("header", "WEBVTT")]
    at = 0
    for line in alignment.lines:
        old = (line.source or {}) if same else {}
        blocks.append(old.get("before"))  # kept even if its cue is not
        name = old.get("id")
        while at < len(cues) and (cue := cues[at]).line is line:
            text = without_blank_rows(spell(alignment, cue, "vtt", _escape)).replace("-->", "--&gt;")
            if not same and (speaker := one_line(unnamed_speaker(line)).strip()):
                text = f"<v {_escape(speaker).replace('>', '&gt;').rstrip('-')}>{text}"
            times = f"{clock(cue.start)} --> {clock(cue.end)} {old.get('settings', '')}".rstrip()
            blocks.append("\n".join(filter(None, [name, times, text])))
            at, name = at + 1, None  # identifiers are unique, so only a line's first cue has it
    return "\n\n".join(filter(None, [*blocks, file.get("footer")])) + "\n"


def _escape(text: str) -> str:
    # "{\" is no syntax of WebVTT's, but some players obey ASS tags in it.
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace("{\\", "{&#92;")
    # A lone ">" is legal, and captions that mark a new speaker with ">>" stay as they were.
    return escaped.replace(">", "&gt;") if "<" in text else escaped
