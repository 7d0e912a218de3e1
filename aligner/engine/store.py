"""Keep tensors between stages: in memory up to a budget, and past it in a temporary file."""

import tempfile
import threading
from array import array
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.engine.batching import room_of
from aligner.engine.ragged import Ragged, to_device
from aligner.errors import OutputError


class _Spilled(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: torch.dtype


class TensorStore:
    """Holds tensors under keys. Threads may share one. Its file has no name, so it vanishes with the process.

    An item stays in the batch that it came in, since a tensor for each would cost more than a GPU's work on it.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._room = room_of(device) // 8 if device.type == "cuda" else 16 << 20
        self._file: IO[bytes] | None = None
        self._batches: list[Tensor | _Spilled] = []
        self._items = array("q")  # for each key: its batch, its row there, and its length
        self._lock = threading.Lock()

    def put(self, items: Ragged) -> np.ndarray:
        """A key for each item."""
        with self._lock:
            return self._put(items)

    def get(self, keys: np.ndarray) -> Ragged:
        """The items as one batch on the device, which may share its memory with the store."""
        with self._lock:
            return self._get(keys)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _put(self, items: Ragged) -> np.ndarray:
        first, rows = len(self._items) // 3, np.arange(len(items.lengths))
        places = np.column_stack([np.full_like(rows, len(self._batches)), rows, items.lengths])
        if items.values.nbytes > self._room:
            places[:, 0], places[:, 1] = places[:, 0] + rows, 0
            self._batches += map(self._write, items)
        else:
            self._room -= items.values.nbytes
            self._batches.append(items.values)
        self._items.frombytes(places.astype(np.int64).tobytes())
        return first + rows

    def _get(self, keys: np.ndarray) -> Ragged:
        batches, rows, lengths = np.frombuffer(self._items, np.int64).reshape(-1, 3)[keys].T
        values, longest = None, int(lengths.max())
        for number in np.unique(batches).tolist():
            batch, places = self._read(self._batches[number])[:, :longest], np.flatnonzero(batches == number)
            part = batch[_index(rows[places], batch.device)].to(self.device)
            if len(places) == len(keys):
                return Ragged(part, lengths.tolist())
            values = part.new_zeros(len(keys), longest, part.shape[2]) if values is None else values
            values[_index(places, self.device), : part.shape[1]] = part
        assert values is not None
        return Ragged(values, lengths.tolist())

    def _write(self, item: Tensor) -> _Spilled:
        try:
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            offset = file.seek(0, 2)
            file.write(item.contiguous().cpu().numpy().data)
            file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: {error.strerror}; long audio needs scratch space, and TMPDIR says where"
            ) from error
        return _Spilled(offset, (1, *item.shape), item.dtype)

    def _read(self, batch: Tensor | _Spilled) -> Tensor:
        if isinstance(batch, Tensor):
            return batch
        assert self._file
        stored = torch.empty(batch.shape, dtype=batch.dtype)
        self._file.seek(batch.offset)
        self._file.readinto(stored.numpy().data)  # type: ignore[attr-defined]
        return stored


def _index(rows: np.ndarray, device: torch.device) -> slice | Tensor:
    return slice(rows[0], rows[-1] + 1) if (rows[1:] == rows[:-1] + 1).all() else to_device(rows, device)
