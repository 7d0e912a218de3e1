"""Attention by the fastest route that each device has, chosen without torch's process-wide switches."""

from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.private_ops import efficient_attention, flash_attention
from aligner.kernels import _attention, _dispatch

_CACHED_CELLS = 1 << 21
_KEYS_FOR_OUR_KERNEL = 1 << 17  # of all heads. With fewer, Triton's slower launch loses what the kernel gains

Route = Callable[[Tensor, Tensor, Tensor, Tensor | None, bool], Tensor]


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    """Compute attention over [batch, heads, positions, width].

    `mask` [batch, 1, 1, keys rounded up to 16] is added to the scores.
    """
    if not causal and q.shape[:2].numel() * k.shape[2] >= _KEYS_FOR_OUR_KERNEL and has_our_kernel(q.device, q.dtype):
        return _attention.attend(q, k, v, None if mask is None else mask[:, 0, 0, : k.shape[2]])
    bias = None if mask is None else mask.expand(*q.shape[:3], -1)[..., : k.shape[2]]
    return _route(q.device, q.dtype, mask is not None, causal)(q, k, v, bias, causal)


def has_our_kernel(device: torch.device, dtype: torch.dtype) -> bool:
    """Tell whether our Triton kernel is the faster. It is on Hopper, for which PyTorch's own two were not built."""
    return dtype.itemsize == 2 and _dispatch.is_hopper(device)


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
