"""The first pass: greedy, batched transcription."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from aligner.model.forward import Cache, Memory, decode, logits_of
from aligner.model.load import Model
from aligner.model.replay import replayable
from aligner.model.vocabulary import on_device
from aligner.text.words import Spelling, plain_words

_LONGEST_LOOP = 40  # tokens
_CHECK_EVERY = 8  # steps
_STRETCH = 64  # positions that one CUDA graph serves


@dataclass(frozen=True)
class Heard:
    """What the model makes of one window. `log_probs` has an entry for each character of `text`: its token's."""

    text: str
    log_probs: np.ndarray
    no_speech: float
    overflowed: bool

    @cached_property
    def words(self) -> list[tuple[int, int, Spelling]]:
        return plain_words(self.text)


def glance(model: Model, memory: Memory) -> Tensor:
    """[windows, languages + 1]: the log probability of each language, and then that of holding no speech."""
    vocabulary = model.vocabulary
    start = torch.full((memory.n_windows, 1), vocabulary.tokenizer.sot, device=model.device)
    log_probs = logits_of(model, decode(model, memory, start)[0][:, 0]).log_softmax(1, dtype=torch.float32)
    first = min(vocabulary.languages.values())
    languages = log_probs[:, first : first + len(vocabulary.languages)].log_softmax(1)
    return torch.cat([languages, log_probs[:, vocabulary.tokenizer.no_speech, None]], 1)


def listen(model: Model, memory: Memory, languages: Sequence[str]) -> list[Heard]:
    vocabulary, device = model.vocabulary, model.device
    prompts = torch.tensor([vocabulary.prompt(language) for language in languages], device=device)
    search, first = _Search.start(model, memory, prompts), prompts.shape[1]
    no_speech = search.no_speech.tolist()
    heard: dict[int, Heard] = {}
    items, length, room = np.arange(len(languages)), first + 1, model.dims.n_text_ctx
    while True:
        going = np.array([item not in heard for item in items])
        if going.mean() <= 0.6:  # dropping rows copies the memory, so wait until it pays
            search, items = search.select(torch.from_numpy(np.flatnonzero(going)).to(device)), items[going]
        limit = min(room, length + (_STRETCH if device.type == "cuda" else _CHECK_EVERY))
        step = search.stepper(limit)
        while length < limit:
            for _ in range(n_steps := min(_CHECK_EVERY if device.type == "cuda" else 1, limit - length)):
                step()
            length += n_steps
            tokens = search.tokens[:, first:length].cpu().numpy()
            ends = _ends(tokens, vocabulary.end)
            ends[(ends < 0) & (length == room)] = tokens.shape[1]
            if done := [row for row in np.flatnonzero(ends >= 0).tolist() if items[row] not in heard]:
                log_probs = search.log_probs[:, first:length].cpu().numpy()
                for row, item, n in zip(done, items[done].tolist(), ends[done].tolist(), strict=True):
                    text = _as_text(model, tokens[row, :n].tolist(), log_probs[row, :n])
                    heard[item] = Heard(*text, no_speech[item], overflowed=n == room - first)
            if len(heard) == len(languages):
                return [heard[item] for item in range(len(languages))]


@dataclass(frozen=True)
class _Search:
    """Greedy decoding whose whole state is on the device, so that a step can be replayed from a CUDA graph."""

    model: Model
    memory: Memory
    cache: Cache
    tokens: Tensor  # [batch, positions]
    log_probs: Tensor
    no_speech: Tensor

    @classmethod
    def start(cls, model: Model, memory: Memory, prompts: Tensor) -> "_Search":
        cache, vocabulary = Cache.empty(model, len(prompts)), model.vocabulary
        states, _ = decode(model, memory, prompts, cache)
        no_speech = logits_of(model, states[:, 0]).float().softmax(1)[:, vocabulary.tokenizer.no_speech]
        tokens = prompts.new_zeros(len(prompts), model.dims.n_text_ctx)
        search = cls(model, memory, cache, tokens, torch.zeros_like(tokens, dtype=torch.float32), no_speech)
        search._choose(states)
        return search

    def select(self, rows: Tensor) -> "_Search":
        kept = self.memory.select(rows), self.cache.select(rows), self.tokens[rows], self.log_probs[rows]
        return _Search(self.model, *kept, self.no_speech)

    def stepper(self, limit: int) -> Callable[[], None]:
        """A function that adds one token, for as long as there are at most `limit`."""

        def step() -> None:
            latest = self.tokens.index_select(1, self.cache.length)
            self._choose(decode(self.model, self.memory, latest, self.cache, limit)[0])

        return replayable(step, self.model.device)

    def _choose(self, states: Tensor) -> None:
        model = self.model
        logits = logits_of(model, states[:, -1])
        logits.index_fill_(1, on_device(model.vocabulary.never_heard, model.device), -torch.inf)
        best, chosen = logits.log_softmax(1, dtype=torch.float32).max(1, keepdim=True)
        self.tokens.index_copy_(1, self.cache.length, chosen)
        self.log_probs.index_copy_(1, self.cache.length, best)


def _ends(tokens: np.ndarray, end: int) -> np.ndarray:
    """How many of each row's tokens count, or -1 while it goes on. A row that is stuck on a phrase keeps it once."""
    n = tokens.shape[1]
    stopped = tokens == end
    ends = np.where(stopped.any(1), stopped.argmax(1), -1)
    # Loops are looked for at the same lengths on every device, so that all of them hear the same.
    if n % _CHECK_EVERY == 1 and len(going := np.flatnonzero(ends < 0)):
        backwards = tokens[going, ::-1]
        for period in range(min(_LONGEST_LOOP, n // 5, n - 32), 0, -1):
            same = backwards[:, period:] == backwards[:, :-period]
            for row in np.flatnonzero(same[:, : max(4 * period, 32)].all(1)):
                ends[going[row]] = n - int(np.append(same[row], False).argmin())
    return ends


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
