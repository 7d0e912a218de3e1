"""The times that a tier gives its utterances, as evidence: words are sought there, unless the sound says no."""

import logging
from dataclasses import replace
from itertools import compress

import numpy as np

from aligner.base.strings import clock, count, some
from aligner.engine.speakers import policy
from aligner.engine.speakers.revise import Search, Step, Talk, mean_confidence
from aligner.result import Untranscribed, Word

_log = logging.getLogger("aligner")


def keep_to_utterances(talk: Talk) -> Step[Talk]:
    """Lines that lie outside their intervals move there if they sound as right there. Other such times are dropped."""
    remarks = _remarks(talk)
    strays = [line for line in talk.spans if line not in remarks and _strays(talk, line)]
    margin = np.array([-policy.SLACK_S, policy.SLACK_S])
    found = yield from talk.seek([Search(line, talk.rows[line], *(talk.spans[line] + margin)) for line in strays])
    moved, wrong, left = dict[int, Word](), [], []
    for line, words in zip(strays, found, strict=True):
        before = mean_confidence([talk.words[i] for i in talk.rows[line]])
        if mean_confidence(words) >= max(policy.HEARD, before - 0.5 / len(talk.rows[line])):  # by under half a word
            moved |= words
            times = talk.times(talk.timed(line))
            if before >= policy.HEARD and (times.max() < talk.spans[line][0] or times.min() > talk.spans[line][1]):
                left.append(Untranscribed(times.min(), times.max(), talk.result.lines[line].text))  # another take
        elif 2 * len(outside := _outside(talk, line)) < len(talk.timed(line)):  # the other words bear the interval out
            moved |= {i: talk.doubted(words[i]) for i in outside if i in words}
        elif before >= policy.HEARD:
            wrong.append(line)

    name = talk.transcript.name
    if 2 * len(wrong) > len(talk.spans) - len(remarks):
        _log.warning("%s: the times of its utterances do not fit the recording, so they are ignored", name)
        return replace(talk, spans={})
    if wrong:
        listed = some([clock(talk.spans[line][0]) for line in wrong])
        _log.warning("%s: the times of %s do not fit and are ignored: %s", name, count(len(wrong), "utterance"), listed)
    result = replace(talk.result, untranscribed=(*talk.result.untranscribed, *left))
    spans = {line: span for line, span in talk.spans.items() if line not in wrong}
    return replace(talk.with_words(moved), result=result, spans=spans)


def under_others(talk: Talk, margins: tuple[float, float] = (0.0, 0.0)) -> dict[int, np.ndarray]:
    """By line: the stretches [n, 2] in its interval in which others speak, less the `margins` of their intervals."""
    lines, spans = list(talk.spans), np.array(list(talk.spans.values())).reshape(-1, 2)
    speakers = np.unique([talk.speaker(line) or "" for line in lines], return_inverse=True)[1]
    theirs, reached = spans + np.array([margins[0], -margins[1]]), np.maximum.accumulate(spans[:, 1])
    nearby = np.column_stack([np.searchsorted(reached, spans[:, 0]), np.searchsorted(spans[:, 0], spans[:, 1])])
    found = {}
    for line, span, speaker, (first, after) in zip(lines, spans, speakers, nearby.tolist(), strict=True):
        zones = theirs[first:after][speakers[first:after] != speaker].clip(*span)
        found[line] = zones[zones[:, 1] > zones[:, 0]]
    return found


def _remarks(talk: Talk) -> set[int]:
    """Lines that are mostly under another voice, which a path through all lines in turn cannot find."""
    return {line for line, zones in under_others(talk).items() if 2 * np.diff(zones).sum() > np.diff(talk.spans[line])}


def _strays(talk: Talk, line: int) -> bool:
    """Whether it has a word outside its interval, or is mostly unspoken."""
    return bool(_outside(talk, line)) or 2 * len(talk.timed(line)) < len(talk.rows[line])


def _outside(talk: Talk, line: int) -> list[int]:
    rows, (start, end) = talk.timed(line), talk.spans[line]
    middles = talk.times(rows).mean(1)
    return list(compress(rows, (middles < start - policy.SLACK_S) | (middles > end + policy.SLACK_S)))
