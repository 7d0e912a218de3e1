"""Two voices in one channel, where nothing says when: turns that run into each other, and remarks inside a turn."""

from dataclasses import replace
from itertools import compress, pairwise

from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Search, Step, Talk, mean_confidence, placed
from aligner.engine.timing.order import SHORTEST_S
from aligner.result import Word

_LONGEST_S = 28.0  # of a search, so that it is one window
_INTO_NEXT_S = 1.0


def doubt_latched_turns(talk: Talk) -> Talk:
    """Where one speaker starts as another stops, the words that meet may really overlap, and others may be masked."""
    new: dict[int, Word] = {}
    for before, after in pairwise(line for line in range(len(talk.rows)) if talk.timed(line)):
        if talk.speaker(before) == talk.speaker(after):
            continue
        last, first = talk.timed(before)[-1], talk.timed(after)[0]
        (_, end), (start, _) = talk.times([last, first]).tolist()
        lost = [i for i in talk.rows[before] if i > last], [i for i in talk.rows[after] if i < first]
        masked = [i for rows in lost if 2 * len(rows) <= policy.LONGEST_REMARK for i in rows]
        if start - end < (policy.CLEAR_S if masked else policy.LATCHED_S):
            rows = talk.timed(before) + talk.timed(after)
            near = (talk.times(rows)[:, 1] > end - policy.LATCHED_S) & (
                talk.times(rows)[:, 0] < start + policy.LATCHED_S
            )
            new |= {i: talk.doubted(talk.words[i]) for i in compress(rows, near)} | _squeezed(talk, masked, end)
    return talk.with_words(new)


def find_remarks(talk: Talk) -> Step[Talk]:
    """A short line that found no sound of its own is sought inside the turn before it.

    The sound can seldom prove it, so it is uncertain. If speakers may not overlap, it stands after that turn.
    """
    searches, ends, last = [], [], None
    for line, rows in enumerate(talk.rows):
        is_short = 0 < len(rows) <= policy.LONGEST_REMARK
        if last is None or talk.speaker(last) == talk.speaker(line) or not is_short or _is_heard(talk, line):
            last = line if talk.timed(line) else last
            continue
        start, end = talk.times(talk.timed(last)).ravel()[[0, -1]].tolist()
        searches.append(Search(line, rows, max(start, end - _LONGEST_S), end + _INTO_NEXT_S))
        ends.append(end)
    new: dict[int, Word] = {}
    for search, end, words in zip(searches, ends, (yield from talk.seek(searches)), strict=True):
        has_heard_word = any((word.confidence or 0) >= policy.HEARD for word in words.values())
        if has_heard_word or mean_confidence(words) >= policy.POSSIBLE:
            new |= {i: talk.doubted(word) for i, word in words.items()}
            new |= {} if talk.may_overlap else _squeezed(talk, list(search.rows), end, words)
    return talk.with_words(new)


def _is_heard(talk: Talk, line: int) -> bool:
    return mean_confidence([talk.words[i] for i in talk.timed(line)]) >= policy.POSSIBLE


def _squeezed(talk: Talk, rows: list[int], at: float, heard: dict[int, Word] | None = None) -> dict[int, Word]:
    """The words one after another from this time on, each as short as can be."""
    words = {i: replace((heard or talk.words)[i], confidence=0.0, status="uncertain") for i in rows}
    return {i: placed(words[i], at + n * SHORTEST_S, at + (n + 1) * SHORTEST_S) for n, i in enumerate(rows)}
