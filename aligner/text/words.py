"""Split text into words, and say how each is spelt for Whisper and for matching."""

import re
import unicodedata
from functools import partial
from typing import NamedTuple

import regex
from anyascii import anyascii

from aligner.runtime.memo import Memo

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
_MAY_HOLD_NOTE = re.compile(r"[♪♫♬♩🎵🎶:：\[(（【{<*]")
_PLAIN = re.compile(r"([A-Za-z][a-z]*(?:'[a-z]+)?)([.,?!;:]?)")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_DASH = regex.compile(r"(?<=[\p{L}\p{M}]\p{P}*(?:—|--|…|\.\.\.))(?=[\"'“‘]?\p{L})")
_BODY = regex.compile(rf"(?:[-−.](?=\d))?[\p{{L}}\p{{N}}{_SYMBOLS}](?:.*[\p{{L}}\p{{N}}{_SYMBOLS}])?\p{{M}}*")
_SPOKEN = regex.compile(rf"[\p{{L}}\p{{N}}]|^[^{_SYMBOLS}]*[{_SYMBOLS}][^{_SYMBOLS}]*$")
_SILENT = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\p{Emoji_Presentation}\ufe0f\u20e3\ufffdℹ--[\u200c\u200d]]", regex.V1)
_CLIPPED = re.compile(r"(?i:[b-df-hj-np-tv-xz]{2,4}|etc)")
_WRITTEN = regex.compile(rf"[\p{{N}}/{_SYMBOLS}]|\p{{L}}\.\p{{L}}|^[A-Z]{{2,5}}s?$|^{_CLIPPED.pattern}$")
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


Span = tuple[int, int]
TextWord = tuple[int, int, Spelling]  # start, end and spelling


def split_words(text: str) -> tuple[list[TextWord], dict[int, Span], list[Span]]:
    """The words; the note that holds each word that is in one; and the notes with no words, such as music signs.

    A note is a label or bracket, which may or may not be read aloud.
    """
    words: list[TextWord] = []
    notes: dict[int, Span] = {}
    signs, done = [], 0
    for found in _NOTE.finditer(text) if _MAY_HOLD_NOTE.search(text) else ():
        words += plain_words(text, done, found.start())
        if inside := plain_words(text, *found.span()):
            notes |= dict.fromkeys(range(len(words), len(words) + len(inside)), found.span())
            words += inside
        else:
            signs.append(found.span())
        done = found.end()
    return words + plain_words(text, done), notes, signs


def has_words(text: str) -> bool:
    return bool(_PLAIN.search(text) or any(split_words(text)))


def plain_words(text: str, start: int = 0, end: int | None = None) -> list[TextWord]:
    """The words of a text that has no notes, such as what Whisper heard."""
    tokens, words = ["", *text[start:end].split(), ""], []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        start = text.find(token, start)
        shouted = token.isupper() and (before.isupper() or after.isupper() or len(token) > 6)
        for size, spelling in _known_pieces[shouted][token]:
            if spelling:
                words.append((start, start + size, spelling))
            start += size
    return words


def _pieces(token: str, shouted: bool) -> tuple[tuple[int, Spelling | None], ...]:
    """The length and spelling of each word in a run of characters that has no space."""
    lowered = shouted and token.isascii() and token[0] != "I"
    if plain := _PLAIN.fullmatch(token.lower() if lowered else token):  # a short cut to what `_spelling` would say
        body, mark = plain.groups()
        return ((len(token), Spelling(" ", body, mark, body.lower().replace("'", ""), bool(_CLIPPED.fullmatch(body)))),)
    if _IS_UNSPACED.search(token):
        return tuple(
            (len(piece), _spelling(piece, " " if i == 0 and not _IS_UNSPACED.search(piece) else "", False))
            for i, piece in enumerate(_dictionary_words(token))
        )
    return tuple((len(piece), _spelling(piece, " ", shouted)) for piece in _DASH.split(token))


_known_pieces = {shouted: Memo(partial(_pieces, shouted=shouted)) for shouted in (False, True)}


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
