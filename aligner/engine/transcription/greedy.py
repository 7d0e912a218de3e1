"""Greedy, batched transcription."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.model.forward import Memory
from aligner.engine.model.load import Model
from aligner.engine.transcription.draft import N_GUESSES, Draft, guess
from aligner.engine.transcription.stepper import Stepper

_LONGEST_LOOP = 40  # tokens
_CHECK_EVERY = 8  # tokens between looks for a loop


class Decoded(NamedTuple):
    """What the model makes of one window. `log_probs` has an entry for each character of `text`: its token's."""

    text: str
    log_probs: np.ndarray
    no_speech: float
    overflowed: bool  # it ran out of room before the window's end


def transcribe(model: Model, memory: Memory, languages: Sequence[str], draft: Draft | None = None) -> list[Decoded]:
    """Decode greedily. Each step also checks the `draft`'s guesses, and keeps those that the model would choose."""
    prompts = np.array([model.vocabulary.prompt(language) for language in languages])
    (n_windows, first), room = prompts.shape, model.dims.n_text_ctx
    stepper, rows = Stepper(model, memory, prompts[:, :-1].copy()), np.arange(n_windows)
    so_far = _SoFar(
        np.pad(prompts, ((0, 0), (0, room - first))),
        np.zeros((n_windows, room), np.float32),
        np.full(n_windows, first),
        np.ones(n_windows, bool),
        np.full(n_windows, -1),
    )
    no_speech, heard = stepper.no_speech.tolist(), dict[int, Decoded]()

    def read_finished() -> None:
        for row in set(np.flatnonzero(~so_far.going).tolist()) - heard.keys():
            n = int(so_far.lengths[row])
            text = _as_text(model, so_far.tokens[row, first:n].tolist(), so_far.log_probs[row, first:n])
            heard[row] = Decoded(*text, no_speech[row], overflowed=n == room)

    while (going := so_far.going[rows]).any():
        rows = rows[going] if stepper.drop_idle(going) else rows
        asked, lasts = np.zeros((len(rows), 1 + N_GUESSES * bool(draft)), np.int64), so_far.lengths[rows] - 1
        asked[:, 0] = so_far.tokens[rows, lasts]
        if draft:
            _add_guesses(so_far, rows, draft, asked)
        stepper.step(asked, lasts)
        read_finished()  # while a GPU is busy
        _extend(so_far, rows, asked, *stepper.answers(), first, model.vocabulary.end)
    read_finished()
    return [heard[row] for row in range(n_windows)]


class _SoFar(NamedTuple):
    """A row for each window. The tokens start with the prompt."""

    tokens: np.ndarray
    log_probs: np.ndarray
    lengths: np.ndarray
    going: np.ndarray
    cursors: np.ndarray  # in the draft


@numba.njit(cache=True, nogil=True)
def _add_guesses(so_far: _SoFar, rows: np.ndarray, draft: Draft, asked: np.ndarray) -> None:
    for i, row in enumerate(rows):
        if so_far.going[row]:
            heard = so_far.tokens[row, : so_far.lengths[row]]
            so_far.cursors[row] = guess(draft, heard, so_far.cursors[row], asked[i, 1:])


@numba.njit(cache=True, nogil=True)
def _extend(
    so_far: _SoFar, rows: np.ndarray, asked: np.ndarray, chosen: np.ndarray, log_probs: np.ndarray, first: int, end: int
) -> None:
    """Adds each row's chosen tokens, up to the first that follows a wrong guess."""
    for i, row in enumerate(rows):
        for k in range(asked.shape[1]):
            if not so_far.going[row] or (k and asked[i, k] != chosen[i, k - 1]):
                break
            if chosen[i, k] == end:
                so_far.going[row] = False
                break
            n = so_far.lengths[row] + 1
            so_far.tokens[row, n - 1], so_far.log_probs[row, n - 1] = chosen[i, k], log_probs[i, k]
            repeated = _repeated(so_far.tokens[row, first:n]) if (n - first) % _CHECK_EVERY == 1 else 0
            so_far.lengths[row], so_far.going[row] = n - repeated, not repeated and n < so_far.tokens.shape[1]


@numba.njit(cache=True, nogil=True)
def _repeated(tokens: np.ndarray) -> int:
    """If the tokens are stuck on a phrase, how many of them come after its first round."""
    n = len(tokens)
    for period in range(1, min(_LONGEST_LOOP, n // 5, n - 32) + 1):
        n_same = 0
        while n_same < n - period and tokens[n - 1 - n_same] == tokens[n - 1 - n_same - period]:
            n_same += 1
        if n_same >= max(4 * period, 32):
            return n_same
    return 0


def _as_text(model: Model, tokens: list[int], log_probs: np.ndarray) -> tuple[str, np.ndarray]:
    """A character may span several tokens, and bytes that make no character are dropped."""
    pieces = model.vocabulary.pieces(tokens)
    of_byte, data = np.repeat(log_probs, [len(piece) for piece in pieces] or 0), b"".join(pieces)
    if data.isascii():
        return data.decode(), of_byte
    characters, kept, at = [], [], 0
    for character in data.decode("utf-8", "surrogateescape"):
        size = len(character.encode("utf-8", "surrogateescape"))
        if not "\udc80" <= character <= "\udcff" and character != "\ufffd":
            characters.append(character)
            kept.append(min(of_byte[at : at + size]))
        at += size
    return "".join(characters), np.array(kept)
