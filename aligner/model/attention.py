"""Attention by the fastest route that each device has, chosen without torch's process-wide switches."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

_CACHED_CELLS = 1 << 21


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    """All are [batch, heads, positions, width]. `mask` [batch, 1, 1, keys rounded up to 16] is added to the scores."""
    if q.is_cuda and (q.dtype != torch.bfloat16 or _is_ampere_or_later(q.device)):
        # Left to choose, torch takes cuDNN, which stalls to compile a plan for every new batch size and length.
        if mask is None and q.dtype != torch.float32 and _has_flash(q.device):
            return torch.ops.aten._scaled_dot_product_flash_attention(q, k, v, 0.0, causal)[0]
        bias = None if mask is None else mask.expand(*q.shape[:3], -1)[..., : k.shape[2]]
        return torch.ops.aten._scaled_dot_product_efficient_attention(q, k, v, bias, False, 0.0, causal)[0]
    if q.dtype != torch.bfloat16 or causal:
        return F.scaled_dot_product_attention(
            q, k, v, None if mask is None else mask[..., : k.shape[2]], is_causal=causal
        )
    # torch's fused attention leaves a processor's bfloat16 units idle; plain products use them.
    q, k, v = (x.transpose(0, 1) for x in (q * q.shape[-1] ** -0.5, k, v))  # the order in which a memory is stored

    def weighed(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return (q @ k.mT if mask is None else (q @ k.mT).add_(mask[:, 0, :, : k.shape[-2]])).softmax(-1) @ v

    if q.shape[:3].numel() * k.shape[2] < _CACHED_CELLS:
        return weighed(q, k, v).transpose(0, 1)
    return torch.stack(list(map(weighed, q, k, v)), dim=1)


@cache
def _has_flash(device: torch.device) -> bool:
    return torch.backends.cuda.is_flash_attention_available() and _is_ampere_or_later(device)


@cache
def _is_ampere_or_later(device: torch.device) -> bool:
    """Older GPUs have no flash attention, and no fused attention at all for bfloat16."""
    return torch.cuda.get_device_capability(device)[0] >= 8
