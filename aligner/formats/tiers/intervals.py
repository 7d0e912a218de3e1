"""Labelled stretches of time, as in a TextGrid's tier or the rows of a table, and the lines that they make."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from aligner.formats.source import Cue

Interval = tuple[float, float, str]

# What the Montreal Forced Aligner, Kaldi, HTK, TIMIT, FAVE, MAUS, SPPAS and Buckeye write where nothing is said.
_SILENCE = re.compile(
    r"|sil|sp|spn|!sil|!(enter|exit|null)|h#|[#_+]|\{s[lp]\}|<(sil|eps|p:?|/?s|pause)>|\[(sil|pause)\]|<silence>",
    re.IGNORECASE,
)
_PAUSE_S = 0.15
_USUAL_WORD_S, _LONGEST_WORD_S = 0.35, 1.0
_UNITS_PER_S = (1, 1000, 16_000, 10**7)  # seconds, Whisper's milliseconds, TIMIT's samples and HTK's ticks


def is_silence(label: str) -> bool:
    return bool(_SILENCE.fullmatch(label.strip()))


def spoken(intervals: Iterable[Interval]) -> list[Interval]:
    return [(start, end, label.strip()) for start, end, label in intervals if not is_silence(label)]


def are_words(intervals: Sequence[Interval]) -> bool:
    """Whether these are single words. Length tells them from sentences in scripts that have no spaces."""
    n_single = sum(len(label.split()) == 1 for _, _, label in intervals)
    return n_single > 0.8 * len(intervals) and median(end - start for start, end, _ in intervals) < _LONGEST_WORD_S


def in_seconds(intervals: Sequence[Interval]) -> list[Interval]:
    """Convert times that are all whole numbers to seconds, from the unit that gives words the likeliest length."""
    lengths = [(end - start) / len(label.split()) for start, end, label in intervals if end > start and label.strip()]
    if not lengths or any(start % 1 or end % 1 for start, end, _ in intervals):
        return list(intervals)
    unit = min(_UNITS_PER_S, key=lambda unit: abs(math.log(median(lengths) / unit / _USUAL_WORD_S)))
    return [(start / unit, end / unit, label) for start, end, label in intervals]


def as_lines(intervals: Sequence[Interval], single: bool | None = None) -> Iterator[Interval]:
    """Each utterance or, if these are `single` words, each run of them between pauses."""
    if not (are_words(intervals) if single is None else single):
        yield from intervals
        return
    starts = [i for i, (start, _, _) in enumerate(intervals) if not i or start - intervals[i - 1][1] >= _PAUSE_S]
    for run in (intervals[first:after] for first, after in pairwise([*starts, len(intervals)])):
        yield run[0][0], run[-1][1], " ".join(label for *_, label in run)


def as_cues(intervals: Sequence[Interval], speakers: Sequence[str] | None = None) -> Iterator[Cue]:
    """Make cues of the lines that `as_lines` gives, with each speaker's turn apart."""
    single = are_words(intervals)
    for speaker, turn in groupby(zip(intervals, speakers or [""] * len(intervals), strict=True), lambda pair: pair[1]):
        yield from (Cue(text, speaker=speaker) for *_, text in as_lines([one for one, _ in turn], single))


def tiled(intervals: Iterable[Interval], start: float, end: float) -> Iterator[Interval]:
    """A tier that is covered from end to end in order of time, with no overlap and no interval of zero length."""
    now = start
    for low, high, text in sorted(intervals, key=lambda interval: interval[0]):
        if low - now > 1e-6:
            yield now, low, ""
            now = low
        if high > now:
            yield now, high, text
            now = high
    if now < end:
        yield now, end, ""
