"""Which cues a result gives, and what each one holds."""

import logging
from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

import regex

from aligner.base.strings import count, excerpt, n_visible, some, squeeze
from aligner.base.timestamps import format_time
from aligner.formats.request import Request, Subtitles
from aligner.formats.results.converted import is_converted
from aligner.formats.results.order import moved_passages, passage_starts
from aligner.formats.source import SUBTITLES, cue_times
from aligner.formats.subtitles.breaks import Breaker, Chunk, Span, chunks_of
from aligner.formats.subtitles.follow import Clock, Times, follow
from aligner.formats.subtitles.schedule import Grid, Wish, schedule
from aligner.result import Alignment, Line, Word, words_by_line
from aligner.text.labels import CLOCKS, possible_names
from aligner.text.speakers import DIARIZED, unnamed_speaker

_log = logging.getLogger("aligner")

# Characters in a row, and characters read in a second.
_USUAL = (42, 20.0)
_BY_LANGUAGE = {"zh": (16, 9.0), "yue": (16, 9.0), "ja": (13, 7.0), "ko": (16, 12.0)}
_SHORTEST_S = 5 / 6
_STAMP = regex.compile(rf"\W*{CLOCKS}\W*")


@dataclass(slots=True)
class Cue:
    """`rows` are spans of `Alignment.text`. A cue that is `kept` from a subtitle file has one, with its own breaks.

    `label` is shown before the rows. It names the speaker, if the transcript did so on a line of its own.
    """

    line: Line
    rows: list[Span]
    words: tuple[Word, ...]
    kept: bool = False
    label: str = ""
    start: float = 0.0
    end: float = 0.0

    def text(self, alignment: Alignment) -> str:
        return self.label + squeeze(alignment.text[self.rows[0][0] : self.rows[-1][1]])

    def speech(self) -> list[tuple[Word, float, float]]:
        return [(word, word.start, word.end) for word in self.words if word.start is not None and word.end is not None]


def source_format(alignment: Alignment) -> str | None:
    """The subtitle format that the transcript came in, if any."""
    format = (alignment.source or {}).get("format")
    return format if format in SUBTITLES else None


def make_cues(alignment: Alignment, request: Request, ticks_per_s: int = 1000, has_voices: bool = False) -> list[Cue]:
    """Make the cues in order of start, on a clock that counts `ticks_per_s`, and warn of what falls short.

    Unless the format `has_voices` of its own, the speakers of a diarized result are named in the text.
    """
    options, grid = request.subtitles, Grid(request.subtitles.fps, ticks_per_s)
    max_chars, chars_per_s = _BY_LANGUAGE.get(alignment.language.lower().partition("-")[0], _USUAL)
    cues = _all_cues(
        alignment, options, options.max_chars or max_chars, {} if has_voices else _labels(alignment, options)
    )
    if not source_format(alignment):
        cues, unspoken = _without_unspoken(cues)
        if names := [excerpt(cue.text(alignment)) for cue in unspoken]:
            _log.warning("%s: left out, because never spoken: %s", request.name, some(names, 10))

    old = _old_times(alignment)
    timed = [cue for cue in cues if cue.speech() or cue.line.char_start not in old]
    reading_s = [n_visible(cue.text(alignment)) / chars_per_s for cue in timed]
    wishes = [_wish(cue, seconds, options) for cue, seconds in zip(timed, reading_s, strict=True)]
    for cue, times in zip(timed, schedule(wishes, alignment.duration, options, grid), strict=True):
        cue.start, cue.end = times
    for own in _by_passage([cue for cue in cues if cue.line.char_start in old], alignment):
        _move_unspoken(own, old, grid)

    slack_s = 1 / min(options.fps or ticks_per_s, ticks_per_s)
    hurried = [cue for cue, seconds in zip(timed, reading_s, strict=True) if cue.end - cue.start + slack_s < seconds]
    if hurried and not options.word_cues:
        _log.warning(
            "%s: %s too fast to read (over %g characters a second), at %s",
            request.name,
            count(len(hurried), "cue"),
            chars_per_s,
            some([format_time(cue.start) for cue in hurried], 10),
        )
    return sorted(cues, key=lambda cue: cue.start)


def clock_of(cues: list[Cue]) -> Clock:
    """Map old times to new as the cues moved, for what else the transcript's file had times for, such as drawings."""
    moved = [(source, cue) for cue in reversed(cues) if {"start", "end"} <= (source := cue.line.source or {}).keys()]
    return Clock([(old["start"], old["end"]) for old, _ in moved], [(cue.start, cue.end) for _, cue in moved])


def _labels(alignment: Alignment, options: Subtitles) -> dict[int, str]:
    """By a line's offset, a label for each turn of a diarized result whose text has none. One voice needs none."""
    if DIARIZED not in alignment.made_with or options.drop_notes:
        return {}
    spoken = sorted((line for line in alignment.lines if line.start is not None), key=attrgetter("start"))
    turns = [next(own) for _, own in groupby(spoken, attrgetter("speaker"))]
    return {line.char_start: f"{squeeze(name)}: " for line in turns if turns[1:] and (name := unnamed_speaker(line))}


def _all_cues(alignment: Alignment, options: Subtitles, max_chars: int, labels: dict[int, str]) -> list[Cue]:
    """Make cues in the text's order. A label on a line of its own opens the next cue; a time stamp there gives none."""
    cues, label, kept, old = [], "", source_format(alignment) is not None, _old_times(alignment)
    stay = _keeps_old_times(alignment)
    starts = {alignment.words[index] for index in passage_starts(alignment)}
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        words = alignment.words[indices.start : indices.stop]
        if not kept and words and all(word.status == "note" for word in words):
            rest = [word.text for word in words if not _STAMP.fullmatch(word.text)]
            if not rest:
                continue
            if len(rest) == 1 and (name := _name_in(line, rest[0])):
                label = f"{name}：" if "：" in line.text else f"{name}: "
                continue
        label = label or labels.get(line.char_start, "")
        words = () if stay and line.char_start in old else words
        own = _cues_of_line(alignment, line, words, starts, options, max_chars, label)
        cues += own
        label = "" if own else label
    return cues


def _name_in(line: Line, note: str) -> str | None:
    """The speaker's name, if the note is the label that gives it."""
    found = next(possible_names(line.text), None)
    return found[2] if found and found[2] == line.speaker and line.text[found[0] : found[1]] == note else None


def _cues_of_line(
    alignment: Alignment,
    line: Line,
    words: tuple[Word, ...],
    starts: set[Word],
    options: Subtitles,
    max_chars: int,
    label: str,
) -> list[Cue]:
    """Make a line's cues. None runs on into one of the words that are `starts` of passages said elsewhere."""
    kept = source_format(alignment) is not None
    whole = Cue(line, [(line.char_start, line.char_end)], words, kept, label)
    if not words:
        return [whole] if kept and line.text else []  # in plain text, a row of stars or dashes is layout
    is_divided = bool(starts) and not starts.isdisjoint(words[1:])
    if _is_unspoken(whole) or (kept and not is_divided and not (options.word_cues and whole.speech())):
        return [whole]
    chunks, cuts = chunks_of(alignment.text, line, words), []
    if is_divided:
        cuts = [k for k, (a, b) in enumerate(pairwise(chunks), 1) if b.word in starts and b.word is not a.word]
    cues = []
    for first, after in pairwise([0, *cuts, len(chunks)]):
        cues += _laid_out(alignment, line, chunks[first:after], options, max_chars, "" if first else label)
    return cues


def _laid_out(
    alignment: Alignment, line: Line, chunks: list[Chunk], options: Subtitles, max_chars: int, label: str
) -> list[Cue]:
    if options.word_cues and any(chunk.word.start is not None for chunk in chunks):
        # An untimed word goes with the next timed one, or with the last.
        ends = [k + 1 for k, chunk in enumerate(chunks) if chunk.word.start is not None][:-1]
        layout = [[span] for span in _between_words(list(pairwise([0, *ends, len(chunks)])), chunks)]
    else:
        breaker = Breaker(alignment.text, chunks, max_chars, options.max_lines, options.max_seconds, label)
        layout = [breaker.rows(*span) for span in _between_words(breaker.cues(), chunks)]
    return [
        Cue(
            line,
            [(chunks[i].start, chunks[j - 1].end) for i, j in rows],
            tuple(dict.fromkeys(chunk.word for chunk in chunks[rows[0][0] : rows[-1][1]])),
            label="" if rows[0][0] else label,
        )
        for rows in layout
    ]


def _between_words(spans: list[Span], chunks: list[Chunk]) -> list[Span]:
    """Merge the spans that cut through a timed word, so that a converted utterance stays one cue however long."""
    cuts = [
        i for i, _ in spans if not (i and chunks[i].word is chunks[i - 1].word and chunks[i].word.start is not None)
    ]
    return list(pairwise([*cuts, len(chunks)]))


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
    least_s = 0.0 if speech and options.word_cues else min(max(reading_s, _SHORTEST_S), options.max_seconds)
    return Wish((speech[0][1], speech[-1][2]) if speech else None, least_s)


def _old_times(alignment: Alignment) -> dict[int, Times]:
    """Return the cues' old times by each line's offset. A cue that had no length is placed as one with no times."""
    if not source_format(alignment):
        return {}
    pairs = zip(alignment.lines, cue_times(alignment.lines), strict=True)
    times = {line.char_start: old for line, old in pairs if old and (old[1] > old[0] or is_converted(alignment))}
    if _keeps_old_times(alignment):  # No player shows what comes before zero.
        return {at: (max(0.0, start), max(0.0, end)) for at, (start, end) in times.items()}
    return times


def _keeps_old_times(alignment: Alignment) -> bool:
    """Tell whether the cues stay where they were: if they were only converted, or forced on another recording."""
    return alignment.verdict == "mismatch" or is_converted(alignment)


def _by_passage(cues: list[Cue], alignment: Alignment) -> list[list[Cue]]:
    """Set each moved passage's cues apart, since they tell nothing of where their old neighbours belong."""
    moved = moved_passages(alignment) if cues else []
    edges = [at for own in moved for at in (alignment.words[own[0]].char_start, alignment.words[own[-1]].char_end)]
    groups: dict[int, list[Cue]] = {}
    for cue in cues:
        speech = cue.speech()
        place = bisect_right(edges, speech[0][0].char_start if speech else cue.line.char_start)
        groups.setdefault(place if place % 2 else 0, []).append(cue)
    return list(groups.values())


def _move_unspoken(cues: list[Cue], old: dict[int, Times], grid: Grid) -> None:
    """Give times to the cues with no speech. A spoken cue does not stay on over one that used to follow it."""
    lines = [list(own) for _, own in groupby(cues, lambda cue: cue.line.char_start)]
    lines.sort(key=lambda own: old[own[0].line.char_start][0])
    before = [old[own[0].line.char_start] for own in lines]
    spoken = [(own[0].start, min(own[-1].end, own[-1].speech()[-1][2])) if own[0].speech() else None for own in lines]
    for own, speech, (start, end) in zip(lines, spoken, follow(before, spoken), strict=True):
        if speech is None:
            own[0].start = grid.snapped(start)
            own[0].end = grid.snapped(own[0].start + end - start)
    for k, (own, following) in enumerate(pairwise(lines)):
        gives_way = before[k][1] <= before[k + 1][0] and not spoken[k + 1] and (spoken[k] or grid.gap)
        if gives_way and (latest := grid.clear_of(following[0].start)) > own[-1].start:
            own[-1].end = min(own[-1].end, latest)
