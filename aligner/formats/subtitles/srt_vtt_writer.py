"""Write SubRip, which has no escapes, and WebVTT."""

import html
import re

from aligner.base.strings import one_line
from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.subtitles.cue import source_format
from aligner.formats.subtitles.cues import make_cues
from aligner.formats.subtitles.markup import (
    WORD_JOINER,
    spell,
    spell_part,
    warn_of_tags,
    with_the_rest,
    without_blank_rows,
)
from aligner.result import Alignment
from aligner.text.speakers import labelled_speakers, names_its_speaker

_LOOKS_LIKE_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|\{[^{}]*\}|-->|\\[Nnh]|&#?\w+;")
TIME = re.compile(r"(\d:)(\d+(?::\d+|[.,]\d))")
VOICE = re.compile(r"<v(?=[\s.])[^\s<>]*\s*([^<>]*)>")


def srt(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "srt"
    blocks, cues = [], make_cues(alignment, request)
    for cue in with_the_rest(alignment, cues, "srt"):
        if isinstance(cue, str):
            blocks += cue.split("\n\n")
            continue
        settings = (cue.line.source or {}).get("settings") if same else None
        times = " --> ".join(format_time(seconds, point=",") for seconds in (cue.start, cue.end))
        if settings:
            times += f" {settings}"
        rows = without_blank_rows(spell(alignment, cue, "srt", str)).split("\n")
        blocks.append("\n".join([times, *map(_disguise_times, rows)]))
    warn_of_tags(request, "SRT", _LOOKS_LIKE_MARKUP, (cue.text(alignment) for cue in cues))
    return "".join(f"{number}\n{block}\n\n" for number, block in enumerate(blocks, 1))


def _disguise_times(row: str) -> str:
    """Disguise the times in a row of text. Readers start a new cue at two times, or at one and an arrow."""
    return TIME.sub(rf"\1{WORD_JOINER}\2", row) if len(TIME.findall(row)) > 1 or "->" in row else row


def vtt(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "vtt"
    blocks = [(alignment.source or {}).get("header", "WEBVTT") if same else "WEBVTT"]
    # A file that names its speakers by labels goes on doing so, since retiming adds nothing to a cue.
    labelled = labelled_speakers(alignment.lines) if same else set()
    tags_all = "speakers" in alignment.made_with and not same  # else a label in the text names its speaker well enough
    for cue in with_the_rest(alignment, make_cues(alignment, request, has_voices=True), "vtt"):
        if isinstance(cue, str):
            blocks.append(cue)
            continue
        old = (cue.line.source or {}) if same else {}
        text, before = "", None
        for part in cue.parts:
            speaker = part.line.speaker
            is_labelled = part.label.rstrip(":： ") == speaker or (part.opens_line and names_its_speaker(part.line))
            goes_on = part is not cue.parts[0] and speaker == before
            needs_voice = not (goes_on or speaker in labelled or (is_labelled and not tags_all))
            own = _with_voice(spell_part(alignment, cue, part, "vtt", _escape), speaker, needs_voice)
            if not goes_on or VOICE.search(own):
                text += "</v>" * (len(VOICE.findall(text)) - text.count("</v>"))
            text, before = text + part.gap + own, speaker
        text = without_blank_rows(text).replace("-->", "--&gt;")
        times = f"{format_time(cue.start)} --> {format_time(cue.end)} {old.get('settings', '')}".rstrip()
        name = old.get("id") if cue.parts[0].opens_line else None  # identifiers are unique
        blocks.append("\n".join(filter(None, [name, times, text])))
    return "\n\n".join(blocks) + "\n"


def _with_voice(text: str, speaker: str | None, needs_voice: bool) -> str:
    """Give the text a voice tag if it needs one. One that it came with follows a change of its line's speaker."""
    name = one_line(speaker or "").strip()
    typed = _escape(name).replace(">", "&gt;").rstrip("-")
    if not (voice := VOICE.search(text)):
        return f"<v {typed}>{text}" if name and needs_voice else text
    if name and voice[1] and html.unescape(voice[1]).strip() != name:
        return text[: voice.start(1)] + typed + text[voice.end(1) :]
    return text


def _escape(text: str) -> str:
    # "{\" is no syntax of WebVTT's, but some players obey ASS tags in it.
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace("{\\", "{&#92;")
    # A lone ">" is legal, and captions that mark a new speaker with ">>" stay as they were.
    return escaped.replace(">", "&gt;") if "<" in text else escaped
