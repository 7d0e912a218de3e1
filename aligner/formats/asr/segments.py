"""Time an engine's segments and their words, whatever types the engine keeps them in."""

import logging
import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from numbers import Real
from statistics import median
from typing import Any, NamedTuple

from aligner.errors import TranscriptError
from aligner.formats.asr.units import Clock, Span, Unit, locate
from aligner.result import Alignment, Word
from aligner.text.scripts import is_unspaced
from aligner.text.speakers import DIARIZED
from aligner.text.words import plain_words

AlignSegments = Callable[[list[tuple[float | None, float | None, str]], str | None], Alignment]
_log = logging.getLogger("aligner")
_SEGMENT_S = 5.0  # words are grouped to about this length, inside which a word is placed by counting letters
_NOT_IN_A_LINE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ufeff]")
_SLOWEST_S = 3  # for a character, even in a song
_PACE_MS = (12, 1000)
_WINDOW_S = 30  # Whisper's times may run to the end of its window, however short the recording


class TimeUnit(NamedTuple):
    per_second: int

    def to_seconds(self, time: float) -> float:
        return time / self.per_second

    def from_seconds(self, time_s: float) -> float:
        return time_s if self.per_second == 1 else round(time_s * self.per_second)


@dataclass(frozen=True, slots=True)
class Piece:
    """A segment or a word. `confidence` is set on the words that we divided a segment into.

    `speaker` is set if the result that timed it was diarized.
    """

    text: str
    start: float | None
    end: float | None
    words: tuple["Piece", ...] = ()
    confidence: float | None = None
    speaker: str | None = None

    @classmethod
    def of(cls, text: str, start: Any, end: Any, words: Sequence["Piece"] = ()) -> "Piece":
        start, end = (float(t) if isinstance(t, Real) and math.isfinite(t) else None for t in (start, end))
        return cls(text, start, end, tuple(words))

    @property
    def named(self) -> dict[str, str]:
        """Its speaker as a record's field, where WhisperX has it, or nothing."""
        return {"speaker": self.speaker} if self.speaker else {}


def time_segments(segments: Sequence[Piece], language: str | None, align_segments: AlignSegments) -> list[Piece]:
    """The segments and their words with new times. A segment with no words gets ours, each with its leading space."""
    texts, places = zip(*map(_text_and_places, segments), strict=True) if segments else ((), ())
    lines = [_NOT_IN_A_LINE.sub(" ", text) for text in texts]
    spoken = [i for i, line in enumerate(lines) if plain_words(line)]
    if not spoken:
        return list(segments)
    result = align_segments([(segments[i].start, segments[i].end, lines[i]) for i in spoken], language)
    old_unit = _time_unit(segments, result.duration)
    segments = [_converted(segment, old_unit.to_seconds) for segment in segments]
    if result.verdict == "mismatch":
        _log.warning(f"{result.audio or 'the audio'}: mismatch: hardly any of its speech is in the text to retime")
    offsets = dict(zip(spoken, accumulate((len(lines[i]) + 1 for i in spoken), initial=0), strict=False))
    starts = [word.char_start for word in result.words]
    ours = {
        i: result.words[bisect_left(starts, at) : bisect_left(starts, at + len(lines[i]))] for i, at in offsets.items()
    }

    units, divided = [], []
    for i, segment in enumerate(segments):
        own, words, offset = places[i], segment.words, offsets.get(i)
        if not words and offset is not None:
            own, words = _divide(texts[i], ours[i], offset, segment)
        divided.append(words)
        for (first, last), word in zip(own or [(0, 0)], words or [segment], strict=True):
            first, last = (0, 0) if offset is None else (offset + first, offset + last)
            units.append(Unit(first, last, i, word.start, word.end))
    timed = [(w.char_start, w.char_end, w.start, w.end) for w in result.words if w.start is not None and w.end]
    spans = Clock(result.text, timed, result.duration).spans(units)
    speakers = _speakers(units, result)
    retimed = []
    for i, own_rows in groupby(range(len(units)), lambda row: units[row].segment):
        rows = list(own_rows)
        retimed.append(_with_times(segments[i], divided[i], [(spans[row], speakers[row]) for row in rows]))
    return [_converted(segment, old_unit.from_seconds) for segment in retimed]


def _speakers(units: Sequence[Unit], result: Alignment) -> list[str | None]:
    """The speaker of the line in which each unit ends, if the result was diarized."""
    if DIARIZED not in result.made_with or not result.lines:
        return [None] * len(units)
    starts = [line.char_start for line in result.lines[1:]]
    return [result.lines[bisect_right(starts, unit.last - 1)].speaker if unit.last else None for unit in units]


def _time_unit(segments: Sequence[Piece], duration_s: float) -> TimeUnit:
    pieces = (piece for segment in segments for piece in (segment, *segment.words))
    timed = [(one.start, one.end, len(one.text)) for one in pieces if one.start is not None and one.end is not None]
    return time_unit(timed, duration_s)


def _converted(piece: Piece, convert: Callable[[float], float]) -> Piece:
    start, end = (None if time is None else convert(time) for time in (piece.start, piece.end))
    return replace(piece, start=start, end=end, words=tuple(_converted(word, convert) for word in piece.words))


def grouped(words: Sequence[Piece], joint: str) -> Iterator[Piece]:
    """Group an engine's words or tokens into segments, with `joint` between them."""
    first = 0
    for i, word in enumerate(words):
        following = words[i + 1] if i + 1 < len(words) else None
        if following:
            inside_word = not (joint or following.text[:1].isspace() or is_unspaced(following.text[:1]))
            if inside_word or (following.start or 0.0) - (words[first].start or 0.0) < _SEGMENT_S:
                continue
        group = tuple(words[first : i + 1])
        end = word.start if word.end is None else word.end
        yield Piece(joint.join(one.text for one in group), group[0].start, end, group)
        first = i + 1


def _text_and_places(segment: Piece) -> tuple[str, list[tuple[int, int]]]:
    """Return a segment's text and its words' places. Where only the text was edited, the words outrank it."""
    pieces = [word.text for word in segment.words]
    if not pieces:
        return segment.text, []
    if places := locate(pieces, segment.text):
        return segment.text, places
    text = ("" if any(piece[:1].isspace() for piece in pieces) else " ").join(pieces)
    return text, locate(pieces, text) or []


def _divide(
    text: str, words: Sequence[Word], offset: int, segment: Piece
) -> tuple[list[tuple[int, int]], tuple[Piece, ...]]:
    """Divide a segment's text into a piece for each word. If no word is timed they share the segment's old time."""
    edges = [0, *(word.char_end - offset for word in words[:-1]), len(text)]
    places, start, end = list(pairwise(edges)), segment.start, segment.end
    old: list[float | None] = [None] * len(edges)
    if start is not None and end is not None and all(word.start is None for word in words):
        old = [round(start + (end - start) * edge / len(text), 3) for edge in edges]
    confidences = [word.confidence or 0.0 for word in words] or [0.0]
    return places, tuple(
        Piece(text[first:last], *times, confidence=confidence)
        for (first, last), times, confidence in zip(places, pairwise(old), confidences, strict=True)
    )


def _with_times(segment: Piece, words: Sequence[Piece], found: Sequence[tuple[Span, str | None]]) -> Piece:
    """Give the words their times and speakers. The segment's speaker is the one of most of its words."""
    pairs = zip(words, found, strict=False)
    moved = tuple(replace(word, start=start, end=end, speaker=who) for word, ((start, end), who) in pairs)
    start, end = min(span[0] for span, _ in found), max(span[1] for span, _ in found)
    return replace(segment, start=start, end=end, words=moved, speaker=main_speaker([who for _, who in found]))


def main_speaker(speakers: Sequence[str | None]) -> str | None:
    return next((who for who, _ in Counter(speakers).most_common() if who), None)


def time_unit(pieces: Sequence[tuple[float, float, int]], duration_s: float) -> TimeUnit:
    """Tell seconds from milliseconds by the pieces' (start, end, characters). Merely wrong times count as seconds."""
    paces = [(end - start) / n_chars for start, end, n_chars in pieces if end > start and n_chars]
    latest = max((end for _, end, _ in pieces), default=0.0)
    if not paces or latest <= 2 * duration_s + _WINDOW_S or median(paces) <= _SLOWEST_S:
        return TimeUnit(1)
    if _PACE_MS[0] <= median(paces) <= _PACE_MS[1] and latest <= 1000 * (2 * duration_s + _WINDOW_S):
        return TimeUnit(1000)
    raise TranscriptError(
        f"the result to retime: its times run to {latest:g} in a recording of {duration_s:.1f} s, "
        "so they are neither seconds nor milliseconds; convert them to one of those"
    )
