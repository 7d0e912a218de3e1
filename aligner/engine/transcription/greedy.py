"""Greedy, batched transcription."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.vocabulary import on_device
from aligner.engine.ragged import to_device
from aligner.engine.transcription.cuda_graph import replayable
from aligner.engine.transcription.draft import N_GUESSES, Draft, guess

_STRETCH = 160  # positions that one CUDA graph serves
_RECORDING_BYTES = 20 << 30  # what a GPU reads in the time that it takes to record a graph
_LONGEST_LOOP = 40  # tokens
_CHECK_EVERY = 8  # tokens between looks for a loop


class Stepper:
    """`prompts` [windows, tokens] are read at once. `no_speech` is each window's probability of holding none."""

    def __init__(self, model: Model, memory: Memory, prompts: np.ndarray) -> None:
        self._model, self._memory, d = model, memory, model.dims
        shape = (d.n_text_layer, 2, len(prompts), d.n_text_head, d.n_text_ctx, d.n_text_state // d.n_text_head)
        self._cache = torch.zeros(shape, device=model.device, dtype=model.dtype)
        self._limit, self._idle_rows = 0, 0
        places = torch.arange(prompts.shape[1], device=model.device).expand(prompts.shape)
        states, _ = decode(
            model, memory, to_device(prompts, model.device), self._cache[..., : prompts.shape[1], :], places
        )
        shares = logits_of(model, states[:, 0]).softmax(1, dtype=torch.float32)
        self.no_speech = shares[:, model.vocabulary.tokenizer.no_speech]

    def step(self, tokens: np.ndarray, firsts: np.ndarray) -> None:
        """Starts reading `tokens` [windows, n]. A row stands from position `firsts` on, over what stood there."""
        model, room = self._model, self._model.dims.n_text_ctx
        places = np.minimum(firsts[:, None] + np.arange(tokens.shape[1]), room - 1)
        asked, needed = torch.from_numpy(np.stack([tokens, places])), int(places.max()) + 1
        if needed > self._limit:
            self._limit = min(room, needed + -needed % (_STRETCH if model.device.type == "cuda" else 16))
            self._asked = torch.empty_like(asked, device=model.device)
            self._answers = torch.empty_like(self._asked, dtype=torch.float32)
            cache = self._cache[..., : self._limit, :]
            self._run = replayable(partial(_step, model, self._memory, cache, self._asked, self._answers), model.device)
        self._asked.copy_(asked, non_blocking=True)
        self._run()

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        """Waits for the likeliest token after each of the last step's, and its log probability."""
        chosen, log_probs = self._answers.cpu().numpy()
        return chosen.astype(np.int64), log_probs

    def drop_idle(self, going: np.ndarray) -> bool:
        """Keeps only the windows that are `going`, once the others have cost as much as that does. Says whether."""
        n_going, memory = int(going.sum()), self._memory
        self._idle_rows += len(going) - n_going
        recording = _RECORDING_BYTES * len(going) // (2 * memory.keys.nbytes) if memory.keys.is_cuda else 0
        if self._idle_rows <= 2 * n_going + recording:
            return False
        rows = to_device(np.flatnonzero(going), self._model.device)
        self._memory, self._cache, self._limit, self._idle_rows = memory.select(rows), self._cache[:, :, rows], 0, 0
        return True


def _step(model: Model, memory: Memory, cache: Tensor, asked: Tensor, answers: Tensor) -> None:
    logits = logits_of(model, decode(model, memory, asked[0], cache, asked[1])[0])
    logits.index_fill_(2, on_device(model.vocabulary.never_heard, model.device), -torch.inf)
    answers[1], answers[0] = logits.log_softmax(2, dtype=torch.float32).max(2)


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
