"""The boundary decoder: a small transformer that looks at 240 ms either side of a boundary and moves it."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.audio.mel import STEP_S
from aligner.kernels.rope import position_tables, rotate_qk
from aligner.model.script import FIRST, MARK
from aligner.timing.reading import Reading
from aligner.timing.readout import WIDTH as READOUT_WIDTH

BAND = 48  # steps
N_MELS = 40
POSITIONS = ("rope", "learned", "none")
_WIDTH, _HEADS, _LAYERS = 48, 4, 2
_PAIRS = _WIDTH // _HEADS // 2
_SOUNDS = ("aeiou", "ptkcq", "bdg", "szxj", "fv", "h", "mn", "lr", "wy")
_SOUND_OF = {letter: i + 1 for i, letters in enumerate(_SOUNDS) for letter in letters}
_N_FEATURES = N_MELS + 2 * READOUT_WIDTH + 14
_SHORTEST_PAUSE = 5  # steps


@dataclass(frozen=True)
class Bands:
    """One band for each boundary. Two words that touch, or nearly, share one."""

    features: Tensor  # [bands, steps, features]
    sounds: Tensor  # [bands]: the kind of letter that starts the next word, or 0
    first_steps: np.ndarray  # [bands]
    words: np.ndarray  # [bands, 2]: the word that ends in the band and the word that starts in it, or -1


def cut_bands(reading: Reading, mel: Tensor) -> Bands:
    script, spans, device = reading.script, reading.spans, reading.scores.device
    n, n_steps = script.n_words, reading.scores.shape[1]
    rows = []  # the pause row's number, the band's centre, the word that ends, the word that starts
    for gap in range(n + 1):
        end, start = spans[max(gap - 1, 0), 1], spans[min(gap, n - 1), 0]
        if 0 < gap < n and start - end <= BAND // 4:
            rows.append((gap, (end + start) // 2, gap - 1, gap))
        else:
            rows += [(gap, end, gap - 1, -1)] * (gap > 0) + [(gap, start, -1, gap)] * (gap < n)
    gaps, centres, *ends_and_starts = np.array(rows).T
    words = np.stack(ends_and_starts, 1)
    first_tokens = np.append(np.flatnonzero(script.kinds == FIRST), len(script.kinds) - 1)
    last_tokens = first_tokens - 1
    for _ in range(3):  # a mark takes up to three tokens
        last_tokens -= script.kinds[last_tokens] == MARK
    sounds = [_SOUND_OF.get(script.initials[w], 0) if w >= 0 else 0 for w in words[:, 1]]
    table = np.stack([gaps, centres, last_tokens[gaps].clip(0), first_tokens[gaps], sounds, *(words.T >= 0)])
    gap, centre, before, after, sound, ends, starts = torch.from_numpy(table).to(device)[:, :, None]

    offsets = torch.arange(BAND, device=device) - BAND // 2
    steps = (centre + offsets).clamp(0, n_steps - 1)
    outside = steps != centre + offsets
    in_words = F.pad(reading.scores[1::2].exp(), (0, 0, 2, 2))
    so_far = in_words.cumsum(0)
    earlier, left, right = so_far[gap, steps], in_words[gap + 1, steps], in_words[gap + 2, steps]
    later = (so_far[-1, steps] - so_far[gap + 2, steps]).clamp(min=0)
    shares = torch.stack([earlier, left, reading.scores[0, steps].exp(), right, later], -1)
    cues = [torch.tanh(reading.speech[steps // 2] / 4), (2 * offsets + 1) / BAND, outside, ends * 1.0 - starts]

    pooled = F.adaptive_avg_pool1d(mel.to(device).float().T[None], N_MELS)[0][steps]
    loudest = pooled.amax((1, 2), keepdim=True)
    hidden = reading.features.permute(1, 2, 0)
    parts = [
        2 * (pooled - loudest).clamp(min=-1.75) + 2,
        hidden[before, steps // 2] / 4,
        hidden[after, steps // 2] / 4,
        shares,
        (shares + 1e-3).log() / 4,
        torch.stack([cue.float().expand(steps.shape) for cue in cues], -1),
    ]
    return Bands(torch.cat(parts, -1), sound[:, 0], centres - BAND // 2, words)


class BoundaryDecoder(nn.Module):
    """`positions` is how attention is told about time: "rope", "learned" (offsets for each step and head) or "none"."""

    def __init__(self, positions: str = "rope") -> None:
        super().__init__()
        self.positions = positions
        self.embed = nn.Linear(_N_FEATURES, _WIDTH)
        self.near = nn.Linear(3 * _WIDTH, _WIDTH)
        self.sound = nn.Embedding(len(_SOUNDS) + 1, _WIDTH)
        self.style = nn.Parameter(torch.zeros(_WIDTH))
        self.blocks = nn.ModuleList(_Block(positions) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH)
        self.out = nn.Linear(_WIDTH, 2)
        nn.init.zeros_(self.sound.weight)

    def forward(self, features: Tensor, sounds: Tensor, style: Tensor | None = None) -> Tensor:
        """[bands, 2, steps]: log probability that the word before ends, and the word after starts, at each step."""
        x = self.embed(features) + self.sound(sounds)[:, None]
        if style is not None:
            x = x + style[:, None, None] * self.style
        around = F.pad(x, (0, 0, 2, 2))
        x = x + F.gelu(self.near(torch.cat([around[:, :-4], x, around[:, 4:]], -1)))
        for block in self.blocks:
            x = block(x)
        return self.out(self.norm(x)).transpose(1, 2).log_softmax(-1)


class _Block(nn.Module):
    def __init__(self, positions: str) -> None:
        super().__init__()
        self.positions = positions
        self.norm = nn.LayerNorm(_WIDTH)
        self.qkv = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.out = nn.Linear(_WIDTH, _WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        if positions == "learned":
            self.shift = nn.Linear(_WIDTH, _HEADS)
            nn.init.zeros_(self.shift.weight)

    def forward(self, x: Tensor) -> Tensor:
        h = self.norm(x)
        q, k, v = self.qkv(h).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        steps = torch.arange(BAND, device=x.device, dtype=x.dtype)[:, None]
        frequencies = 0.5 ** torch.arange(1, _PAIRS + 1, device=x.device, dtype=x.dtype)  # half turns a step
        if self.positions == "rope":
            q, k = rotate_qk(q, k, steps * frequencies * torch.pi)
        elif self.positions == "learned":
            offsets = steps + self.shift(h).transpose(1, 2)[..., None]
            axes = torch.zeros(_PAIRS, dtype=torch.int32, device=x.device)
            q, k = rotate_qk(q, k, position_tables(offsets, frequencies, axes))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def median_steps(log_probs: Tensor) -> Tensor:
    """The median of each distribution, between steps: the guess with the least absolute error."""
    probs = log_probs.exp()
    return ((0.5 - (probs.cumsum(-1) - probs)) / probs.clamp(min=1e-9)).clamp(0, 1).sum(-1) - 0.5


def moved_times(bands: Bands, steps: np.ndarray) -> np.ndarray:
    """Word times [words, 2] in seconds, from each band's two median steps."""
    steps = steps + bands.first_steps[:, None]
    ending, starting = (bands.words >= 0).T
    touching = ending & starting & (steps[:, 1] - steps[:, 0] < _SHORTEST_PAUSE)
    steps[touching] = steps[touching].mean(1, keepdims=True)
    return np.stack([steps[starting, 1], steps[ending, 0]], 1) * STEP_S
