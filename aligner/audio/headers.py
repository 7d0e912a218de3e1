"""Hold a file against the size that its own headers promise.

The decoders read a cut-off file without complaint, which would make the end of its transcript look unspoken.
"""

import math
import re
from enum import Enum, auto
from typing import BinaryIO, Literal

from aligner.audio.breaks import survey
from aligner.audio.frames import SYNTAXES, Content, after_id3, totals_at
from aligner.errors import AudioError

# What programs put for the length when they write to a pipe: 2**31 or 2**32, or a little less.
_PLACEHOLDERS = (range(0x7E00_0000, 0x8000_0100), range(0xFFFF_0000, 2**32))
_WAV_MP3 = 0x55
_OGG_PAGE_BYTES = 65_307
_MAX_CHUNKS = 100_000
_FRAGMENT = b"moof\0\0\0\x10mfhd"


class Layout(Enum):
    PLAIN = auto()
    """One stream that libsndfile may know."""
    CONTAINER = auto()
    """For FFmpeg. So is MP3: libsndfile's decoder prints to standard error, and stops at a length that it guesses."""
    UNSIZED_WAV = auto()
    """A WAV file whose samples run to the end of the file, whatever its header says."""


def cut_off(path: str) -> AudioError:
    return AudioError(f"{path}: the file is cut off before its end; copy or download it again")


def inspect(file: BinaryIO, size: int, path: str) -> Layout:
    """Say which decoder a file is for, or raise AudioError if it is cut off."""
    start = after_id3(Content(file))
    head = _read(file, start, 12)
    layout, end = Layout.CONTAINER, start
    if head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and head[8:] == b"WAVE":
        layout, end = _wav(file, size, start, "big" if head[:4] == b"RIFX" else "little")
    elif head[:4] == b"FORM":
        stated = int.from_bytes(head[4:8])
        layout, end = Layout.PLAIN, 0 if _is_placeholder(stated) else stated
    elif head[:4] == b"OggS":
        layout, end = _ogg(file, size)
    elif head[:4] == b"NIST":
        layout, end = Layout.PLAIN, _sphere_end(file)
    elif head[:4] in (b"fLaC", b"riff", b"caff", b".snd"):
        layout = Layout.PLAIN
    elif head[4:8] == b"ftyp":
        end = _mp4_end(file, size)
    elif head[:4] == b"\x1a\x45\xdf\xa3":
        end = _matroska_end(file)
    elif head[:1] == b"\xff":
        end = _mp3_end(Content(file), start)
    if end > size:
        raise cut_off(path)
    return layout


def has_fragment(location: str, start: int) -> bool:
    """Whether a fragment of an MP4 begins after byte `start`. FFmpeg takes a broken one for the end of the file."""
    with open(location, "rb") as file:
        return Content(file).find(_FRAGMENT, start) is not None


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _is_placeholder(length: int) -> bool:
    return any(length in values for values in _PLACEHOLDERS)


def _wav(file: BinaryIO, size: int, start: int, order: Literal["little", "big"]) -> tuple[Layout, int]:
    layout, at, long_length = Layout.PLAIN, start + 12, None
    closed = start + 8 + int.from_bytes(_read(file, start + 4, 4), order) == size
    for _ in range(_MAX_CHUNKS):
        chunk = _read(file, at, 24)
        kind, length = chunk[:4], int.from_bytes(chunk[4:8], order)
        at += 8
        if at > size:
            break
        if kind == b"ds64":
            long_length = int.from_bytes(chunk[16:24], order)
        elif kind == b"fmt " and int.from_bytes(chunk[8:10], order) == _WAV_MP3:
            layout = Layout.CONTAINER
        elif kind == b"data":
            length = length if long_length is None else long_length
            overflowed = size - at - length >= 2**32
            if not closed and (not length or overflowed or (_is_placeholder(length) and long_length is None)):
                return Layout.UNSIZED_WAV, 0
            return layout, 0 if _is_placeholder(length) else at + length - 1  # Some count a pad byte that is not there.
        at += length + length % 2
    return Layout.CONTAINER, 0 if closed else at


def _ogg(file: BinaryIO, size: int) -> tuple[Layout, int]:
    def page_length(page: bytes) -> int:
        n_segments = page[26] if len(page) > 26 else 0
        return 27 + n_segments + sum(page[27 : 27 + n_segments])

    first = _read(file, 0, 282)
    second = _read(file, page_length(first), 27)
    tail_at = max(0, size - 2 * _OGG_PAGE_BYTES)
    tail = _read(file, tail_at, size - tail_at)
    at = tail.rfind(b"OggS\0")
    if at < 0:
        return Layout.CONTAINER, 0
    last = tail[at:]
    # libsndfile reads only the first of several streams, be they side by side or one after another.
    one_stream = first[14:18] == second[14:18] == last[14:18]
    return Layout.PLAIN if one_stream else Layout.CONTAINER, tail_at + at + page_length(last)


def _sphere_end(file: BinaryIO) -> int:
    header = _read(file, 0, 1024)
    factors = re.findall(rb"(?:sample_count|sample_n_bytes|channel_count) -i (\d+)", header)
    return 0 if b"embedded" in header else math.prod(map(int, factors))  # "embedded" means compressed.


def _mp4_end(file: BinaryIO, size: int) -> int:
    at = 0
    for _ in range(_MAX_CHUNKS):
        box = _read(file, at, 16)
        length = int.from_bytes(box[8:16] if box[:4] == b"\0\0\0\1" else box[:4])
        if length < 8 or not box[4:8].isalnum():
            break
        at += length
        if at >= size:
            # Phones add trailers of their own, so only a box that holds sound or its index counts.
            return at if box[4:8] in (b"mdat", b"moov", b"moof") else 0
    return 0


def _matroska_end(file: BinaryIO) -> int:
    head = _read(file, 0, 256)
    at = head.find(b"\x18\x53\x80\x67") + 4
    if not 4 <= at < len(head):
        return 0
    width = 9 - head[at].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length


def _mp3_end(content: Content, start: int) -> int:
    """Return the least size that the header promises, or 0 if bytes were cut out of the middle, which can be read."""
    totals = totals_at(content, start)
    # Encoders disagree on whether tags count, and a tag editor may have removed them since.
    end = int(0.98 * totals.n_bytes) - 128 if totals else 0
    found = survey(content, start, SYNTAXES["mp3"]) if end > content.size else None
    return 0 if found and found.explains_size else end
