"""The head mix in PyTorch, one item and a block of heads and positions at a time."""

import torch
from torch import Tensor

_HEADS = 24
_CELLS = 1 << 21  # the most in a block of attention


def mix_attention(
    queries: Tensor, keys: Tensor, weight: Tensor, n_frames: Tensor | None, n_positions: Tensor | None, floor: float
) -> Tensor:
    batch, _, positions, _ = queries.shape
    frames = keys.shape[2]
    dtype = torch.float32 if queries.is_cpu else queries.dtype
    out = weight.new_zeros(batch, positions, frames, weight.shape[1], dtype=dtype)
    sizes = zip(_sizes(n_positions, batch, positions), _sizes(n_frames, batch, frames), strict=True)
    with torch.autocast(queries.device.type, enabled=False):
        for item, (rows, columns) in enumerate(sizes):
            if rows and columns:
                own = out[item, :rows, :columns]
                sums = own.float()
                _add_item(sums, queries[item, :, :rows], keys[item, :, :columns], weight, floor)
                if sums is not own:
                    own.copy_(sums)
    return out


def _sizes(given: Tensor | None, batch: int, most: int) -> list[int]:
    return [most] * batch if given is None else given.clamp(0, most).tolist()


def _product_dtype(queries: Tensor) -> torch.dtype:
    """float16 stays so on a GPU, for its tensor cores."""
    return torch.float16 if queries.is_cuda and queries.dtype == torch.float16 else torch.float32


def _add_item(out: Tensor, queries: Tensor, keys: Tensor, weight: Tensor, floor: float) -> None:
    rows = max(_CELLS // (_HEADS * keys.shape[1]), 1)
    dtype = _product_dtype(queries)
    for q, k, w in zip(queries.split(_HEADS), keys.split(_HEADS), weight.split(_HEADS), strict=True):
        q, k = q.to(dtype) * q.shape[-1] ** -0.5, k.to(dtype).mT
        for block, target in zip(q.split(rows, 1), out.split(rows), strict=True):
            features = torch.bmm(block, k).softmax(-1, dtype=torch.float32).mul_(1 / floor).log1p_()
            target.baddbmm_(features.permute(1, 2, 0), w.expand(len(target), -1, -1))
