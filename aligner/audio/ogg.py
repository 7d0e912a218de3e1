"""Check the pages of an Ogg stream (RFC 3533) without decoding them, and find the order of its channels."""

import zlib
from contextlib import suppress
from enum import Enum, auto

_HEADER_BYTES = 27
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

# Vorbis puts the centre second and the LFE last. By their number: where it has each of WAV's channels.
_WAV_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 5, 3, 4],
    7: [0, 2, 1, 6, 5, 3, 4],
    8: [0, 2, 1, 7, 5, 6, 3, 4],
}


class Pages(Enum):
    WHOLE = auto()
    SOME_MISSING = auto()  # as in a recording of a radio stream, which starts midway
    DAMAGED = auto()


def check_pages(location: str) -> Pages:
    """Check the pages for damage and gaps, up to the one that ends the stream."""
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


def wav_order(location: str, n_channels: int) -> list[int] | None:
    """Where the stream has each of WAV's channels. None if they need no moving, or have no layout."""
    if n_channels not in _WAV_ORDER:
        return None
    with suppress(OSError), open(location, "rb") as file:
        file.seek(_HEADER_BYTES + file.read(_HEADER_BYTES)[-1])
        head = file.read(19)
        # Of Opus's mapping families (RFC 7845), only 1 has Vorbis's layouts.
        if head.startswith(b"\1vorbis") or (head.startswith(b"OpusHead") and head[18:] == b"\1"):
            return _WAV_ORDER[n_channels]
    return None


def _checksum(page: bytes) -> bytes:
    """Compute Ogg's CRC, which is zlib's with the bits in the other order and no inversion before or after."""
    return (zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_MIRRORED)
