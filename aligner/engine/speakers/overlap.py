"""Two voices in one channel: time the words that overlap, by the tiers' intervals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Conversation, Search, Step
from aligner.engine.speakers.utterances import under_others
from aligner.engine.table import runs
from aligner.result import Word

_CONTEXT = 2  # words on either side, of which the outer one keeps its times
_FEWEST_EDGES = 4


class Margins(NamedTuple):
    """What the person who drew the intervals leaves before and after the words, and whether they keep to it."""

    before_s: float
    after_s: float
    steady: bool


def time_overlaps(conversation: Conversation) -> Step[Conversation]:
    """Time the words that lie under another voice again, each inside its own interval.

    There a word's sound seems to run on to wherever the search ends, so the margins matter.
    """
    margins = _margins(conversation)
    under = {line: zones for line, zones in under_others(conversation, margins[:2]).items() if len(zones)}
    searches = [search for line, zones in under.items() for search in _searches(conversation, line, zones, margins)]
    found: dict[int, Word] = {}
    for (line, rows, *_), words in zip(searches, (yield from conversation.seek(searches)), strict=True):
        kept = {rows[0], rows[-1]} - {conversation.rows[line][0], conversation.rows[line][-1]}
        found |= {i: word for i, word in words.items() if i not in kept}
    conversation = conversation.with_words(found)
    new: dict[int, Word] = {}
    for line, zones in under.items():
        timed = conversation.timed(line)
        masked = np.array(timed, int)[_near(conversation.times(timed), zones, 0)].tolist()
        new |= {i: conversation.weakened(conversation.words[i], policy.UNDER_A_VOICE) for i in masked}
        new |= {i: conversation.doubted(conversation.words[i]) for i in _unsure(conversation, line, zones, margins)}
    return conversation.with_words(new)


def _margins(conversation: Conversation) -> Margins:
    """From the edges that are in the clear."""
    edges: tuple[list[float], list[float]] = [], []
    for line, zones in under_others(conversation).items():
        for side, row in enumerate((conversation.rows[line][0], conversation.rows[line][-1])):
            drawn, time = conversation.spans[line][side], conversation.times([row])[0, side]
            if (
                conversation.words[row].status == "aligned"
                and not _near(np.array([[time, time]]), zones, policy.CLEAR_S)[0]
            ):
                edges[side].append(drawn - time if side else time - drawn)
    if min(map(len, edges)) < _FEWEST_EDGES:
        return Margins(0.0, 0.0, False)
    low, tight, high = np.array([np.percentile(own, [10, policy.TIGHT, 90]) for own in edges]).T
    before, after = tight.clip(-policy.SLACK_S, policy.CLEAR_S).tolist()
    return Margins(before, after, bool((high - low).max() <= policy.LOOSEST_S))


def _searches(conversation: Conversation, line: int, zones: np.ndarray, margins: Margins) -> Iterator[Search]:
    """One for each run of words that is near the other voice, between words that are sure and in the clear."""
    rows, (start, end) = conversation.rows[line], conversation.spans[line]
    times, is_sure = conversation.times(rows), np.array([conversation.words[i].status == "aligned" for i in rows])
    is_inside = (times.mean(1) > start - policy.SLACK_S) & (times.mean(1) < end + policy.SLACK_S)
    is_clear = is_sure & is_inside & ~_near(times, zones, policy.CLEAR_S)
    if end - start > margins.before_s + margins.after_s + policy.SLACK_S / 2:
        start, end = start + margins.before_s, end - margins.after_s
    widened = np.convolve(~is_clear, np.ones(2 * _CONTEXT + 1))[_CONTEXT:-_CONTEXT] > 0
    for first, after in runs(widened).tolist():
        low, high = times[first, 0] if is_clear[first] else start, times[after - 1, 1] if is_clear[after - 1] else end
        if _near(np.array([[low, high]]), zones, 0)[0]:
            # An edge that is in the clear needs no bound, and one that is too tight would cut into its word.
            are_free = ~_near(np.array([[low, low], [high, high]]), zones, policy.SLACK_S) & [
                not first,
                after == len(rows),
            ]
            yield Search(
                line, rows[first:after], *((low, high) + are_free * [-policy.SLACK_S, policy.SLACK_S]).tolist()
            )


def _unsure(conversation: Conversation, line: int, zones: np.ndarray, margins: Margins) -> list[int]:
    """Words with an edge under the other voice that nothing holds: neither the next word, nor a steady margin."""
    rows = conversation.timed(line)
    times, (start, end) = conversation.times(rows), conversation.spans[line]
    apart = np.diff([start + margins.before_s, *times.ravel(), end - margins.after_s])[::2]
    is_loose = apart > policy.LATCHED_S
    is_loose[[0, -1]] |= not margins.steady
    edges = times.reshape(-1, 1).repeat(2, 1)
    is_open = _near(edges, zones, 0).reshape(-1, 2) & np.column_stack([is_loose[:-1], is_loose[1:]])
    return [row for row, unsure in zip(rows, is_open.any(1), strict=True) if unsure]


def _near(times: np.ndarray, zones: np.ndarray, reach_s: float) -> np.ndarray:
    """Marks the `times` [n, 2] that come within reach of any of the zones."""
    return ((times[:, :1] <= zones[:, 1] + reach_s) & (times[:, 1:] >= zones[:, 0] - reach_s)).any(1)
