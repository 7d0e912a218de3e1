"""Keep tensors between passes: in memory up to a budget, and past it in a temporary file."""

import tempfile
from collections.abc import Callable
from typing import IO

import torch
from torch import Tensor

from aligner.errors import OutputError
from aligner.model.batching import room_of

Shelved = Callable[[], Tensor]


class Shelf:
    """For one thread. The file has no name, so it vanishes with the process whatever ends it."""

    def __init__(self, device: torch.device) -> None:
        self._room = room_of(device) // 8 if device.type == "cuda" else 16 << 20
        self._file: IO[bytes] | None = None

    def put(self, tensor: Tensor) -> Shelved:
        if tensor.nbytes <= self._room:
            self._room -= tensor.nbytes
            return lambda: tensor
        try:
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            offset = file.seek(0, 2)
            file.write(tensor.contiguous().cpu().numpy().data)
            file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: {error.strerror}; long audio needs scratch space, and TMPDIR says where"
            ) from error
        shape, dtype = tensor.shape, tensor.dtype

        def read() -> Tensor:
            stored = torch.empty(shape, dtype=dtype)
            file.seek(offset)
            file.readinto(stored.numpy().data)  # type: ignore[attr-defined]
            return stored

        return read

    def close(self) -> None:
        if self._file:
            self._file.close()
