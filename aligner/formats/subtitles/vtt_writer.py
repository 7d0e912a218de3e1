"""WebVTT."""

import re

from aligner.base.strings import one_line
from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.subtitles.cues import make_cues, source_format
from aligner.formats.subtitles.markup import spell, with_the_rest, without_blank_rows
from aligner.result import Alignment
from aligner.text.speakers import names_its_speaker, unnamed_speaker

_VOICE = re.compile(r"<v[\s.]")


def render(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "vtt"
    blocks = [(alignment.source or {}).get("header", "WEBVTT") if same else "WEBVTT"]
    # A file that names its speakers by labels goes on doing so, since retiming adds nothing to a cue.
    labelled = {line.speaker for line in alignment.lines if same and line.speaker and names_its_speaker(line)}
    tags_all = "speakers" in alignment.made_with and not same  # else a label in the text names its speaker well enough
    for cue in with_the_rest(alignment, make_cues(alignment, request), "vtt"):
        if isinstance(cue, str):
            blocks.append(cue)
            continue
        old = (cue.line.source or {}) if same else {}
        opens_line = cue.rows[0][0] == cue.line.char_start
        text = without_blank_rows(spell(alignment, cue, "vtt", _escape)).replace("-->", "--&gt;")
        is_named = (cue.label and not tags_all) or cue.line.speaker in labelled or _VOICE.search(text)
        speaker = unnamed_speaker(cue.line) if opens_line and not tags_all else cue.line.speaker
        if not is_named and (speaker := one_line(speaker or "").strip()):
            text = f"<v {_escape(speaker).replace('>', '&gt;').rstrip('-')}>{text}"
        times = f"{format_time(cue.start)} --> {format_time(cue.end)} {old.get('settings', '')}".rstrip()
        name = old.get("id") if opens_line else None  # identifiers are unique
        blocks.append("\n".join(filter(None, [name, times, text])))
    return "\n\n".join(blocks) + "\n"


def _escape(text: str) -> str:
    # "{\" is no syntax of WebVTT's, but some players obey ASS tags in it.
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace("{\\", "{&#92;")
    # A lone ">" is legal, and captions that mark a new speaker with ">>" stay as they were.
    return escaped.replace(">", "&gt;") if "<" in text else escaped
