"""Attention over all keys, as in Whisper's encoder and its decoder's cross-attention."""

from torch import Tensor

from aligner.kernels import _dispatch

_WIDTHS = (16, 32, 64)  # a tile of wider heads would not fit in shared memory


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute attention over [batch, heads, positions, width]. `bias` [batch, keys] is added to the scores.

    Triton takes half precision, and carries no gradient.
    """
    suits = queries.itemsize == 2 and queries.shape[3] in _WIDTHS and _dispatch.multiplies_fast(queries)
    return _dispatch.run(
        "attention", queries, lambda kernels: kernels.attend(queries, keys, values, bias), suits_triton=suits
    )
