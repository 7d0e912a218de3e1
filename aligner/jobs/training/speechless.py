"""Teach the speech detector and the letter head that a window may hold no speech at all.

The encoder attends to its whole window, so silence, hum or music alone looks unlike the same sound beside a voice.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from aligner.audio.windows import LONGEST, RATE
from aligner.engine.networks.calibration import Calibration
from aligner.engine.ragged import sizes
from aligner.jobs.training import sounds
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import Example

_CROP = 48  # frames
_WITH_SPEECH, _WITHOUT = 36, 12  # crops in a batch


def speechless(rng: Generator) -> Iterator[Clip]:
    """Endless windows of digital silence, noise, tones, music and a room's sounds."""
    while True:
        for kinds in ("", "music", "noise", "tone", "music noise", "dither", "bustle noise", "music", "tone noise"):
            n = LONGEST if rng.random() < 0.6 else int(RATE * rng.uniform(1, 20))
            parts = [
                _SOUNDS[kind](n, rng) * 10 ** -(place * rng.uniform(0.3, 2)) for place, kind in enumerate(kinds.split())
            ]
            level = 2**-15 if kinds == "dither" else 10 ** -rng.uniform(0.7, 3.3 if kinds == "noise" else 2)
            yield Clip((level * sum(parts, np.zeros(n))).astype(np.float32), (), np.zeros((0, 2)), "")


def _tone(n: int, rng: Generator) -> np.ndarray:
    """Mains hum with its harmonics, or a beep."""
    hertz = rng.choice([50, 60, rng.uniform(200, 3000)]) * np.arange(1, rng.choice([2, 2, 6]))
    return np.sin(2 * np.pi * np.outer(np.arange(n) / RATE, hertz)) @ (
        rng.uniform(0.3, 1, len(hertz)) * hertz[0] / hertz
    )


_SOUNDS = {
    "music": sounds.music,
    "noise": sounds.noise,
    "bustle": sounds.bustle,
    "tone": _tone,
    "dither": lambda n, rng: rng.integers(-1, 2, n),
}


def fit_speechless(
    calibration: Calibration, spoken: Sequence[Example], empty: Sequence[Example], steps: int, fitter: Fitter
) -> None:
    """Make both networks hear nothing in the `empty` windows, while they keep their answers for the `spoken` ones."""
    assert calibration.letters
    networks = nn.ModuleList([calibration.speech, calibration.letters]).eval()
    as_they_were = deepcopy(networks).requires_grad_(False)

    def loss() -> Tensor:
        encoded = torch.cat([_crops(spoken, _WITH_SPEECH, fitter), _crops(empty, _WITHOUT, fitter)])
        log_probs, odds = _answers(networks, encoded)
        wanted_letters, wanted_odds = _answers(as_they_were, encoded[:_WITH_SPEECH])
        changed = F.kl_div(log_probs[:_WITH_SPEECH], wanted_letters, reduction="none", log_target=True).sum(-1).mean()
        changed += F.smooth_l1_loss(odds[:_WITH_SPEECH], wanted_odds) / 4
        return changed + (F.softplus(odds[_WITH_SPEECH:] + 2).mean() - log_probs[_WITH_SPEECH:, :, 0].mean()) / 5

    fitter.descend("detectors on silence", networks.requires_grad_(True), loss, steps, rate=4e-4, decay=0)


def _answers(networks: nn.ModuleList, encoded: Tensor) -> tuple[Tensor, Tensor]:
    """Give the letters' log probabilities, and the log odds of speech by each network on the last axis."""
    detector, head = networks
    log_probs, voice = head(encoded, sizes([encoded.shape[1]] * len(encoded), encoded.device))
    return log_probs, torch.stack([detector(encoded), voice], -1)


def _crops(examples: Sequence[Example], n: int, fitter: Fitter) -> Tensor:
    """[n, frames, encoder width]. A crop of a very short window runs on into its padding."""
    chosen = [examples[i] for i in fitter.rng.integers(len(examples), size=n)]
    firsts = [fitter.rng.integers(max(1, one.n_frames - _CROP)) for one in chosen]
    return torch.stack([one.encoded[at : at + _CROP] for one, at in zip(chosen, firsts, strict=True)]).to(fitter.device)
