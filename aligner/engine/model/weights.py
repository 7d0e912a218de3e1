"""Put a checkpoint's weights on a device in their final form, one at a time, with an adapter merged in."""

import zlib
from collections.abc import Container

import torch
from torch import Tensor

from aligner.engine.model.adapter import Adapter, Update
from aligner.engine.model.checkpoint import EMBEDDING, PROJECTION, Checkpoint
from aligner.engine.model.quantised import narrowed
from aligner.kernels.merge import merge_low_rank


def place_weights(
    checkpoint: Checkpoint, adapter: Adapter | None, device: torch.device, dtype: torch.dtype, scaled: Container[str]
) -> dict[str, Tensor]:
    """The model's state, in which a weight is float8 if the name of its rows' scales is in `scaled`.

    It has a `PROJECTION` only if that differs from the token embedding.
    """
    stored, updates = checkpoint.weights, adapter.updates if adapter else {}
    if adapter:
        if adapter.touches(EMBEDDING) or adapter.touches(PROJECTION):
            stored = {PROJECTION: stored[EMBEDDING]} | stored
        stored = stored | adapter.replaced
    placed = {}
    for key, value in stored.items():
        update, scales_key = updates.get(key), key.removesuffix("weight") + "row_scales"
        if scales_key in scaled and value.ndim == 2:
            placed[key], placed[scales_key] = narrowed(value.to(device).contiguous(), update)
        else:
            moved = value.to(device)  # given the type too, PyTorch would convert it on the host's busy cores
            needs_copy = moved is value and (checkpoint.volatile or update is not None)
            placed[key] = moved.to(dtype, copy=needs_copy).contiguous()
        if update:
            _merge(key, placed[key], update, placed.get(scales_key))
    if PROJECTION in placed and torch.equal(placed[PROJECTION], placed[EMBEDDING]):
        del placed[PROJECTION]
    return placed


def _merge(key: str, weight: Tensor, update: Update, row_scales: Tensor | None) -> None:
    matrix = weight.view(len(weight), -1)
    if weight.dtype == torch.float32:
        matrix.addmm_(update.b.to(weight), update.a.to(weight), alpha=update.scale)
        return
    # Each weight has its own noise, the same at every load. Tied weights share theirs, so that they can stay tied.
    seed = zlib.crc32((EMBEDDING if key == PROJECTION else key).encode())
    merge_low_rank(matrix, update.b, update.a, update.scale, seed=seed, row_scales=row_scales)
