"""The first pass: greedy, batched transcription."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from aligner.model.forward import Cache, Memory, decode, logits_of
from aligner.model.load import Model

_LONGEST_LOOP = 40  # tokens


@dataclass(frozen=True)
class Heard:
    """What the model makes of one window. `log_probs` has an entry for each character of `text`: its token's."""

    text: str
    log_probs: np.ndarray
    no_speech: float
    overflowed: bool


def glance(model: Model, memory: Memory) -> list[tuple[np.ndarray, float]]:
    """Each window's log probability of each language, and its probability of holding no speech."""
    vocabulary = model.vocabulary
    start = torch.full((len(memory.keys[0]), 1), vocabulary.tokenizer.sot, device=model.device)
    logits = logits_of(model, decode(model, memory, start)[0][:, 0])
    languages = logits[:, list(vocabulary.languages.values())].log_softmax(1)
    no_speech = logits.softmax(1)[:, vocabulary.tokenizer.no_speech]
    return list(zip(languages.cpu().numpy(), no_speech.tolist(), strict=True))


def listen(model: Model, memory: Memory, languages: Sequence[str]) -> list[Heard]:
    vocabulary, device = model.vocabulary, model.device
    prompts = torch.tensor([vocabulary.prompt(language) for language in languages], device=device)
    cache = Cache.empty(model, len(prompts))
    states, _ = decode(model, memory, prompts, cache)
    no_speech = logits_of(model, states[:, 0]).softmax(1)[:, vocabulary.tokenizer.no_speech].tolist()
    banned = torch.zeros(model.dims.n_vocab).masked_fill(vocabulary.never_heard, -torch.inf).to(device)

    tokens: list[list[int]] = [[] for _ in languages]
    log_probs: list[list[float]] = [[] for _ in languages]
    in_batch, going = list(range(len(languages))), set(range(len(languages)))
    while True:
        best, chosen = (logits_of(model, states[:, -1]) + banned).log_softmax(1).max(1)
        for i, token, log_prob in zip(in_batch, chosen.tolist(), best.tolist(), strict=True):
            if token == vocabulary.end:
                going.discard(i)
            elif i in going:
                tokens[i].append(token)
                log_probs[i].append(log_prob)
                if len(tokens[i]) % 8 == 0 and (surplus := looping_tail(tokens[i])):
                    del tokens[i][-surplus:], log_probs[i][-surplus:]
                    going.remove(i)
        if not going or cache.length >= model.dims.n_text_ctx - 1:
            break
        if len(going) <= 0.6 * len(in_batch):  # dropping rows copies the memory, so wait until it pays
            rows = torch.tensor([row for row, i in enumerate(in_batch) if i in going], device=device)
            memory, cache, chosen, in_batch = memory.select(rows), cache.select(rows), chosen[rows], sorted(going)
        states, _ = decode(model, memory, chosen[:, None], cache)
    return [Heard(*_as_text(model, tokens[i], log_probs[i]), no_speech[i], i in going) for i in range(len(languages))]


def looping_tail(tokens: list[int]) -> int:
    """How many of the last tokens only repeat a phrase, if the model is stuck on one; else 0."""
    for period in range(1, min(_LONGEST_LOOP, len(tokens) // 5) + 1):
        span = max(4 * period, 32)
        if tokens[-span:] == tokens[-span - period : -period]:
            while span + period < len(tokens) and tokens[-span - 1] == tokens[-span - period - 1]:
                span += 1
            return span
    return 0


def _as_text(model: Model, tokens: list[int], log_probs: list[float]) -> tuple[str, np.ndarray]:
    """A character may span several tokens, and bytes that make no character are dropped."""
    pieces = [model.vocabulary.piece(token) for token in tokens]
    of_byte = np.repeat(log_probs, [len(piece) for piece in pieces]) if pieces else np.zeros(0)
    characters, kept, at = [], [], 0
    for character in b"".join(pieces).decode("utf-8", "surrogateescape"):
        size = len(character.encode("utf-8", "surrogateescape"))
        if not "\udc80" <= character <= "\udcff" and character != "\ufffd":
            characters.append(character)
            kept.append(of_byte[at : at + size].min())
        at += size
    return "".join(characters), np.array(kept)
