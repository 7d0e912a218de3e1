"""Which cues a result gives, and what each one holds."""

import logging
from dataclasses import dataclass

from aligner.formats.plain import clock, count, excerpt, n_visible, some, squeeze, words_by_line
from aligner.formats.request import Request, Subtitles
from aligner.formats.subtitles.breaks import Breaker, Span, chunks_of
from aligner.formats.subtitles.schedule import Wish, schedule
from aligner.result import Alignment, Line, Word

_log = logging.getLogger("aligner")

# Characters in a row, and characters read in a second.
_USUAL = (42, 20.0)
_BY_LANGUAGE = {"zh": (16, 9.0), "yue": (16, 9.0), "ja": (13, 7.0), "ko": (16, 12.0)}
_SHORTEST_S = 5 / 6


@dataclass(slots=True)
class Cue:
    """`rows` are spans of `Alignment.text`. A cue that is `kept` from a subtitle file has one, with its own breaks."""

    line: Line
    rows: list[Span]
    words: tuple[Word, ...]
    kept: bool = False
    start: float = 0.0
    end: float = 0.0

    def text(self, alignment: Alignment) -> str:
        return squeeze(alignment.text[self.rows[0][0] : self.rows[-1][1]])

    def speech(self) -> list[tuple[Word, float, float]]:
        return [(word, word.start, word.end) for word in self.words if word.start is not None and word.end is not None]


def source_format(alignment: Alignment) -> str | None:
    """The subtitle format that the transcript came in, if any."""
    format = (alignment.source or {}).get("format")
    return format if format in ("srt", "vtt", "ass", "lrc") else None


def make_cues(alignment: Alignment, request: Request, ticks_per_s: int = 1000) -> list[Cue]:
    """Cues in order and apart, on the clock of a format that counts `ticks_per_s`. Warns of what falls short."""
    options = request.subtitles
    max_chars, chars_per_s = _BY_LANGUAGE.get(alignment.language.lower().partition("-")[0], _USUAL)
    cues = []
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        words = alignment.words[indices.start : indices.stop]
        cues += _cues_of_line(alignment, line, words, options, options.max_chars or max_chars)
    cues, unspoken = _without_unspoken(cues)
    if names := [excerpt(cue.text(alignment)) for cue in unspoken]:
        _log.warning("%s: left out, because never spoken: %s", request.name, some(names, 10))

    reading_s = [n_visible(cue.text(alignment)) / chars_per_s for cue in cues]
    wishes = [_wish(cue, seconds, options) for cue, seconds in zip(cues, reading_s, strict=True)]
    for cue, times in zip(cues, schedule(wishes, alignment.duration, options, ticks_per_s), strict=True):
        cue.start, cue.end = times

    slack_s = 1 / min(options.fps or ticks_per_s, ticks_per_s)
    hurried = [cue for cue, seconds in zip(cues, reading_s, strict=True) if cue.end - cue.start + slack_s < seconds]
    if hurried and not options.word_cues:
        _log.warning(
            "%s: %s too fast to read (over %g characters a second), at %s",
            request.name,
            count(len(hurried), "cue"),
            chars_per_s,
            some([clock(cue.start) for cue in hurried], 10),
        )
    return cues


def _cues_of_line(
    alignment: Alignment, line: Line, words: tuple[Word, ...], options: Subtitles, max_chars: int
) -> list[Cue]:
    kept = source_format(alignment) is not None
    whole = Cue(line, [(line.char_start, line.char_end)], words, kept)
    if not words:
        return [whole] if kept and line.text else []  # in plain text, a row of stars or dashes is layout
    if _is_unspoken(whole) or (kept and not (options.word_cues and whole.speech())):
        return [whole]
    chunks = chunks_of(alignment.text, line, words)
    if options.word_cues and whole.speech():
        # An untimed word goes with the next timed one, or with the last.
        ends = [k + 1 for k, chunk in enumerate(chunks) if chunk.word.start is not None][:-1]
        layout = [[span] for span in zip([0, *ends], [*ends, len(chunks)], strict=True)]
    else:
        breaker = Breaker(alignment.text, chunks, max_chars, options.max_lines, options.max_seconds)
        layout = [breaker.rows(*span) for span in breaker.cues()]
    return [
        Cue(
            line,
            [(chunks[i].start, chunks[j - 1].end) for i, j in rows],
            tuple(dict.fromkeys(chunk.word for chunk in chunks[rows[0][0] : rows[-1][1]])),
        )
        for rows in layout
    ]


def _is_unspoken(cue: Cue) -> bool:
    return all(word.start is None for word in cue.words) and any(word.status != "note" for word in cue.words)


def _without_unspoken(cues: list[Cue]) -> tuple[list[Cue], list[Cue]]:
    """The cues to show and the rest. Notes between two unspoken cues belong to a passage that was left out."""
    shown: list[Cue] = []
    unspoken: list[Cue] = []
    notes: list[Cue] = []
    after_unspoken = False
    for cue in cues:
        if all(word.start is None and word.status == "note" for word in cue.words):
            notes.append(cue)
            continue
        silent = _is_unspoken(cue)
        (unspoken if silent and after_unspoken else shown).extend(notes)
        (unspoken if silent else shown).append(cue)
        notes, after_unspoken = [], silent
    return shown + notes, unspoken


def _wish(cue: Cue, reading_s: float, options: Subtitles) -> Wish:
    speech = cue.speech()
    old = cue.line.source or {}
    least_s = 0.0 if speech and options.word_cues else min(max(reading_s, _SHORTEST_S), options.max_seconds)
    opens_line = cue.rows[0][0] == cue.line.char_start
    return Wish(
        (speech[0][1], speech[-1][2]) if speech else None,
        least_s,
        old.get("start") if opens_line else None,
        old.get("end"),
    )
