"""Turn a file's bytes into text, in the encoding that the user names or that chardet finds."""

import codecs
import io
import logging
import os
import re
from contextlib import suppress
from typing import TextIO

from aligner.errors import TranscriptError, option

_log = logging.getLogger("aligner")

# Given all that it knows, EBCDIC included, chardet misreads more short files.
_CANDIDATES = """
    ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258
    iso8859-2 iso8859-5 iso8859-7 iso8859-15 mac-roman cp850 cp852 cp866 koi8-r koi8-u
    cp932 euc_jis_2004 iso2022_jp_2 gb18030 big5hkscs cp949
"""
_PRINTABLE_ASCII = re.compile(rb"[\t\n\r -~]+")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1b\ufffd]")
# A terminal's colours, the Ctrl-Z that ended a text in DOS, and the zeros that some programs pad with.
_DEBRIS = re.compile(r"\x1b\[[0-9;]*m|(?<![\0\x1a])[\0\x1a]+\Z")
_HEAD_CHARACTERS = 65_536
_DETECTED_BYTES = 4 << 20  # `open_text` reads a file up to this size whole, so that its encoding can be detected


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    codec = codec_of(data, name, encoding)
    named = encoding is not None and not data.startswith(_MARKS)
    text = _DEBRIS.sub("", data.decode(codec, "replace"))

    head = text[:_HEAD_CHARACTERS]
    if len(_NOT_TEXT.findall(head)) > 1 + 0.1 * len(head):
        what = f"it is not text in {codec}" if named else "this is not a text file"
        raise TranscriptError(f"{name}: {what}; {_advice()}")
    if (broken := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, broken) + 1
        _log.warning(f"{name}: line {line} has bytes that are not {codec}; {_advice()}")
    elif not (named or codec.startswith("utf") or text.isascii()):
        _log.warning(f"{name}: it is not UTF-8, and is read as {codec}; {_advice()}")
    return text.replace("\0", "")


def open_text(path: str, encoding: str | None = None) -> TextIO:
    """Open a file of any size to read its lines. In a large one, bytes that cannot be decoded become surrogates."""
    with open(path, "rb") as file:
        head = file.read(_DETECTED_BYTES)
    if os.path.getsize(path) <= _DETECTED_BYTES:
        with suppress(TranscriptError):  # so that the lines which can be decoded are still read
            return io.StringIO(decode(head, path, encoding), newline=None)
    codec = codec_of(head, path) if head.startswith(_MARKS) else _codec(encoding or "utf-8", path)
    return open(path, encoding=codec, errors="surrogateescape")


def codec_of(data: bytes, name: str, encoding: str | None = None) -> str:
    """Choose the codec. A byte-order mark outranks `encoding`, so that one option serves a folder of mixed files."""
    named = None if encoding is None else _codec(encoding, name)
    named = None if data.startswith(_MARKS) else named
    return named or _detect(data)


def _detect(data: bytes) -> str:
    if _PRINTABLE_ASCII.fullmatch(data):
        return "ascii"
    import chardet  # a slow import

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_CANDIDATES.split(), compat_names=False)
    return found["encoding"] or "utf-8"


def _codec(encoding: str, name: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
        b"a".decode(codec, "replace")  # Some codecs, such as base64, are not for text.
    except (LookupError, ValueError):
        raise TranscriptError(
            f"{name}: {encoding!r} is no known encoding; {option('encoding')} takes names like cp1252"
        ) from None
    # What people call Latin-1 is nearly always its Windows superset, which has the curly quotes.
    return "cp1252" if codec == "iso8859-1" else codec


def _advice() -> str:
    return f"if it is in another encoding, name that with {option('encoding')}"
