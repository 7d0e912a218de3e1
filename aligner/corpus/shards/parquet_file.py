"""Open a Parquet file of any size, to read or to write."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

DAMAGE = (pa.ArrowException, OSError, ValueError)  # what pyarrow raises for a file that it cannot read
_BUFFER_BYTES = 1 << 20


def open_parquet(path: str) -> pq.ParquetFile:
    """Open a file so that only the pages which are being read are in memory, however large its row groups are."""
    return pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True)


@contextmanager
def writing_parquet(write: Callable[[bytes], None], schema: pa.Schema, **options: Any) -> Iterator[pq.ParquetWriter]:
    """Give a writer whose bytes go to `write`, such as that of a draft."""
    with (
        pa.output_stream(_Sink(write), buffer_size=_BUFFER_BYTES) as sink,
        pq.ParquetWriter(sink, schema, write_page_checksum=True, **options) as file,
    ):
        yield file


class _Sink(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._write(data)
        return len(data)
