"""Fit a calibration to a model, from timed clips."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from aligner.base.progress import stage, track
from aligner.engine.mel import STEP_S
from aligner.engine.model.force import likelihood
from aligner.engine.model.load import Model
from aligner.engine.networks.boundary import Size
from aligner.engine.networks.calibration import Calibration, Card, shipped_for
from aligner.engine.networks.confidence import cues_of
from aligner.engine.networks.encoder_heads import LetterHead
from aligner.engine.networks.phones import PhoneNetwork
from aligner.engine.phones.stage import shipped_network
from aligner.engine.ragged import sizes
from aligner.engine.timing.attention_path import AttentionPath, find_attention_path
from aligner.engine.timing.bands import Bands, cut_bands, moved_edges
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
from aligner.jobs.training.speechless import fit_speechless, speechless
from aligner.jobs.training.wording import Wording

_PHONE_USES = 4  # of each clip, at most
_TILE_BYTES = 3 << 30
_TOLERANCE_S = 0.2  # a word is "at this time" when both its ends are this near


@dataclass(frozen=True)
class Effort:
    """`hours` is of training windows, however often that uses each clip; `steps` is for each of the larger networks."""

    hours: float = 2.0
    steps: int = 2000
    tiles_per_step: int = 8
    bands_per_step: int = 64
    boundary: Size = field(default_factory=Size)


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
    examples = encode_scenes(model, scenes(clips, fitter.rng, crowded=True), effort.hours, fitter)
    calibration = fit_timing(model, examples, name, fitted_on, effort, fitter)
    calibration.letters = fit_letters(model, examples, effort.steps, fitter)
    empty = encode_scenes(model, speechless(fitter.rng), effort.hours / 8, fitter)
    fit_speechless(calibration, examples, empty, max(10, effort.steps // 4), fitter)
    if phone_clips:
        examples.clear()
        calibration.phones = fit_phones(model, phone_clips, effort, fitter)
    return calibration.requires_grad_(False).eval()


def fit_timing(
    model: Model, examples: Sequence[Example], name: str, fitted_on: str, effort: Effort, fitter: Fitter
) -> Calibration:
    """Fit the speech detector, the read-out, the boundary decoder and confidence, each on the one before.

    Confidence is fitted on windows that the boundary decoder has not learnt from, where its errors are the usual ones.
    """
    dims = model.dims
    n_heads = dims.n_text_layer * dims.n_text_head
    title = " with ".join(Path(part).name for part in (model.name, model.adapter) if part)
    card = Card(name, title, model.fingerprint, n_heads, dims.n_audio_state, "rope", 0.5, fitted_on)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        calibration = Calibration(card, effort.boundary).to(model.device)
    fit_readout(model, calibration, examples, effort, fitter)
    n_first = 3 * len(examples) // 4
    bands = label_bands(model, calibration, examples[: max(1, n_first)], fitter.rng)
    fitter.boundary(calibration.boundary, bands, 2 * effort.steps, effort.bands_per_step)
    fit_confidence(calibration, *judge_words(model, calibration, 2 * [*examples[n_first:]], fitter.rng), effort, fitter)
    return calibration


def encode_scenes(model: Model, windows: Iterable[Clip], hours: float, fitter: Fitter) -> list[Example]:
    examples, left_s = [], 3600 * hours
    with stage("Encoding", left_s) as advance:
        for scene in windows:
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
    examples = encode_scenes(model, scenes(clips, fitter.rng), hours, fitter)
    windows = [Said.of(one.mel, one.encoded, one.words, one.times) for one in examples]
    network = shipped_network(shipped_for(model.base_fingerprint or model.fingerprint), model.dims.n_audio_state)
    fitter.phones(network.to(model.device).requires_grad_(True), windows, max(10, effort.steps // 2), rate=1e-3)
    return network


def fit_readout(
    model: Model, calibration: Calibration, examples: Sequence[Example], effort: Effort, fitter: Fitter
) -> None:
    fitter.speech(calibration.speech, examples, max(10, effort.steps // 3))
    most = _TILE_BYTES // (calibration.card.n_heads * (TILE_TOKENS + 1) * TILE_FRAMES)
    tiles: list[Tile] = []
    read = forced_readings(model, examples, 0.3, fitter.rng)
    for example, wording, forced in track(read, "Reading", len(examples)):
        tiles += tiles_of(example, wording, forced, _speech(model, calibration, example), fitter.rng)
        if len(tiles) >= most:
            break
    fitter.readout(calibration.readout, tiles, effort.steps, effort.tiles_per_step)


def readings(
    model: Model, calibration: Calibration, examples: Sequence[Example], faults: float, rng: Generator
) -> Iterator[tuple[Example, Wording, AttentionPath, Bands]]:
    for example, wording, forced in forced_readings(model, examples, faults, rng):
        speech, n_frames = _speech(model, calibration, example)[None], sizes([example.n_frames], model.device)
        reading = find_attention_path(calibration.readout, forced, speech, n_frames)
        yield example, wording, reading, cut_bands(reading, example.mel[None].to(model.device))


def label_bands(model: Model, calibration: Calibration, examples: Sequence[Example], rng: Generator) -> LabelledBands:
    """Cut the bands around the read-out's boundaries, each with where the true edges lie in it."""
    rows, encoded, n_frames = [], [], 0
    tried = readings(model, calibration, examples, 0.3, rng)
    for example, wording, _, cut in track(tried, "Trying the read-out", len(examples)):
        edges = torch.from_numpy(np.where(wording.right[:, None], wording.times, np.nan)).float() / STEP_S
        edges, words = torch.cat([edges, torch.full((1, 2), torch.nan)]), cut.words.cpu()  # word -1 has no edges
        true = torch.stack([edges[words[:, 0], 1], edges[words[:, 1], 0]], 1) - cut.first_steps.cpu()[:, None]
        rows.append(
            (cut.features.half(), cut.letters, cut.frames + n_frames, true, torch.full([len(true)], example.style))
        )
        encoded.append(example.encoded[: example.n_frames])
        n_frames += example.n_frames
    features, letters, frames, targets, styles = map(torch.cat, zip(*rows, strict=True))
    return LabelledBands(features, letters, frames, targets, styles, torch.cat(encoded))


@torch.no_grad()
def judge_words(
    model: Model, calibration: Calibration, examples: Sequence[Example], rng: Generator
) -> tuple[Tensor, Tensor]:
    """Time faulty texts. Give each word's cues, and whether it is said at the time that it got."""
    cues, right = [], []
    tried = readings(model, calibration, examples, 0.7, rng)
    for example, wording, reading, bands in track(tried, "Trying the boundary decoder", len(examples)):
        edges = moved_edges(reading, bands, calibration.boundary.read(bands, example.encoded[None].to(model.device)))
        cues.append(cues_of(reading, likelihood(model, reading.forced.table, reading.forced.states), edges)[0].cpu())
        on_time = np.abs(edges.times[0].cpu().numpy() - wording.times).max(1) <= _TOLERANCE_S
        right.append(torch.from_numpy(wording.right & on_time))
    return torch.cat(cues), torch.cat(right)


def fit_confidence(calibration: Calibration, cues: Tensor, right: Tensor, effort: Effort, fitter: Fitter) -> None:
    """Fit the confidence, and set the threshold at its equal error rate."""
    fitter.confidence(calibration.confidence, cues, right, effort.steps)
    with torch.no_grad():
        confidence = calibration.confidence(cues.to(fitter.device)).sigmoid().cpu()
    ranked, order = confidence.sort()
    right = right[order]
    flagged, caught = right.cumsum(0) / right.sum().clamp(min=1), (~right).cumsum(0) / (~right).sum().clamp(min=1)
    threshold = float(ranked[(flagged + caught - 1).abs().argmin()])
    calibration.card = replace(calibration.card, threshold=round(threshold, 3))


@torch.no_grad()
def _speech(model: Model, calibration: Calibration, example: Example) -> Tensor:
    return calibration.speech(example.encoded[None, : example.n_frames].to(model.device))[0]
