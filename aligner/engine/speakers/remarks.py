"""Find what is said under another voice, with no times to go by: remarks, and the overlapping ends of turns.

The coarse path follows the louder voice, so these words come out unspoken or squeezed. The decoder can be made to read
them alone, and its attention then often finds them. The sound can seldom prove it, so they stay uncertain.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Conversation, Search, Step, mean_confidence
from aligner.engine.timing.tables import SHORTEST_S
from aligner.result import Word

_CONTEXT = 3  # sure words that are read with the lost end of a turn
_LONGEST_S = 28.0  # of a search, so that it is one window
_MOST_WINDOWS = 4  # of a long turn, counted from its end
_WORD_S, _SPARE_S = 0.5, 1.0  # of room for each lost word, and for all


class _Lost(NamedTuple):
    """Words that may be under another voice, the searches for them, and where they stand if they are not found."""

    line: int
    rows: list[int]
    searches: list[Search]
    at_s: float


def find_remarks(conversation: Conversation, is_talk: bool) -> Step[Conversation]:
    """Seek the lost words, and let those that are found overlap their neighbours.

    In talk, people speak over each other and what is written was said, so a few words that are not found are
    uncertain too. A text that is not known to be talk counts as such once a remark is plainly found in it.
    """
    heard = [line for line in range(len(conversation.rows)) if _is_heard(conversation, line)]
    lost = list(_lost_lines(conversation, heard, is_talk))
    if is_talk:
        conversation = _with_latched_turns_doubted(conversation, heard)
        lost += [one for pair in pairwise(heard) for one in _lost_ends(conversation, *pair)]
    searches = [search for one in lost for search in one.searches]
    answers = iter((yield from conversation.seek(searches, guided=False)))
    best = [_best_of(conversation, one, [next(answers) for _ in one.searches]) for one in lost]
    if not is_talk and any(_is_found(words, policy.PLAINLY_HEARD) for words in best):
        conversation, is_talk = _with_latched_turns_doubted(conversation, heard), True
    found = _in_order_of_lines(conversation, lost, best, is_talk)
    new = {i: conversation.doubted(word) for words in found.values() for i, word in words.items()}
    for one in (one for number, one in enumerate(lost) if is_talk and number not in found):
        if sum(conversation.words[i].start is None for i in one.rows) <= policy.LONGEST_REMARK:
            new |= _squeezed(conversation, one.rows, one.at_s)
    return replace(conversation.with_words(new), overlapping=frozenset(lost[number].line for number in found))


def _in_order_of_lines(
    conversation: Conversation, lost: list[_Lost], best: list[dict[int, Word]], is_talk: bool
) -> dict[int, dict[int, Word]]:
    """Accept the answers that are good enough, by their place in `lost`. A surer one rules out any out of order."""
    found: dict[int, dict[int, Word]] = {}
    starts: list[tuple[int, float]] = []  # of whole lines, with their numbers
    for number in sorted(range(len(lost)), key=lambda number: -mean_confidence(best[number])):
        one, words = lost[number], best[number]
        needed = policy.POSSIBLE if is_talk and len(words) > 1 else policy.HEARD
        needed = max(needed, mean_confidence([conversation.words[i] for i in one.rows]))
        if not (is_talk or len(words) > 1) or mean_confidence(words) < needed:
            continue
        if one.rows == conversation.rows[one.line]:
            start = words[one.rows[0]].start or 0.0
            if any((line < one.line) != (other < start) for line, other in starts):
                continue
            starts.append((one.line, start))
        found[number] = words
    return found


def _is_found(words: dict[int, Word], confidence: float) -> bool:
    """One word alone proves nothing: attention finds something like it in most turns."""
    return len(words) > 1 and mean_confidence(words) >= confidence


def _is_heard(conversation: Conversation, line: int) -> bool:
    words = [conversation.words[i] for i in conversation.timed(line)]
    return any(word.status == "aligned" for word in words) or mean_confidence(words) >= policy.HEARD


def _extent(conversation: Conversation, line: int) -> list[float]:
    return conversation.times(conversation.timed(line)).ravel()[[0, -1]].tolist()


def _are_one_voice(conversation: Conversation, line: int, other: int) -> bool:
    return conversation.speaker(line) is not None and conversation.speaker(line) == conversation.speaker(other)


def _with_latched_turns_doubted(conversation: Conversation, heard: list[int]) -> Conversation:
    """Doubt the words where one turn starts as another stops: they may really overlap, or be masked."""
    new: dict[int, Word] = {}
    for before, after in pairwise(heard):
        end, start = _extent(conversation, before)[1], _extent(conversation, after)[0]
        inner = conversation.rows[before][-1], conversation.rows[after][0]
        nearest_s = policy.CLEAR_S if np.isnan(conversation.times(inner)).any() else policy.LATCHED_S
        if start - end < nearest_s and not _are_one_voice(conversation, before, after):
            rows = conversation.timed(before) + conversation.timed(after)
            starts, ends = conversation.times(rows).T
            is_near = (ends > end - policy.LATCHED_S) & (starts < start + policy.LATCHED_S)
            new |= {i: conversation.doubted(conversation.words[i]) for i in compress(rows, is_near)}
    return conversation.with_words(new)


def _lost_lines(conversation: Conversation, heard: list[int], is_talk: bool) -> Iterator[_Lost]:
    """Find the short lines that follow a turn and have no sound. Each starts between that turn and the next."""
    longest = policy.LONGEST_INTERRUPTION if is_talk else policy.LONGEST_REMARK
    for turn, following in pairwise([*heard, len(conversation.rows)]):
        between = [line for line in range(turn + 1, following) if conversation.rows[line]]
        if not 0 < len(between) <= policy.MOST_REMARKS or max(len(conversation.rows[i]) for i in between) > longest:
            continue
        start, end = _extent(conversation, turn)
        is_last = following == len(conversation.rows)
        latest = conversation.result.duration if is_last else _extent(conversation, following)[0]
        for line in (line for line in between if not _are_one_voice(conversation, line, turn)):
            rows = conversation.rows[line]
            room_s = _SPARE_S + _WORD_S * len(rows)
            ends = np.arange(min(latest, end + _LONGEST_S / 2) + room_s, start + room_s, room_s - _LONGEST_S)
            searches = [Search(line, rows, max(start, at - _LONGEST_S), at) for at in ends[:_MOST_WINDOWS].tolist()]
            yield _Lost(line, rows, searches, end)


def _lost_ends(conversation: Conversation, before: int, after: int) -> Iterator[_Lost]:
    """Find the doubtful words where one turn runs into the next. With no labels, some of them must be unspoken."""
    end, start = _extent(conversation, before)[1], _extent(conversation, after)[0]
    if _are_one_voice(conversation, before, after) or start - end > policy.CLEAR_S:
        return
    for line, inwards in ((before, -1), (after, 1)):
        rows = conversation.rows[line][::inwards]
        weak = list(takewhile(lambda i: conversation.words[i].status != "aligned", rows))
        sure = [i for i in rows[len(weak) :][:_CONTEXT] if conversation.words[i].start is not None]
        n_unspoken = sum(conversation.words[i].start is None for i in weak)
        if weak and sure and n_unspoken <= policy.LONGEST_REMARK and (n_unspoken or conversation.speaker(line)):
            inner, room_s = conversation.times(sure), _SPARE_S + _WORD_S * len(weak)
            low, high = (inner.min() - room_s, inner.max()) if inwards > 0 else (inner.min(), inner.max() + room_s)
            read = rows[: rows.index(sure[-1]) + 1][::inwards]
            outer = list(takewhile(lambda i: conversation.words[i].start is None, weak))
            if high - low <= _LONGEST_S:
                at_s = start - SHORTEST_S * len(outer) if inwards > 0 else end
                yield _Lost(line, weak[::inwards], [Search(line, read, float(low), float(high))], at_s)


def _best_of(conversation: Conversation, lost: _Lost, answers: list[dict[int, Word]]) -> dict[int, Word]:
    """Choose the likeliest answer that times all the lost words, and not by taking the same words from another line."""
    whole = [{i: found[i] for i in lost.rows} for found in answers if found]
    whole = [words for words in whole if all(word.start is not None for word in words.values())]
    own = [
        words for words in whole if 2 * sum(_is_taken(conversation, lost, one) for one in words.values()) <= len(words)
    ]
    return max(own, key=mean_confidence, default={})


def _is_taken(conversation: Conversation, lost: _Lost, word: Word) -> bool:
    """Tell whether a line nearby has this sound already: as the same word, or as a reply of one word."""
    near = conversation.rows[max(0, lost.line - policy.MOST_REMARKS) : lost.line + policy.MOST_REMARKS + 1]
    others = [rows for rows in near if lost.rows[0] not in rows]
    same = [i for rows in others for i in rows if _key(conversation.words[i]) == _key(word)]
    replies = [rows[0] for rows in others if len(rows) == len(lost.rows) == 1]
    times = conversation.times(same + [i for i in replies if (conversation.words[i].confidence or 0) >= policy.HEARD])
    return bool(((times[:, 0] < word.end) & (word.start < times[:, 1])).any())


def _key(word: Word) -> str:
    return "".join(filter(str.isalnum, word.text.casefold()))


def _squeezed(conversation: Conversation, rows: list[int], at_s: float) -> dict[int, Word]:
    """Give times to those of the words that have none: each as short as can be, after the word before it."""
    new = {}
    for i in rows:
        word = conversation.words[i]
        if word.end is None:
            word = new[i] = replace(word, start=at_s, end=at_s + SHORTEST_S, confidence=0.0, status="uncertain")
        at_s = word.end or at_s
    return new
