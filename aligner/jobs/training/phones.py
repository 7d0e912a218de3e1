"""What the phone network learns from: short crops of windows whose words are phones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from aligner.engine.mel import STEP_S
from aligner.engine.networks.phone_features import MANNERS, N_FEATURES, NAMES, PAUSE, features_of
from aligner.engine.networks.phones import N_MELS, STATES, PhoneNetwork, spectrum_of
from aligner.jobs.training.material import word_at

_CROP, _MOST_PHONES = 144, 32
_LONGEST_TRANSITION = 3.5  # steps at either end of a phone that are not its middle
_SHORTEST_PAUSE_S = 0.03
_REACH = 9  # steps either side of a boundary, among which it must be found
_VOICED, _DETAILS = NAMES.index("voiced"), slice(len(MANNERS) + 2, None)


@dataclass(frozen=True)
class Said:
    """A window as a run of phones and pauses. With nothing `encoded`, it teaches the network to do without."""

    spectrum: np.ndarray  # [steps, N_MELS]
    encoded: Tensor | None  # [frames, encoder width]
    features: np.ndarray  # [phones, 2, N_FEATURES]
    edges: np.ndarray  # [phones + 1], in steps

    @classmethod
    def of(cls, mel: Tensor, encoded: Tensor | None, phones: Sequence[str], times: np.ndarray) -> "Said":
        labels, starts, end_s = [], [], -np.inf
        for phone, (start_s, next_end_s) in zip([*phones, PAUSE], [*times, (np.inf, np.inf)], strict=True):
            if start_s - end_s > _SHORTEST_PAUSE_S:
                labels.append(PAUSE)
                starts.append(end_s)
            labels.append(phone)
            starts.append(start_s)
            end_s = next_end_s
        spectrum = spectrum_of(mel[None], torch.from_numpy(word_at(times, len(mel)) >= 0)[None])[0]
        features = np.stack([features_of(label) for label in labels[:-1]])
        return cls(spectrum.half().numpy(), encoded, features, (np.array(starts) / STEP_S).clip(-1e3, 1e5))


class _Crop(NamedTuple):
    spectrum: np.ndarray
    frames: np.ndarray  # the encoder's frame at each step
    real: np.ndarray
    features: np.ndarray  # [_MOST_PHONES, 4, N_FEATURES]
    rows: np.ndarray  # [_MOST_PHONES, STATES]: which there are
    targets: np.ndarray  # each step's row, or -1
    starts: np.ndarray  # [_MOST_PHONES], in steps


def phone_loss(network: PhoneNetwork, windows: Sequence[Said], rng: Generator) -> Tensor:
    """Each step must pick its own row among the crop's, and each phone its own start among the steps nearby."""
    device, crops = network.out.weight.device, [_crop(window, rng) for window in windows]
    spectrum, _, real, features, rows, targets, starts = (
        torch.from_numpy(np.stack(column)).to(device) for column in zip(*crops, strict=True)
    )
    projected = torch.zeros(len(crops), _CROP, network.project.out_features, device=device)
    for i, (window, crop) in enumerate(zip(windows, crops, strict=True)):
        if window.encoded is not None:
            kept = torch.from_numpy(rng.random(window.encoded.shape[1]) > 0.2).to(device) / 0.8
            encoded = window.encoded[crop.frames[0] : crop.frames[-1] + 1].to(device, torch.float32)
            projected[i] = network.project(encoded * kept)[crop.frames - crop.frames[0]]
    steps, phones = network.steps(spectrum, projected, real), network.phones(features)
    scores = (steps.states @ phones.states.flatten(1, 2).mT).masked_fill(~rows.flatten(1)[:, None], -1e4)
    misplaced = F.cross_entropy(scores.flatten(0, 1), targets.flatten(), ignore_index=-1)

    known = (starts > 2) & (starts < real.sum(1, keepdim=True) - 2)
    offsets = torch.arange(_CROP, device=device) - 0.5 - starts[known][:, None]
    log_probs = (phones.edges @ steps.edges.mT)[known].masked_fill(offsets.abs() > _REACH, -1e4).log_softmax(1)
    wanted = (-0.5 * (offsets / 0.55) ** 2).softmax(1)
    return misplaced - (wanted * log_probs).sum() / max(1, len(offsets))


def _crop(window: Said, rng: Generator) -> _Crop:
    """At another pace, and as from another throat and microphone."""
    n_steps, pace = len(window.spectrum), np.exp(rng.uniform(-0.6, 0.35)) if rng.random() < 0.5 else 1.0
    middle = window.edges[rng.integers(1, len(window.features))] + rng.integers(-30, 30)
    first = int(np.clip(middle - pace * _CROP / 2, 0, max(0, n_steps - pace * _CROP)))
    source = first + pace * np.arange(_CROP)
    real, source = source <= n_steps - 1, source.clip(0, n_steps - 1)
    bins = np.arange(N_MELS)
    spectrum = _between(_between(window.spectrum, source).T, (bins * rng.uniform(0.92, 1.08)).clip(0, N_MELS - 1)).T
    spectrum = spectrum + rng.normal(0, 0.25) + np.interp(bins, np.linspace(0, N_MELS, 5), rng.normal(0, 0.15, 5))
    spectrum *= np.abs(bins - rng.uniform(0, N_MELS)) > rng.uniform(-3, 3)

    edges = (window.edges - first) / pace
    low = int(np.searchsorted(edges, 0, "right")) - 1
    owners = np.searchsorted(edges, np.arange(_CROP), "right") - 1
    since, until = np.arange(_CROP) - edges[owners], edges[owners + 1] - np.arange(_CROP)
    transition, is_pause = np.minimum((since + until) / STATES, _LONGEST_TRANSITION), window.features[:, 0, 0] > 0
    states = np.where(
        is_pause[owners], 1, 1 - (since < np.maximum(transition, 1)) + (until <= np.maximum(transition, 1))
    )
    targets = np.where(real & (owners - low < _MOST_PHONES), STATES * (owners - low) + states, -1)

    wanted = np.arange(low - 1, low + _MOST_PHONES + 1)
    some = wanted.clip(0, len(is_pause) - 1)
    own = _mistaken(window.features[some], rng)
    features = np.stack([own[:-2, 1], own[1:-1, 0], own[1:-1, 1], own[2:, 0]], 1)
    present = wanted[1:-1] <= owners[real][-1]
    rows = present[:, None] & (~is_pause[some[1:-1], None] | (np.arange(STATES) == 1))
    starts = np.where(present, edges[some[1:-1]], -1).astype(np.float32)
    return _Crop(spectrum.astype(np.float32), (source // 2).astype(int), real, features, rows, targets, starts)


def _mistaken(features: np.ndarray, rng: Generator) -> np.ndarray:
    """Some phones lose their place or their voicing, as when a dictionary or a foreign sound is a little off."""
    draws = rng.random((3, len(features)))
    features[draws[0] < 0.08, :, _DETAILS] = 0
    features[:, :, _DETAILS] *= rng.random((len(features), 1, N_FEATURES))[..., _DETAILS] > 0.05
    obstruent = features[:, 0, _VOICED + 1] + features[:, 0, 0] == 0
    features[obstruent & (draws[1] < 0.1), :, _VOICED] = draws[2, obstruent & (draws[1] < 0.1), None].round()
    return features


def _between(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    below = places.astype(int)
    low, high = rows[below].astype(np.float32), rows[np.minimum(below + 1, len(rows) - 1)].astype(np.float32)
    return low + (high - low) * (places - below).astype(np.float32)[:, None]
