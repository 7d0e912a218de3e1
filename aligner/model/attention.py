"""Attention by the fastest route that each device has, chosen without torch's process-wide switches."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

_CACHED_CELLS = 1 << 21


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    """All are [batch, heads, positions, width]. `mask` comes from `key_mask`."""
    if q.is_cuda and (q.dtype != torch.bfloat16 or _is_ampere_or_later(q.device)):
        # Left to choose, torch takes cuDNN, which stalls to compile a plan for every new batch size and length.
        if mask is None and q.dtype != torch.float32 and _has_flash(q.device):
            return torch.ops.aten._scaled_dot_product_flash_attention(q, k, v, 0.0, causal)[0]
        bias = None if mask is None else mask.expand(*q.shape[:3], -1)[..., : k.shape[2]]
        return torch.ops.aten._scaled_dot_product_efficient_attention(q, k, v, bias, False, 0.0, causal)[0]
    if q.dtype != torch.bfloat16 or mask is not None or causal:
        return F.scaled_dot_product_attention(
            q, k, v, None if mask is None else mask[..., : k.shape[2]], is_causal=causal
        )
    # torch's fused attention leaves a processor's bfloat16 units idle; plain products use them.
    q, k, v = (x.transpose(0, 1) for x in (q * q.shape[-1] ** -0.5, k, v))  # the order in which a memory is stored
    if q.shape[:3].numel() * k.shape[2] < _CACHED_CELLS:
        return ((q @ k.mT).softmax(-1) @ v).transpose(0, 1)
    return torch.stack([(a @ b.mT).softmax(-1) @ c for a, b, c in zip(q, k, v, strict=True)], dim=1)


def key_mask(lengths: Tensor, longest: int, dtype: torch.dtype) -> Tensor:
    """[batch, 1, 1, keys]: 0 where a key exists and -inf where not, in rows as long as the kernels need."""
    beyond = torch.arange(longest + -longest % 16, device=lengths.device) >= lengths[:, None]
    return torch.zeros_like(beyond, dtype=dtype).masked_fill_(beyond, -torch.inf)[:, None, None]


@cache
def _has_flash(device: torch.device) -> bool:
    return torch.backends.cuda.is_flash_attention_available() and _is_ampere_or_later(device)


@cache
def _is_ampere_or_later(device: torch.device) -> bool:
    """Older GPUs have no flash attention, and no fused attention at all for bfloat16."""
    return torch.cuda.get_device_capability(device)[0] >= 8
