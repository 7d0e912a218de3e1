"""Labelled stretches of time, as in a TextGrid's tier, an HTK `.lab` file or Audacity's labels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from aligner.text.source import Cue, join_cues
from aligner.text.transcript import Transcript

Interval = tuple[float, float, str]

# What the Montreal Forced Aligner, Kaldi, HTK, FAVE, MAUS, SPPAS and Buckeye write where nothing is said.
_SILENCE = re.compile(
    r"|sil|sp|spn|!sil|h#|[#_+]|\{s[lp]\}|<(sil|eps|p:?|/?s|pause)>|\[(sil|pause)\]|<silence>", re.IGNORECASE
)
_PAUSE_S = 0.15
_LONGEST_WORD_S = 1.0
_HTK_UNITS_PER_S = 10**7


def is_silence(label: str) -> bool:
    return bool(_SILENCE.fullmatch(label.strip()))


def spoken(intervals: Iterable[Interval]) -> list[Interval]:
    return [(start, end, label.strip()) for start, end, label in intervals if not is_silence(label)]


def are_words(intervals: Sequence[Interval]) -> bool:
    """Whether these are single words. Length tells them from sentences in scripts that have no spaces."""
    n_single = sum(len(label.split()) == 1 for _, _, label in intervals)
    return n_single > 0.8 * len(intervals) and median(end - start for start, end, _ in intervals) < _LONGEST_WORD_S


def as_cues(intervals: Sequence[Interval]) -> Iterator[Cue]:
    """A line for each utterance, or for each run of words between pauses."""
    if not are_words(intervals):
        yield from (Cue(label) for _, _, label in intervals)
        return
    line, last_end = "", 0.0
    for start, end, word in intervals:
        if line and start - last_end >= _PAUSE_S:
            yield Cue(line)
            line = ""
        line += f" {word}" if line else word
        last_end = end
    yield Cue(line)


def read_labels(text: str, name: str, *, spaces: bool) -> Transcript | None:
    """None unless every line is a start, an end and a label, with tabs between them or, if allowed, spaces."""
    gap = r"\s+" if spaces else r" *\t *"
    number = r"(\d{1,15}(?:[.,]\d+)?)"
    row = re.compile(rf"{number}{gap}{number}(?:{gap}(.*))?")
    intervals = []
    for line in re.finditer(r"\S.*", text):
        found = row.fullmatch(line[0].rstrip())
        if found is None:
            return None
        start, end = (float(value.replace(",", ".")) for value in found.group(1, 2))
        if end < start:
            return None
        intervals.append((start, end, found[3] or ""))
    if not re.search(r"^\s*\d+[.,]\d|^\s*\d+\s+\d+[.,]\d", text[:4096], re.MULTILINE):
        if intervals[-1][1] < 10_000:  # Small whole numbers are more likely read aloud than times.
            return None
        intervals = [(start / _HTK_UNITS_PER_S, end / _HTK_UNITS_PER_S, label) for start, end, label in intervals]
    return join_cues(as_cues(spoken(intervals)), name)
