"""Gather a result's words into paragraphs, in the order spoken."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import regex

from aligner.base.strings import excerpt, some, squeeze
from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.results.converted import is_converted, with_notes_found
from aligner.formats.results.order import with_lines_as_spoken
from aligner.formats.subtitles.breaks import Chunk, chunks_of
from aligner.formats.subtitles.cue import is_unspoken
from aligner.formats.subtitles.layout import STAMP
from aligner.result import Alignment, Line, Word, words_by_line
from aligner.text.labels import possible_names, reads_as_label
from aligner.text.sentences import ends_sentence

_log = logging.getLogger("aligner")

# A paragraph that has lasted so many seconds ends at a pause of so many: after a sentence, and anywhere.
_ENDS_AFTER_SENTENCE = ((10, 2.0), (30, 0.6), (60, 0.0))
_ENDS_ANYWHERE = ((0, 10.0), (90, 0.4), (150, 0.0))
_OUR_STAMP = regex.compile(r"\[\d\d:\d\d:\d\d\]")
_NEW_VOICE = regex.compile(r"(?:[-–—]|>>)(?!\d)")
_NEEDS_NO_SPACE = regex.compile(r"[。！？，、」』]")
_MOST_NAME_CHARACTERS = 80


@dataclass
class Paragraph:
    speaker: str | None
    text: str = ""
    start: float | None = None
    end: float = 0.0

    @property
    def stamp(self) -> str:
        return f"[{format_time(int(self.start or 0), decimals=0)}]"

    @property
    def label(self) -> str:
        """The speaker's name with a colon. One that would not be read back as a label goes in brackets."""
        if not (name := squeeze(self.speaker or "").strip()):
            return ""
        if reads_as_label(name):
            return f"{name}:"
        return f"[{name.replace('[', '(').replace(']', ')')[:_MOST_NAME_CHARACTERS]}]:"


@dataclass(frozen=True, slots=True)
class _Piece:
    """A chunk of the text. `is_apart` says that the transcript had it open a paragraph, if it opens a sentence."""

    text: str
    word: Word
    speaker: str | None
    has_space: bool
    is_apart: bool


def paragraphs_of(alignment: Alignment, request: Request) -> list[Paragraph]:
    """The text's own labels and time stamps give way to the paragraphs'. Lines that are never spoken are left out."""
    paragraphs: list[Paragraph] = []
    for piece in _pieces(with_notes_found(alignment) if is_converted(alignment) else alignment, request):
        if not paragraphs or _opens_paragraph(piece, paragraphs[-1]):
            paragraphs.append(Paragraph(piece.speaker, end=paragraphs[-1].end if paragraphs else 0.0))
        last = paragraphs[-1]
        needs_space = piece.has_space and last.text and not _NEEDS_NO_SPACE.match(last.text[-1])
        last.text += f" {piece.text}" if needs_space else piece.text
        if piece.word.start is not None and piece.word.end is not None:
            last.start = piece.word.start if last.start is None else last.start
            last.end = piece.word.end
    return [replace(one, start=one.end) if one.start is None else one for one in paragraphs]


def _opens_paragraph(piece: _Piece, last: Paragraph) -> bool:
    if piece.speaker != last.speaker:
        return True
    rules: tuple[tuple[int, float], ...] = _ENDS_ANYWHERE
    if ends_sentence(last.text, piece.text):
        if piece.is_apart:
            return True
        rules += _ENDS_AFTER_SENTENCE
    if last.start is None or piece.word.start is None or piece.word.start < last.end:
        return False
    return any(last.end - last.start >= lasted and piece.word.start - last.end >= pause for lasted, pause in rules)


def _pieces(alignment: Alignment, request: Request) -> Iterator[_Piece]:
    text, is_apart, left_out = alignment.text, False, []
    for line, words in _lines(alignment):
        if is_unspoken(words):
            left_out.append(excerpt(line.text))
            continue
        labels = {line.char_start + start: name for start, _, name in possible_names(line.text)}
        speaker, has_spoken, done = line.speaker, False, -1
        for chunk in chunks_of(text, line, words):
            word = chunk.word
            if word.status == "note" and word.char_start in labels:
                speaker = labels[word.char_start] if has_spoken else speaker  # a cue's second row may be another's
            elif word.status == "note" and STAMP.fullmatch(word.text):
                is_apart |= not has_spoken and bool(_OUR_STAMP.fullmatch(word.text))
            else:
                own = squeeze(text[chunk.start : chunk.end])
                yield _Piece(own, word, speaker, chunk.start != done, is_apart or _is_typed_apart(text, chunk))
                is_apart, has_spoken, done = False, True, chunk.end
    if left_out:
        _log.warning("%s: left out, because never spoken: %s", request.name, some(left_out, 10))


def _lines(alignment: Alignment) -> list[tuple[Line, tuple[Word, ...]]]:
    """List the lines that have words, by their start. One with no time stays behind the line before it."""
    alignment = with_lines_as_spoken(alignment)
    keyed, now = [], 0.0
    for line, own in zip(alignment.lines, words_by_line(alignment), strict=True):
        now = now if line.start is None else line.start
        if own:
            keyed.append((now, (line, alignment.words[own.start : own.stop])))
    return [pair for _, pair in sorted(keyed, key=lambda entry: entry[0])]


def _is_typed_apart(text: str, chunk: Chunk) -> bool:
    """Tell whether a chunk follows a blank line, or opens a row with the dash of a new speaker."""
    before = text[max(0, chunk.start - 20) : chunk.start]
    n_line_ends = before[len(before.rstrip()) :].count("\n")
    return n_line_ends > 1 or (n_line_ends == 1 and bool(_NEW_VOICE.match(text, chunk.start)))
