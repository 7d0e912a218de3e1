"""Where the letter head leaves doubt, and what Whisper's transcription of those windows changes."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.matching.emissions import SYMBOLS, Emissions, letter_scores, symbols_of
from aligner.engine.matching.path import OUTSIDE, CoarsePath, build_trellis, find_coarse_path
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import covered, runs_within, sums
from aligner.engine.transcription.table import Transcription
from aligner.engine.words import Words
from aligner.text.speakers import has_turns


def doubtful_windows(
    words: Words, windows: Windows, emissions: Emissions, path: CoarsePath, policy: Policy
) -> np.ndarray:
    """Mark the windows with speech outside the text, letters that fit poorly, or a numeral that lasts too long.

    The speech detector misses speech in loud noise, so where text is left over, every leap is in doubt. Text
    that may be under another voice is left to a later search.
    """
    left_over = (np.bincount(path.entered_words, minlength=len(words)) == 0) & (words.note[:, 0] < 0)
    left_over &= ~_may_be_overlapped(words, left_over, policy)
    outside = path.word == OUTSIDE
    speech_s, outside_s, both_s = (
        sums(x, windows.frames) * FRAME_S for x in (emissions.speech, outside, emissions.speech & outside)
    )
    lacking = np.isin(windows.recording, words.recording[left_over]) & (outside_s > 0)
    poor = (sums(path.gain, windows.frames) < policy.doubt_gain * speech_s) & (sums(path.entered, windows.frames) > 0)
    held_s = np.bincount(path.word[emissions.speech & ~outside], minlength=len(words)) * FRAME_S
    long = np.flatnonzero(held_s > policy.slowest).tolist()
    slow = [i for i in long if (word := words.spelling[i]).abbreviated and held_s[i] > policy.slowest * len(word.key)]
    swallowing = sums(np.isin(path.word, slow), windows.frames) > 0
    return (both_s >= policy.shortest_heard_s) | lacking | poor | swallowing | (not emissions.calibration)


def _may_be_overlapped(words: Words, left_over: np.ndarray, policy: Policy) -> np.ndarray:
    """Marks all words of tiers that overlap, and where speakers take turns, runs no longer than a remark."""
    spans, kinds = runs_within(left_over, words.recording), np.zeros((len(words.transcripts), 2), bool)
    for number in np.unique(words.recording[left_over]):
        kinds[number] = words.transcripts[number].has_overlaps, has_turns(words.transcripts[number].lines)
    is_brief = covered(spans[np.diff(spans)[:, 0] <= policy.longest_remark], len(words))
    return kinds[words.recording, 0] | (kinds[words.recording, 1] & is_brief)


def rescore_doubtful(
    words: Words, windows: Windows, doubtful: np.ndarray, emissions: Emissions, heard: Transcription, policy: Policy
) -> tuple[Emissions, CoarsePath]:
    """Rescore each doubtful window by the head or by the transcription, whichever fits the text, and find the path.

    A word that only one of them bears out keeps that one.
    The head's letters count for less where Whisper heard clearly, and for more where it too was guessing.
    """
    size, device = len(emissions.speech), emissions.scores.device
    speech = emissions.speech if emissions.calibration else covered(heard.frames, size)
    has_head = emissions.has_letters
    heard = heard[~_is_repeat(heard)] if has_head else heard
    window = windows.at(heard.frames[:, 0])
    clear = np.bincount(window, heard.log_prob - policy.unclear, len(windows)) > 0
    guessed = covered(windows.frames[doubtful & ~clear], size) & (speech | emissions.voice)
    shift = policy.leniency * guessed - policy.strictness * covered(heard.frames[clear[window]], size)
    read = emissions.scores.clone()
    read[:, 1:N_CLASSES] += to_device(shift, device)[:, None]
    read[:, N_CLASSES:] += to_device(shift.clip(max=0), device)[:, None]

    by_head = replace(emissions, speech=speech, scores=read)
    by_whisper = replace(by_head, scores=_with_letters_of(heard, read, policy))
    trellis = build_trellis(words, by_whisper, windows.bounds, policy)
    if not has_head:
        return by_whisper, find_coarse_path(trellis, by_whisper, policy)
    path, other = (find_coarse_path(trellis, one, policy) for one in (by_head, by_whisper))
    better = covered(windows.frames[sums(other.gain - path.gain, windows.frames) > 0], size)
    for one, rival in ((other, path), (path, other)):
        its_alone = np.bincount(one.word + 1, one.gain, len(words) + 1) > 0  # by word, after one for OUTSIDE
        its_alone[rival.entered_words + 1] = False
        better[its_alone[one.word + 1]] = one is other
    settled = replace(by_head, scores=by_whisper.scores.where(to_device(better, device)[:, None], read))
    return settled, find_coarse_path(trellis, settled, policy)


def _is_repeat(heard: Transcription) -> np.ndarray:
    """Marks pairs of words that come more than once in a window, where Whisper may have looped or slipped."""
    pairs = list(zip(heard.window.tolist(), pairwise(word.key for word in heard.spelling), strict=False))
    counts = Counter(pairs)
    firsts = np.flatnonzero([counts[pair] > 1 for pair in pairs])
    return covered(firsts[:, None] + [0, 2], len(heard))


def _with_letters_of(heard: Transcription, scores: Tensor, policy: Policy) -> Tensor:
    """The scores, with each transcribed word's letters spread evenly over its frames in place of the head's."""
    (symbols, spans), frames = symbols_of(heard.spelling), heard.frames
    word, spelt = np.arange(len(heard)).repeat(np.diff(spans)[:, 0]), np.zeros(len(scores), int)
    through = (np.arange(len(symbols)) - spans[word, 0] + 0.5) / np.diff(spans)[word, 0]
    spelt[frames[word, 0] + (through * np.diff(frames)[word, 0]).astype(int)] = symbols
    under = np.flatnonzero(covered(frames, len(scores)))
    strict = replace(policy, wildcard=policy.wildcard + policy.strictness)  # Whisper writes numerals as digits
    certain = F.one_hot(to_device(spelt[under], scores.device), len(SYMBOLS))
    return scores.index_copy(0, to_device(under, scores.device), letter_scores(certain, certain.sum(1), strict))
