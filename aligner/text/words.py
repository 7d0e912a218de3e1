"""Split text into words, and say how each is spelt for Whisper and for matching."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex
from anyascii import anyascii

from aligner.base.memo import Memo
from aligner.text.notes import Kind, Note, find_notes
from aligner.text.scripts import is_unspaced

_SYMBOLS = r"&+=%‰@#§°×÷±\p{Sc}"
_PLAIN = re.compile(r"([A-Za-z][a-z]*(?:'[a-z]+)?)([.,?!;:]?)")
DASH = regex.compile(r"(?<=[\p{L}\p{M}]\p{P}*(?:—|--|…|\.\.\.))(?=[\"'“‘]?\p{L})")
_BODY = regex.compile(rf"(?:[-−.](?=\d))?[\p{{L}}\p{{N}}{_SYMBOLS}](?:.*[\p{{L}}\p{{N}}{_SYMBOLS}])?\p{{M}}*")
SPOKEN = regex.compile(rf"[\p{{L}}\p{{N}}]|^[^{_SYMBOLS}]*[{_SYMBOLS}][^{_SYMBOLS}]*$")
_SILENT = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\p{Emoji_Presentation}\ufe0f\u20e3\ufffdℹ--[\u200c\u200d]]", regex.V1)
LONGEST_ACRONYM = 6  # a longer token in capitals is shouted
_LONGEST_CLIPPED = 4
_CLIPPED = re.compile(rf"(?i:[b-df-hj-np-tv-xz]{{2,{_LONGEST_CLIPPED}}}|etc)")
_WRITTEN = regex.compile(rf"[\p{{N}}/{_SYMBOLS}]|\p{{L}}\.\p{{L}}|^[A-Z]{{2,5}}s?$|^{_CLIPPED.pattern}$")
_MARK = regex.compile(r"[.,?!;:。，、？！]")
_NOT_KEY = regex.compile(r"[^a-z0-9]")
OPENS = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}]")
_STRAIGHT = str.maketrans("’‘ʼ‐‑", "'''--")


class Spelling(NamedTuple):
    """Whisper reads `space + body + mark`. Matching compares `key`: lower-case ASCII, whatever the script."""

    space: str
    body: str
    mark: str
    key: str
    abbreviated: bool  # it may take much longer to say than its letters suggest, as "$13.60" and "km" do

    def size(self, stretch: float) -> float:
        """Count the letters, with a numeral or abbreviation as `stretch` times as many."""
        return len(self.key) * (stretch if self.abbreviated else 1)


Span = tuple[int, int]
TextWord = tuple[int, int, Spelling]  # start, end and spelling
Split = tuple[list[TextWord], dict[int, Span], list[Span]]


def split_words(text: str, seams: Sequence[Span] = ()) -> Split:
    """The words; the note that holds each word that is in one; and the notes with no words to say.

    A label or a bracket may or may not be read aloud. Music signs, time stamps and ruby readings never are.
    The text is read as if it lacked the `seams`, so a word goes on across one.
    """
    return _across_seams(text, seams) if seams else split_at_notes(text, find_notes(text))


def split_at_notes(text: str, found: Iterable[Note]) -> Split:
    """As `split_words`, for a text with no seams whose notes have been `found`."""
    words: list[TextWord] = []
    notes: dict[int, Span] = {}
    signs: list[Span] = []
    readings: list[Span] = []
    done = 0
    for (start, end), kind in found:
        if kind is Kind.RUBY:
            readings.append((start, end))
            signs.append((start, end))
            continue
        words += _words_around(text, done, start, readings)
        if kind is Kind.ASIDE and (inside := plain_words(text, start, end)):
            notes |= dict.fromkeys(range(len(words), len(words) + len(inside)), (start, end))
            words += inside
        else:
            signs.append((start, end))
        done, readings = end, []
    return words + _words_around(text, done, len(text), readings), notes, signs


def _across_seams(text: str, seams: Sequence[Span]) -> Split:
    kept = [(a, b) for (_, a), (b, _) in pairwise([(0, 0), *seams, (len(text), 0)])]
    offsets = [0, *accumulate(b - a for a, b in kept)]

    def typed(start: int, end: int) -> Span:
        first, last = bisect_right(offsets, start) - 1, bisect_left(offsets, end) - 1
        return kept[first][0] + start - offsets[first], kept[last][0] + end - offsets[last]

    words, notes, signs = split_words("".join(text[a:b] for a, b in kept))
    placed = [(*typed(start, end), spelling) for start, end, spelling in words]
    return placed, {word: typed(*span) for word, span in notes.items()}, [typed(*span) for span in signs]


def _words_around(text: str, start: int, end: int, readings: list[Span]) -> list[TextWord]:
    """The words that the text would have without its ruby readings. One with a reading inside is cut in two there."""
    if not readings:
        return plain_words(text, start, end)
    kept = [(a, b) for (_, a), (b, _) in pairwise([(start, start), *readings, (end, end)]) if a < b]
    bare, offsets = "".join(text[a:b] for a, b in kept), [0, *accumulate(b - a for a, b in kept)]
    words: list[TextWord] = []
    for first, last, whole in plain_words(bare):
        parts: list[TextWord] = []
        for k in range(bisect_right(offsets, first) - 1, bisect_left(offsets, last)):
            a, b = (kept[k][0] + at - offsets[k] for at in (max(first, offsets[k]), min(last, offsets[k + 1])))
            if spelling := _spelling(text[a:b], "" if parts else whole.space, False):
                parts.append((a, b, spelling))
        words += parts[:-1] + [(a, b, spelling._replace(mark=whole.mark)) for a, b, spelling in parts[-1:]]
    return words


def has_words(text: str) -> bool:
    return bool(_PLAIN.search(text) or any(split_words(text)))


def plain_words(text: str, start: int = 0, end: int | None = None) -> list[TextWord]:
    """The words of a text that has no notes, such as what Whisper heard."""
    tokens, words = ["", *text[start:end].split(), ""], []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        start = text.find(token, start)
        shouted = token.isupper() and (before.isupper() or after.isupper() or len(token) > LONGEST_ACRONYM)
        for first, last, spelling in known_pieces[shouted][token]:
            words.append((start + first, start + last, spelling))
        start += len(token)
    return words


def _pieces(shouted: bool, token: str) -> tuple[TextWord, ...]:
    """Find the words in a run of characters that has no space."""
    lowered = shouted and token.isascii() and token[0] != "I"
    if plain := _PLAIN.fullmatch(token.lower() if lowered else token):  # a short cut to what `_spelling` would say
        body, mark = plain.groups()
        is_clipped = len(body) <= _LONGEST_CLIPPED and bool(_CLIPPED.fullmatch(body))
        return ((0, len(token), Spelling(" ", body, mark, body.lower().replace("'", ""), is_clipped)),)
    if is_unspaced(token):
        parts = _dictionary_words(token)
        spaces = [" " if i == 0 and not is_unspaced(part) else "" for i, part in enumerate(parts)]
        spellings = [_spelling(part, space, False) for part, space in zip(parts, spaces, strict=True)]
    else:
        parts = DASH.split(token)
        spellings = [_spelling(part, " ", shouted) for part in parts]
    spans = pairwise(accumulate(map(len, parts), initial=0))
    return tuple((*span, spelling) for span, spelling in zip(spans, spellings, strict=True) if spelling)


known_pieces = {shouted: Memo(partial(_pieces, shouted)) for shouted in (False, True)}


def _dictionary_words(token: str) -> list[str]:
    """Split a token into ICU's words, each with the punctuation that belongs to it."""
    from icu4py.breakers import WordBreaker

    pieces: list[str] = []
    opening, at = "", 0
    for found in WordBreaker(regex.sub(r"\p{Cs}", "?", token), "und"):
        piece, at = token[at : at + len(found)], at + len(found)
        if any(character.isalnum() for character in piece):
            pieces.append(opening + piece)
            opening = ""
        elif pieces and not opening and not OPENS.match(piece):
            pieces[-1] += piece
        else:
            opening += piece
    return [*pieces, opening] if opening else pieces


def _spelling(typed: str, space: str, shouted: bool) -> Spelling | None:
    clean = unicodedata.normalize("NFC", _SILENT.sub("", typed)).translate(_STRAIGHT)
    if not SPOKEN.search(clean) or not (found := _BODY.search(clean)):
        return None
    body, mark = found.group(), _MARK.search(clean, found.end())
    if shouted:
        body = body.capitalize() if body == "I" or body.startswith("I'") else body.lower()
    latin = anyascii(body).lower()
    key = _NOT_KEY.sub("", latin) or latin or "?"
    return Spelling(space, body, mark.group() if mark else "", key, _WRITTEN.search(body) is not None)
