"""A few lines that say where a transcript and its audio part ways."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from aligner.base.strings import count, some
from aligner.base.timestamps import format_time
from aligner.formats.results.order import moved_passages
from aligner.formats.source import SUBTITLES
from aligner.result import Alignment, Word
from aligner.text.scripts import joined

_MOST = 5  # places listed of each kind
_MOST_CUES = 100
_KINDS = {"unspoken": "not spoken", "uncertain": "uncertain"}  # by a word's status
_UNTRANSCRIBED, _MOVED = "not in the transcript", "moved"
_STUMBLES = {"repeat": "repeated", "false_start": "broken off"}  # by the kind of untranscribed speech


class _Difference(NamedTuple):
    offset: int  # in the text, or -1 before it
    description: str


class _Numbering:
    """Numbers the places in a transcript: by cue for subtitles, and by the file's lines for plain text."""

    def __init__(self, result: Alignment) -> None:
        if _has_cues(result) or any(line.source for line in result.lines):
            self._unit = "cue"
            self._starts = [line.char_start for line in result.lines]
        else:
            self._unit = "line"
            self._starts = [0, *(i + 1 for i, character in enumerate(result.text) if character == "\n")]

    def number(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def place(self, first_offset: int, last_offset: int) -> str:
        first, last = self.number(first_offset), self.number(last_offset)
        return f"{self._unit} {first}" if first == last else f"{self._unit}s {first}-{last}"


def mismatch_of(name: str) -> str:
    return f"{name}: mismatch: hardly any of its speech is in the transcript"


def summarise(result: Alignment) -> Iterator[str]:
    """Yield the verdict and the first places where transcript and audio differ, or nothing if they agree."""
    name = result.audio or "the audio"
    words = [word for word in result.words if word.status != "note"]
    moved = moved_passages(result)
    if result.verdict == "mismatch":
        yield from _mismatch(result, name)
    elif not result.words and not result.untranscribed:
        yield f"{name}: no speech was heard"
    elif moved or result.untranscribed or any(word.status in ("unspoken", "uncertain") for word in words):
        yield f"{name}: {result.verdict}: {', '.join(_totals(result, words, len(moved)))}"
        numbering = _Numbering(result)
        yield from _listing(_differences(result, words, moved, numbering))
        if _has_cues(result) and (silent := _silent_cues(result, numbering)):
            yield f"  {cue_numbers(silent)}: kept, and moved with the neighbours"


def _has_cues(result: Alignment) -> bool:
    return (result.source or {}).get("format") in SUBTITLES


def _mismatch(result: Alignment, name: str) -> Iterator[str]:
    advice = "; if the text is right, try without the adapter" if "adapter" in result.made_with else ""
    yield mismatch_of(name) + advice
    if _has_cues(result):
        yield "  the cues keep their old times; `align sync` can put a translation in step"


def _totals(result: Alignment, words: list[Word], n_moved: int) -> Iterator[str]:
    statuses = Counter(word.status for word in words)
    yield f"{len(words) - statuses['unspoken']:,} of {len(words):,} words timed"
    if statuses["uncertain"]:
        yield f"{statuses['uncertain']:,} uncertain"
    if n_moved:
        yield f"{count(n_moved, 'passage')} moved"
    if missing_s := sum(part.end - part.start for part in result.untranscribed):
        yield f"{missing_s:.1f} s of speech not in the transcript"


def _differences(
    result: Alignment, words: list[Word], moved: list[range], numbering: _Numbering
) -> dict[str, list[_Difference]]:
    """Describe each run of unspoken or uncertain words, moved passage and stretch of untranscribed speech, by kind."""
    kinds = *_KINDS.values(), _MOVED, *_STUMBLES.values(), _UNTRANSCRIBED
    found: dict[str, list[_Difference]] = {kind: [] for kind in kinds}
    for status, group in groupby(words, lambda word: word.status):
        if kind := _KINDS.get(status):
            run = list(group)
            start, end = run[0].char_start, run[-1].char_end
            description = f"{numbering.place(start, end - 1)}: {kind}: {_quote(result.text[start:end])}"
            if any(word.heard for word in run):
                description += f", heard as {_quote(joined([word.heard or word.text for word in run]))}"
            found[kind].append(_Difference(start, description))
    timed = sorted((word.start, word.char_start) for word in words if word.start is not None)

    def locate(start_s: float, end_s: float, is_stumble: bool = False) -> tuple[int, str]:
        """Give the offset of the word that is said before this time, or after a stumble, and name place and time."""
        n_before = bisect_left(timed, (start_s,))
        offset = timed[n_before - 1][1] if n_before else -1
        where = f"after {numbering.place(offset, offset)}" if n_before else "before the text"
        if is_stumble and n_before < len(timed):
            offset = timed[n_before][1]
            where = numbering.place(offset, offset)
        when = "-".join(format_time(s, hour_digits=0, minute_digits=1, decimals=1) for s in (start_s, end_s))
        return offset, f"{where}, {when}"

    for passage in moved:
        first, last = result.words[passage[0]], result.words[passage[-1]]
        _, where = locate(first.start or 0.0, last.end or 0.0)
        start, end = first.char_start, last.char_end
        description = f"{numbering.place(start, end - 1)}: {_MOVED}: said {where}: {_quote(result.text[start:end])}"
        found[_MOVED].append(_Difference(start, description))
    for part in result.untranscribed:
        offset, where = locate(part.start, part.end, part.kind in _STUMBLES)
        kind = _STUMBLES.get(part.kind or "", _UNTRANSCRIBED)
        found[kind].append(_Difference(offset, f"{where}: {kind}: {_quote(part.text)}"))
    return found


def _listing(differences: dict[str, list[_Difference]]) -> Iterator[str]:
    """List the first few of each kind in the order of the text, and count the rest."""
    listed = [one for alike in differences.values() for one in alike[:_MOST]]
    for one in sorted(listed, key=lambda one: one.offset):
        yield f"  {one.description}"
    if more := [f"{len(alike) - _MOST:,} more {kind}" for kind, alike in differences.items() if len(alike) > _MOST]:
        yield f"  and {', '.join(more)}"


def _silent_cues(result: Alignment, numbering: _Numbering) -> list[int]:
    """Return the numbers of the cues of which no word is spoken."""
    numbers = {numbering.number(word.char_start) for word in result.words if word.status == "unspoken"}
    return sorted(number for number in numbers if result.lines[number - 1].start is None)


def cue_numbers(numbers: Iterable[int]) -> str:
    """Name cues by their numbers, as in "cues 2, 5-7"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    noun = "cues" if sum(map(len, runs)) > 1 else "cue"
    return f"{noun} {some(ranges, _MOST_CUES)}"


def _quote(text: str) -> str:
    text = "".join(filter(str.isprintable, " ".join(text[:200].split())))
    return f'"{text[:57] + "..." if len(text) > 60 else text}"' if text else "(no words made out)"
