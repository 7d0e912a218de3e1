"""The times that a tier gives its utterances, as evidence: words are sought there, unless the sound says no."""

import logging
from dataclasses import replace
from itertools import compress

import numpy as np

from aligner.base.strings import count, some
from aligner.base.timestamps import format_time
from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Conversation, Search, Step, mean_confidence
from aligner.result import Untranscribed, Word

_log = logging.getLogger("aligner")


def keep_to_utterances(conversation: Conversation) -> Step[Conversation]:
    """Move lines into their intervals if they sound as right there, and drop the intervals that do not fit."""
    remarks = _remarks(conversation)
    strays = [line for line in conversation.spans if line not in remarks and _strays(conversation, line)]
    margin = np.array([-policy.SLACK_S, policy.SLACK_S])
    found = yield from conversation.seek(
        [Search(line, conversation.rows[line], *(conversation.spans[line] + margin)) for line in strays]
    )
    moved, wrong, left = dict[int, Word](), [], []
    for line, words in zip(strays, found, strict=True):
        before = mean_confidence([conversation.words[i] for i in conversation.rows[line]])
        if mean_confidence(words) >= max(
            policy.HEARD, before - 0.5 / len(conversation.rows[line])
        ):  # by under half a word
            moved |= words
            times = conversation.times(conversation.timed(line))
            if before >= policy.HEARD and (
                times.max() < conversation.spans[line][0] or times.min() > conversation.spans[line][1]
            ):
                left.append(
                    Untranscribed(times.min(), times.max(), conversation.result.lines[line].text)
                )  # another take
        elif 2 * len(outside := _outside(conversation, line)) < len(
            conversation.timed(line)
        ):  # the other words bear the interval out
            moved |= {i: conversation.doubted(words[i]) for i in outside if i in words}
        elif before >= policy.HEARD:
            wrong.append(line)

    name = conversation.transcript.name
    if 2 * len(wrong) > len(conversation.spans) - len(remarks):
        _log.warning("%s: the times of its utterances do not fit the recording, so they are ignored", name)
        return replace(conversation, spans={})
    if wrong:
        listed = some([format_time(conversation.spans[line][0]) for line in wrong])
        _log.warning("%s: the times of %s do not fit and are ignored: %s", name, count(len(wrong), "utterance"), listed)
    result = replace(conversation.result, untranscribed=(*conversation.result.untranscribed, *left))
    spans = {line: span for line, span in conversation.spans.items() if line not in wrong}
    return replace(conversation.with_words(moved), result=result, spans=spans)


def under_others(conversation: Conversation, margins: tuple[float, float] = (0.0, 0.0)) -> dict[int, np.ndarray]:
    """By line: the stretches [n, 2] in its interval in which others speak, less the `margins` of their intervals."""
    lines, spans = list(conversation.spans), np.array(list(conversation.spans.values())).reshape(-1, 2)
    speakers = np.unique([conversation.speaker(line) or "" for line in lines], return_inverse=True)[1]
    theirs, reached = spans + np.array([margins[0], -margins[1]]), np.maximum.accumulate(spans[:, 1])
    nearby = np.column_stack([np.searchsorted(reached, spans[:, 0]), np.searchsorted(spans[:, 0], spans[:, 1])])
    found = {}
    for line, span, speaker, (first, after) in zip(lines, spans, speakers, nearby.tolist(), strict=True):
        zones = theirs[first:after][speakers[first:after] != speaker].clip(*span)
        found[line] = zones[zones[:, 1] > zones[:, 0]]
    return found


def _remarks(conversation: Conversation) -> set[int]:
    """Lines that are mostly under another voice, which a path through all lines in turn cannot find."""
    return {
        line
        for line, zones in under_others(conversation).items()
        if 2 * np.diff(zones).sum() > np.diff(conversation.spans[line])
    }


def _strays(conversation: Conversation, line: int) -> bool:
    """Whether it has a word outside its interval, or is mostly unspoken."""
    return bool(_outside(conversation, line)) or 2 * len(conversation.timed(line)) < len(conversation.rows[line])


def _outside(conversation: Conversation, line: int) -> list[int]:
    rows, (start, end) = conversation.timed(line), conversation.spans[line]
    middles = conversation.times(rows).mean(1)
    return list(compress(rows, (middles < start - policy.SLACK_S) | (middles > end + policy.SLACK_S)))
