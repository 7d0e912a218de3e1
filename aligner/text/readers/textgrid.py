"""Praat's TextGrid, in its long and its short text form."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from aligner.errors import TranscriptError, option
from aligner.text.readers.intervals import Interval, are_words, as_cues, spoken
from aligner.text.source import join_cues
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

# Praat reads only the strings and the free-standing numbers. The long form's labels are comments, as is all after "!".
_TOKEN = re.compile(
    r'"(?P<string>[^"]*(?:""[^"]*)*)"|!.*|\[[^\]\n]*\]'
    r'|(?<![^\s=])(?P<number>[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?![^\s!"])'
)
_WORD_TIER = re.compile(r"word|wort|wörter|woord|palabra|palavra|parol[ae]|token|\b(mots?|ord|wrd|ort)\b")
_UTTERANCE_TIER = re.compile(r"\b(utter|sentence|phrase|transcri|ortho)|\b(utt|text|lines?|ipus?|satz|trn)\b")
_OTHER_TIER = re.compile(
    r"\b(phon|fon[eé]|syll|translat|tradu[cz]|übersetz|gloss|comment|morph|lemma)|^ma[us]$"
    r"|\b(phn|segs?|segnum|kan|ipa|sampa|tones?|breaks?|pos|gls|tags?|ids?|notes?)\b"
)
_LONGEST_PHONE_S = 0.13


@dataclass(frozen=True)
class Tier:
    """Has intervals or points, and None for the other."""

    name: str
    start: float
    end: float
    intervals: tuple[Interval, ...] | None
    points: tuple[tuple[float, str], ...] | None

    @cached_property
    def spoken(self) -> list[Interval]:
        intervals = spoken(self.intervals or ())
        if _is_named(self, _WORD_TIER) and sum("\n" in label for *_, label in intervals) > 0.8 * len(intervals):
            return [(start, end, label.partition("\n")[0].strip()) for start, end, label in intervals]  # less its gloss
        return intervals


@dataclass(frozen=True, slots=True)
class TextGrid:
    start: float
    end: float
    tiers: tuple[Tier, ...]


def is_textgrid(text: str) -> bool:
    return bool(re.match(r'\s*(File type\s*=\s*"ooTextFile|"ooTextFile|"Praat chronological)', text))


def read_textgrid(text: str, name: str, tier: str | int | None) -> Transcript:
    grid = parse_textgrid(text, name)
    chosen = choose_tier(grid, name, tier)
    tiers = [_as_json(each) for each in grid.tiers]
    source = {"format": "textgrid", "tier": chosen.name, "start": grid.start, "end": grid.end, "tiers": tiers}
    return join_cues(as_cues(chosen.spoken), name, source)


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


def choose_tier(grid: TextGrid, name: str, wanted: str | int | None, *, words: bool = False) -> Tier:
    """The tier of that name or number. Failing that, the one tier of utterances or, with `words`, of words."""
    usable = [tier for tier in grid.tiers if tier.spoken]
    if not usable:
        raise TranscriptError(f"{name}: no interval tier has any text")
    listing = ", ".join(f"{n} {tier.name!r}" for n, tier in enumerate(grid.tiers, 1) if tier.spoken)
    flag = option("tier")
    if wanted is not None:
        found = _named(grid.tiers, str(wanted))
        if len(found) == 1 and found[0].spoken:
            return found[0]
        problem = "is not there" if not found else "has no intervals with text" if len(found) == 1 else "is there twice"
        raise TranscriptError(f"{name}: tier {wanted!r} {problem}; {flag} takes a name or number from: {listing}")

    if not words and (ours := _our_lines(usable)):
        return ours
    candidates = [tier for tier in usable if not _is_named(tier, _OTHER_TIER)]
    of_words = [tier for tier in candidates if _is_named(tier, _WORD_TIER)]
    if words:
        choices = of_words or [tier for tier in candidates if are_words(tier.spoken) and not _holds_phones(tier)]
    else:
        # Utterances have the punctuation, unless they are only labels such as "s1", or cover one speaker of several.
        # Glosses add letters to a word tier, but no intervals.
        least = 0.8 * sum(map(_n_letters, of_words))
        fewest = 0.7 * len({(start, end) for tier in of_words for start, end, _ in tier.spoken})
        named = [tier for tier in candidates if _is_named(tier, _UTTERANCE_TIER) and tier not in of_words]
        choices = [tier for tier in named if _n_letters(tier) >= least or _n_words(tier) >= fewest] or of_words
        choices = choices or [tier for tier in candidates if not _holds_phones(tier)]
    if len(choices) != 1:
        what = "words" if words else "transcript"
        raise TranscriptError(f"{name}: it is unclear which tier holds the {what}; choose with {flag} from: {listing}")
    return choices[0]


def _our_lines(tiers: Sequence[Tier]) -> Tier | None:
    """We write our tiers last, after the transcript's own, which may have the same names."""
    names = [re.sub(r"^aligned | \d+$", "", tier.name) for tier in tiers]
    n_tiers = len(names) - (names[-1] == "untranscribed")
    return tiers[n_tiers - 1] if n_tiers > 2 and names[n_tiers - 2 : n_tiers] == ["words", "lines"] else None


def _named(tiers: Sequence[Tier], wanted: str) -> list[Tier]:
    return (
        [tier for tier in tiers if tier.name == wanted]
        or [tier for tier in tiers if tier.name.strip().casefold() == wanted.strip().casefold()]
        or [tier for n, tier in enumerate(tiers, 1) if str(n) == wanted]
    )


def _is_named(tier: Tier, pattern: re.Pattern[str]) -> bool:
    name = tier.name.casefold().replace("_", " ")
    # In "Alphonse - words", only the end says what the tier holds.
    return bool(pattern.search(name.rpartition(" - ")[2]))


def _n_letters(tier: Tier) -> int:
    return sum(character.isalnum() for _, _, label in tier.spoken for character in label)


def _n_words(tier: Tier) -> int:
    return sum(len(plain_words(label)) for _, _, label in tier.spoken)


def _holds_phones(tier: Tier) -> bool:
    intervals = tier.spoken
    short = median(end - start for start, end, _ in intervals) < _LONGEST_PHONE_S
    return short and median(len(label) for _, _, label in intervals) <= 3


def _as_json(tier: Tier) -> dict[str, Any]:
    key, rows = ("points", tier.points or ()) if tier.intervals is None else ("intervals", tier.intervals)
    return {"name": tier.name, "start": tier.start, "end": tier.end, key: [list(row) for row in rows]}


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
