"""Which cues a result gives, and when each is shown."""

import logging
from bisect import bisect_right
from itertools import groupby, pairwise

from aligner.base.strings import count, excerpt, n_visible, some
from aligner.base.timestamps import format_time
from aligner.formats.request import Request, Subtitles
from aligner.formats.results.converted import is_converted
from aligner.formats.results.order import moved_passages
from aligner.formats.subtitles.cue import Cue, is_unspoken, source_format
from aligner.formats.subtitles.follow import Clock, follow
from aligner.formats.subtitles.layout import Layout
from aligner.formats.subtitles.look import Look, players_look
from aligner.formats.subtitles.schedule import Grid, Wish, schedule
from aligner.formats.subtitles.turns import with_turns_marked
from aligner.result import Alignment

_log = logging.getLogger("aligner")

# Characters in a row, and characters read in a second.
USUAL = (42, 20.0)
BY_LANGUAGE = {"zh": (16, 9.0), "yue": (16, 9.0), "ja": (13, 7.0), "ko": (16, 12.0)}
SHORTEST_S = 5 / 6
# The most characters in a row of a short caption, and how long one stays after its speech, so that none flickers.
SHORT_ROW, SHORT_SQUARE_ROW, SHORT_STAY_S = 24, 11, 0.4


def make_cues(
    alignment: Alignment, request: Request, ticks_per_s: int = 1000, has_voices: bool = False, look: Look | None = None
) -> list[Cue]:
    """Make the cues in order of start, on a clock that counts `ticks_per_s`, and warn of what falls short.

    Unless the format `has_voices` of its own, a change of speaker is shown in the text. Rows fit the `look`.
    """
    options, grid = request.subtitles, Grid(request.subtitles.fps, ticks_per_s)
    max_chars, chars_per_s = _limits(alignment, request, look)
    if options.short_captions and is_converted(alignment) and any(" " in word.text for word in alignment.words):
        _log.warning("%s: short captions need each word's time; align the text with its recording", request.name)
    layout = Layout(alignment, options, options.max_chars or max_chars)
    cues = layout.cues()
    if not source_format(alignment):
        cues, unspoken = _without_unspoken(cues)
        if names := [excerpt(cue.text(alignment)) for cue in unspoken]:
            _log.warning("%s: left out, because never spoken: %s", request.name, some(names, 10))
    cues = with_turns_marked(cues, alignment, options, layout, has_voices)

    timed = [cue for cue in cues if cue.speech() or not cue.old]
    reading_s = [n_visible(cue.text(alignment)) / chars_per_s for cue in timed]
    wishes = [_wish(cue, seconds, options) for cue, seconds in zip(timed, reading_s, strict=True)]
    for cue, times in zip(timed, schedule(wishes, alignment.duration, options, grid), strict=True):
        cue.start, cue.end = times
    for own in _by_passage([cue for cue in cues if cue.old], alignment):
        _move_unspoken(own, grid)

    slack_s = 1 / min(options.fps or ticks_per_s, ticks_per_s)
    hurried = [cue for cue, seconds in zip(timed, reading_s, strict=True) if cue.end - cue.start + slack_s < seconds]
    if hurried and not (options.word_cues or options.short_captions):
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


def _limits(alignment: Alignment, request: Request, look: Look | None) -> tuple[int, float]:
    """Choose the characters of a row, for the language and the picture, and those that are read in a second."""
    options, language = request.subtitles, alignment.language.lower().partition("-")[0]
    max_chars, chars_per_s = BY_LANGUAGE.get(language, USUAL)
    is_square = language in BY_LANGUAGE
    if not look and (options.short_captions or options.video_size):
        look = players_look(alignment, request)
    if look:
        max_chars = min(max_chars, look.row_chars(is_square))
    if options.short_captions:
        max_chars = min(max_chars, SHORT_SQUARE_ROW if is_square else SHORT_ROW)
    return max_chars, chars_per_s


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
        silent = is_unspoken(cue.words)
        (unspoken if silent and after_unspoken else shown).extend(notes)
        (unspoken if silent else shown).append(cue)
        notes, after_unspoken = [], silent
    return shown + notes, unspoken


def _wish(cue: Cue, reading_s: float, options: Subtitles) -> Wish:
    speech = cue.speech_times()
    least_s = 0.0 if speech and options.word_cues else min(max(reading_s, SHORTEST_S), options.max_seconds)
    if speech and options.short_captions and not options.word_cues:
        least_s = speech[1] - speech[0] + SHORT_STAY_S
    return Wish(speech, least_s)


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


def _move_unspoken(cues: list[Cue], grid: Grid) -> None:
    """Give times to the cues with no speech. A spoken cue does not stay on over one that used to follow it."""
    groups = groupby(cues, lambda cue: (cue.old, cue.line.char_start, bool(cue.speech())))
    placed = sorted(((old, list(own)) for (old, *_), own in groups if old), key=lambda group: group[0][0])
    before, lines = [old for old, _ in placed], [own for _, own in placed]
    spoken = [(own[0].start, min(own[-1].end, own[-1].speech()[-1][2])) if own[0].speech() else None for own in lines]
    for own, speech, (start, end) in zip(lines, spoken, follow(before, spoken), strict=True):
        if speech is None:
            for cue in own:
                cue.start = grid.snapped(start)
                cue.end = grid.snapped(cue.start + end - start)
    for k, (own, following) in enumerate(pairwise(lines)):
        gives_way = before[k][1] <= before[k + 1][0] and not spoken[k + 1] and (spoken[k] or grid.gap)
        if gives_way and (latest := grid.clear_of(following[0].start)) > own[-1].start:
            own[-1].end = min(own[-1].end, latest)
