"""Deal a transcript out to the windows, with what was heard but not written as filler."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from aligner.dealing.gap import NOWHERE, Gap, settle
from aligner.dealing.trial import Trials
from aligner.dealing.words import Hearing, Text
from aligner.model.window import FRAME_S, Window
from aligner.text.match import SENTENCE, Match, match
from aligner.text.words import Spelling

FILLER = -1
# Why a word is in its window: heard letter for letter, heard nearly, favoured by the sound, something like it
# was heard in its place, or nothing but its neighbours speaks for it.
EXACT, HEARD, SUPPORTED, REPLACED, ASSUMED = range(5)

_CLEAR = -0.6  # the mean log probability of words that the first pass really heard
_STRICT, _LENIENT = 1.2, -0.4  # the support that a word needs, in nats
_LETTERS_A_SECOND = 14
_SHORT_NOTE = 3  # words


class Entry(NamedTuple):
    """A word in a window: the transcript's word `index`, or FILLER that was heard as `typed`.

    `heard` is where it stands in the text that the window's first pass gave, if it does.
    """

    index: int  # type: ignore[assignment]
    spelling: Spelling
    basis: int
    heard: tuple[int, int] | None = None
    typed: str = ""


def deal(
    text: Text, windows: Sequence[Window], hearing: Hearing, trials: Trials, struck: set[int]
) -> list[list[Entry]]:
    """Each window's words, in order. Words that are in `struck` or in no window are not spoken."""
    found = _match(text, hearing, np.setdiff1d(np.arange(len(text.words)), list(struck)))
    if unread := _unread_notes(text, found):
        struck = struck | unread
        found = _match(text, hearing, np.setdiff1d(np.arange(len(text.words)), list(struck)))
    dealer = _Dealer(text, windows, hearing, trials)
    word, heard, window = -1, -1, 0
    for anchor, first, last, exact in zip(*(a.tolist() for a in vars(found).values()), strict=True):
        number = max(window, int(hearing.windows[(first + last) // 2]))
        if anchor > word + 1 or first > heard + 1:
            between = [w for w in range(word + 1, anchor) if w not in struck]
            dealer.fill(between, range(heard + 1, first), range(window, number + 1), word >= 0, True)
        span = hearing.spans[(first + last) // 2]
        dealer.hands[number].append(Entry(anchor, text.spellings[anchor], EXACT if exact else HEARD, span))
        word, heard, window = anchor, last, number
    rest = [w for w in range(word + 1, len(text.words)) if w not in struck]
    dealer.fill(rest, range(heard + 1, len(hearing.spellings)), range(window, len(windows)), word >= 0, False)
    return dealer.hands


def _match(text: Text, hearing: Hearing, live: np.ndarray) -> Match:
    keys = [text.spellings[w].key for w in live.tolist()]
    found = match(keys, text.breaks[live], [word.key for word in hearing.spellings], hearing.breaks)
    return Match(live[found.anchors], found.first, found.last, found.exact)


def _unread_notes(text: Text, found: Match) -> set[int]:
    """Labels and short brackets are notes unless most of their letters were heard. Long ones get a trial."""
    notes: dict[tuple[int, int], list[int]] = {}
    for i, word in enumerate(text.words):
        if word.note:
            notes.setdefault(word.note, []).append(i)
    anchors, unread = set(found.anchors.tolist()), set()
    for words in notes.values():
        heard = sum(len(text.spellings[w].key) for w in words if w in anchors)
        figures = any(text.spellings[w].body[0].isdigit() for w in words[:1])
        if len(words) <= _SHORT_NOTE and not figures and 2 * heard < sum(len(text.spellings[w].key) for w in words):
            unread.update(words)
    return unread


def _size(words: Iterable[Spelling], stretch: float = 1) -> float:
    """Letters, with a numeral or abbreviation counted as `stretch` times as many."""
    return sum(len(word.key) * (stretch if word.abbreviated else 1) for word in words)


class _Dealer:
    def __init__(self, text: Text, windows: Sequence[Window], hearing: Hearing, trials: Trials) -> None:
        self.text, self.windows, self.hearing, self.trials = text, windows, hearing, trials
        self.hands: list[list[Entry]] = [[] for _ in windows]
        heard = np.bincount(hearing.windows, [_size([word], 3) for word in hearing.spellings], len(windows))
        speech_s = np.array([0 if w.speech is None else w.speech.sum() * FRAME_S for w in windows])
        self.missed = (0.6 * _LETTERS_A_SECOND * speech_s - heard).clip(0)  # letters that the first pass let by

    def fill(self, words: list[int], heard: range, windows: range, opens: bool, closes: bool) -> None:
        """Deal the words between two anchors, given the words that were heard between them."""
        by_window = {number: [h for h in heard if self.hearing.windows[h] == number] for number in windows}
        places, bases = self._place(words, by_window, windows, opens, closes) if words else ([], [])
        for number, there in by_window.items():
            kept = [
                Entry(w, self.text.spellings[w], basis)
                for w, place, basis in zip(words, places, bases, strict=True)
                if place == number
            ]
            self.hands[number] += self._with_filler(kept, there)

    def _place(
        self, words: list[int], heard: dict[int, list[int]], windows: range, opens: bool, closes: bool
    ) -> tuple[list[int], list[int]]:
        typed = [self.text.spellings[w] for w in words]
        said = [self.hearing.spellings[h] for there in heard.values() for h in there]
        holding = [number for number, there in heard.items() if there]
        noted = any(self.text.words[w].note for w in words)
        if len(words) <= 4 and (opens or closes) and not noted:
            similar = _size(said) <= 2 * _size(typed, 6) + 6 and _size(typed) <= 2 * _size(said, 6) + 6
            if len(holding) == 1 and similar and (len(windows) == 1 or len(words) == 1):
                return holding * len(words), [REPLACED] * len(words)
            inside = self.text.breaks[words[0] : words[-1] + 2].max() < SENTENCE
            if not said and len(windows) == 1 and len(words) <= 2 and inside:
                return [windows.start] * len(words), [ASSUMED] * len(words)

        heard_sizes = np.array([_size((self.hearing.spellings[h] for h in there), 3) for there in heard.values()])
        missed = self.missed[windows.start : windows.stop]
        unclear = np.array([bool(there) and self.hearing.log_probs[there].mean() < _CLEAR for there in heard.values()])
        room = heard_sizes + missed
        lenient = (unclear | (missed > 20)) & (len(words) < 2 * room.sum()) & (_size(typed[:10_000]) < 3 * room.sum())
        before = [entry.index for entry in self.hands[windows.start] if entry.index != FILLER]
        gap = Gap(np.array(words), windows, np.where(lenient, _LENIENT, _STRICT), room + 1, before, opens, closes)
        places, support = settle(gap, self.text, self.windows, self.trials)
        around = np.convolve(np.pad(support, 1, "edge"), np.ones(3) / 3, "valid")
        bases = np.where(around > _STRICT, SUPPORTED, np.where(np.isin(places, holding), REPLACED, ASSUMED))
        return places.tolist(), np.where(places == NOWHERE, ASSUMED, bases).tolist()

    def _with_filler(self, kept: list[Entry], heard: list[int]) -> list[Entry]:
        """The kept words stand for what was heard. If that is far more, they stand for its two ends."""
        said = [self.hearing.spellings[h] for h in heard]
        if kept and _size(said) <= 1.5 * _size((entry.spelling for entry in kept), 6) + 8:
            return kept
        keys, letters = [entry.spelling.key for entry in kept], "".join(word.key for word in said)

        def fit(cut: int) -> float:
            head, tail = "".join(keys[:cut]), "".join(keys[cut:])
            ends = ((head, letters[: len(head)]), (tail, letters[len(letters) - len(tail) :]))
            follows = kept[cut].index if cut < len(kept) else min(kept[-1].index + 1, len(self.text.breaks) - 1)
            return sum(len(a) * SequenceMatcher(None, a, b).ratio() for a, b in ends) + self.text.breaks[follows]

        cut = max(range(len(kept) + 1), key=fit) if kept else 0
        sizes = np.array([len(word.key) for word in said])
        middles = sizes.cumsum() - sizes / 2
        spare = (middles > sum(map(len, keys[:cut]))) & (middles < len(letters) - sum(map(len, keys[cut:])))
        filler = [h for h, is_spare in zip(heard, spare, strict=True) if is_spare]
        if len(filler) <= 2 and (self.hearing.log_probs[filler] < _CLEAR).any():
            filler = []  # more likely a slip of the first pass, which would only take time from a neighbour
        entries = [
            Entry(FILLER, self.hearing.spellings[h], HEARD, self.hearing.spans[h], self.hearing.typed[h])
            for h in filler
        ]
        return kept[:cut] + entries + kept[cut:]
