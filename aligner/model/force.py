"""Teacher forcing: make the decoder read known text, and see where it looks and how surprised it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aligner.model.forward import Memory, decode, logits_of
from aligner.model.load import Model
from aligner.model.ragged import padded, sizes
from aligner.model.script import FIRST, LATER, PADDING, Script

_MOST_LOGITS = 4096  # rows at a time


@dataclass(frozen=True)
class Forced:
    """Scripts, each read against its window.

    Position 0 is the prompt's last token, so position t predicts a script's token t and position t + 1 reads it.
    """

    scripts: Sequence[Script]
    kinds: Tensor  # [batch, tokens]
    owners: Tensor  # [batch, tokens]
    n_tokens: Tensor  # [batch]
    states: Tensor  # [batch, positions, width]
    queries: Tensor  # [batch, every layer's heads, positions, head width]
    keys: Tensor  # [batch, every layer's heads, frames, head width]

    def attention(self, item: int, n_frames: int, heads: list[int] | slice) -> Tensor:
        """[heads, positions, n_frames]: where each position looks, among the frames that hold audio."""
        q = self.queries[item, heads, : len(self.scripts[item].tokens) + 1].float()
        return ((q * q.shape[-1] ** -0.5) @ self.keys[item, heads, :n_frames].float().mT).softmax(-1)


@dataclass(frozen=True)
class Likelihood:
    """Log probabilities, [batch, words]. Punctuation and the case of a word's first letter are left out of account."""

    first: Tensor  # of the word's first token
    total: Tensor  # of all its tokens
    best: Tensor  # of the tokens that the model would have chosen in their places
    n_tokens: Tensor


def force(model: Model, memory: Memory, scripts: Sequence[Script]) -> Forced:
    """Script i is read against window i of the memory."""
    states, queries = _read(model, memory, scripts)
    kinds = padded([script.kinds for script in scripts], PADDING, model.device)
    owners = padded([script.owners for script in scripts], max(script.n_words for script in scripts), model.device)
    n_tokens = sizes([len(script.tokens) for script in scripts], model.device)
    asked = torch.cat(queries, 1)[:, :, -states.shape[1] :]
    return Forced(scripts, kinds, owners, n_tokens, states, asked, memory.keys.transpose(0, 1))


def word_log_probs(model: Model, memory: Memory, scripts: Sequence[Script], may_end: bool) -> np.ndarray:
    """[scripts, words]. Each window of the memory serves an equal run of the scripts."""
    return likelihood(model, scripts, _read(model, memory, scripts)[0], may_end).total.cpu().numpy()


def likelihood(model: Model, scripts: Sequence[Script], states: Tensor, may_end: bool = True) -> Likelihood:
    lengths = [len(script.tokens) for script in scripts]
    items = np.repeat(np.arange(len(scripts)), lengths)
    places = np.arange(len(items)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    table = np.concatenate([np.concatenate([script.table for script in scripts]).T, [items, places]])
    scored = table[:, (table[2] == FIRST) | (table[2] == LATER)]
    tokens, recased, kinds, owners, item, place = torch.from_numpy(scored).to(model.device, non_blocking=True)
    parts = zip(*(x.split(_MOST_LOGITS) for x in (states[item, place], tokens, recased)), strict=True)
    chosen, best = torch.cat([_log_probs(model, a, b, c, may_end) for a, b, c in parts], dim=1)
    n_words = max(script.n_words for script in scripts)
    terms = torch.stack([chosen * (kinds == FIRST), chosen, best, torch.ones_like(best)])
    sums = terms.new_zeros(4, len(scripts) * n_words).index_add_(1, item * n_words + owners, terms)
    return Likelihood(*sums.unflatten(1, (-1, n_words)))


def _log_probs(model: Model, states: Tensor, tokens: Tensor, recased: Tensor, may_end: bool) -> Tensor:
    vocabulary = model.vocabulary
    logits = logits_of(model, states)[:, : vocabulary.end + may_end]
    own, other = (logits.gather(1, some[:, None])[:, 0] for some in (tokens, recased))
    own = torch.where(tokens == recased, own, torch.logaddexp(own, other))
    logits.index_fill_(1, vocabulary.marks.to(model.device, non_blocking=True), -torch.inf)
    logits.scatter_(1, recased[:, None], -torch.inf).scatter_(1, tokens[:, None], own[:, None])
    best = logits.amax(1)
    return torch.stack([own, best]) - best - logits.sub_(best[:, None]).exp_().sum(1).log()


def _read(model: Model, memory: Memory, scripts: Sequence[Script]) -> tuple[Tensor, list[Tensor]]:
    rows = [np.concatenate([script.prompt, script.tokens]) for script in scripts]
    states, queries = decode(model, memory, padded(rows, model.vocabulary.end, model.device))
    return states[:, len(scripts[0].prompt) - 1 :], queries
