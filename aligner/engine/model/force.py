"""Teacher forcing: make the decoder read known text, and see where it looks and how surprised it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.script import FIRST, LATER, MARK, PADDING, Script, table_of
from aligner.engine.model.vocabulary import on_device
from aligner.engine.ragged import padded, to_device

_MOST_LOGITS = 4096  # rows at a time


@dataclass(frozen=True)
class ForcedPass:
    """A teacher-forced pass of the decoder: its tokens, states, and cross-attention queries and keys.

    Position 0 is the prompt's last token, so position t predicts a script's token t and position t + 1 reads it.
    """

    scripts: Sequence[Script]
    table: np.ndarray  # from `table_of`; the next three are rows of it
    tokens: Tensor  # [batch, tokens]
    kinds: Tensor  # [batch, tokens]
    owners: Tensor  # [batch, tokens]
    n_tokens: Tensor  # [batch]
    states: Tensor  # [batch, positions, width]
    queries: Tensor  # [batch, every layer's heads, positions, head width]
    keys: Tensor  # [batch, every layer's heads, frames, head width]
    own_memory: Sequence[tuple[Tensor, Tensor]] = ()  # each layer's self-attention keys and values, with the prompt's

    def attention(self, item: int, n_frames: int, heads: list[int] | slice) -> Tensor:
        """[heads, positions, n_frames]: where each position looks, among the frames that hold audio."""
        q = self.queries[item, heads, : self.scripts[item].n_tokens + 1].float()
        return ((q * q.shape[-1] ** -0.5) @ self.keys[item, heads, :n_frames].float().mT).softmax(-1)


@dataclass(frozen=True)
class Likelihood:
    """Log probabilities, [batch, words]. Punctuation and the case of a word's first letter are left out of account."""

    first: Tensor  # of the word's first token
    total: Tensor  # of all its tokens
    best: Tensor  # of the tokens that the model would have chosen in their places
    n_tokens: Tensor
    rivals: Tensor  # [batch, tokens, 3], as `_log_probs` gives them, for marks too


def force(model: Model, memory: Memory, scripts: Sequence[Script]) -> ForcedPass:
    """Run the decoder on known tokens: script i against window i of the memory."""
    table = table_of(scripts)
    tokens, _, kinds, owners = to_device(table, model.device)
    prompts = padded([script.prompt for script in scripts], 0, model.device)
    kept: list[tuple[Tensor, Tensor]] = []
    states, queries = decode(model, memory, torch.cat([prompts, tokens], 1), kept=kept)
    states = states[:, prompts.shape[1] - 1 :]
    asked, n_tokens = torch.cat(queries, 1)[:, :, -states.shape[1] :], (kinds != PADDING).sum(1)
    return ForcedPass(scripts, table, tokens, kinds, owners, n_tokens, states, asked, memory.keys.transpose(0, 1), kept)


def likelihood(model: Model, table: np.ndarray, states: Tensor) -> Likelihood:
    read = np.isin(table[2], (FIRST, LATER, MARK))
    tokens, recased, kinds, owners, item, place = to_device(np.vstack([table[:, read], *read.nonzero()]), model.device)
    parts = zip(*(x.split(_MOST_LOGITS) for x in (states[item, place], tokens, recased)), strict=True)
    found = torch.cat([_log_probs(model, a, b, c) for a, b, c in parts], dim=1)
    rivals = found.new_zeros(*read.shape, 3).index_put_((item, place), found.T)
    chosen, best = found[1], found[1:].amax(0)
    n_words = int(table[3, :, -1].max())
    terms = torch.stack([chosen * (kinds == FIRST), chosen, best, torch.ones_like(best)]) * (kinds != MARK)
    sums = terms.new_zeros(4, len(states) * n_words).index_add_(1, item * n_words + owners, terms)
    first, total, most, n_tokens = sums.unflatten(1, (-1, n_words))
    return Likelihood(first, total, most, n_tokens, rivals)


def _log_probs(model: Model, states: Tensor, tokens: Tensor, recased: Tensor) -> Tensor:
    """[3, tokens]: each token's best rival, its own log probability in either case, and the rival's."""
    logits, both = logits_of(model, states), torch.stack([tokens, recased], 1)
    own, other = logits.gather(1, both).float().T
    own = torch.where(tokens == recased, own, torch.logaddexp(own, other))
    logits.index_fill_(1, on_device(model.vocabulary.never_spelling, model.device), -torch.inf)
    logits.scatter_(1, both, -torch.inf)
    rival, which = logits.max(1, keepdim=True)
    # No other op of torch's gives the sum in float32 in so few passes over the logits.
    rest = (rival - logits.log_softmax(1, dtype=torch.float32).gather(1, which))[:, 0]
    return torch.cat([which.T.float(), torch.stack([own, rival[:, 0]]) - torch.logaddexp(own, rest)])
