"""Praat's TextGrid, in its long and its short text form.

pympi and praatio both read a time of -1 as 1. pympi also reads 1e-05 as 5, and praatio strips labels and takes a file
that is cut off for a whole one.
"""

import math
import re
from dataclasses import dataclass

from aligner.errors import TranscriptError
from aligner.formats.tiers.choose import Tier, Wanted, transcript_of
from aligner.text.transcript import Transcript

# Praat reads only the strings and the free-standing numbers. The long form's labels are comments, as is all after "!".
_TOKEN = re.compile(
    r'"(?P<string>[^"]*(?:""[^"]*)*)"|!.*|\[[^\]\n]*\]'
    r'|(?<![^\s=])(?P<number>[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?![^\s!"])'
)


@dataclass(frozen=True, slots=True)
class TextGrid:
    start: float
    end: float
    tiers: tuple[Tier, ...]


def is_textgrid(text: str) -> bool:
    return bool(re.match(r'\s*(File type\s*=\s*"ooTextFile|"ooTextFile|"Praat chronological)', text))


def read_textgrid(text: str, name: str, tier: Wanted) -> Transcript:
    grid = parse_textgrid(text, name)
    return transcript_of(grid.tiers, name, tier, {"format": "textgrid", "start": grid.start, "end": grid.end})


def parse_textgrid(text: str, name: str) -> TextGrid:
    if not is_textgrid(text) or not re.search(r'"TextGrid"', text[:200]):
        raise TranscriptError(f"{name}: this is not a TextGrid as Praat writes it with Save as text file")
    values = _Values(text, name)
    while values.string() != "TextGrid":
        pass
    start, end = values.number(), values.number()
    tiers = tuple(_parse_tier(values) for _ in range(0 if "<absent>" in text[:200] else int(values.number())))
    values.finish()
    return TextGrid(start, end, tiers)


class _Values:
    """The strings and numbers of a Praat text file, in order."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name, self._at = text, name, 0
        self._tokens = (found for found in _TOKEN.finditer(text) if found.lastgroup)

    def string(self) -> str:
        return self._next("string").replace('""', '"')

    def number(self) -> float:
        value = float(self._next("number").replace(",", "."))
        if not math.isfinite(value):
            raise self.broken("a number is too large")
        return value

    def finish(self) -> None:
        if found := next(self._tokens, None):
            self._at = found.start()
            raise self.broken("it goes on past its stated number of tiers or intervals")

    def broken(self, cause: str) -> TranscriptError:
        line = self._text.count("\n", 0, self._at) + 1
        return TranscriptError(f"{self._name}: the TextGrid is broken at line {line}: {cause}")

    def _next(self, kind: str) -> str:
        found = next(self._tokens, None)
        if found is None:
            raise TranscriptError(f"{self._name}: the TextGrid is cut off before its end")
        self._at = found.start()
        if found.lastgroup != kind:
            raise self.broken(f"a {kind} should be there, not {found[0][:30]!r}")
        return found[kind]


def _parse_tier(values: _Values) -> Tier:
    kind = values.string()
    if kind not in ("IntervalTier", "TextTier"):
        raise values.broken(f"{kind[:30]!r} is no kind of tier")
    name, start, end, rows = values.string(), values.number(), values.number(), range(int(values.number()))
    if kind == "TextTier":
        return Tier(name, start, end, None, tuple((values.number(), values.string()) for _ in rows))
    return Tier(name, start, end, tuple((values.number(), values.number(), values.string()) for _ in rows), None)
