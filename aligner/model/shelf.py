"""Keep tensors between passes: in memory up to a budget, and past it in a temporary file."""

import tempfile
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.errors import OutputError
from aligner.model.batching import room_of
from aligner.runtime.ragged import Ragged, sent


class Shelved(NamedTuple):
    """An item that stays in its batch, since a tensor for each would cost more than a GPU's work on it."""

    fetch_batch: Callable[[], Tensor]
    row: int
    length: int

    def fetch(self) -> Tensor:
        return self.fetch_batch()[self.row, : self.length]


class Shelf:
    """For one thread. The file has no name, so it vanishes with the process whatever ends it."""

    def __init__(self, device: torch.device) -> None:
        self._room = room_of(device) // 8 if device.type == "cuda" else 16 << 20
        self._file: IO[bytes] | None = None

    def put(self, batch: Ragged) -> list[Shelved]:
        if batch.values.nbytes > self._room:
            return [Shelved(self._write(item), 0, len(item)) for item in batch]
        self._room -= batch.values.nbytes

        def fetch_batch() -> Tensor:
            return batch.values

        return [Shelved(fetch_batch, row, length) for row, length in enumerate(batch.lengths)]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, item: Tensor) -> Callable[[], Tensor]:
        try:
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            offset = file.seek(0, 2)
            file.write(item.contiguous().cpu().numpy().data)
            file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: {error.strerror}; long audio needs scratch space, and TMPDIR says where"
            ) from error
        shape, dtype = (1, *item.shape), item.dtype

        def read() -> Tensor:
            stored = torch.empty(shape, dtype=dtype)
            file.seek(offset)
            file.readinto(stored.numpy().data)  # type: ignore[attr-defined]
            return stored

        return read


def gather(items: Sequence[Shelved], device: torch.device) -> Ragged:
    """The items as one batch, which may share its memory with the shelf."""
    fetchers, rows, lengths = zip(*items, strict=True)
    sources, all_rows = np.fromiter(map(id, fetchers), np.int64), np.array(rows)
    values, longest = None, max(lengths)
    for fetch_batch in dict.fromkeys(fetchers):
        batch, places = fetch_batch()[:, :longest], np.flatnonzero(sources == id(fetch_batch))
        part = batch[_index(all_rows[places], batch.device)].to(device)
        if len(places) == len(items):
            return Ragged(part, lengths)
        values = part.new_zeros(len(items), longest, part.shape[2]) if values is None else values
        values[_index(places, device), : part.shape[1]] = part
    assert values is not None
    return Ragged(values, lengths)


def _index(rows: np.ndarray, device: torch.device) -> slice | Tensor:
    return slice(rows[0], rows[-1] + 1) if (rows[1:] == rows[:-1] + 1).all() else sent(rows, device)
