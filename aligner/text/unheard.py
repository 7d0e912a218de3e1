"""Tell notes from dialogue by how they are typed, where no recording says which of them are read aloud.

Brackets, asterisks and a colon after a word all occur in speech too. What is in doubt counts as dialogue.
"""

import re
from collections import Counter
from collections.abc import Sequence

import regex

from aligner.result import Line
from aligner.text.labels import is_numbered_name, possible_names
from aligner.text.notes import Kind, find_notes
from aligner.text.words import Span

_ALWAYS_NOTES = tuple("[【")
_BRACKETED = regex.compile(r"[(（{<*](?P<inside>[^*].*?)[)）}>*]\p{P}*", regex.DOTALL)
_SOUND = re.compile(
    r"(?i)(?:\w+ ){0,2}(?:(?:laugh|chuckl|giggl|sigh|cough|gasp|groan|grunt|sob+|sniff|scoff|whisper|scream)"
    r"(?:s|es|ing|ter)|clears throat|applause|inaudible|unintelligible|indistinct|crosstalk)(?: \w+ly)?|music|pause"
)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…]")
# What may stand before a sentence: nothing, the end of another, or the dash or chevrons of a new speaker.
_BEFORE_SENTENCE = regex.compile(r"(?:\A|[\p{Sentence_Terminal}…][\p{Pf}\"']*|(?:\A|\n)\s*(?:[-–—]|>+))\s*\Z")
_HEADING = re.compile(
    r"(?i)(?:warning|caution|danger|attention|notice|note|remember|important|reminder|tip|hint|fact|update|question"
    r"|answer|problem|result|rule|step|lesson|example|translation|listen|look|first|second|third|finally)\b"
)


def certain_notes(text: str, lines: Sequence[Line]) -> list[Span]:
    """Return the spans of the text that are notes beyond doubt, in order."""
    notes = list(find_notes(text))[::-1]
    labels = _certain_labels(lines, {note.span for note in notes})
    found = []
    for line in lines:
        before, done = "", line.char_start  # the line's dialogue so far
        while notes and notes[-1].span[0] < line.char_end:
            (start, end), kind = notes.pop()
            if start < line.char_start or end > line.char_end:
                continue
            before = (before + text[done:start])[-80:]
            after = text[end : min(end + 80, line.char_end)].lstrip()
            if kind is not Kind.ASIDE or (start, end) in labels or _is_stage_note(text[start:end], before, after):
                found.append((start, end))
                done = end
            else:
                done = start
    return found


def _is_stage_note(typed: str, before: str, after: str) -> bool:
    """Accept square brackets anywhere, and others around a known sound or a phrase that is part of no sentence."""
    if typed.startswith(_ALWAYS_NOTES):
        return True
    if not (bracketed := _BRACKETED.fullmatch(typed)):
        return False
    inside = bracketed["inside"].strip()
    if typed[0] != "*" and _SOUND.fullmatch(inside):
        return True
    if _SENTENCE_END.search(typed) or after[:1].islower() or not _BEFORE_SENTENCE.search(before):
        # Captions that are not all in capitals keep those for notes. A short run of them may be an abbreviation.
        return typed[0] != "*" and inside.isupper() and len(inside) > 5 and not f"{before}{after}".isupper()
    return typed[0] != "*" or bool(_SOUND.fullmatch(inside)) or (inside.islower() and " " in inside)


def _certain_labels(lines: Sequence[Line], notes: set[Span]) -> set[Span]:
    """Accept a name that is numbered or in capitals, that comes back, or that is one of a labelled conversation."""
    certain = set()
    doubtful: dict[Span, str] = {}
    for line in lines:
        for start, end, name in possible_names(line.text):
            span, after = (line.char_start + start, line.char_start + end), line.text[end:].lstrip()
            if span not in notes:
                continue
            if is_numbered_name(name) or name == line.speaker:
                certain.add(span)
            elif _HEADING.match(name):
                continue
            elif name.isupper():
                certain.add(span)
            elif not after[:1].islower():
                doubtful[span] = name
    n_turns = Counter(doubtful.values())
    is_conversation = len(certain) + len(doubtful) >= max(2, 0.75 * len(lines))
    return certain | {
        span for span, name in doubtful.items() if n_turns[name] > 1 or (is_conversation and _is_name(name))
    }


def _is_name(name: str) -> bool:
    return not any(part[0].islower() or part[0].isdigit() for part in name.split())
