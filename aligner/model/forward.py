"""Whisper's forward passes: batched, masked, and free of hooks and shared state."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from aligner.audio.mel import WINDOW_STEPS, with_silence
from aligner.model.load import Model

_MARGIN_STEPS = 200


@dataclass(frozen=True)
class Memory:
    """What the decoder sees of some windows: each layer's keys and values, [batch, heads, frames, width]."""

    keys: list[Tensor]
    values: list[Tensor]
    mask: Tensor | None  # [batch, 1, 1, frames], true where a frame exists

    def select(self, rows: Tensor) -> "Memory":
        mask = None if self.mask is None else self.mask[rows]
        return Memory([k[rows] for k in self.keys], [v[rows] for v in self.values], mask)


@dataclass
class Cache:
    """The decoder's own keys and values so far, [layers, 2, batch, heads, positions, width]."""

    store: Tensor
    length: int = 0

    @classmethod
    def empty(cls, model: Model, batch: int) -> "Cache":
        d = model.dims
        shape = (d.n_text_layer, 2, batch, d.n_text_head, d.n_text_ctx, d.n_text_state // d.n_text_head)
        return cls(torch.empty(shape, device=model.device, dtype=model.dtype))

    def select(self, rows: Tensor) -> "Cache":
        store = self.store.new_empty(*self.store.shape[:2], len(rows), *self.store.shape[3:])
        store[..., : self.length, :] = self.store[:, :, rows, :, : self.length]
        return Cache(store, self.length)


@torch.no_grad()
def encode(model: Model, mels: Sequence[Tensor], short: bool = False) -> list[Tensor]:
    """Each window's [frames, width] in float16: 1,500 frames, or if `short` its own length and 2 s more."""
    steps = [min(WINDOW_STEPS, mel.shape[1] + _MARGIN_STEPS) if short else WINDOW_STEPS for mel in mels]
    padded = [with_silence(mel.to(model.device), n).T for mel, n in zip(mels, steps, strict=True)]
    x = pad_sequence(padded, batch_first=True).transpose(1, 2).to(model.dtype)
    encoder, mask = model.encoder, _mask([n // 2 for n in steps], model.device)
    x = F.gelu(encoder.conv2(F.gelu(encoder.conv1(x)))).transpose(1, 2)
    x = (x + encoder.positional_embedding[: x.shape[1]]).contiguous()
    for block in encoder.blocks:
        q, k, v = _project(block.attn, _norm(block.attn_ln, x))
        x = x + block.attn.out(_merge(_attend(q, k, v, mask)))
        x = x + block.mlp(_norm(block.mlp_ln, x))
    x = _norm(encoder.ln_post, x)
    return [row[: n // 2].to(torch.float16, copy=True) for row, n in zip(x, steps, strict=True)]


@torch.no_grad()
def remember(model: Model, encoded: Sequence[Tensor]) -> Memory:
    x = pad_sequence([e.to(model.device, model.dtype) for e in encoded], batch_first=True)
    layers = [block.cross_attn for block in model.decoder.blocks]
    keys = [_split(layer.key(x), layer.n_head).contiguous() for layer in layers]
    values = [_split(layer.value(x), layer.n_head).contiguous() for layer in layers]
    return Memory(keys, values, _mask([len(e) for e in encoded], model.device))


@torch.no_grad()
def decode(model: Model, memory: Memory, tokens: Tensor, cache: Cache | None = None) -> tuple[Tensor, list[Tensor]]:
    """The final states [batch, positions, width], and each layer's cross-attention queries.

    A memory of one window serves every row of `tokens`. With a cache, calls after the first add one token.
    """
    decoder, first = model.decoder, cache.length if cache else 0
    last = first + tokens.shape[1]
    x = decoder.token_embedding(tokens) + decoder.positional_embedding[first:last]
    queries = []
    for layer, block in enumerate(decoder.blocks):
        q, k, v = _project(block.attn, _norm(block.attn_ln, x))
        if cache:
            cache.store[layer, 0, :, :, first:last], cache.store[layer, 1, :, :, first:last] = k, v
            k, v = cache.store[layer, :, :, :, :last]
        x = x + block.attn.out(_merge(F.scaled_dot_product_attention(q, k, v, is_causal=first == 0)))

        keys, values = memory.keys[layer], memory.values[layer]
        asked = block.cross_attn.query(_norm(block.cross_attn_ln, x))
        queries.append(_split(asked.reshape(len(keys), -1, asked.shape[-1]), block.cross_attn.n_head))
        found = _attend(queries[-1], keys, values, memory.mask)
        x = x + block.cross_attn.out(_merge(found)).reshape(x.shape)
        x = x + block.mlp(_norm(block.mlp_ln, x))
    if cache:
        cache.length = last
    return _norm(decoder.ln, x), queries


def logits_of(model: Model, states: Tensor) -> Tensor:
    return F.linear(states, model.decoder.token_embedding.weight).float()


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    if q.is_cuda or q.dtype != torch.bfloat16 or mask is not None:
        return F.scaled_dot_product_attention(q, k, v, mask)
    # torch's fused attention leaves a processor's bfloat16 units idle; plain products use them.
    q = q * q.shape[-1] ** -0.5
    if q.shape[:3].numel() * k.shape[2] < 1 << 21:
        return (q @ k.mT).softmax(-1) @ v
    heads = zip(q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1), strict=True)  # one at a time stays in cache
    return torch.stack([(a @ b.T).softmax(-1) @ c for a, b, c in heads]).unflatten(0, q.shape[:2])


def _mask(lengths: list[int], device: torch.device) -> Tensor | None:
    if min(lengths) == max(lengths):
        return None
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])[:, None, None].to(device)


def _norm(layer: nn.LayerNorm, x: Tensor) -> Tensor:
    return F.layer_norm(x, layer.normalized_shape, layer.weight, layer.bias, layer.eps)


def _project(attention: nn.Module, x: Tensor) -> list[Tensor]:
    return [_split(layer(x), attention.n_head) for layer in (attention.query, attention.key, attention.value)]  # type: ignore[operator, arg-type]


def _split(x: Tensor, n_heads: int) -> Tensor:
    return x.unflatten(-1, (n_heads, -1)).transpose(1, 2)


def _merge(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)
