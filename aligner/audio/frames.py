"""The frames of a bare stream (MP3, MP2, AAC in ADTS, AC-3 and E-AC-3), from their headers alone."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

_BLOCK_BYTES = 1 << 16
_LONGEST_MATCH = 16
_HEADER_BYTES = 6
_CHAIN = 3  # frames in a row, which junk does not hold by chance
_MPEG_RATES = (44_100, 48_000, 32_000)
_MPEG_KBITS = {  # by whether it is MPEG-1, and by layer
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_AAC_RATES = (96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000, 7_350)
_AC3_RATES = (48_000, 44_100, 32_000)
_AC3_KBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640)
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](?P<frames>....)(?P<bytes>....)", re.DOTALL)
_VBRI = re.compile(rb"VBRI\0\x01....(?P<bytes>....)(?P<frames>....)", re.DOTALL)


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


class Header(NamedTuple):
    """`n_samples` is 0 for a frame that only adds channels to the one before it."""

    n_bytes: int
    n_samples: int
    rate: int


class Syntax(NamedTuple):
    """`sync` finds what may be a header, and `parse` gives None for one that is not."""

    sync: re.Pattern[bytes]
    parse: Callable[[bytes], Header | None]


class Totals(NamedTuple):
    """What the first frame of an MP3 may state in place of sound. The bytes count that frame, and the frames do not."""

    n_frames: int
    n_bytes: int


def _mpeg(head: bytes) -> Header | None:
    if head[0] != 0xFF or head[1] < 0xE0:
        return None
    version, layer = head[1] >> 3 & 3, 4 - (head[1] >> 1 & 3)
    speed, rate_code = head[2] >> 4, head[2] >> 2 & 3
    if version == 1 or layer not in (2, 3) or speed in (0, 15) or rate_code == 3:
        return None
    rate = _MPEG_RATES[rate_code] // (4, 0, 2, 1)[version]
    n_samples = 1152 if version == 3 or layer == 2 else 576
    padding = head[2] >> 1 & 1
    return Header(125 * n_samples * _MPEG_KBITS[version == 3, layer][speed - 1] // rate + padding, n_samples, rate)


def _adts(head: bytes) -> Header | None:
    rate_code, n_bytes = head[2] >> 2 & 15, int.from_bytes(head[3:6]) >> 5 & 0x1FFF
    if head[0] != 0xFF or head[1] & 0xF6 != 0xF0 or rate_code >= len(_AAC_RATES) or n_bytes <= _HEADER_BYTES:
        return None
    return Header(n_bytes, 1024, _AAC_RATES[rate_code])


def _ac3(head: bytes) -> Header | None:
    version, rate_code = head[5] >> 3, head[4] >> 6
    if head[:2] != b"\x0b\x77" or version > 16 or rate_code == 3:
        return None
    rate = _AC3_RATES[rate_code]
    if version > 10:  # E-AC-3
        is_main = head[2] >> 3 in (0b00000, 0b10000)  # independent, and of the first programme
        n_words = (int.from_bytes(head[2:4]) & 0x7FF) + 1
        return Header(2 * n_words, 256 * (1, 2, 3, 6)[head[4] >> 4 & 3] if is_main else 0, rate)
    speed = head[4] >> 1 & 31
    if speed >= len(_AC3_KBITS):
        return None
    padding = head[4] & 1 if rate == 44_100 else 0
    return Header(2 * (96_000 * _AC3_KBITS[speed] // rate + padding), 1536, rate)


SYNTAXES = {  # by FFmpeg's name for the codec
    **dict.fromkeys(("mp2", "mp3"), Syntax(re.compile(rb"\xff(?=[\xe2-\xfd])"), _mpeg)),
    "aac": Syntax(re.compile(rb"\xff(?=[\xf0\xf1\xf8\xf9])"), _adts),
    **dict.fromkeys(("ac3", "eac3"), Syntax(re.compile(rb"\x0b\x77"), _ac3)),
}


def header_at(content: Content, at: int, syntax: Syntax) -> Header | None:
    head = content.read(at, _HEADER_BYTES)
    return syntax.parse(head) if len(head) == _HEADER_BYTES else None


def walk(content: Content, at: int, syntax: Syntax) -> Iterator[int]:
    """Yield the sizes of the whole frames that follow one another from byte `at`, and last as long as the first."""
    first = header = header_at(content, at, syntax)
    while first and header and header.n_samples and header[1:] == first[1:]:
        end = at + header.n_bytes
        while (header := header_at(content, end, syntax)) and not header.n_samples:
            end += header.n_bytes
        if end > content.size:
            return
        yield end - at
        at = end


def find_frames(content: Content, at: int, syntax: Syntax) -> int | None:
    """Find the first byte from `at` on at which several frames follow one another, or a few end the file."""
    for start in content.find_all(syntax.sync, at):
        sizes = list(islice(walk(content, start, syntax), _CHAIN))
        if len(sizes) == _CHAIN or start + sum(sizes) == content.size:
            return start
    return None


def totals_at(content: Content, at: int) -> Totals | None:
    frame = content.read(at, 64)
    found = _XING.search(frame) or _VBRI.search(frame)
    return Totals(int.from_bytes(found["frames"]), int.from_bytes(found["bytes"])) if found else None


def after_id3(content: Content, at: int = 0) -> int:
    while len(tag := content.read(at, 10)) == 10 and tag[:3] == b"ID3":
        at += 10 + sum(byte << shift for byte, shift in zip(tag[6:], (21, 14, 7, 0), strict=True))
    return at
