"""Check the pages of an Ogg stream (RFC 3533) without decoding them."""

import zlib

_HEADER_BYTES = 27
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def has_all_pages(location: str) -> bool:
    """Whether the pages are whole and numbered in turn, up to the one that ends the stream."""
    expected = None
    try:
        with open(location, "rb") as file:
            while header := file.read(_HEADER_BYTES):
                lengths = file.read(header[-1])
                page = header[:22] + bytes(4) + header[26:] + lengths + file.read(sum(lengths))
                number = int.from_bytes(header[18:22], "little")
                if _checksum(page) != header[22:26] or expected not in (None, number):
                    return False
                if header[5] & 4:
                    break
                expected = number + 1
    except OSError:
        return False
    return True


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and with no inversion before or after."""
    return (zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_MIRRORED)
