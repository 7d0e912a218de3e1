"""Attention by the fastest route that each device has, chosen without torch's process-wide switches."""

from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.private_ops import efficient_attention, flash_attention

_CACHED_CELLS = 1 << 21

Route = Callable[[Tensor, Tensor, Tensor, Tensor | None, bool], Tensor]


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    """Compute attention over [batch, heads, positions, width].

    `mask` [batch, 1, 1, keys rounded up to 16] is added to the scores.
    """
    bias = None if mask is None else mask.expand(*q.shape[:3], -1)[..., : k.shape[2]]
    return _route(q.device, q.dtype, mask is not None, causal)(q, k, v, bias, causal)


@cache
def _route(device: torch.device, dtype: torch.dtype, masked: bool, causal: bool) -> Route:
    """On a GPU, torch's own choice is cuDNN, which stalls to compile a plan for every new batch size and length."""
    if device.type != "cuda":
        return _by_products if dtype == torch.bfloat16 and not causal else _by_torch
    if torch.cuda.get_device_capability(device)[0] < 8:  # no flash attention, and nothing fused for bfloat16
        return _by_torch if dtype == torch.bfloat16 else efficient_attention
    if masked or dtype == torch.float32 or not torch.backends.cuda.is_flash_attention_available():
        return efficient_attention
    return flash_attention


def _by_torch(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, None if bias is None else bias[:, :1, :1], is_causal=causal)


def _by_products(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
    """Plain products use a processor's bfloat16 units, which torch's fused attention leaves idle. Never causal."""
    q, k, v = (x.transpose(0, 1) for x in (q * q.shape[-1] ** -0.5, k, v))  # the order in which a memory is stored

    def weighed(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Of all heads, or of one."""
        scores = q @ k.mT
        if bias is not None:
            scores += bias[:, 0]
        return scores.softmax(-1) @ v

    if q.shape[:3].numel() * k.shape[2] < _CACHED_CELLS:
        return weighed(q, k, v).transpose(0, 1)
    return torch.stack(list(map(weighed, q, k, v)), dim=1)
