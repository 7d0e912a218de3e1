"""Two voices in one channel, where nothing says when: turns that run into each other, and remarks inside a turn."""

from dataclasses import replace
from itertools import compress, pairwise

from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Conversation, Search, Step, mean_confidence, placed
from aligner.engine.timing.order import SHORTEST_S
from aligner.result import Word

_LONGEST_S = 28.0  # of a search, so that it is one window
_INTO_NEXT_S = 1.0


def doubt_latched_turns(conversation: Conversation) -> Conversation:
    """Doubt the words where one speaker starts as another stops: they may really overlap, or be masked."""
    new: dict[int, Word] = {}
    for before, after in pairwise(line for line in range(len(conversation.rows)) if conversation.timed(line)):
        if conversation.speaker(before) == conversation.speaker(after):
            continue
        last, first = conversation.timed(before)[-1], conversation.timed(after)[0]
        (_, end), (start, _) = conversation.times([last, first]).tolist()
        lost = [i for i in conversation.rows[before] if i > last], [i for i in conversation.rows[after] if i < first]
        masked = [i for rows in lost if 2 * len(rows) <= policy.LONGEST_REMARK for i in rows]
        if start - end < (policy.CLEAR_S if masked else policy.LATCHED_S):
            rows = conversation.timed(before) + conversation.timed(after)
            near = (conversation.times(rows)[:, 1] > end - policy.LATCHED_S) & (
                conversation.times(rows)[:, 0] < start + policy.LATCHED_S
            )
            new |= {i: conversation.doubted(conversation.words[i]) for i in compress(rows, near)} | _squeezed(
                conversation, masked, end
            )
    return conversation.with_words(new)


def find_remarks(conversation: Conversation) -> Step[Conversation]:
    """Seek each short line that found no sound of its own inside the turn before it.

    The sound can seldom prove it, so it is uncertain. If speakers may not overlap, it stands after that turn.
    """
    searches, ends, last = [], [], None
    for line, rows in enumerate(conversation.rows):
        is_short = 0 < len(rows) <= policy.LONGEST_REMARK
        if (
            last is None
            or conversation.speaker(last) == conversation.speaker(line)
            or not is_short
            or _is_heard(conversation, line)
        ):
            last = line if conversation.timed(line) else last
            continue
        start, end = conversation.times(conversation.timed(last)).ravel()[[0, -1]].tolist()
        searches.append(Search(line, rows, max(start, end - _LONGEST_S), end + _INTO_NEXT_S))
        ends.append(end)
    new: dict[int, Word] = {}
    for search, end, words in zip(searches, ends, (yield from conversation.seek(searches)), strict=True):
        has_heard_word = any((word.confidence or 0) >= policy.HEARD for word in words.values())
        if has_heard_word or mean_confidence(words) >= policy.POSSIBLE:
            new |= {i: conversation.doubted(word) for i, word in words.items()}
            new |= {} if conversation.request.may_overlap else _squeezed(conversation, list(search.rows), end, words)
    return conversation.with_words(new)


def _is_heard(conversation: Conversation, line: int) -> bool:
    return mean_confidence([conversation.words[i] for i in conversation.timed(line)]) >= policy.POSSIBLE


def _squeezed(
    conversation: Conversation, rows: list[int], at: float, heard: dict[int, Word] | None = None
) -> dict[int, Word]:
    """The words one after another from this time on, each as short as can be."""
    words = {i: replace((heard or conversation.words)[i], confidence=0.0, status="uncertain") for i in rows}
    return {i: placed(words[i], at + n * SHORTEST_S, at + (n + 1) * SHORTEST_S) for n, i in enumerate(rows)}
