"""A result made with no model, from the times that subtitles, a TextGrid or an ELAN file already have.

Such a file may time only whole cues or utterances. Each is then one "word", since no time is ever made up.
"""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aligner.base.timestamps import exact_frame_rate
from aligner.errors import TranscriptError
from aligner.formats.results.summary import cue_numbers
from aligner.formats.source import SUBTITLES, cue_times
from aligner.formats.subtitles.microdvd_reader import at_frame_rate, lacks_frame_rate
from aligner.formats.tiers.intervals import Interval, spoken
from aligner.result import Alignment, Line, Word
from aligner.text.speakers import speakers_of
from aligner.text.transcript import Transcript
from aligner.text.unheard import certain_notes
from aligner.text.words import plain_words, split_words
from aligner.version import VERSION

_log = logging.getLogger("aligner")

Times = tuple[float, float]

_ROUNDING_S = 0.002


def is_converted(alignment: Alignment) -> bool:
    return "converted_from" in alignment.made_with


def from_own_times(transcript: Transcript, language: str | None = None, fps: float | None = None) -> Alignment:
    """Make a result from a transcript's own times. `fps` is for subtitles that count frames and state no rate."""
    if lacks_frame_rate(transcript):
        if fps is None:
            raise TranscriptError(
                f"{transcript.name}: it counts frames and states no frame rate; give the video's with --fps, "
                "or let `align sync` find it"
            )
        transcript = at_frame_rate(transcript, exact_frame_rate(fps))
    source = transcript.source or {}
    spans = cue_times(transcript.lines) if source.get("format") in SUBTITLES else transcript.spans
    if not any(spans):
        raise TranscriptError(
            f"{transcript.name}: convert takes a result, or subtitles or tiers with times; "
            "this has none, so align it with its recording"
        )
    if source.get("format") in SUBTITLES:
        _warn_of_lost_time(transcript.name, spans)
    lines = [_at(line, span) for line, span in zip(transcript.lines, spans, strict=True)]
    tiers = [sorted(spoken(map(tuple, tier.get("intervals", ())))) for tier in source.get("tiers", ())]
    words = [word for line in lines for word in _words_of(line, tiers)]
    made_with: dict[str, Any] = {"version": VERSION, "converted_from": source["format"]}
    if transcript.may_overlap:
        made_with["speakers"] = {}
    return Alignment(
        audio=None,
        language=language or source.get("language") or _language_of(transcript.text),
        duration=max(source.get("end", 0.0), *(line.end or 0.0 for line in lines)),
        verdict="match",
        made_with=made_with,
        text=transcript.text,
        words=tuple(words),
        lines=tuple(lines),
        source=source,
    )


def with_notes_found(alignment: Alignment) -> Alignment:
    """Mark as notes the labels and brackets that cannot be dialogue.

    What is left of a cue or an utterance keeps the times of the whole.
    """
    notes = certain_notes(alignment.text, alignment.lines)[::-1]
    words = []
    for word in alignment.words:
        done, pieces = word.char_start, []
        while notes and notes[-1][0] < word.char_end:
            start, end = notes.pop()
            if start >= done and end <= word.char_end and word.status != "note":
                pieces += [(done, start, word), (start, end, Word("", None, None, None, "note", 0, 0))]
                done = end
        for start, end, like in [*pieces, (done, word.char_end, word)]:
            text = alignment.text[start:end]
            if like.status == "note" or any(map(str.isalnum, text)):
                start += len(text) - len(text.lstrip())
                words.append(replace(like, text=text.strip(), char_start=start, char_end=start + len(text.strip())))
    speakers = speakers_of(alignment.lines, words)
    lines = tuple(replace(line, speaker=who) for line, who in zip(alignment.lines, speakers, strict=True))
    return replace(alignment, words=tuple(words), lines=lines)


def _warn_of_lost_time(name: str, spans: Sequence[Times | None]) -> None:
    timed = [(number, span) for number, span in enumerate(spans, 1) if span]
    if early := [number for number, (start, _) in timed if start < 0]:
        advice = "`align sync` can put them in step"
        _log.warning("%s: %s: times before zero become zero; %s", name, cue_numbers(early), advice)
    if backward := [number for number, (start, end) in timed if end < start]:
        _log.warning("%s: %s: the end is before the start, so it is never shown", name, cue_numbers(backward))


def _at(line: Line, span: Times | None) -> Line:
    return replace(line, start=max(0.0, span[0]), end=max(0.0, *span)) if span else line


def _words_of(line: Line, tiers: list[list[Interval]]) -> list[Word]:
    """Take a line's words from the tier that divides it most finely, or else make the whole line one word."""
    status = "unspoken" if line.start is None else "aligned"
    whole = [Word(line.text, line.start, line.end, None, status, line.char_start, line.char_end)]
    start, end = (line.start or 0.0) - _ROUNDING_S, (line.end or 0.0) + _ROUNDING_S
    inside = (tier[bisect_left(tier, (start,)) : bisect_left(tier, (end - 2 * _ROUNDING_S,))] for tier in tiers)
    return max([whole, *(_divided(line, own) for own in inside if own and own[-1][1] <= end)], key=len)


def _divided(line: Line, intervals: list[Interval]) -> list[Word]:
    """Time a line's words by the intervals, if those spell them apart from case and punctuation. Else return none."""
    tokens, notes, signs = split_words(line.text)
    words, at = [], 0

    def word(first: int, last: int, start: float | None, end: float | None, status: str) -> Word:
        return Word(line.text[first:last], start, end, None, status, line.char_start + first, line.char_start + last)

    def skip_notes(key: str) -> None:
        nonlocal at
        while at in notes and not key.startswith(tokens[at][2].key):
            signs.append(notes[at])
            at += 1

    for start, end, label in intervals:
        key = "".join(spelling.key for *_, spelling in plain_words(label))
        skip_notes(key)
        first, spelt = at, ""
        while at < len(tokens) and len(spelt) < len(key):
            spelt, at = spelt + tokens[at][2].key, at + 1
        if spelt != key:
            return []
        words += [word(tokens[first][0], tokens[at - 1][1], max(0.0, start), end, "aligned")] if key else []
    skip_notes("")
    words += [word(*span, None, None, "note") for span in set(signs)]
    return sorted(words, key=lambda one: one.char_start) if at == len(tokens) else []


def _language_of(text: str) -> str:
    import py3langid

    return py3langid.classify(text[:3000].lower())[0]
