"""Try phrases that the first pass did not hear against the windows that might hold them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aligner.audio.mel import log_mels
from aligner.model.batching import batch_size, batched
from aligner.model.force import word_log_probs
from aligner.model.forward import Memory, encode, remember
from aligner.model.load import Model
from aligner.model.script import MAX_TOKENS, Script, write_script
from aligner.model.window import Window, memory_of
from aligner.text.words import Spelling

_MOST = 6.0  # nats for or against one word
_IMPROBABLE = -7.0  # nats a token
_silences: WeakKeyDictionary[Model, Memory] = WeakKeyDictionary()


class Phrase(NamedTuple):
    language: str
    words: tuple[Spelling, ...]


class Trials:
    """A word's support is how much likelier a window's sound makes it than silence does, in nats.

    Measured against silence, a rare word, a typo and a language of long tokens all start level. Spoken words average 2
    or more even under loud music, and unspoken ones about 0.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._scripts: dict[Phrase, Script] = {}
        self._word_tokens: dict[Phrase, np.ndarray] = {}
        self._log_probs: dict[tuple[Window | None, Phrase], np.ndarray] = {}

    def hold(self, wanted: Iterable[tuple[Window, Phrase]]) -> None:
        """Runs, in shared batches, those of the trials that have not been run."""
        model, new = self._model, {pair: None for pair in wanted if pair not in self._log_probs}
        fresh = {p: write_script(model.vocabulary, *p) for _, p in new if p not in self._scripts}
        self._scripts |= fresh
        unheard = sorted(filter(self._fits, fresh), key=lambda phrase: fresh[phrase].n_tokens)
        for phrase, log_probs in batched(self._in_silence, unheard, 16 * batch_size(model)):
            self._log_probs[None, phrase] = log_probs
            self._word_tokens[phrase] = np.bincount(fresh[phrase].owners)[:-1]
        by_window: dict[Window, list[Phrase]] = {}
        for window, phrase in new:
            if self._fits(phrase):
                by_window.setdefault(window, []).append(phrase)
        ordered = sorted(by_window.items(), key=lambda pair: len(pair[1]))
        for (window, phrases), found in batched(self._in_windows, ordered, max(1, batch_size(model) // 4)):
            self._log_probs |= {(window, phrase): row for phrase, row in zip(phrases, found, strict=False)}

    def support(self, window: Window, phrase: Phrase) -> np.ndarray:
        if not self._fits(phrase):
            return np.zeros(len(phrase.words))
        heard, prior = (self._log_probs[where, phrase][: len(phrase.words)] for where in (window, None))
        # Any speech makes some words likelier than silence does, so a word that stays improbable gets no credit.
        credit = (heard / self._word_tokens[phrase] - _IMPROBABLE).clip(0, _MOST)
        support = np.clip(heard - prior, -_MOST, credit)
        support[0] = max(support[0], -1)  # Whisper expects the window's first word here, and has yet to find its place
        return support

    def _fits(self, phrase: Phrase) -> bool:
        return self._scripts[phrase].n_tokens <= MAX_TOKENS

    def _in_windows(self, batch: Sequence[tuple[Window, list[Phrase]]]) -> np.ndarray:
        most = max(len(phrases) for _, phrases in batch)
        scripts = [self._scripts[p] for _, phrases in batch for p in phrases + phrases[:1] * (most - len(phrases))]
        memory = memory_of(self._model, [window for window, _ in batch])
        return word_log_probs(self._model, memory, scripts, may_end=True).reshape(len(batch), most, -1)

    def _in_silence(self, phrases: Sequence[Phrase]) -> np.ndarray:
        model = self._model
        if model not in _silences:
            mels = log_mels([np.zeros(1600, np.float32)], model.dims.n_mels, model.device)
            _silences[model] = remember(model, encode(model, mels, short=True))
        return word_log_probs(model, _silences[model], [self._scripts[p] for p in phrases], may_end=False)
