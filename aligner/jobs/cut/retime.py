"""The result as it is after the cut: the words that stay, in their new order and on the new clock."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import regex

from aligner.formats.results.order import has_moves
from aligner.formats.results.verdict import verdict_of
from aligner.formats.source import SUBTITLES
from aligner.jobs.cut.edit import Edit
from aligner.jobs.cut.joins import Clock
from aligner.jobs.cut.plan import Plan
from aligner.jobs.cut.sounds import FILLER, UNTRANSCRIBED, WORD
from aligner.jobs.cut.tokens import ends_sentence, is_struck, key_of
from aligner.result import (
    Alignment,
    Filler,
    Identity,
    Line,
    Phone,
    Untranscribed,
    Word,
    words_by_line,
)
from aligner.text.labels import find_labels

Timed = TypeVar("Timed", Word, Phone, Filler, Untranscribed)
_CLOSING_MARKS = regex.compile(r"[\p{Terminal_Punctuation}…]*$")
_BREAKS = (None, "none", "row", "cue")  # each overrules those before it
_STAMP = re.compile(r"\d:\d\d")
_FOR_ANY_CLOCK = ("format", "header", "language", "fps", "karaoke", "settings", "fields")  # keys of a `source`


def retimed(result: Alignment, edit: Edit, plan: Plan, duration_s: float) -> Alignment:
    line_of = {index: n for n, indices in enumerate(words_by_line(result)) for index in indices}
    words = _words_that_stay(result, edit, plan, line_of)
    text, new_words, lines = list[str](), list[Word](), list[Line]()
    at = 0
    for part in _line_parts(_text_order(result, edit, words, line_of), line_of):
        number = line_of[part[0]]
        line, own = _rewritten(result, result.lines[number], [(index, words[index]) for index in part], at)
        following = result.lines[number + 1].char_start if number + 1 < len(result.lines) else None
        gap = result.text[result.lines[number].char_end : following]
        text += [line.text, gap if gap.isspace() else "\n"]
        at = line.char_end + len(text[-1])
        new_words += own
        lines.append(line)
    is_subtitles = (result.source or {}).get("format") in SUBTITLES
    cut = replace(
        result,
        audio=None,
        duration=round(duration_s, 3),
        text="".join(text[:-1]),
        words=tuple(new_words),
        lines=tuple(lines),
        untranscribed=_parts_that_stay(result.untranscribed, UNTRANSCRIBED, plan),
        fillers=_parts_that_stay(result.fillers, FILLER, plan),
        source=_without_times(result.source) if is_subtitles else None,
        extra={key: value for key, value in (result.extra or {}).items() if key != "batch"} or None,
        scores=(),
        warnings=(),
        identity=Identity(),
    )
    return replace(cut, verdict="match") if not result.warnings and _is_match(cut) else cut


def _moved(record: Timed, clock: Clock) -> Timed | None:
    """Put a record on the new clock, or give None if it was cut out."""
    if record.start is None or record.end is None:
        return record
    if not (times := clock.moved(record.start, record.end)):
        return None
    start = round(times[0], 3)
    return replace(record, start=start, end=max(round(times[1], 3), round(start + 0.001, 3)))


def _parts_that_stay(parts: Sequence[Timed], kind: str, plan: Plan) -> tuple[Timed, ...]:
    kept = (_moved(parts[sound.index], plan.clock) for sound in plan.sounds if sound.kind == kind and not sound.goes)
    return tuple(sorted(filter(None, kept), key=lambda part: part.start or 0))


def _words_that_stay(result: Alignment, edit: Edit, plan: Plan, line_of: dict[int, int]) -> dict[int, Word]:
    """Give the words but the notes their new times and spelling. One that could not be cut out stays in the text."""
    sounds = [sound for sound in plan.sounds if sound.kind == WORD]
    words = {}
    for index in {*edit.order, *(sound.index for sound in sounds)} - {sound.index for sound in sounds if sound.goes}:
        if index in line_of and (word := _moved(result.words[index], plan.clock)):
            if word.phones:
                word = _with_phones(word, result.words[index].phones, plan.clock)
            words[index] = replace(word, text=edit.retyped[index]) if index in edit.retyped else word
    hesitations = {sound.index for sound in sounds if sound.goes and sound.reason == FILLER}
    _mend_sentences(result, [index for index in edit.order if index in words or index in hesitations], words, line_of)
    _hand_on_breaks(result, words, line_of)
    return words


def _with_phones(word: Word, old: Sequence[Phone], clock: Clock) -> Word:
    """Move a word's phones, which still tile it."""
    phones = [phone for each in old if (phone := _moved(each, clock))]
    if len(phones) < len(old) or word.start is None or word.end is None:
        return replace(word, phones=())
    edges = [word.start, *(phone.start for phone in phones[1:]), word.end]
    return replace(
        word, phones=tuple(replace(p, start=a, end=b) for p, (a, b) in zip(phones, pairwise(edges), strict=True))
    )


def _mend_sentences(result: Alignment, order: list[int], words: dict[int, Word], line_of: dict[int, int]) -> None:
    """Hand a hesitation's capital to the word after it, and its full stop to the word before."""
    before, needs_capital = None, False
    for index in order:
        if word := words.get(index):
            if needs_capital and word.text.islower():
                words[index] = replace(word, text=word.text[0].upper() + word.text[1:])
            before, needs_capital = index, False
            continue
        typed = result.words[index].text
        if before is None or line_of[before] != line_of.get(index) or ends_sentence(words[before].text):
            needs_capital = needs_capital or typed[0].isupper()
        elif ends_sentence(typed):
            body, marks = _CLOSING_MARKS.sub("", words[before].text), _CLOSING_MARKS.findall(typed)[0]
            words[before] = replace(words[before], text=body + marks)


def _hand_on_breaks(result: Alignment, words: dict[int, Word], line_of: dict[int, int]) -> None:
    """Give the break that a person set before a word which goes to the next one of its line that stays."""
    wanted = None
    for index, line in line_of.items():
        wanted = wanted if line_of.get(index - 1) == line else None
        wanted = max(wanted, result.words[index].break_before, key=_BREAKS.index)
        if index in words:
            words[index] = replace(words[index], break_before=wanted) if wanted else words[index]
            wanted = None


def _text_order(result: Alignment, edit: Edit, words: dict[int, Word], line_of: dict[int, int]) -> list[int]:
    """Order the words as the edited text does, and add to them the notes that belong with them."""
    rank = {index: k for k, index in enumerate(edit.order) if index in words}
    words |= {index: result.words[index] for index in _notes_that_stay(result, edit, words, line_of)}
    anchors, keys = sorted(rank), {}
    for index in words:
        n = bisect_right(anchors, index)
        goes_with_last = n and (n == len(anchors) or line_of[anchors[n - 1]] == line_of[index])
        keys[index] = (rank[anchors[n - 1 if goes_with_last else n]] if anchors else 0, index)
    return sorted(words, key=keys.__getitem__)


def _notes_that_stay(result: Alignment, edit: Edit, words: dict[int, Word], line_of: dict[int, int]) -> list[int]:
    """A label stays with its line, and another note with a word beside it. Time stamps, being wrong now, go."""
    notes = [index for index in line_of if result.words[index].status == "note"]
    if not notes:
        return []
    labels = {label.span[0] for label in find_labels(result.text)}
    spoken = [index for index in line_of if result.words[index].status != "note"]
    lines_left, kept = {line_of[index] for index in words}, []
    for index in notes:
        note, n = result.words[index], bisect_right(spoken, index)
        if note.char_start in labels:
            stays = n < len(spoken) and line_of[spoken[n]] in lines_left
        else:
            is_in_text = edit.notes is None or key_of(note.text) in edit.notes
            stays = is_in_text and any(word in words for word in spoken[max(n - 1, 0) : n + 1])
        if stays and not is_struck(note) and not _STAMP.search(note.text):
            kept.append(index)
    return kept


def _line_parts(order: list[int], line_of: dict[int, int]) -> Iterator[list[int]]:
    """Divide the words where the line changes, or goes back."""
    starts = [k for k, (a, b) in enumerate(pairwise(order), 1) if line_of[a] != line_of[b] or b < a]
    return (order[start:stop] for start, stop in pairwise([0, *starts, len(order)]) if start < stop)


def _rewritten(result: Alignment, line: Line, words: list[tuple[int, Word]], at: int) -> tuple[Line, list[Word]]:
    """Make a line of these words, which starts at the offset `at`. Each word keeps what followed it."""
    first = words[0][0]
    opens = not first or result.words[first - 1].char_start < line.char_start
    text = result.text[line.char_start : words[0][1].char_start] if opens else ""
    placed, kept = [], []
    for index, word in words:
        following = result.words[index + 1].char_start if index + 1 < len(result.words) else line.char_end
        start, extra = at + len(text), _without_strike(word)
        placed.append(replace(word, char_start=start, char_end=start + len(word.text), extra=extra))
        kept.append((word.char_start - line.char_start, word.char_end - line.char_start, len(text), len(word.text)))
        text += word.text + result.text[word.char_end : min(following, line.char_end)]
    text = text.rstrip()
    start_s = min((word.start for word in placed if word.start is not None), default=None)
    end_s = max((word.end for word in placed if word.end is not None), default=None)
    source = None
    if line.source and (result.source or {}).get("format") in SUBTITLES:
        source = _without_times(line.source) | ({} if start_s is None else {"start": start_s, "end": end_s})
        source |= {"markup": markup} if (markup := _moved_markup(line, text, kept)) else {}
    place: dict[str, Any] = {"char_start": at, "char_end": at + len(text)}
    return replace(line, text=text, start=start_s, end=end_s, source=source or None, **place), placed


def _without_strike(word: Word) -> dict[str, Any] | None:
    return {key: value for key, value in (word.extra or {}).items() if key != "struck"} or None


def _moved_markup(line: Line, text: str, kept: list[tuple[int, int, int, int]]) -> list[list[Any]]:
    """Keep a cue's tags, and the escapes whose text stays. `kept` has each word's old span, new start and length."""
    markup: list[list[Any]] = []
    for offset, length, typed in (line.source or {}).get("markup") or ():
        at = 0
        if n := bisect_right(kept, offset, key=lambda word: word[0]):
            start, end, new_start, size = kept[n - 1]
            at = new_start + (min(offset - start, size) if offset < end else size + offset - end)
            at = min(at, kept[n][2] if n < len(kept) else len(text))
        is_free = not markup or at >= markup[-1][0] + markup[-1][1]
        if not length or (is_free and text[at : at + length] == line.text[offset : offset + length]):
            markup.append([at, length, typed])
    return markup


def _without_times(source: dict[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (source or {}).items() if key in _FOR_ANY_CLOCK}


def _is_match(cut: Alignment) -> bool:
    """Tell whether the cut has taken out all that made a result partial."""
    return verdict_of(cut.words, cut.untranscribed, vouched=1.0) == "match" and not has_moves(cut)
