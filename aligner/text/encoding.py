"""Turn a file's bytes into text, or say why that cannot be done without guessing."""

import codecs
import re

from aligner.errors import TranscriptError

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROL = re.compile("[\0-\x08\x0e-\x1b]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# Spaces, line ends, digits, Chinese stops, kana and Thai letters: the wrong byte order turns these into others.
_PLAIN = re.compile("[ \r\n0-9a-z、。，？！ぁ-ヶ\u0e01-\u0e4e]")
_HEAD_BYTES = 65_536


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A byte-order mark outranks `encoding`, so that one option serves a folder of mixed files."""
    encoding = None if encoding is None else _codec(encoding, data, name)
    marked = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    encoding = marked or encoding or _detect(data, name)
    try:
        text = _cleaned(data.decode(encoding))
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        advice = "save it again as UTF-8" if marked else "name the right encoding with --encoding"
        raise TranscriptError(f"{name}: line {line} is not valid {encoding}; {advice}") from None
    if _is_binary(text):
        raise TranscriptError(f"{name}: it is not text in {encoding}; name the right encoding with --encoding")
    return text.replace("\0", "")


def _codec(encoding: str, data: bytes, name: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
        "a".encode(codec)  # Some codecs, such as base64, are not for text.
    except (LookupError, ValueError):
        raise TranscriptError(
            f"{name}: {encoding!r} is no known encoding; --encoding takes names like cp1252"
        ) from None
    if codec in ("utf-16", "utf-32"):
        return max(f"{codec}-le", f"{codec}-be", key=lambda order: _plain_share(data, order))
    # What people call Latin-1 is nearly always its Windows superset, which has the curly quotes.
    return "cp1252" if codec == "iso8859-1" and _reading(data, "cp1252") is not None else codec


def _detect(data: bytes, name: str) -> str:
    if b"\x1b$B" in data and _reading(data, "iso2022_jp") is not None:
        return "iso2022_jp"
    if _reading(data.replace(b"\0", b""), "utf-8") is not None and data.rstrip(b"\0").count(0) <= 1 + len(data) // 50:
        return "utf-8"
    for wide in sorted(_WIDE, key=lambda codec: -_plain_share(data, codec)):
        if _plain_share(data, wide) > 0.02 and _reading(data, wide):
            return wide

    lenient = _cleaned(data.decode("utf-8", "replace"))
    if _is_binary(lenient):
        raise TranscriptError(f"{name}: this is not a text file; if it is one, name its encoding with --encoding")
    n_bad = lenient.count("\ufffd")
    n_good = len(lenient) - len(lenient.encode("ascii", "ignore")) - n_bad
    if n_good >= 3 * n_bad:
        return "utf-8"  # With a stray control character, or with a fault whose line the caller will name.

    from aligner.text.codepages import guess_code_page

    return guess_code_page(data, name)


def _reading(data: bytes, encoding: str) -> str | None:
    """None unless the bytes make text in that encoding."""
    try:
        text = _cleaned(data.decode(encoding))
    except UnicodeError:
        return None
    return None if _CONTROL.search(text) else text


def _cleaned(text: str) -> str:
    """Without a terminal's colours, the Ctrl-Z that ended a text in DOS, or the zeros that some programs pad with."""
    return _COLOUR_CODE.sub("", text.rstrip("\0\x1a"))


def _is_binary(text: str) -> bool:
    head = text[:_HEAD_BYTES]
    return len(_CONTROL.findall(head)) > 1 + 0.02 * len(head)


def _plain_share(data: bytes, encoding: str) -> float:
    head = data[:_HEAD_BYTES].decode(encoding, "replace")
    return len(_PLAIN.findall(head)) / max(len(head), 1)
