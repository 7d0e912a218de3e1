"""Deal a transcript out to the windows, with what was heard but not written as filler."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aligner.dealing.gap import NOWHERE, Gap, settle
from aligner.dealing.trial import Phrase, Trials
from aligner.dealing.words import Hearing, Text
from aligner.model.window import Window
from aligner.text.match import SENTENCE, Match, match
from aligner.text.words import Spelling

FILLER = -1
# Why a word is in its window: heard letter for letter, heard nearly, favoured by the sound, something like it
# was heard in its place, or nothing but its neighbours speaks for it.
EXACT, HEARD, SUPPORTED, REPLACED, ASSUMED = range(5)

_CLEAR = -0.6  # the mean log probability of words that the first pass really heard
_STRICT, _LENIENT = 1.5, -0.4  # the support that a word needs, in nats
_LETTERS_A_SECOND = 14
_SHORT_NOTE = 3  # words
_HESITATION = re.compile(r"[aeu]+h+m*|[eu]+r?m+|er|h?mm+|hm")  # Whisper leaves these out, and would vote against them


class Entry(NamedTuple):
    """A word in a window: the transcript's word `index`, or FILLER that was heard as `typed`.

    `heard` is where it stands in the text that the window's first pass gave, if it does.
    """

    index: int  # type: ignore[assignment]
    spelling: Spelling
    basis: int
    heard: tuple[int, int] | None = None
    typed: str = ""


@dataclass(frozen=True)
class _Between:
    """What lies between two anchors. `heard` gives the first pass's words there, by window."""

    words: list[int]
    heard: dict[int, list[int]]
    placing: Gap | tuple[int, int] | None  # a gap to be tried, or the window and basis that all its words get


class Dealer:
    """Matches the text with what was heard. Once the `wanted` trials have been held, `hands` gives the outcome."""

    def __init__(
        self, text: Text, language: str, windows: Sequence[Window], hearing: Hearing, struck: set[int]
    ) -> None:
        self._text, self._language, self._windows, self._hearing = text, language, windows, hearing
        sizes = [word.size(3) if word.abbreviated else len(word.key) for word in hearing.spellings]
        heard = np.bincount(hearing.windows, sizes, len(windows))
        speech_s = np.array([window.speech_s or 0 for window in windows])
        self._missed = (0.6 * _LETTERS_A_SECOND * speech_s - heard).clip(0)  # letters that the first pass let by

        found = _match(text, hearing, struck)
        if text.notes and (unread := _unread_notes(text, found)):
            struck = struck | unread
            found = _match(text, hearing, struck)
        middles = (found.first + found.last) // 2
        numbers = np.maximum.accumulate(hearing.windows[middles])
        anchors, firsts, lasts = found.anchors.tolist(), found.first.tolist(), found.last.tolist()
        spellings, spans = [text.spellings[w] for w in anchors], [hearing.spans[h] for h in middles.tolist()]
        entries = list(map(Entry, anchors, spellings, np.where(found.exact, EXACT, HEARD).tolist(), spans))
        opens = np.diff(numbers, prepend=-1) > 0  # a run of anchors in one window, with nothing between them
        opens[1:] |= (np.diff(found.anchors) > 1) | (found.first[1:] > found.last[:-1] + 1)
        self._steps: list[tuple[int, list[Entry]] | _Between] = []
        word, said, window, before = -1, -1, 0, list[int]()
        for run, end in pairwise([*np.flatnonzero(opens).tolist(), len(anchors)]):
            number = int(numbers[run])
            if anchors[run] > word + 1 or firsts[run] > said + 1:
                words = [w for w in range(word + 1, anchors[run]) if w not in struck]
                self._add(words, range(said + 1, firsts[run]), range(window, number + 1), before, closes=True)
            self._steps.append((number, entries[run:end]))
            before = (before if number == window else []) + anchors[run:end]
            word, said, window = anchors[end - 1], lasts[end - 1], number
        words = [w for w in range(word + 1, len(text.words)) if w not in struck]
        self._add(words, range(said + 1, len(hearing.spellings)), range(window, len(windows)), before, closes=False)

    def wanted(self) -> list[tuple[Window, Phrase]]:
        gaps = [s.placing for s in self._steps if isinstance(s, _Between) and isinstance(s.placing, Gap)]
        return [(gap.windows[column], phrase) for gap in gaps for _, column, phrase in gap.trials]

    def hands(self, trials: Trials) -> list[list[Entry]]:
        """Each window's words, in order. A word that is in no window is not spoken."""
        hands: list[list[Entry]] = [[] for _ in self._windows]
        for step in self._steps:
            if not isinstance(step, _Between):
                hands[step[0]] += step[1]
                continue
            kept: dict[int, list[Entry]] = {number: [] for number in step.heard}
            for word, (number, basis) in _placed(step, trials):
                kept[number].append(Entry(word, self._text.spellings[word], basis))
            for number, heard in step.heard.items():
                hands[number] += self._with_filler(kept[number], heard) if heard else kept[number]
        return hands

    def _add(self, words: list[int], heard: range, numbers: range, before: list[int], closes: bool) -> None:
        by_window: dict[int, list[int]] = {number: [] for number in numbers}
        for h in heard:
            by_window[min(max(int(self._hearing.windows[h]), numbers[0]), numbers[-1])].append(h)
        placing: Gap | tuple[int, int] | None = None
        if words:
            placing = self._evident(words, by_window) if before or closes else None
            placing = placing or self._gap(words, by_window, numbers, before, closes)
        self._steps.append(_Between(words, by_window, placing))

    def _evident(self, words: list[int], heard: dict[int, list[int]]) -> tuple[int, int] | None:
        """A few words that were misheard or dropped need no trial."""
        text, holding = self._text, [number for number, there in heard.items() if there]
        if len(words) > 4 or any(w in text.notes for w in words):
            return None
        typed = [text.spellings[w] for w in words]
        said = [self._hearing.spellings[h] for there in heard.values() for h in there]
        similar = _size(said) <= 2 * _size(typed, 6) + 6 and _size(typed) <= 2 * _size(said, 6) + 6
        if len(holding) == 1 and similar and (len(heard) == 1 or len(words) == 1):
            return holding[0], REPLACED
        if not said and len(heard) == 1 and all(_HESITATION.fullmatch(word.key) for word in typed):
            return min(heard), ASSUMED
        # A word or two that finish the sentence before them, or open the one after, go with it.
        joined = np.append(text.breaks[words[0] : words[-1] + 2], SENTENCE)[: words[-1] + 2 - words[0]] < SENTENCE
        if said or len(words) > 2 or not (joined[:-1].all() or joined[1:].all()) or (joined.all() and len(heard) > 1):
            return None
        return (min(heard) if joined[0] else max(heard)), ASSUMED

    def _gap(
        self, words: list[int], heard: dict[int, list[int]], numbers: range, before: list[int], closes: bool
    ) -> Gap:
        """The bar is low where the first pass was weak and the words would fit, so that they are forced there."""
        hearing, part = self._hearing, slice(numbers.start, numbers.stop)
        room = self._missed[part] + [_size((hearing.spellings[h] for h in there), 3) for there in heard.values()]
        unclear = np.array([bool(there) and hearing.log_probs[there].mean() < _CLEAR for there in heard.values()])
        lenient = (unclear | (self._missed[part] > 20)) & (self._text.n_letters[words].sum() < 3 * room.sum())
        bars = np.where(lenient, _LENIENT, _STRICT)
        return Gap(
            self._text,
            self._language,
            np.array(words),
            self._windows[part],
            bars,
            room + 1,
            before,
            bool(before),
            closes,
        )

    def _with_filler(self, kept: list[Entry], heard: list[int]) -> list[Entry]:
        """The kept words stand for what was heard. If that is far more, they stand for its two ends."""
        said = [self._hearing.spellings[h] for h in heard]
        if kept and _size(said) <= 1.5 * _size((entry.spelling for entry in kept), 6) + 8:
            return kept
        keys, letters = [entry.spelling.key for entry in kept], "".join(word.key for word in said)

        def fit(cut: int) -> float:
            head, tail = "".join(keys[:cut]), "".join(keys[cut:])
            ends = ((head, letters[: len(head)]), (tail, letters[len(letters) - len(tail) :]))
            follows = kept[cut].index if cut < len(kept) else min(kept[-1].index + 1, len(self._text.breaks) - 1)
            return sum(len(a) * SequenceMatcher(None, a, b).ratio() for a, b in ends) + self._text.breaks[follows]

        cut = max(range(len(kept) + 1), key=fit) if kept else 0
        sizes = np.array([len(word.key) for word in said])
        middles = sizes.cumsum() - sizes / 2
        spare = (middles > sum(map(len, keys[:cut]))) & (middles < len(letters) - sum(map(len, keys[cut:])))
        filler = [h for h, is_spare in zip(heard, spare, strict=True) if is_spare]
        if len(filler) <= 2 and (self._hearing.log_probs[filler] < _CLEAR).any():
            filler = []  # more likely a slip of the first pass, which would only take time from a neighbour
        entries = [
            Entry(FILLER, self._hearing.spellings[h], HEARD, self._hearing.spans[h], self._hearing.typed(h))
            for h in filler
        ]
        return kept[:cut] + entries + kept[cut:]


def _placed(between: _Between, trials: Trials) -> Iterator[tuple[int, tuple[int, int]]]:
    """The words that are spoken, each with its window and basis."""
    if isinstance(between.placing, Gap):
        columns, support = settle(between.placing, trials)
        numbers, edged = list(between.heard), np.concatenate([support[:1], support, support[-1:]])
        for row in np.flatnonzero(columns != NOWHERE).tolist():
            number = numbers[columns[row]]
            basis = (
                SUPPORTED if edged[row : row + 3].mean() > _STRICT else REPLACED if between.heard[number] else ASSUMED
            )
            yield between.words[row], (number, basis)
    elif between.placing:
        yield from ((word, between.placing) for word in between.words)


def _match(text: Text, hearing: Hearing, struck: set[int]) -> Match:
    live = np.delete(np.arange(len(text.words)), list(struck))
    keys = [text.spellings[w].key for w in live.tolist()]
    found = match(keys, text.breaks[live], [word.key for word in hearing.spellings], hearing.breaks)
    return Match(live[found.anchors], found.first, found.last, found.exact)


def _unread_notes(text: Text, found: Match) -> set[int]:
    """Labels and short brackets are notes unless most of their letters were heard. Long ones get a trial."""
    notes: dict[tuple[int, int], list[int]] = {}
    for word, note in text.notes.items():
        notes.setdefault(note, []).append(word)
    anchors, unread = set(found.anchors.tolist()), set()
    for words in notes.values():
        heard = sum(len(text.spellings[w].key) for w in words if w in anchors)
        figures = any(text.spellings[w].body[0].isdigit() for w in words[:1])
        if len(words) <= _SHORT_NOTE and not figures and 2 * heard < sum(len(text.spellings[w].key) for w in words):
            unread.update(words)
    return unread


def _size(words: Iterable[Spelling], stretch: float = 1) -> float:
    return sum(word.size(stretch) for word in words)
