"""Hold a file against the size that its own headers promise.

The decoders read a cut-off file without complaint, which would make the end of its transcript look unspoken.
"""

import math
import re
from enum import Enum, auto
from typing import BinaryIO, Literal

from aligner.errors import AudioError

# What programs put for the length when they write to a pipe: 2**31 or 2**32, or a little less.
_PLACEHOLDERS = (range(0x7E00_0000, 0x8000_0100), range(0xFFFF_0000, 2**32))
_WAV_MP3 = 0x55
_OGG_PAGE_BYTES = 65_307
_MAX_CHUNKS = 100_000
_FRAGMENT = b"moof\0\0\0\x10mfhd"
_MP3_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MP3_LOW_RATE_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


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
    """Says which decoder a file is for, or raises AudioError if it is cut off."""
    start = _after_id3(file)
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
        end = _mp3_end(file, start)
    if end > size:
        raise cut_off(path)
    return layout


def frame_length(frame: bytes, rate: int) -> int:
    """The bytes that an MP3 or ADTS frame's header gives it, less any padding byte, or 0 if it does not say."""
    if len(frame) < 6 or frame[0] != 0xFF:
        return 0
    if frame[1] & 0xF6 == 0xF0:
        return int.from_bytes(frame[3:6]) >> 5 & 0x1FFF
    table, bytes_per_kbit = (_MP3_KBITS, 144_000) if frame[1] & 0x08 else (_MP3_LOW_RATE_KBITS, 72_000)
    return table[frame[2] >> 4] * bytes_per_kbit // rate if frame[1] & 0xE6 == 0xE2 else 0


def count_adts_frames(location: str) -> int:
    """How many follow one another from the start. FFmpeg passes over what lies between two, and leaves no sign."""
    with open(location, "rb") as file:
        at = n_frames = 0
        while length := frame_length(_read(file, at := _after_id3(file, at), 6), 1):
            at, n_frames = at + length, n_frames + 1
    return n_frames


def has_fragment(location: str, start: int) -> bool:
    """Whether a fragment of an MP4 begins after byte `start`. FFmpeg takes a broken one for the end of the file."""
    with open(location, "rb") as file:
        while len(block := _read(file, start, 1 << 20)) >= len(_FRAGMENT):
            if _FRAGMENT in block:
                return True
            start += len(block) - len(_FRAGMENT) + 1
    return False


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _is_placeholder(length: int) -> bool:
    return any(length in values for values in _PLACEHOLDERS)


def _after_id3(file: BinaryIO, at: int = 0) -> int:
    while len(tag := _read(file, at, 10)) == 10 and tag[:3] == b"ID3":
        at += 10 + sum(byte << shift for byte, shift in zip(tag[6:], (21, 14, 7, 0), strict=True))
    return at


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


def _mp3_end(file: BinaryIO, start: int) -> int:
    frame = _read(file, start, 64)
    found = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", frame, re.DOTALL)
    # Encoders disagree on whether tags count, and a tag editor may have removed them since.
    return int(0.98 * int.from_bytes(found[1])) - 128 if found else 0
