"""Batched beam search, by Whisper's rules: it ends when `width` texts have, and takes the likeliest for its length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aligner.engine.model.forward import Memory
from aligner.engine.model.load import Model
from aligner.engine.transcription.decoded import CHECK_EVERY, Decoded, as_text, n_repeated
from aligner.engine.transcription.stepper import Stepper


class _Ended(NamedTuple):
    score: float  # the log probability for each token
    tokens: list[int]
    log_probs: np.ndarray
    overflowed: bool
    looped: bool


class Beams:
    """One window's search. All its texts are equally long, and the likeliest comes first."""

    def __init__(self, width: int, room: int, end: int) -> None:
        self._width, self._room, self._end = width, room, end
        self.tokens = np.zeros((1, 0), np.int64)
        self._log_probs = np.zeros((1, 0), np.float32)
        self._ended: list[_Ended] = []
        self.going = True

    def extend(self, chosen: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
        """Keep the best `width` of each text's next tokens [texts, width + 1]. Give the text that each continues."""
        totals = self._log_probs.sum(1, keepdims=True) + log_probs
        parents, ranks = np.unravel_index(np.argsort(-totals, axis=None, kind="stable"), totals.shape)
        ends = chosen[parents, ranks] == self._end
        kept = np.flatnonzero(~ends)[: self._width]
        for place in np.flatnonzero(ends[: kept[-1]]):
            self._finish(parents[place], totals[parents[place], ranks[place]])
        parents, ranks = parents[kept], ranks[kept]
        self.tokens = np.column_stack([self.tokens[parents], chosen[parents, ranks]])
        self._log_probs = np.column_stack([self._log_probs[parents], log_probs[parents, ranks]])

        length = self.tokens.shape[1]
        repeated = n_repeated(self.tokens[0]) if length % CHECK_EVERY == 1 else 0
        is_stuck = bool(repeated) or length == self._room
        if is_stuck:  # scored without its later rounds, which are all but certain
            self._finish(0, self._log_probs[0, : length - repeated].sum(), repeated)
        self.going = not is_stuck and len(self._ended) < self._width
        return parents

    def best(self) -> _Ended:
        return max(self._ended, key=lambda ended: ended.score)

    def _finish(self, row: int, total: float, repeated: int = 0) -> None:
        n = self.tokens.shape[1] - repeated
        tokens, log_probs = self.tokens[row, :n].tolist(), self._log_probs[row, :n]
        self._ended.append(_Ended(total / n, tokens, log_probs, n == self._room, repeated > 0))


def search(
    model: Model, memory: Memory, languages: Sequence[str], contexts: Sequence[str], width: int
) -> list[Decoded]:
    """Transcribe each window with `width` beams, which share its cross-attention keys and values."""
    vocabulary = model.vocabulary
    prompts = list(map(vocabulary.prompt, languages, contexts))
    stepper = Stepper(model, memory, prompts, width)
    searches = [Beams(width, model.dims.n_text_ctx - len(prompt), vocabulary.end) for prompt in prompts]
    for beams, chosen, log_probs in zip(searches, *stepper.answers(), strict=True):
        beams.extend(chosen[None], log_probs[None])

    held, firsts = searches, np.array([len(prompt) for prompt in prompts])
    n_read = 0
    while (going := np.array([beams.going for beams in held])).any():
        if stepper.drop_idle(going):
            held, firsts = [beams for beams in held if beams.going], firsts[going]
        stepper.step(np.vstack([beams.tokens[:, -1:] for beams in held]), firsts.repeat(width) + n_read)
        n_read += 1
        chosen, log_probs = stepper.answers()
        parents = np.arange(len(chosen))
        for first_row, beams in zip(range(0, len(chosen), width), held, strict=True):
            if beams.going:
                rows = slice(first_row, first_row + width)
                parents[rows] = first_row + beams.extend(chosen[rows], log_probs[rows])
        stepper.follow(parents, int(firsts.min()), int(firsts.max()) + n_read)

    found = []
    for beams, no_speech, would_end in zip(searches, stepper.no_speech, stepper.would_end, strict=True):
        best = beams.best()
        text = as_text(vocabulary, best.tokens, best.log_probs)
        found.append(Decoded(*text, no_speech, best.overflowed, best.looped, would_end))
    return found
