"""The transcript as a guess at what Whisper will transcribe next. It changes the speed, and never what is heard."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.model.script import table_of, write_script
from aligner.engine.model.vocabulary import Vocabulary
from aligner.text.words import Spelling

N_GUESSES = 5  # tokens a step
_CONTEXT = 4  # tokens that are looked up
_NEAR = 2 * N_GUESSES
_MARK = -1


class Draft(NamedTuple):
    """A token's key is the same in either case. Punctuation has none, since Whisper's is seldom the transcript's."""

    tokens: np.ndarray
    key_of: np.ndarray  # for each token of the vocabulary
    places: np.ndarray  # of the tokens that have keys
    keys: np.ndarray
    by_key: np.ndarray  # indices into `keys`
    bounds: np.ndarray  # where each key starts in `by_key`

    @classmethod
    def of(cls, vocabulary: Vocabulary, words: Sequence[Spelling]) -> "Draft":
        tokens, recased = table_of([write_script(vocabulary, "en", words)])[:2, 0]
        key_of = np.arange(vocabulary.n_tokens)
        key_of[tokens] = key_of[recased] = np.minimum(tokens, recased)
        key_of[vocabulary.never_spelling.numpy()] = _MARK
        places = np.flatnonzero(key_of[tokens] != _MARK)
        keys = key_of[tokens[places]]
        bounds = np.append(0, np.bincount(keys, minlength=vocabulary.n_tokens).cumsum())
        return cls(tokens, key_of, places, keys, np.argsort(keys, kind="stable"), bounds)


@numba.njit(cache=True, nogil=True)
def guess(draft: Draft, heard: np.ndarray, cursor: int, guesses: np.ndarray) -> int:
    """Fills `guesses` with what follows the end of `heard` in the draft.

    Returns where in `draft.keys` that end lies. `cursor` is the answer of the step before, or -1.
    """
    context, n_context = np.empty(_CONTEXT, np.int64), 0
    for at in range(len(heard) - 1, -1, -1):
        if n_context < _CONTEXT and draft.key_of[heard[at]] != _MARK:
            context[n_context] = draft.key_of[heard[at]]
            n_context += 1
    # A token that is found alone and far away is more likely a mishearing of the next one here.
    best, found = (2, min(cursor + 1, len(draft.keys) - 1)) if cursor >= 0 else (0, -1)
    if n_context:
        for place in draft.by_key[draft.bounds[context[0]] : draft.bounds[context[0] + 1]]:
            n_same = 1
            while n_same < min(n_context, place + 1) and draft.keys[place - n_same] == context[n_same]:
                n_same += 1
            score = 2 * n_same + 3 * (0 <= place - cursor <= _NEAR)
            if score > best:
                best, found = score, place
    if found < 0 or draft.key_of[heard[-1]] == _MARK:
        first = draft.places[min(found + 1, len(draft.places) - 1)]
    else:
        first = draft.places[found] + 1
    for i in range(len(guesses)):
        guesses[i] = draft.tokens[min(first + i, len(draft.tokens) - 1)]
    return found
