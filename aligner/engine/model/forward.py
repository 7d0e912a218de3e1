"""Whisper's forward passes: batched, masked, and free of hooks and shared state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from whisper.model import MultiHeadAttention

from aligner.engine.mel import silence_of
from aligner.engine.model.attention import attend
from aligner.engine.model.int16.attention import attend_in_int16
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.private_ops import gelu_in_place, linear_gelu
from aligner.engine.ragged import Ragged, sizes, within
from aligner.kernels._norm import add_norm


@dataclass(frozen=True)
class Memory:
    """What the decoder sees of some windows: keys and values, [every layer's heads, batch, frames, width]."""

    keys: Tensor
    values: Tensor
    mask: Tensor | None

    @property
    def n_windows(self) -> int:
        return self.keys.shape[1]

    def select(self, rows: Tensor) -> "Memory":
        return Memory(self.keys[:, rows], self.values[:, rows], None if self.mask is None else self.mask[rows])

    def attended(self, layer: int, attention: MultiHeadAttention, queries: Tensor) -> Tensor:
        """`queries` are [batch, heads, positions, width]."""
        heads = slice(layer * attention.n_head, (layer + 1) * attention.n_head)
        return attend(queries, self.keys[heads].transpose(0, 1), self.values[heads].transpose(0, 1), self.mask)


@dataclass(frozen=True)
class BareMemory:
    """The encodings themselves. For one token, it is far cheaper to project its query than all their frames."""

    encoded: Tensor  # [batch, frames, width]
    mask: Tensor | None

    @property
    def n_windows(self) -> int:
        return len(self.encoded)

    def attended(self, layer: int, attention: MultiHeadAttention, queries: Tensor) -> Tensor:
        to_keys, to_values = (x.weight.unflatten(0, (attention.n_head, -1)) for x in (attention.key, attention.value))
        scores = torch.einsum("bhq,hqw->bhw", queries[:, :, 0] * queries.shape[-1] ** -0.5, to_keys) @ self.encoded.mT
        scores = scores if self.mask is None else scores + self.mask[:, 0, :, : scores.shape[-1]]
        found = torch.einsum("bhw,hvw->bhv", scores.softmax(-1) @ self.encoded, to_values)
        return (found + attention.value.bias.view(attention.n_head, -1))[:, :, None]


def encode(model: Model, mels: Ragged, padding: Padding = Padding.WHOLE) -> Ragged:
    """Run the encoder, and give each window's [frames, width] in float16, with the frames of its `padding`."""
    return encode_keeping(model, mels, padding, ())[0]


@torch.no_grad()
def encode_keeping(model: Model, mels: Ragged, padding: Padding, layers: Sequence[int]) -> tuple[Ragged, list[Tensor]]:
    """As `encode`, and also give the normalised inputs [batch, frames, width] of these `layers`."""
    lengths = [padding.length(n_steps // 2) for n_steps in mels.lengths]
    wanted = (*layers, len(model.encoder.blocks))
    *kept, last = (x for layer, x in enumerate(_encoder_states(model, mels, padding, lengths)) if layer in wanted)
    return Ragged(last.half(), lengths), kept


@torch.no_grad()
def early_states(model: Model, mels: Ragged, padding: Padding, layers: Sequence[int]) -> list[Tensor]:
    """Give what `encode_keeping` keeps, and run no more of the encoder than that takes."""
    states = _encoder_states(model, mels, padding, [padding.length(n_steps // 2) for n_steps in mels.lengths])
    return [x for layer, x in enumerate(islice(states, max(layers) + 1)) if layer in layers]


def _encoder_states(model: Model, mels: Ragged, padding: Padding, lengths: list[int]) -> Iterator[Tensor]:
    """Yield the normalised input of each of the encoder's layers, and then its output."""
    device, encoder = model.device, model.encoder
    n_steps = 2 * max(lengths)
    x = F.pad(mels.values.to(device), (0, 0, 0, n_steps - mels.values.shape[1]))
    own = within(sizes(mels.lengths, device), n_steps)
    x = torch.where(own[..., None], x, silence_of(x, own) * within(2 * sizes(lengths, device), n_steps)[..., None])
    x = F.gelu(_convolve(encoder.conv2, F.gelu(_convolve(encoder.conv1, x.to(model.dtype)))))
    mask = padding.mask(lengths, device, model.dtype)
    update = encoder.positional_embedding[padding.positions(lengths, device)]
    attention = attend_in_int16 if model.precision == "int16" else attend
    for block in encoder.blocks:
        x, normed = add_norm(x, update, block.attn_ln)
        yield normed
        q, k, v = _project(block.attn, normed)
        x, normed = add_norm(x, block.attn.out(_merge(attention(q, k, v, mask))), block.mlp_ln)
        update = _feed_forward(block.mlp, normed)
    yield add_norm(x, update, encoder.ln_post)[1]


@torch.no_grad()
def project_memory(model: Model, encoded: Ragged, padding: Padding = Padding.WHOLE) -> Memory:
    """Project the encodings to every decoder layer's cross-attention keys and values."""
    x = encoded.values.to(model.device, model.dtype).contiguous()
    d = model.dims
    both = x.new_empty(2, d.n_text_layer, d.n_text_head, *x.shape[:2], d.n_text_state // d.n_text_head)
    for layer, block in enumerate(model.decoder.blocks):
        for kind, project in enumerate((block.cross_attn.key, block.cross_attn.value)):
            _in_words(both[kind, layer]).copy_(_in_words(_split(project(x), d.n_text_head)).transpose(0, 1))
    keys, values = both.flatten(1, 2)
    return Memory(keys, values, padding.mask(encoded.lengths, model.device, model.dtype))


@torch.no_grad()
def decode(
    model: Model,
    memory: Memory | BareMemory,
    tokens: Tensor,
    cache: Tensor | None = None,
    places: Tensor | None = None,
    kept: list[tuple[Tensor, Tensor]] | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Run the decoder, and give its final states [batch, positions, width] and each layer's cross-attention queries.

    Each window of the memory serves an equal run of the rows of `tokens`. A `cache` holds the decoder's own keys and
    values, [layers, 2, batch, heads, positions, width]; the tokens join it at their `places`, and see what is before.
    Each layer adds its own keys and values to `kept`, from which a cache can be made later.
    """
    decoder, n_heads = model.decoder, model.dims.n_text_head
    x = decoder.token_embedding(tokens)
    update = decoder.positional_embedding[slice(tokens.shape[1]) if places is None else places]
    if cache is not None and places is not None:
        places = places[:, None, :, None]
        later = torch.arange(cache.shape[4], device=x.device) > places
        unseen = torch.zeros_like(later, dtype=x.dtype).masked_fill_(later, -torch.inf)
    queries = []
    for layer, block in enumerate(decoder.blocks):
        x, normed = add_norm(x, update, block.attn_ln)
        q, k, v = _project(block.attn, normed)
        if kept is not None:
            kept.append((k, v))
        if cache is not None and places is not None:
            k, v = (own.scatter_(2, places.expand_as(new), new) for own, new in zip(cache[layer], (k, v), strict=True))
            found = torch.add(unseen, q @ k.mT, alpha=q.shape[-1] ** -0.5).softmax(-1) @ v
        elif tokens.shape[1] == 1:  # it sees only itself
            found = v
        else:
            found = attend(q, k, v, causal=True)
        x, normed = add_norm(x, block.attn.out(_merge(found)), block.cross_attn_ln)

        asked = block.cross_attn.query(normed)
        queries.append(_split(asked.reshape(memory.n_windows, -1, asked.shape[-1]), n_heads))
        update = block.cross_attn.out(_merge(memory.attended(layer, block.cross_attn, queries[-1]))).reshape(x.shape)
        x, normed = add_norm(x, update, block.mlp_ln)
        update = block.mlp(normed)
    return add_norm(x, update, decoder.ln)[1], queries


def logits_of(model: Model, states: Tensor) -> Tensor:
    """Compute the logits of every token but the time stamps, in the model's precision."""
    if model.to_logits:
        return model.to_logits(states)
    return F.linear(states, model.decoder.token_embedding.weight[: model.vocabulary.n_tokens])


def _convolve(layer: nn.Conv1d, x: Tensor) -> Tensor:
    """As one matrix product on [batch, time, channels]: cuDNN would plan anew for every length."""
    taps = F.pad(_in_words(x.contiguous()), (0, 0, 1, 1)).unfold(1, 3, layer.stride[0]).mT.flatten(2).contiguous()
    if product := getattr(layer, "product", None):  # as it has in int16
        return product(taps.view(x.dtype))
    return F.linear(taps.view(x.dtype), layer.weight.mT.flatten(1), layer.bias)


def _feed_forward(mlp: nn.Sequential, x: Tensor) -> Tensor:
    widen, _, narrow = mlp
    if _fuses_gelu(x) and isinstance(widen, nn.Linear):
        return narrow(linear_gelu(x, widen))
    return narrow(gelu_in_place(widen(x)))  # a CPU is slow to get fresh memory


def _fuses_gelu(x: Tensor) -> bool:
    """cuBLAS's form of the GELU is too coarse for float32."""
    return x.is_cuda and x.itemsize == 2


def _in_words(x: Tensor) -> Tensor:
    """The same memory in elements of 16 bytes, if they fit. torch's strided copies take their time by the element."""
    return x if x.shape[-1] * x.itemsize % 16 else x.view(torch.complex128)


def _project(attention: nn.Module, x: Tensor) -> Sequence[Tensor]:
    """Give the queries, keys and values, each [batch, heads, positions, width]."""
    n_heads: int = attention.n_head  # type: ignore[assignment]
    if joined := getattr(attention, "joined", None):  # `join_projections` adds it on a GPU
        return F.linear(x, *joined).unflatten(-1, (3, n_heads, -1)).permute(2, 0, 3, 1, 4).unbind()
    return [_split(layer(x), n_heads) for layer in (attention.query, attention.key, attention.value)]  # type: ignore[operator]


def _split(x: Tensor, n_heads: int) -> Tensor:
    return x.unflatten(-1, (n_heads, -1)).transpose(1, 2)


def _merge(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)
