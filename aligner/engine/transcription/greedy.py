"""Greedy, batched transcription."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.model.forward import Memory
from aligner.engine.model.load import Model
from aligner.engine.transcription.decoded import CHECK_EVERY, Decoded, as_text, n_repeated
from aligner.engine.transcription.draft import N_GUESSES, Draft, guess
from aligner.engine.transcription.stepper import Stepper


def transcribe(
    model: Model, memory: Memory, languages: Sequence[str], draft: Draft | None = None, contexts: Sequence[str] = ()
) -> list[Decoded]:
    """Decode greedily. Each step also checks the `draft`'s guesses, and keeps those that the model would choose.

    `contexts` has, for each window or for none, the text that Whisper is to take as said before it.
    """
    vocabulary, room, n_windows = model.vocabulary, model.dims.n_text_ctx, len(languages)
    prompts = list(map(vocabulary.prompt, languages, contexts or [""] * n_windows))
    stepper, rows = Stepper(model, memory, prompts), np.arange(n_windows)
    firsts = np.array([len(prompt) for prompt in prompts])
    so_far = _SoFar(
        np.full((n_windows, room), vocabulary.tokenizer.no_timestamps),
        np.zeros((n_windows, room), np.float32),
        firsts,
        firsts.copy(),
        np.ones(n_windows, bool),
        np.zeros(n_windows, bool),
        np.full(n_windows, -1),
    )
    heard: dict[int, Decoded] = {}

    def read_finished() -> None:
        for row in set(np.flatnonzero(~so_far.going).tolist()) - heard.keys():
            own = slice(firsts[row], int(so_far.lengths[row]))
            text = as_text(vocabulary, so_far.tokens[row, own].tolist(), so_far.log_probs[row, own])
            looped = bool(so_far.looped[row])
            heard[row] = Decoded(*text, stepper.no_speech[row], own.stop == room, looped, stepper.would_end[row])

    _extend(so_far, rows, np.zeros((n_windows, 1), np.int64), *stepper.answers(), vocabulary.end)
    while (going := so_far.going[rows]).any():
        rows = rows[going] if stepper.drop_idle(going) else rows
        asked, lasts = np.zeros((len(rows), 1 + N_GUESSES * bool(draft)), np.int64), so_far.lengths[rows] - 1
        asked[:, 0] = so_far.tokens[rows, lasts]
        if draft:
            _add_guesses(so_far, rows, draft, asked)
        stepper.step(asked, lasts)
        read_finished()  # while a GPU is busy
        _extend(so_far, rows, asked, *stepper.answers(), vocabulary.end)
    read_finished()
    return [heard[row] for row in range(n_windows)]


class _SoFar(NamedTuple):
    """A row for each window. Its tokens stand at their positions, after room for the prompt."""

    tokens: np.ndarray
    log_probs: np.ndarray
    firsts: np.ndarray  # where the text starts
    lengths: np.ndarray
    going: np.ndarray
    looped: np.ndarray
    cursors: np.ndarray  # in the draft


@numba.njit(cache=True, nogil=True)
def _add_guesses(so_far: _SoFar, rows: np.ndarray, draft: Draft, asked: np.ndarray) -> None:
    for i, row in enumerate(rows):
        if so_far.going[row]:
            heard = so_far.tokens[row, so_far.firsts[row] - 1 : so_far.lengths[row]]
            so_far.cursors[row] = guess(draft, heard, so_far.cursors[row], asked[i, 1:])


@numba.njit(cache=True, nogil=True)
def _extend(
    so_far: _SoFar, rows: np.ndarray, asked: np.ndarray, chosen: np.ndarray, log_probs: np.ndarray, end: int
) -> None:
    """Adds each row's chosen tokens, up to the first that follows a wrong guess."""
    for i, row in enumerate(rows):
        for k in range(asked.shape[1]):
            if not so_far.going[row] or (k and asked[i, k] != chosen[i, k - 1]):
                break
            if chosen[i, k] == end:
                so_far.going[row] = False
                break
            first, n = so_far.firsts[row], so_far.lengths[row] + 1
            so_far.tokens[row, n - 1], so_far.log_probs[row, n - 1] = chosen[i, k], log_probs[i, k]
            repeated = n_repeated(so_far.tokens[row, first:n]) if (n - first) % CHECK_EVERY == 1 else 0
            so_far.lengths[row], so_far.going[row] = n - repeated, not repeated and n < so_far.tokens.shape[1]
            so_far.looped[row] = repeated > 0
