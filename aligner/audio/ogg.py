"""Check the pages of an Ogg stream (RFC 3533) without decoding them."""

import zlib
from enum import Enum, auto

_HEADER_BYTES = 27
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Pages(Enum):
    WHOLE = auto()
    SOME_MISSING = auto()  # as in a recording of a radio stream, which starts midway
    DAMAGED = auto()


def check_pages(location: str) -> Pages:
    """Up to the one that ends the stream."""
    expected, found = None, Pages.WHOLE
    try:
        with open(location, "rb") as file:
            while header := file.read(_HEADER_BYTES):
                lengths = file.read(header[-1])
                page = header[:22] + bytes(4) + header[26:] + lengths + file.read(sum(lengths))
                number = int.from_bytes(header[18:22], "little")
                if _checksum(page) != header[22:26]:
                    return Pages.DAMAGED
                if expected not in (None, number):
                    found = Pages.SOME_MISSING
                if header[5] & 4:
                    break
                expected = number + 1
    except OSError:
        return Pages.SOME_MISSING
    return found


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and with no inversion before or after."""
    return (zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_MIRRORED)
