"""Teacher forcing: make the decoder read known text, and see where it looks and how surprised it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from aligner.model.forward import Memory, decode, logits_of
from aligner.model.load import Model
from aligner.model.script import END, FIRST, LATER, Script


@dataclass(frozen=True)
class Forced:
    """One script, read against one window.

    Position 0 is the prompt's last token, so position t predicts the script's token t and position t + 1 reads it.
    """

    script: Script
    states: Tensor  # [positions, width]
    queries: list[Tensor]  # each layer's [heads, positions, head width]
    keys: list[Tensor]  # each layer's [heads, frames, head width]

    def attention(self, layer: int, n_frames: int, heads: list[int] | slice = slice(None)) -> Tensor:
        """[heads, positions, n_frames]: where each position looks, among the frames that hold audio."""
        q, k = self.queries[layer][heads].float(), self.keys[layer][heads, :n_frames].float()
        return ((q * q.shape[-1] ** -0.5) @ k.transpose(1, 2)).softmax(-1)

    def log_attention(self, n_frames: int) -> Iterator[Tensor]:
        """The read-out's features, a layer at a time."""
        for layer in range(len(self.keys)):
            yield self.attention(layer, n_frames).add_(1e-4).log_()


@dataclass(frozen=True)
class Likelihood:
    """Log probabilities, one entry a word. Punctuation and the case of the first letter are left out of account."""

    first: np.ndarray  # of the word's first token
    total: np.ndarray  # of all its tokens
    best: np.ndarray  # of the tokens that the model would have chosen in their places
    n_tokens: np.ndarray
    end: float  # of the text stopping where it does


def force(model: Model, memory: Memory, scripts: Sequence[Script]) -> list[Forced]:
    """Script i is read against window i of the memory."""
    states, queries = decode(model, memory, _tokens(model, scripts))
    forced = []
    for i, script in enumerate(scripts):
        used = _positions(script)
        keys = [k[i] for k in memory.keys]
        forced.append(Forced(script, states[i, used], [q[i, :, used] for q in queries], keys))
    return forced


def likelihoods(model: Model, memory: Memory, scripts: Sequence[Script], may_end: bool = True) -> list[Likelihood]:
    """How likely each script is, against its own window or all against the memory's only one."""
    states, _ = decode(model, memory, _tokens(model, scripts))
    return [likelihood(model, script, states[i, _positions(script)], may_end) for i, script in enumerate(scripts)]


def likelihood(model: Model, script: Script, states: Tensor, may_end: bool = True) -> Likelihood:
    scored = np.flatnonzero(np.isin(script.kinds, (FIRST, LATER, END)))
    vocabulary, device = model.vocabulary, model.device
    rows, tokens, recased = torch.from_numpy(np.stack([scored, script.tokens[scored], script.recased[scored]])).to(
        device
    )
    logits = logits_of(model, states[rows])[:, : vocabulary.end + 1]
    if not may_end:
        logits[:-1, -1] = -torch.inf
    own, other = (logits.gather(1, t[:, None])[:, 0] for t in (tokens, recased))
    own = torch.where(tokens == recased, own, torch.logaddexp(own, other))
    logits.masked_fill_(vocabulary.marks[: vocabulary.end + 1].to(device), -torch.inf)
    logits.scatter_(1, recased[:, None], -torch.inf).scatter_(1, tokens[:, None], own[:, None])
    chosen, best = (torch.stack([own, logits.amax(1)]) - logits.logsumexp(1)).cpu().numpy()

    owners, n = script.owners[scored][:-1], script.n_words
    return Likelihood(
        first=chosen[script.kinds[scored] == FIRST],
        total=np.bincount(owners, chosen[:-1], n),
        best=np.bincount(owners, best[:-1], n),
        n_tokens=np.bincount(owners, minlength=n),
        end=float(chosen[-1]),
    )


def _tokens(model: Model, scripts: Sequence[Script]) -> Tensor:
    rows = [torch.from_numpy(np.concatenate([script.prompt, script.tokens])) for script in scripts]
    return pad_sequence(rows, batch_first=True, padding_value=model.vocabulary.end).to(model.device)


def _positions(script: Script) -> slice:
    return slice(len(script.prompt) - 1, len(script.prompt) + len(script.tokens))
