"""Try phrases that the first pass did not hear against the windows that might hold them."""

from collections.abc import Sequence

import numpy as np

from aligner.audio.mel import log_mel
from aligner.model.batching import batched
from aligner.model.force import likelihoods
from aligner.model.forward import Memory, encode, remember
from aligner.model.load import Model
from aligner.model.script import MAX_TOKENS, write_script
from aligner.model.window import Window, memory_of
from aligner.text.words import Spelling

Phrase = tuple[Spelling, ...]
_MOST = 6.0  # nats for or against one word


class Trials:
    """A word's support is how much likelier the window's sound makes it than silence does, in nats.

    Measured against silence, a rare word, a typo and a language of long tokens all start level. Spoken words average 2
    or more even under loud music, and unspoken ones about 0.
    """

    def __init__(self, model: Model, language: str) -> None:
        self._model, self._language = model, language
        self._silence: Memory | None = None
        self._known: dict[Window | None, dict[Phrase, np.ndarray]] = {}

    def support(self, window: Window, phrases: Sequence[Phrase]) -> list[np.ndarray]:
        pairs = zip(self._log_probs(window, phrases), self._log_probs(None, phrases), strict=True)
        return [np.clip(heard - prior, -_MOST, _MOST) for heard, prior in pairs]

    def _log_probs(self, window: Window | None, phrases: Sequence[Phrase]) -> list[np.ndarray]:
        known, model = self._known.setdefault(window, {}), self._model
        scripts = {p: write_script(model.vocabulary, self._language, p) for p in phrases if p not in known}
        known |= {p: np.zeros(len(p)) for p, script in scripts.items() if len(script.tokens) > MAX_TOKENS}
        if new := sorted((p for p in scripts if p not in known), key=len):
            memory = memory_of(model, [window]) if window else self._silent()
            tried = batched(lambda some: likelihoods(model, memory, [scripts[p] for p in some], bool(window)), new, 16)
            known |= {phrase: found.total for phrase, found in tried}
        return [known[p] for p in phrases]

    def _silent(self) -> Memory:
        if self._silence is None:
            mel = log_mel(np.zeros(1600, np.float32), self._model.dims.n_mels, self._model.device)
            self._silence = remember(self._model, encode(self._model, [mel], short=True))
        return self._silence
