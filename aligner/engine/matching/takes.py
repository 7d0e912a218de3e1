"""Write out the takes that a speaker goes back over, so that each is placed and takes up its own sound."""

from dataclasses import dataclass, replace

import numpy as np

from aligner.engine.matching.emissions import Emissions, symbols_of
from aligner.engine.matching.repeats import Stumbles
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import covered, objects
from aligner.engine.timing.tables import FALSE_START, REPEAT, PlacedWords
from aligner.engine.words import INSIDE, Words
from aligner.text.words import Spelling


@dataclass(frozen=True)
class Takes:
    """Some words as they are said, with every take written out."""

    said: Words
    word: np.ndarray  # for each of those: its row in the words, or REPEAT or FALSE_START

    @classmethod
    def of(cls, words: Words, stumbles: Stumbles, n_final: int = 0) -> "Takes":
        """The last take of a word is the text's. The first `n_final` words have had theirs, and are left out."""
        rows, kinds, spellings, done = list[int](), list[int](), list[Spelling](), n_final
        for (first, after), n_symbols in zip(stumbles.rows.tolist(), stumbles.n_symbols.tolist(), strict=True):
            start = max(first, done)  # the take's first word that has not been given its sound
            if after < start:
                continue
            again = [*range(start, after), *range(first, start)]
            spelt = [word._replace(mark="") for word in words.spelling[again]]
            is_broken = n_symbols > 0 and after > start
            if is_broken:
                spelt[after - start - 1] = _broken_off(spelt[after - start - 1], n_symbols)
            rows += [*range(done, start), *again]
            kinds += [*range(done, start), *[FALSE_START if is_broken else REPEAT] * len(again)]
            spellings += [*spelt[:-1], spelt[-1]._replace(mark=",")]
            done = start
        rest = range(done, len(words))
        word, said = np.array([*kinds, *rest], int), words[np.array([*rows, *rest], int)]
        said.spelling[word < 0] = objects(spellings)
        said.note[word < 0] = -1
        said.breaks[1:][word[:-1] < 0] = INSIDE
        return cls(said, word)

    def restored(self, placed: PlacedWords) -> PlacedWords:
        """Give words that were placed as `said` their own rows, and the other takes their kind and their text."""
        word, typed, own = placed.word.copy(), placed.typed.copy(), np.flatnonzero(placed.word >= 0)
        word[own] = self.word[word[own]]
        extra = own[word[own] < 0]
        typed[extra] = objects([one.space + one.body for one in placed.spelling[extra]])
        return replace(placed, word=word, typed=typed)


def _broken_off(word: Spelling, n_symbols: int) -> Spelling:
    """Spell the start of a word, with a hyphen."""
    share = n_symbols / len(symbols_of([word])[0])
    body, key = (whole[: max(1, min(round(share * len(whole)), len(whole) - 1))] for whole in (word.body, word.key))
    return Spelling(word.space, f"{body}-", "", key, False)


def as_the_head_reads(stumbles: Stumbles, emissions: Emissions, by_head: Emissions, policy: Policy) -> Emissions:
    """Put the head's scores back over the stumbles, where a transcription has only one take."""
    if emissions is by_head:
        return emissions
    spans = stumbles.frames[:, [0, 3]] + [-policy.reach, policy.reach]
    inside = to_device(covered(spans, len(emissions.speech)), emissions.scores.device)
    return replace(emissions, scores=by_head.scores.where(inside[:, None], emissions.scores))
