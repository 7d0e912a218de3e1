"""What is in each frame of the sound: whether it is speech, and a score for each letter."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.windows import Windows
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.engine.policy import Policy
from aligner.engine.ragged import sizes, to_device
from aligner.engine.table import indices, stretches
from aligner.engine.words import are_abbreviated, keys_of
from aligner.text.words import Spelling

SYMBOLS = "_abcdefghijklmnopqrstuvwxyz0123456789*"  # the head's classes, the digits, and a wildcard
_DOUBLED = re.compile(r"([a-z])(?=\1)")
_CODES = np.array([SYMBOLS.find(chr(code), 1) % len(SYMBOLS) for code in range(256)])


@dataclass(frozen=True)
class Emissions:
    """The speech marks and letter scores of each frame.

    The speech detector misses held notes, and the letter head takes some instruments for a voice.
    """

    speech: np.ndarray  # by the detector; with no calibration, any frame may be speech
    voice: np.ndarray  # by the letter head; with none, no frame
    onset: np.ndarray  # whether a word is likely to start there
    scores: Tensor  # [symbols]: how much better each explains the frame than untranscribed speech does
    calibration: Calibration | None
    head_blank: np.ndarray  # the head's own score for no letter, whatever a transcription has made of `scores`

    @property
    def has_letters(self) -> bool:
        return bool(self.calibration and self.calibration.letters)

    @cached_property
    def letter_costs(self) -> np.ndarray:
        """[frames, classes + 1]: the nats by which each symbol fits worse than the best. The last fits always."""
        scores = self.scores[:, :N_CLASSES].float()
        return F.pad(scores.amax(1, keepdim=True) - scores, (0, 1)).cpu().numpy()


def compute_emissions(
    windows: Windows, calibration: Calibration | None, policy: Policy, meanwhile: Callable[[], object] = bool
) -> Emissions:
    """Run the speech detector and the letter head on the encodings. With no letter head, every frame is blank.

    `meanwhile` may be called while a GPU is at work.
    """
    device, size = windows.store.device, int(windows.bounds[-1])
    scores = letter_scores(torch.ones(1, 1, device=device), torch.zeros(1, device=device), policy).repeat(size, 1)
    if not calibration:
        return Emissions(
            np.ones(size, bool), np.zeros(size, bool), np.zeros(size, bool), scores, None, np.zeros(size, np.float32)
        )
    marks = torch.zeros(2, size, dtype=torch.bool, device=device)

    def read(rows: np.ndarray) -> None:
        some, longest = windows[rows], windows.n_frames[rows].max()
        encoded, n_frames = some.encoded().values[:, :longest], sizes(some.n_frames.tolist(), device)
        own = np.flatnonzero(np.arange(longest) < some.n_frames[:, None])
        places, cells = to_device(np.stack([indices(some.frames), own]), device)
        marks[0, places] = calibration.speech(encoded, n_frames).flatten()[cells] > 0
        if calibration.letters:
            log_probs, odds = (x.flatten(0, 1)[cells] for x in calibration.letters(encoded, n_frames))
            scores[places] = letter_scores((log_probs / policy.temperature).softmax(1), odds.sigmoid(), policy)
            marks[1, places] = odds > 0

    list(windows.in_batches(windows.model, read, in_threads=True))
    meanwhile()
    speech, voice = marks.cpu().numpy()
    blank = scores[:, 0].float().cpu().numpy()
    return Emissions(speech, voice, _onsets(voice, blank < 0, policy), scores, calibration, blank)


def _onsets(voice: np.ndarray, sounded: np.ndarray, policy: Policy) -> np.ndarray:
    """Marks a frame in each burst of voice after a pause: its first sounded letter if that is near, else its start."""
    bursts = stretches(voice, np.zeros_like(voice), policy.tolerance)
    starts, letters = (
        bursts[np.diff(bursts)[:, 0] > policy.tolerance, 0],
        np.append(np.flatnonzero(sounded), 2 * len(voice)),
    )
    following, onset = letters[np.searchsorted(letters, starts)], np.zeros_like(voice)
    onset[np.where(following - starts <= 2 * policy.reach, following, starts)] = True
    return onset


def letter_scores(shares: Tensor, speech: Tensor, policy: Policy) -> Tensor:
    """Compute scores [frames, symbols] from each frame's probabilities of the first few symbols and of speech.

    Spelling and sound part ways, so no letter is ruled out. A digit stands for any letters, as the wildcard does.
    """
    shares = F.pad(shares.float(), (0, len(SYMBOLS) - shares.shape[1]))
    blank = (shares[:, :1] + exp(-policy.unwritten)).log()
    letters = (
        shares[:, 1:] + exp(-policy.misread) * speech[:, None].maximum(1 - shares[:, :1]) + exp(-policy.unsounded)
    ).log()
    outside = letters.amax(1, keepdim=True) - policy.untranscribed
    letters[:, N_CLASSES - 1 :].clamp_(min=outside - policy.wildcard)
    return (torch.cat([blank, letters], 1) - torch.maximum(blank, outside)).half()


def symbols_of(spellings: Sequence[Spelling] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the words' symbols end to end, and each word's span of them [words, 2].

    A doubled letter is one symbol. An abbreviation ends in a wildcard, and an address starts with one too.
    """
    codes, spans = keys_of(spellings)
    symbols, counts = _CODES[codes], np.ones(len(codes), int)
    counts[:-1] = (symbols[:-1] != symbols[1:]) | (symbols[1:] >= N_CLASSES)
    counts[spans[:, 1] - 1] = 1
    ends = counts.cumsum()[spans[:, 1] - 1]
    symbols = symbols[counts > 0]
    if lettered := [row for row in np.flatnonzero(are_abbreviated(spellings)).tolist() if spellings[row].key.isalpha()]:
        addresses = [row for row in lettered if not spellings[row].body.isalpha()]
        symbols = np.insert(symbols, np.append(ends[lettered], np.append(0, ends)[addresses]), SYMBOLS.index("*"))
        ends += np.bincount(lettered + addresses, minlength=len(ends)).cumsum()
    return symbols, np.column_stack([np.append(0, ends)[:-1], ends])


def without_doubles(key: str) -> str:
    """Write each doubled letter once, since it is one sound."""
    return _DOUBLED.sub("", key)
