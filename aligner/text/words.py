"""Split text into words, and say how each is spelt for Whisper and for matching."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex
from anyascii import anyascii

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_SYMBOLS = r"&+=%‰@#§°×÷±\p{Sc}"
_NAME = r"[\p{Lu}\p{Lo}][\p{L}\p{M}\d.'’_-]{0,20}"
_NOTE = regex.compile(
    rf"""
      [♪♫♬♩🎵🎶][♪♫♬♩🎵🎶\ufe0f]*
    | ^[^\S\n]*(?:(?:>>|[-–—])[^\S\n]*)?\K
      (?: [{_UNSPACED}]{{1,5}}[:：]
        | (?![{_UNSPACED}])(?:{_NAME}(?:\ (?:{_NAME}|\#?\d+)){{0,2}}|(?:speaker|spk)[ _]?\d+):(?=\s|$) )
    | (?: \[[^\[\]]{{1,300}}\] | (?<![\p{{Ll}}\p{{Lu}}])\([^()]{{1,300}}\) | （[^（）]{{1,300}}） | 【[^【】]{{1,300}}】
        | (?<!\S)(?: \{{[^{{}}\n]{{1,40}}\}} | <[\w -]{{1,40}}> | \*[\w -]{{1,40}}\* ) )
      (?:\p{{P}}+(?!\S))?
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_TOKEN = regex.compile(r"[^\s\x1c-\x1f]+")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_DASH = regex.compile(r"(?<=[\p{L}\p{M}]\p{P}*(?:—|--|…|\.\.\.))(?=[\"'“‘]?\p{L})")
_BODY = regex.compile(rf"(?:[-−.](?=\d))?[\p{{L}}\p{{N}}{_SYMBOLS}](?:.*[\p{{L}}\p{{N}}{_SYMBOLS}])?\p{{M}}*")
_SPOKEN = regex.compile(rf"[\p{{L}}\p{{N}}]|^[^{_SYMBOLS}]*[{_SYMBOLS}][^{_SYMBOLS}]*$")
_SILENT = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\p{Emoji_Presentation}\ufe0f\u20e3ℹ--[\u200c\u200d]]", regex.V1)
_WRITTEN = regex.compile(
    rf"[\p{{N}}/{_SYMBOLS}]|\p{{L}}\.\p{{L}}|^[A-Z]{{2,5}}s?$|^(?i:[b-df-hj-np-tv-xz]{{2,4}}|etc)$"
)
_MARK = regex.compile(r"[.,?!;:。，、？！]")
_NOT_KEY = regex.compile(r"[^a-z0-9]")
_OPENS = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}]")
_STRAIGHT = str.maketrans("’‘ʼ‐‑", "'''--")


class Spelling(NamedTuple):
    """Whisper reads `space + body + mark`. Matching compares `key`: lower-case ASCII, whatever the script."""

    space: str
    body: str
    mark: str
    key: str
    abbreviated: bool  # it may take much longer to say than its letters suggest, as "$13.60" and "km" do

    def size(self, stretch: float) -> float:
        """Letters, with a numeral or abbreviation counted as `stretch` times as many."""
        return len(self.key) * (stretch if self.abbreviated else 1)


class TextWord(NamedTuple):
    """`note` is the span of the label or bracket that holds the word, and that may or may not be read aloud.

    A music sign is a note with no spelling.
    """

    start: int
    end: int
    spelling: Spelling | None
    note: tuple[int, int] | None


def split_words(text: str) -> list[TextWord]:
    words: list[TextWord] = []
    done = 0
    for found in _NOTE.finditer(text):
        start, end = note = found.span()
        words += _words(text, done, start, None)
        words += list(_words(text, start, end, note)) or [TextWord(start, end, None, note)]
        done = end
    words += _words(text, done, len(text), None)
    return words


def plain_words(text: str) -> list[tuple[int, int, Spelling]]:
    """(start, end, spelling) of each word of a text that has no notes, such as what Whisper heard."""
    return [(w.start, w.end, w.spelling) for w in _words(text, 0, len(text), None) if w.spelling]


def _words(text: str, start: int, end: int, note: tuple[int, int] | None) -> Iterator[TextWord]:
    tokens = list(_TOKEN.finditer(text, start, end))
    capitals = [False, *(token.group().isupper() for token in tokens), False]
    for i, token in enumerate(tokens):
        shouted = capitals[i + 1] and (capitals[i] or capitals[i + 2] or len(token.group()) > 6)
        at = token.start()
        for piece, spelling in _pieces(token.group(), shouted):
            if spelling:
                yield TextWord(at, at + len(piece), spelling, note)
            at += len(piece)


@lru_cache(maxsize=1 << 16)
def _pieces(token: str, shouted: bool) -> tuple[tuple[str, Spelling | None], ...]:
    if _IS_UNSPACED.search(token):
        return tuple(
            (piece, _spelling(piece, " " if i == 0 and not _IS_UNSPACED.search(piece) else "", False))
            for i, piece in enumerate(_dictionary_words(token))
        )
    return tuple((piece, _spelling(piece, " ", shouted)) for piece in _DASH.split(token))


def _dictionary_words(token: str) -> list[str]:
    """ICU's words, each with the punctuation that belongs to it."""
    from icu4py.breakers import WordBreaker

    pieces: list[str] = []
    opening, at = "", 0
    for found in WordBreaker(regex.sub(r"\p{Cs}", "?", token), "und"):
        piece, at = token[at : at + len(found)], at + len(found)
        if any(character.isalnum() for character in piece):
            pieces.append(opening + piece)
            opening = ""
        elif pieces and not opening and not _OPENS.match(piece):
            pieces[-1] += piece
        else:
            opening += piece
    return pieces + [opening] * bool(opening)


def _spelling(typed: str, space: str, shouted: bool) -> Spelling | None:
    clean = unicodedata.normalize("NFC", _SILENT.sub("", typed)).translate(_STRAIGHT)
    if not _SPOKEN.search(clean) or not (found := _BODY.search(clean)):
        return None
    body, mark = found.group(), _MARK.search(clean, found.end())
    if shouted:
        body = body.capitalize() if body == "I" or body.startswith("I'") else body.lower()
    latin = anyascii(body).lower()
    key = _NOT_KEY.sub("", latin) or latin or "?"
    return Spelling(space, body, mark.group() if mark else "", key, _WRITTEN.search(body) is not None)
