"""Fit a calibration to a model, from timed clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from aligner.base.progress import stage, track
from aligner.engine.mel import STEP_S
from aligner.engine.model.force import likelihood
from aligner.engine.model.load import Model
from aligner.engine.networks.calibration import Calibration, Card, shipped_for
from aligner.engine.networks.confidence import cues_of
from aligner.engine.networks.encoder_heads import LetterHead
from aligner.engine.networks.phones import PhoneNetwork
from aligner.engine.phones.stage import shipped_network
from aligner.engine.ragged import sizes
from aligner.engine.timing.attention_path import AttentionPath, find_attention_path
from aligner.engine.timing.bands import Bands, cut_bands
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter, LabelledBands
from aligner.jobs.training.material import (
    TILE_FRAMES,
    TILE_TOKENS,
    Example,
    Tile,
    example_of,
    forced_readings,
    spelt_stretches,
    tiles_of,
)
from aligner.jobs.training.phones import Said
from aligner.jobs.training.scenes import scenes
from aligner.jobs.training.wording import Wording

_PHONE_USES = 4  # of each clip, at most
_TILE_BYTES = 3 << 30
_TOLERANCE_S = 0.2  # a word is "at this time" when both its ends are this near


@dataclass(frozen=True)
class Effort:
    """`hours` is of training windows, however often that uses each clip; `steps` is for each of the larger networks."""

    hours: float = 2.0
    steps: int = 2000


@dataclass(frozen=True)
class Outcomes:
    """What the read-out got right and wrong on the training windows."""

    bands: LabelledBands
    cues: Tensor
    right: Tensor


def calibrate(
    model: Model,
    clips: Sequence[Clip],
    name: str,
    fitted_on: str,
    effort: Effort,
    phone_clips: Sequence[Clip] = (),
) -> Calibration:
    """The words of `phone_clips` are phones. With none, the calibration has no phone network."""
    fitter = Fitter(model.device, np.random.default_rng(0))
    examples = encode_scenes(model, clips, effort.hours, fitter)
    calibration, outcomes = fit_all_but_boundaries(model, examples, name, fitted_on, effort, fitter)
    fitter.boundary(calibration.boundary, outcomes.bands, 2 * effort.steps)
    calibration.letters = fit_letters(model, examples, effort.steps, fitter)
    if phone_clips:
        examples.clear()
        calibration.phones = fit_phones(model, phone_clips, effort, fitter)
    return calibration.requires_grad_(False).eval()


def fit_all_but_boundaries(
    model: Model, examples: Sequence[Example], name: str, fitted_on: str, effort: Effort, fitter: Fitter
) -> tuple[Calibration, Outcomes]:
    dims = model.dims
    n_heads = dims.n_text_layer * dims.n_text_head
    title = " with ".join(Path(part).name for part in (model.name, model.adapter) if part)
    card = Card(name, title, model.fingerprint, n_heads, dims.n_audio_state, "rope", 0.5, fitted_on)
    calibration = untrained(card).to(model.device)
    fit_readout(model, calibration, examples, effort.steps, fitter)
    outcomes = try_out(model, calibration, examples, fitter)
    fit_confidence(calibration, outcomes, effort.steps, fitter)
    return calibration, outcomes


def untrained(card: Card) -> Calibration:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        return Calibration(card)


def encode_scenes(model: Model, clips: Sequence[Clip], hours: float, fitter: Fitter) -> list[Example]:
    examples, left_s = [], 3600 * hours
    with stage("Encoding", left_s) as advance:
        for scene in scenes(clips, fitter.rng):
            examples.append(
                example_of(model, scene, short=fitter.rng.random() < (0.85 if scene.duration_s < 15 else 0.3))
            )
            advance(scene.duration_s)
            if (left_s := left_s - scene.duration_s) <= 0:
                break
    return examples


def fit_letters(model: Model, examples: Sequence[Example], steps: int, fitter: Fitter) -> LetterHead:
    """A shipped head for these weights has heard many languages and singing, so it is only adjusted."""
    stretches = [stretch for example in examples for stretch in spelt_stretches(example)]
    shipped = shipped_for(model.base_fingerprint or model.fingerprint)
    head = Calibration.load(shipped).letters if shipped else None
    steps, rate = (steps // 4, 2e-4) if head else (2 * steps, 3e-3)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        head = (head or LetterHead(model.dims.n_audio_state)).to(model.device).requires_grad_(True)
    if stretches:
        fitter.letters(head, stretches, max(10, steps), 16, rate)
    return head


def fit_phones(model: Model, clips: Sequence[Clip], effort: Effort, fitter: Fitter) -> PhoneNetwork:
    """The shipped network is adjusted to the model, and to where these labels put their boundaries."""
    hours = min(effort.hours / 2, _PHONE_USES * sum(clip.duration_s for clip in clips) / 3600)
    windows = [
        Said.of(one.mel, one.encoded, one.words, one.times) for one in encode_scenes(model, clips, hours, fitter)
    ]
    network = shipped_network(shipped_for(model.base_fingerprint or model.fingerprint), model.dims.n_audio_state)
    fitter.phones(network.to(model.device).requires_grad_(True), windows, max(10, effort.steps // 2), rate=1e-3)
    return network


def fit_readout(
    model: Model, calibration: Calibration, examples: Sequence[Example], steps: int, fitter: Fitter
) -> None:
    fitter.speech(calibration.speech, examples, max(10, steps // 3))
    most = _TILE_BYTES // (calibration.card.n_heads * (TILE_TOKENS + 1) * TILE_FRAMES)
    tiles: list[Tile] = []
    read = forced_readings(model, examples, 0.3, fitter.rng)
    for example, wording, forced in track(read, "Reading", len(examples)):
        tiles += tiles_of(example, wording, forced, _speech(model, calibration, example), fitter.rng)
        if len(tiles) >= most:
            break
    fitter.readout(calibration.readout, tiles, steps)


def readings(
    model: Model, calibration: Calibration, examples: Sequence[Example], faults: float, rng: Generator
) -> Iterator[tuple[Example, Wording, AttentionPath, Bands]]:
    for example, wording, forced in forced_readings(model, examples, faults, rng):
        speech, n_frames = _speech(model, calibration, example)[None], sizes([example.n_frames], model.device)
        reading = find_attention_path(calibration.readout, forced, speech, n_frames)
        yield example, wording, reading, cut_bands(reading, example.mel[None].to(model.device))


def try_out(model: Model, calibration: Calibration, examples: Sequence[Example], fitter: Fitter) -> Outcomes:
    bands, cues, right = [], [], []
    tried = readings(model, calibration, examples, 0.7, fitter.rng)
    for example, wording, reading, cut in track(tried, "Trying the read-out", len(examples)):
        edges = torch.from_numpy(np.where(wording.right[:, None], wording.times, np.nan)).float() / STEP_S
        edges, words = torch.cat([edges, torch.full((1, 2), torch.nan)]), cut.words.cpu()  # word -1 has no edges
        true = torch.stack([edges[words[:, 0], 1], edges[words[:, 1], 0]], 1) - cut.first_steps.cpu()[:, None]
        bands.append((cut.features.half().cpu(), cut.sounds.cpu(), true, torch.full((len(true),), example.style)))
        cues.append(cues_of(reading, likelihood(model, reading.forced.table, reading.forced.states))[0].cpu())
        on_time = np.abs(reading.spans[0].cpu().numpy() * STEP_S - wording.times).max(1) <= _TOLERANCE_S
        right.append(torch.from_numpy(wording.right & on_time))
    return Outcomes(LabelledBands(*map(torch.cat, zip(*bands, strict=True))), torch.cat(cues), torch.cat(right))


def fit_confidence(calibration: Calibration, outcomes: Outcomes, steps: int, fitter: Fitter) -> None:
    """The threshold is where the share of right words flagged equals the share of wrong words missed."""
    fitter.confidence(calibration.confidence, outcomes.cues, outcomes.right, steps)
    with torch.no_grad():
        confidence = calibration.confidence(outcomes.cues.to(fitter.device)).sigmoid().cpu()
    ranked, order = confidence.sort()
    right = outcomes.right[order]
    flagged, caught = right.cumsum(0) / right.sum().clamp(min=1), (~right).cumsum(0) / (~right).sum().clamp(min=1)
    threshold = float(ranked[(flagged + caught - 1).abs().argmin()])
    calibration.card = replace(calibration.card, threshold=round(threshold, 3))


@torch.no_grad()
def _speech(model: Model, calibration: Calibration, example: Example) -> Tensor:
    return calibration.speech(example.encoded[None, : example.n_frames].to(model.device))[0]
