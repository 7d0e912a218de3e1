"""Repeats and false starts in a stream's window. A take that has become final stays the text's word."""

from dataclasses import replace

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.matching.repeats import Stumbles, find_strays, letter_frames, stumbles_at
from aligner.engine.matching.takes import Takes
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.policy import Policy
from aligner.engine.words import Words
from aligner.result import Untranscribed
from aligner.tasks.stream.position import Position


def takes_ahead(
    words: Words, path: CoarsePath, position: Position, emissions: Emissions, windows: Windows, policy: Policy
) -> Takes | None:
    """Write out the coming `words` with the takes that the speaker goes back over, if there are any."""
    final = _final_words(words, position)
    stumbles = _after_the_cursor(final + words, path, position, emissions, windows, policy)
    if not len(stumbles):
        return None
    takes = Takes.of(final + words, stumbles, len(final))
    return replace(takes, word=np.where(takes.word < 0, takes.word, takes.word - len(final)))


def last_words_again(
    words: Words, position: Position, emissions: Emissions, windows: Windows, policy: Policy
) -> Untranscribed | None:
    """Find the final words said once more, with no word after them. Only their letters can time them."""
    size, final = len(emissions.speech), _final_words(words, position)
    nowhere = CoarsePath(np.full(size, OUTSIDE), np.zeros(size, bool), np.zeros(size))
    stumbles = _after_the_cursor(final, nowhere, position, emissions, windows, policy)
    stumbles = stumbles[stumbles.rows[:, 1] == len(final)]
    if not len(stumbles):
        return None
    text = "".join(word.space + word.body for word in final.spelling[stumbles.rows[0, 0] :]).strip()
    start, end = stumbles.frames[0, 2:].tolist()
    end += int(np.append(emissions.voice[end : end + 3 * policy.reach], False).argmin())
    return Untranscribed(max(start - policy.lead, position.cursor) * FRAME_S, end * FRAME_S, text, kind="repeat")


def _final_words(like: Words, position: Position) -> Words:
    """Make a table of the words that are heard again, in which only their spelling means anything."""
    spelling = position.context.spelling if position.context else np.zeros(0, object)
    return replace(like[np.zeros(len(spelling), int)], spelling=spelling)


def _after_the_cursor(
    words: Words, path: CoarsePath, position: Position, emissions: Emissions, windows: Windows, policy: Policy
) -> Stumbles:
    """`words` are the final ones, and then those that the path counts."""
    spoken, frames = letter_frames(path)
    if context := position.context:
        spoken = np.append(np.arange(len(context)), spoken + len(context))
        frames = np.vstack([context.letters + np.array([0, 1]), frames])
    strays = find_strays(path, emissions, policy)
    strays[: position.cursor] = 0
    stumbles = stumbles_at(words, spoken, frames, strays, emissions, windows, policy)
    return stumbles[stumbles.frames[:, 2] >= position.cursor - policy.reach]
