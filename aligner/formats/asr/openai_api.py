"""The verbose result of OpenAI's API: one list of words, which have no punctuation, beside the text and segments."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import regex

from aligner.formats.asr.records import changed, field, has_field, new_word, parts_of, piece_of
from aligner.formats.asr.segments import AlignSegments, Piece, grouped, time_segments
from aligner.formats.asr.units import letters_of
from aligner.text.scripts import is_unspaced

END_PUNCTUATION = regex.compile(r"^[\s\p{P}]+|[\s\p{P}]+$")


def retime_verbose(result: Any, align_segments: AlignSegments) -> Any:
    words, segments = (parts_of(result, "the result", key) for key in ("words", "segments"))
    own = [piece_of(word, f"word {i}", "word", "text") for i, word in enumerate(words)]
    pieces = [piece_of(segment, f"segment {i}", "text") for i, segment in enumerate(segments)]
    text = whole if isinstance(whole := field(result, "text"), str) else ""
    if not own:
        pieces = pieces or [Piece(text, None, None)]
    elif pieces:
        pieces = _with_words(pieces, own)
    else:
        pieces = list(grouped(_as_typed(own, text), ""))
    timed = time_segments(pieces, field(result, "language"), align_segments)

    if own:
        # A segment for which the API gave no words has got ours, which are left out.
        new = [word for old, piece in zip(pieces, timed, strict=True) if old.words for word in piece.words]
        words = [
            changed(old, start=word.start, end=word.end, **word.named) for old, word in zip(words, new, strict=True)
        ]
    else:
        words = [_new_word(result, word) for piece in timed for word in piece.words]
    if not segments:
        return changed(result, words=words)
    segments = [
        changed(old, start=piece.start, end=piece.end, **piece.named)
        for old, piece in zip(segments, timed, strict=True)
    ]
    return changed(result, words=words, segments=segments)


def _new_word(result: Any, word: Piece) -> Any:
    text = END_PUNCTUATION.sub("", word.text)
    return new_word(result, ["TranscriptionWord"], word=text, start=word.start, end=word.end, **word.named)


def with_words_as_in_segments(result: Any, align_segments: AlignSegments) -> Any:
    """Copy the new times of the segments' own words to the result's list of words."""
    words = parts_of(result, "the result", "words")
    timed = [word for segment in field(result, "segments") for word in field(segment, "words")]
    if len(words) != len(timed):
        return changed(result, words=field(retime_verbose(result, align_segments), "words"))
    changes = [{key: field(new, key) for key in ("start", "end", "speaker") if has_field(new, key)} for new in timed]
    return changed(result, words=[changed(old, **new) for old, new in zip(words, changes, strict=True)])


def _with_words(segments: Sequence[Piece], words: Sequence[Piece]) -> list[Piece]:
    """Share the words out among the segments by their letters or, if those differ, by their old times."""
    if letters_of("".join(segment.text for segment in segments)) == letters_of("".join(word.text for word in words)):
        ends: list[float] = list(accumulate(len(letters_of(segment.text)) for segment in segments))
        places: list[float] = list(accumulate((len(letters_of(word.text)) for word in words[:-1]), initial=0))
    else:
        ends = list(accumulate((segment.end or 0.0 for segment in segments), max))
        places = list(accumulate((((word.start or 0.0) + (word.end or 0.0)) / 2 for word in words), max))
    shares: list[list[Piece]] = [[] for _ in segments]
    for word, place in zip(words, places, strict=True):
        shares[min(bisect_right(ends, place), len(ends) - 1)].append(word)
    return [replace(one, words=tuple(_as_typed(own, one.text))) for one, own in zip(segments, shares, strict=True)]


def _as_typed(words: Sequence[Piece], text: str) -> list[Piece]:
    """Each word with the space before it and, if the words spell the text, with its punctuation there."""
    at = [i for i, character in enumerate(text) for _ in letters_of(character)]
    if not at or letters_of(text) != letters_of("".join(word.text for word in words)):
        return [replace(word, text=("" if is_unspaced(word.text) else " ") + word.text.strip()) for word in words]
    cuts = [0]
    for n in accumulate(len(letters_of(word.text)) for word in words[:-1]):
        if 0 < n < len(at):
            space = text.rfind(" ", at[n - 1], at[n])
            cuts.append(at[n] if space < 0 else space)
        else:
            cuts.append(len(text) if n else 0)
    return [replace(word, text=text[a:b]) for word, (a, b) in zip(words, pairwise([*cuts, len(text)]), strict=True)]
