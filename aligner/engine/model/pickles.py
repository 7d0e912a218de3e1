"""Read the tensors in a file of `torch.save` without running anything that it names.

`torch.load(weights_only=True)` can be made to run code before PyTorch 2.10 (CVE-2025-32434, CVE-2026-24747), and it
trusts whatever another library in the process has allowed. Here the pickle can build only dictionaries, lists and
descriptions of tensors. The tensors are made afterwards, from descriptions that fit the file.
"""

import io
import math
import mmap
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from torch import Tensor

_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
# Plain values that a trainer may save beside the weights. They are read as empty dictionaries.
_IGNORED = ("torch.Size", "torch.device", "__builtin__.set", "builtins.set", "collections.Counter", "_codecs.encode")
_OLD_MAGIC = 0x1950A86A20F9469CFC6C


class HoldsCode(pickle.UnpicklingError):
    """The pickle names a class or function, which is the message."""


class _View(NamedTuple):
    storage: tuple[Any, ...]  # "storage", its type's name, its key, its device and its length
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, torch.dtype] = {}

    def persistent_load(self, storage: Any) -> Any:
        self.dtypes[storage[2]] = _DTYPES[storage[1]]
        return storage

    def find_class(self, module: str, name: str) -> Any:
        """Functions are made anew, because a pickle can set the attributes of what it is given."""
        full = f"{module}.{name}"
        if full == "collections.OrderedDict":
            return OrderedDict
        if full == "torch._utils._rebuild_tensor_v2":
            return lambda *args: _View(*args[:4])
        if full == "torch._utils._rebuild_parameter":
            return lambda view, *_: view
        if module == "torch" and (name in _DTYPES or isinstance(vars(torch).get(name), torch.dtype)):
            return name
        if full in _IGNORED:
            return lambda *_: {}
        raise HoldsCode(full)


def read_pickled(path: Path) -> dict[str, Any]:
    """The saved dictionary. Its tensors map the file, so it is never in memory as a whole."""
    with path.open("rb") as file:
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        saved, bytes_of = _read_zip(file, whole) if whole[:4] == b"PK\3\4" else _read_old(file, whole)
        if not isinstance(saved, dict):
            raise ValueError("it is not a dictionary")
        return _with_tensors(saved, bytes_of, {})


def _read_zip(file: IO[bytes], whole: memoryview) -> tuple[Any, Callable[[str], memoryview]]:
    archive = zipfile.ZipFile(file)
    entries = {entry.filename.partition("/")[2]: entry for entry in archive.infolist()}

    def content(name: str) -> memoryview:
        entry = entries[name]
        if entry.compress_type != zipfile.ZIP_STORED:
            return memoryview(bytearray(archive.read(entry)))
        start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", whole, entry.header_offset + 26))
        return whole[start : start + entry.file_size]

    if "byteorder" in entries and content("byteorder") != b"little":
        raise ValueError("it is big-endian")
    return _Unpickler(io.BytesIO(content("data.pkl"))).load(), lambda key: content(f"data/{key}")


def _read_old(file: IO[bytes], whole: memoryview) -> tuple[Any, Callable[[str], memoryview]]:
    """The format before PyTorch 1.6: five pickles, and then each storage after its length."""
    magic, _, system = (_Unpickler(file).load() for _ in range(3))
    if magic != _OLD_MAGIC or not system["little_endian"]:
        raise ValueError("it is not a little-endian file of torch.save")
    reader = _Unpickler(file)
    saved, keys = reader.load(), _Unpickler(file).load()
    storages, end = {}, file.tell()
    for key in keys:
        start = end + 8
        end = start + struct.unpack_from("<Q", whole, end)[0] * reader.dtypes[key].itemsize
        storages[key] = whole[start:end]
    return saved, storages.__getitem__


def _with_tensors(value: Any, bytes_of: Callable[[str], memoryview], done: dict[int, Any]) -> Any:
    """`done` holds what has been converted, since a pickle may refer to one dictionary any number of times."""
    if not isinstance(value, dict | _View):
        return value
    if id(value) not in done:
        if isinstance(value, _View):
            done[id(value)] = _tensor(value, bytes_of(value.storage[2]))
        else:
            done[id(value)] = {key: _with_tensors(inner, bytes_of, done) for key, inner in dict.items(value)}
    return done[id(value)]


def _tensor(view: _View, data: memoryview) -> Tensor:
    dtype = _DTYPES[view.storage[1]]
    if not all(type(n) is int and n >= 0 for n in (view.offset, *view.shape, *view.strides)):
        raise ValueError("a tensor's shape is not of natural numbers")
    if 0 in view.shape:
        return torch.empty(view.shape, dtype=dtype)
    last = view.offset + sum((n - 1) * stride for n, stride in zip(view.shape, view.strides, strict=True))
    if max(last + 1, math.prod(view.shape)) * dtype.itemsize > len(data):
        raise ValueError("a tensor is larger than its storage")
    values = torch.frombuffer(data, dtype=dtype)
    values = values.clone() if values.data_ptr() % dtype.itemsize else values
    return values.as_strided(view.shape, view.strides, view.offset)
