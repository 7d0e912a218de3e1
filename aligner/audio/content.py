"""A file's bytes, to slice and search without holding them. A memory map would crash if the file shrank meanwhile."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

_BLOCK_BYTES = 1 << 16
_LONGEST_MATCH = 16


class Content:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def read(self, at: int, count: int) -> bytes:
        self._file.seek(at)
        return self._file.read(count)

    def find_all(self, pattern: re.Pattern[bytes], start: int) -> Iterator[int]:
        """Yield each byte from `start` on at which a short pattern matches."""
        for at in range(start, self.size, _BLOCK_BYTES):
            block = self.read(at, _BLOCK_BYTES + _LONGEST_MATCH)
            yield from (at + found.start() for found in pattern.finditer(block) if found.start() < _BLOCK_BYTES)

    def find(self, wanted: bytes, start: int) -> int | None:
        return next(self.find_all(re.compile(re.escape(wanted)), start), None)
