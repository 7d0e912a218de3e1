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
_HEAD_BYTES = 65_536


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A byte-order mark outranks `encoding`, so that one option serves a folder of mixed files."""
    encoding = None if encoding is None else _codec(encoding, data, name)
    marked = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    encoding = marked or encoding or _detect(data, name)
    try:
        text = _unpadded(data.decode(encoding))
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        advice = "save it again as UTF-8" if marked else "name the right encoding with --encoding"
        raise TranscriptError(f"{name}: line {line} is not valid {encoding}; {advice}") from None
    if "\0" in text:
        raise TranscriptError(f"{name}: it is not text in {encoding}; name the right encoding with --encoding")
    return text


def _codec(encoding: str, data: bytes, name: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
        "a".encode(codec)  # Some codecs, such as base64, are not for text.
    except (LookupError, ValueError):
        raise TranscriptError(
            f"{name}: {encoding!r} is no known encoding; --encoding takes names like cp1252"
        ) from None
    if codec in ("utf-16", "utf-32"):
        return max(f"{codec}-le", f"{codec}-be", key=lambda order: _n_plain(data, order))
    # What people call Latin-1 is nearly always its Windows superset, which has the curly quotes.
    return "cp1252" if codec == "iso8859-1" and _reading(data, "cp1252") is not None else codec


def _detect(data: bytes, name: str) -> str:
    if b"\x1b$B" in data and _reading(data, "iso2022_jp") is not None:
        return "iso2022_jp"
    if _reading(data, "utf-8") is not None:
        return "utf-8"
    wide = max((codec for codec in _WIDE if _reading(data, codec)), key=lambda c: _n_plain(data, c), default=None)
    if wide and b"\0" in data and _n_plain(data, wide):
        return wide

    lenient = data.decode("utf-8", "replace")
    n_bad, n_control = lenient.count("\ufffd"), len(_CONTROL.findall(lenient[:_HEAD_BYTES]))
    n_good = len(lenient) - len(lenient.encode("ascii", "ignore")) - n_bad
    if b"\0" not in data and 100 * n_control < len(lenient[:_HEAD_BYTES]) and (not n_bad or n_good > 3 * n_bad):
        return "utf-8"  # With a stray control character, or with a fault whose line the caller will name.

    from aligner.text.codepages import guess_code_page

    return guess_code_page(data, name)


def _reading(data: bytes, encoding: str) -> str | None:
    """None unless the bytes make text in that encoding."""
    try:
        text = _unpadded(data.decode(encoding))
    except UnicodeError:
        return None
    return None if _CONTROL.search(text) else text


def _unpadded(text: str) -> str:
    """DOS ended a text with Ctrl-Z, and some programs fill up with zeros."""
    return text.rstrip("\0\x1a")


def _n_plain(data: bytes, encoding: str) -> int:
    """Spaces, line ends and digits are in every script, and the wrong byte order turns them into something else."""
    return len(re.findall("[ \r\n0-9a-z]", data[:_HEAD_BYTES].decode(encoding, "ignore")))
