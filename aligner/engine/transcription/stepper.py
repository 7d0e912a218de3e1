"""The decoder's side of transcription: a few more tokens for each window at a step, over a static cache."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.vocabulary import on_device
from aligner.engine.ragged import to_device
from aligner.engine.transcription.cuda_graph import replayable

_STRETCH = 160  # positions that one CUDA graph serves
_RECORDING_BYTES = 20 << 30  # what a GPU reads in the time that it takes to record a graph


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
