"""Run the decoder a step at a time, on a cache of its own keys and values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from aligner.engine.cuda_graph import replayable
from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.vocabulary import on_device
from aligner.engine.ragged import padded, to_device

_STRETCH = 160  # positions that one CUDA graph serves
_RECORDING_BYTES = 20 << 30  # what a GPU reads in the time that it takes to record a graph


class Stepper:
    """Reads a prompt for each window, and then steps. A window has `width` rows, one for each beam of a search.

    Until the first step, `answers` gives the tokens that may open each text, which are never a blank or the end.
    `no_speech` is each window's probability of holding none, and `would_end` says that Whisper prefers no text at all.
    """

    def __init__(self, model: Model, memory: Memory, prompts: Sequence[Sequence[int]], width: int = 1) -> None:
        d, device, vocabulary = model.dims, model.device, model.vocabulary
        self._model, self._memory, self._width = model, memory, width
        self._n_best = 1 if width == 1 else width + 1  # a beam needs one more, since one may be the end
        self._limit, self._idle_windows = 0, 0
        shape = (d.n_text_layer, 2, len(prompts), d.n_text_head, d.n_text_ctx, d.n_text_state // d.n_text_head)
        cache = torch.zeros(shape, device=device, dtype=model.dtype)
        tokens = padded(prompts, vocabulary.end, device)  # steps write over the padding before they can see it
        places = torch.arange(tokens.shape[1], device=device).expand(tokens.shape)
        states, _ = decode(model, memory, tokens, cache[..., : tokens.shape[1], :], places)
        self._cache = cache if width == 1 else cache.repeat_interleave(width, 2)

        wanted = to_device(
            np.array([(len(prompt) - vocabulary.n_controls, len(prompt) - 1) for prompt in prompts]), device
        )
        logits = logits_of(model, states[torch.arange(len(prompts), device=device)[:, None], wanted])
        no_speech = logits[:, 0].softmax(1, dtype=torch.float32)[:, vocabulary.tokenizer.no_speech]
        opening = logits[:, 1:].index_fill_(2, on_device(vocabulary.never_heard, device), -torch.inf)
        would_end = opening[:, 0].argmax(1) == vocabulary.end
        opening.index_fill_(2, on_device(vocabulary.never_first, device), -torch.inf)
        self._answers = torch.empty(2, len(prompts), self._n_best, device=device, dtype=torch.float32)
        _choose(opening, self._answers)
        self.no_speech: list[float] = no_speech.tolist()
        self.would_end: list[bool] = would_end.tolist()

    def step(self, tokens: np.ndarray, firsts: np.ndarray) -> None:
        """Starts reading `tokens` [rows, n]. A row stands from position `firsts` on, over what stood there."""
        model, room = self._model, self._model.dims.n_text_ctx
        places = np.minimum(firsts[:, None] + np.arange(tokens.shape[1]), room - 1)
        asked, needed = torch.from_numpy(np.stack([tokens, places])), int(places.max()) + 1
        if needed > self._limit:
            self._limit = min(room, needed + -needed % (_STRETCH if model.device.type == "cuda" else 16))
            self._asked = torch.empty_like(asked, device=model.device)
            self._answers = torch.empty(
                2, len(tokens), tokens.shape[1] * self._n_best, device=model.device, dtype=torch.float32
            )
            cache = self._cache[..., : self._limit, :]
            self._run = replayable(partial(_step, model, self._memory, cache, self._asked, self._answers), model.device)
        self._asked.copy_(asked, non_blocking=True)
        self._run()

    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        """Waits for the likeliest token after each of the last step's, and its log probability, both [rows, n].

        A beam steps by one token, and gets its `width + 1` likeliest.
        """
        chosen, log_probs = self._answers.cpu().numpy()
        return chosen.astype(np.int64), log_probs

    def follow(self, parents: np.ndarray, first: int, after: int) -> None:
        """Give each row what its parent has read. They differ only between the two positions."""
        moved = np.flatnonzero(parents != np.arange(len(parents)))
        if len(moved):
            rows, sources = to_device(np.stack([moved, parents[moved]]), self._model.device)
            read = self._cache[..., first:after, :]
            read[:, :, rows] = read[:, :, sources]

    def drop_idle(self, going: np.ndarray) -> bool:
        """Keeps only the windows that are `going`, once the others have cost as much as that does. Says whether."""
        n_going, memory, device = int(going.sum()), self._memory, self._model.device
        self._idle_windows += len(going) - n_going
        recording = _RECORDING_BYTES * len(going) // (2 * memory.keys.nbytes) if memory.keys.is_cuda else 0
        if self._idle_windows <= 2 * n_going + recording:
            return False
        self._memory = memory.select(to_device(np.flatnonzero(going), device))
        self._cache = self._cache[:, :, to_device(np.flatnonzero(going.repeat(self._width)), device)]
        self._limit, self._idle_windows = 0, 0
        return True


def _step(model: Model, memory: Memory, cache: Tensor, asked: Tensor, answers: Tensor) -> None:
    logits = logits_of(model, decode(model, memory, asked[0], cache, asked[1])[0])
    _choose(logits.index_fill_(2, on_device(model.vocabulary.never_heard, model.device), -torch.inf), answers)


def _choose(logits: Tensor, answers: Tensor) -> None:
    """Write the likeliest tokens and their log probabilities, as many as `answers` has room for."""
    log_probs = logits.log_softmax(2, dtype=torch.float32)
    if answers.shape[2] == logits.shape[1]:
        answers[1], answers[0] = log_probs.max(2)
    else:
        answers[1], answers[0] = log_probs[:, 0].topk(answers.shape[2])
