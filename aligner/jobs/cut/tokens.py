"""A result's words and an edited text's, as tokens that can be compared.

A token is a word or, in a script with no spaces, a character, since a deletion changes how those divide into words.
"""

import math
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from aligner.result import Alignment, Word, words_by_line
from aligner.text.labels import find_labels, possible_names
from aligner.text.notes import Kind, find_notes
from aligner.text.scripts import UNSPACED
from aligner.text.transcript import Transcript
from aligner.text.words import Span, plain_words

_NOT_KEY = regex.compile(r"[^\p{L}\p{M}\p{N}]")
_PART = regex.compile(rf"(?=[\p{{L}}\p{{N}}])[{UNSPACED}]\p{{M}}*|[^{UNSPACED}]+")
_ENDS_SENTENCE = regex.compile(r"(?r)[\p{Sentence_Terminal}…]\W*$")
_CONTEXT, _CONTEXT_CHARS = 2, 80  # the tokens beside a label that tell if it is said, and how far they are sought


class Token(NamedTuple):
    """`word` counts the result's words, or the edited text's. `typed` is all of that word.

    `time_s` is when it is said or, in an edited text that has times, when its line starts.
    `pause_s` is the pause before it, and is negative inside a word.
    `heading` is the number of its line, if that is a heading.
    """

    key: str
    typed: str
    word: int
    opens_sentence: bool
    speaker: str | None = None
    time_s: float = math.nan
    pause_s: float = 0.0
    heading: int | None = None


def key_of(text: str) -> str:
    """Give what is left of a text when case, spaces and punctuation do not count."""
    return _NOT_KEY.sub("", unicodedata.normalize("NFKC", text).casefold()) or text


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text))


def is_struck(word: Word) -> bool:
    """Tell whether a word was struck out in the editor."""
    return bool(word.extra and word.extra.get("struck") is True)


def tokens_of_result(result: Alignment) -> list[Token]:
    """List the tokens of all words but the notes and those that are struck out."""
    tokens, last_end = [], 0.0
    for line, indices in zip(result.lines, words_by_line(result), strict=True):
        opens = True
        for index in indices:
            word = result.words[index]
            if word.status == "note" or is_struck(word):
                continue
            start = math.nan if word.start is None else word.start
            pause_s = 0.0 if word.start is None else max(word.start - last_end, 0.0)
            for key in _keys(word.text):
                tokens.append(Token(key, word.text, index, opens, line.speaker, start, pause_s))
                opens, pause_s = False, -1.0
            opens = ends_sentence(word.text)
            last_end = last_end if word.end is None else word.end
    return tokens


def tokens_of_text(edited: Transcript, result: Alignment) -> list[Token]:
    """List the tokens of an edited text, without the labels, stamps and notes that nobody says."""
    text, skipped = edited.text, list(_unsaid(edited.text, result))
    starts = [start for start, _ in skipped]
    tokens: list[Token] = []
    n_words, speaker = 0, None
    for number, line in enumerate(edited.lines):
        heading = number if (line.source or {}).get("heading") else None
        speaker = line.speaker or next((name for *_, name in possible_names(line.text) if ":" in line.text), speaker)
        opens, time_s = True, (line.source or {}).get("start", math.nan)
        spans, at = [], line.char_start
        for start, end in skipped[max(bisect_right(starts, at) - 1, 0) : bisect_right(starts, line.char_end)]:
            spans.append((at, start))
            at = max(at, end)
        for span in (*spans, (at, line.char_end)):
            for start, end, _ in plain_words(text, *span):
                for key in _keys(text[start:end]):
                    tokens.append(Token(key, text[start:end], n_words, opens, speaker, time_s, heading=heading))
                    opens = False
                opens = ends_sentence(text[start:end])
                n_words += 1
    return tokens


def unsaid_keys(result: Alignment) -> set[str]:
    """Give the keys of a result's notes and of its speakers' names."""
    notes = [word.text for word in result.words if word.status == "note"]
    return {key_of(text) for text in (*notes, *(line.speaker for line in result.lines if line.speaker))}


def sentences_of(tokens: Sequence[Token]) -> list[range]:
    starts = [k for k, token in enumerate(tokens) if token.opens_sentence]
    return [range(*edges) for edges in pairwise([*starts, len(tokens)])]


def said_phrase(result: Alignment) -> str:
    """Give all words but the notes as one `phrase`."""
    return phrase([key for word in result.words if word.status != "note" for key in _keys(word.text)])


def phrase(keys: list[str]) -> str:
    """Join keys so that a search finds only whole ones."""
    return f" {' '.join(keys)} "


def _unsaid(text: str, result: Alignment) -> Iterator[Span]:
    """Find the notes of an edited text. Words in brackets, and what only looks like a label, may be speech."""
    known, names = unsaid_keys(result), _labels_of_speakers(text, result)
    for (start, end), kind in find_notes(text):
        if kind is not Kind.ASIDE or key_of(text[start:end]) in known or (start, end) in names:
            yield start, end


def _labels_of_speakers(text: str, result: Alignment) -> set[Span]:
    """Find the labels that are not speech, as "Remember:" is if its words are said wherever it stands."""
    if not (labels := [label.span for label in find_labels(text)]):
        return set()
    as_typed = " ".join(word.text for word in result.words if word.status != "note")
    as_keys = said_phrase(result)

    def is_said(start: int, end: int) -> bool:
        own = _keys(text[start:end])
        before = _keys(text[max(start - _CONTEXT_CHARS, 0) : start])[-_CONTEXT:]
        after = _keys(text[end : end + _CONTEXT_CHARS])[:_CONTEXT]
        return text[start:end] in as_typed or phrase(before + own) in as_keys or phrase(own + after) in as_keys

    names = set()
    for start, end in labels:
        if (key := key_of(text[start:end])) not in names and not is_said(start, end):
            names.add(key)
    return {(start, end) for start, end in labels if key_of(text[start:end]) in names}


def _keys(typed: str) -> list[str]:
    if typed.isascii() and typed.isalnum():
        return [typed.lower()]
    parts = (part for chunk in unicodedata.normalize("NFKC", typed).split() for part in _PART.findall(chunk))
    return [key_of(part) for part in parts if any(map(str.isalnum, part))] or [typed]
