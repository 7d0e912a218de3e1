"""Cut the ±240 ms band around each boundary that the boundary decoder reads, and put its answers back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.mel import STEP_S
from aligner.engine.model.script import MARK, Script
from aligner.engine.networks.readout import WIDTH as READOUT_WIDTH
from aligner.engine.ragged import to_device
from aligner.engine.timing.attention_path import AttentionPath
from aligner.engine.words import keys_of

BAND = 48  # steps
N_MELS = 40
N_FEATURES = N_MELS + 2 * READOUT_WIDTH + 14
LETTERS = " abcdefghijklmnopqrstuvwxyz?"  # a space for none, and a question mark for any other sign
N_SPELT = 3  # letters on either side of a boundary
_CODES = np.array([LETTERS.find(chr(code)) % len(LETTERS) for code in range(256)], np.uint8)
_SHORTEST_PAUSE = 5  # steps


@dataclass(frozen=True)
class Bands:
    """One band for each boundary; two words that touch, or nearly, share one. The first axis counts bands."""

    features: Tensor  # [steps, features]
    letters: Tensor  # [2 * N_SPELT]: the last of the word that ends and the first of the word that starts, in LETTERS
    frames: Tensor  # [steps]: the encoder's frame at each
    first_steps: Tensor
    items: Tensor
    words: Tensor  # [2]: the word that ends in the band and the word that starts in it, or -1


def cut_bands(attention: AttentionPath, mel: Tensor) -> Bands:
    """Cut a band of features around each word boundary. `mel` is [batch, steps, bands of frequency]."""
    device = mel.device
    spelt = to_device(_spelt_ends(attention.forced.scripts), device).long()
    item, gap, centre, ends, starts = _boundaries(attention)  # this waits for a GPU, so Python's work comes first
    letters = torch.cat([spelt[item, gap, 1] * ends[:, None], spelt[item, gap + 1, 0] * starts[:, None]], 1)

    kinds = attention.forced.kinds
    last_spelt = (torch.arange(kinds.shape[1], device=device) * (kinds != MARK)).cummax(1).values
    after = attention.firsts[item, gap]
    before = last_spelt[item, (after - 1).clamp(min=0)]

    offsets = torch.arange(BAND, device=device) - BAND // 2
    wanted = centre[:, None] + offsets
    steps = wanted.clamp(min=0).minimum(2 * attention.n_frames[item, None] - 1)
    b, g, frames = item[:, None], gap[:, None], steps // 2
    so_far = F.pad(attention.shares, (0, 0, 2, 1)).cumsum(1)
    earlier, with_left, with_right, total = (so_far[b, row, steps] for row in (g, g + 1, g + 2, -1))
    parts = [earlier, with_left - earlier, attention.pause[b, steps], with_right - with_left, total - with_right]
    shares = torch.stack(parts, -1).clamp(min=0)
    cues = [
        torch.tanh(attention.speech[b, frames] / 4),
        (2 * offsets + 1) / BAND,
        steps != wanted,
        (ends * 1 - starts * 1)[:, None],
    ]
    pooled = F.adaptive_avg_pool1d(mel.float(), N_MELS)[b, steps]
    features = [
        2 * (pooled - pooled.amax((1, 2), keepdim=True)).clamp(min=-1.75) + 2,
        attention.features[b, before[:, None], frames] / 4,
        attention.features[b, after[:, None], frames] / 4,
        shares,
        (shares + 1e-3).log() / 4,
        torch.stack([cue.float().expand(steps.shape) for cue in cues], -1),
    ]
    words = torch.stack([torch.where(ends, gap - 1, -1), torch.where(starts, gap, -1)], 1)
    joined = torch.cat([part.to(attention.features.dtype) for part in features], -1)
    return Bands(joined, letters, frames, centre - BAND // 2, item, words)


def _spelt_ends(scripts: Sequence[Script]) -> np.ndarray:
    """Give each word's first and last letters as [batch, 1 + words + 1, 2, N_SPELT], with none around the words."""
    counts = np.array([script.n_words for script in scripts])
    codes, spans = keys_of(chain.from_iterable(script.words for script in scripts))
    firsts, lengths = spans[:, :1, None], np.diff(spans)[..., None]
    places = np.arange(N_SPELT) + (lengths - N_SPELT) * np.array([[0], [1]])  # in each word
    spelt = np.zeros((len(scripts), counts.max() + 2, 2, N_SPELT), np.uint8)
    own = _CODES[codes].take(firsts + places, mode="clip") * ((places >= 0) & (places < lengths))
    spelt[:, 1:-1][np.arange(counts.max()) < counts[:, None]] = own
    return spelt


def _boundaries(attention: AttentionPath) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """For each band: its item, the number of words before it, its centre, and whether a word ends and starts in it."""
    end, start = F.pad(attention.spans[..., 1], (1, 0)), F.pad(attention.spans[..., 0], (0, 1))
    gaps, n_words = torch.arange(end.shape[1], device=end.device), attention.n_words[:, None]
    has_end, has_start = (gaps > 0) & (gaps <= n_words), gaps < n_words
    shared = has_end & has_start & (start - end <= BAND // 4)
    item, gap, second = torch.stack([has_end, has_start & ~shared], -1).nonzero().T
    end, start, shared, second = end[item, gap], start[item, gap], shared[item, gap], second > 0
    return item, gap, torch.where(shared, (end + start) // 2, torch.where(second, start, end)), ~second, second | shared


class Edges(NamedTuple):
    """Each word's start and end, as [batch, words, 2] in seconds."""

    times: Tensor
    spreads: Tensor  # the error that the boundary decoder expects


def moved_edges(attention: AttentionPath, bands: Bands, log_probs: Tensor) -> Edges:
    """Read the words' edges off the boundary decoder's [bands, 2, steps].

    Each is the median of its distribution, between steps: the guess with the least absolute error. The decoder
    reads attention too, so a word that attention had lost stays where it is.
    """
    probs = log_probs.exp()
    medians = ((0.5 - (probs.cumsum(-1) - probs)) / probs.clamp(min=1e-9)).clamp(0, 1).sum(-1) - 0.5
    spreads = (probs * (torch.arange(BAND, device=probs.device) - medians[..., None]).abs()).sum(-1)
    steps = medians + bands.first_steps[:, None]
    touching = (bands.words >= 0).all(1) & (steps[:, 1] - steps[:, 0] < _SHORTEST_PAUSE)
    found = torch.stack([torch.where(touching[:, None], steps.mean(1, keepdim=True), steps), spreads], -1)
    edges = found.new_zeros(len(attention.spans), attention.spans.shape[1] + 1, 2, 2)  # the spare row takes word -1
    edges[bands.items, bands.words[:, 0], 1], edges[bands.items, bands.words[:, 1], 0] = found.unbind(1)
    times, spreads = edges[:, :-1].unbind(-1)
    return Edges(torch.where(attention.lost[..., None], attention.spans, times) * STEP_S, spreads * STEP_S)
