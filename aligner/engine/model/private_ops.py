"""Every call of a private PyTorch op. Each is faster than its public equivalent, which takes over if it fails.

A release of PyTorch may remove or change any of them, and a build may lack one.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Generic, ParamSpec

import torch
import torch.nn.functional as F
from torch import Tensor, nn

P = ParamSpec("P")
_log = logging.getLogger("aligner")


class _WithFallback(Generic[P]):
    """Calls `private` until it first fails, and `public` from then on."""

    def __init__(self, private: Callable[P, Tensor], public: Callable[P, Tensor]) -> None:
        self._private = private
        self._public = public
        self.has_failed = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Tensor:
        if self.has_failed:
            return self._public(*args, **kwargs)
        try:
            return self._private(*args, **kwargs)
        except torch.cuda.OutOfMemoryError:
            raise
        except (AttributeError, TypeError, RuntimeError) as error:
            result = self._public(*args, **kwargs)  # if this raises too, the arguments were at fault
            self.has_failed = True
            _log.debug("a private op of PyTorch %s gives way to the public one", torch.__version__, exc_info=error)
            return result


def _public_attention(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, bias, is_causal=causal)


def _flash_attention(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
    """FlashAttention 2, which takes no bias."""
    return torch.ops.aten._scaled_dot_product_flash_attention(q, k, v, 0.0, causal)[0]


def _efficient_attention(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
    return torch.ops.aten._scaled_dot_product_efficient_attention(q, k, v, bias, False, 0.0, causal)[0]


def _fused_linear_gelu(x: Tensor, layer: nn.Linear) -> Tensor:
    """cuBLAS applies the GELU as it writes the product, in a tanh form that is within 0.0005 of the exact one."""
    product = torch._addmm_activation(layer.bias, x.flatten(0, -2), layer.weight.T, use_gelu=True)
    return product.unflatten(0, x.shape[:-1])


flash_attention = _WithFallback(_flash_attention, _public_attention)
efficient_attention = _WithFallback(_efficient_attention, _public_attention)
linear_gelu = _WithFallback(_fused_linear_gelu, lambda x, layer: F.gelu(layer(x)))
gelu_in_place: _WithFallback[[Tensor]] = _WithFallback(lambda x: torch.ops.aten.gelu_(x), F.gelu)
int8_product: _WithFallback[[Tensor, Tensor]] = _WithFallback(
    lambda a, b: torch._int_mm(a, b), lambda a, b: (a.float() @ b.float()).int()
)


def packed_int8_linear(weight: Tensor, scales: Tensor) -> Callable[[Tensor], Tensor]:
    """A function from uint8 rows, in which 128 is zero, to their float32 product with `(weight * scales).T`."""
    packed = cache(lambda: torch.ops.onednn.qlinear_prepack(weight, None))
    zeros = torch.zeros(len(weight), dtype=torch.int64)

    def private(rows: Tensor) -> Tensor:
        output = (1.0, 0, torch.float32)  # its scale, zero point and type
        return torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 128, packed(), scales, zeros, None, *output, "none", [], ""
        )

    def public(rows: Tensor) -> Tensor:
        return F.linear(rows.float() - 128, weight.float()).mul_(scales)

    return _WithFallback(private, public)
