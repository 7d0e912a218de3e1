"""Fit a voice head for each calibration, and add it to the file, in which nothing else changes. It needs a GPU.

    python scripts/fit_voice_heads.py DATA CALIBRATION... [--model NAME] [--steps N] [--seconds S] [--batch N]

The head learns from DATA/voices, but for the speakers that `is_held_out` names. The model is the one that the
calibration's card names, unless --model gives another name or folder for the same weights. --seconds limits
the steps of each head, which are most of the work. Check a new head with benchmarks/speakers.py.
"""

import argparse
import math
import time
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from voice_scenes import SceneMaker, Scenes

from aligner.audio.windows import RATE
from aligner.engine.model.forward import early_states
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import FRAME_S
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.voice import DISCRIMINANT_WIDTH, HOP, LEARNED_WIDTH, VoiceHead, layers_for
from aligner.engine.ragged import Ragged
from aligner.errors import AlignerError

STEPS, BATCH = 8000, 24
SPANS = 48  # stretches of each window whose voice is asked for
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.1
SCALE, MARGIN = 30, 0.2  # of the additive-margin softmax
SPREAD = 40  # the weight of the squared cosine between different voices. Without it the vectors span few dimensions
SHRINKAGE = 0.1  # of the discriminant's covariance within a voice
LEARNED_SHARE = 0.55  # the length of a vector's learned part, where that of its discriminant is 1
SAME_VOICE_COSINE = 0.32  # between stretches of a held-out voice, with the head that the thresholds were chosen on
ALSO_IN_TRAIN = {f"libri-{n}" for n in (19, 26, 27, 4088, 4406, 5652, 8226)}


def is_held_out(speaker: str) -> bool:
    """One in sixteen, and those of DATA/train, so that all of that folder can test the head."""
    return speaker in ALSO_IN_TRAIN or zlib.crc32(speaker.encode()) % 16 == 0


def read_voices(folder: Path) -> dict[str, np.ndarray]:
    """Each speaker's recordings, joined, at unit power and without long pauses."""
    paths, clips = sorted(folder.glob("*.opus")), defaultdict(list)
    with ThreadPoolExecutor() as pool:
        for path, samples in zip(paths, pool.map(read_speech, paths), strict=True):
            clips["-".join(path.name.split("-")[:2])].append(samples)
    return {speaker: np.concatenate(parts) for speaker, parts in clips.items() if sum(map(len, parts)) > 3 * RATE}


def read_speech(path: Path) -> np.ndarray:
    samples = soundfile.read(path, dtype="float32")[0]
    steps = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    power = np.square(steps).mean(1)
    near_speech = np.convolve(power > 0.01 * np.quantile(power, 0.9), np.ones(21), "same") > 2
    speech = steps[near_speech].ravel()
    return speech / speech.std()


def spans_of(scenes: Scenes, shortest_s: float, longest_s: float) -> tuple[Tensor, Tensor]:
    """Choose stretches within turns. Gives their masks [windows, spans, voice vectors] and their turns."""
    turn, loud = scenes.turn[:, HOP :: 2 * HOP], scenes.loud[:, HOP :: 2 * HOP]
    middle = torch.multinomial((loud & (turn >= 0)) + 1e-6, SPANS, replacement=True)
    length_s = shortest_s * (longest_s / shortest_s) ** torch.rand(middle.shape, device=turn.device)
    away_s = (torch.arange(turn.shape[1], device=turn.device) - middle[..., None]).abs() * HOP * FRAME_S
    chosen = turn.gather(1, middle)
    return (away_s <= length_s[..., None] / 2) & (turn[:, None] == chosen[..., None]), chosen.clamp(min=0)


def heard(model: Model, head: VoiceHead, scenes: Scenes, padding: Padding = Padding.WHOLE) -> tuple[Tensor, Tensor]:
    """The head's `parts` for the scenes."""
    n, n_steps, _ = scenes.mels.shape
    states = early_states(model, Ragged(scenes.mels, [n_steps] * n), padding, head.layers)
    with torch.autocast("cuda", torch.bfloat16, enabled=head.training and scenes.mels.is_cuda):
        learned, spectral = head.parts(scenes.mels, states, torch.full((n,), n_steps // 2, device=model.device))
    return learned.float(), spectral


def loss_of(vectors: Tensor, voices: Tensor, centres: Tensor, margins: Tensor) -> Tensor:
    """For unit `vectors` [windows, spans, width], which should each be nearest to the centre of their voice."""
    cosines = (vectors @ F.normalize(centres).T).scatter_add(2, voices[..., None], -margins[..., None])
    differ = voices[:, :, None] != voices[:, None]  # the room and the line that they share must not make them alike
    spread = ((vectors @ vectors.mT).square() * differ).sum() / differ.sum().clamp(min=1)
    return F.cross_entropy(SCALE * cosines.flatten(0, 1), voices.flatten()) + SPREAD * spread


def learn(model: Model, head: VoiceHead, maker: SceneMaker, steps: int, seconds: float, batch: int) -> None:
    """Teach the head to name the voices, for so many steps or seconds, whichever end first."""
    centres = nn.Parameter(0.1 * torch.randn(maker.n_voices, LEARNED_WIDTH, device=model.device))
    optimiser = torch.optim.AdamW([*head.train().parameters(), centres], weight_decay=WEIGHT_DECAY, fused=True)
    began = math.inf
    for step in range(steps):
        if (done := max(step / steps, (time.monotonic() - began) / seconds if step > 1 else 0)) >= 1:
            break
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.02 + done / 0.05, (1 + math.cos(math.pi * done)) / 2)
        is_clip = step % 6 == 1
        scenes = maker.make(3 * batch, 800) if is_clip else maker.make(batch, 3000)
        learned, _ = heard(model, head, scenes, Padding.CUT if is_clip else Padding.WHOLE)
        masks, turns = spans_of(scenes, 0.3, 5)
        margins = MARGIN * min(1, done / 0.3) * (masks.sum(-1) * HOP * FRAME_S / 2).clamp(max=1)
        loss = loss_of(F.normalize(masks.float() @ learned, dim=-1), scenes.voice.gather(1, turns), centres, margins)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(head.parameters(), 5)
        optimiser.step()
        if step % 500 == 0:
            print(f"{model.name}: step {step}, {done:.0%} done, loss {loss.item():.2f}", flush=True)
        if step == 1:  # the first two compile and plan
            began = time.monotonic()
    head.eval().requires_grad_(False)


def stretches(model: Model, head: VoiceHead, maker: SceneMaker, n_batches: int, batch: int) -> list[Tensor]:
    """The means of the head's two parts over stretches of about 1.5 s, with the voice and the window of each."""
    found = []
    for number in range(n_batches):
        scenes = maker.make(batch, 3000)
        masks, turns = spans_of(scenes, 1.5, 1.5)
        lengths = masks.sum(-1, keepdim=True)
        means = [masks / lengths.clamp(min=1) @ part for part in heard(model, head, scenes)]
        window = number * batch + torch.arange(batch, device=model.device)[:, None].expand_as(turns)
        is_long = lengths[..., 0] * HOP * FRAME_S > 0.7
        found.append([column[is_long] for column in (*means, scenes.voice.gather(1, turns), window)])
    return [torch.cat(column) for column in zip(*found, strict=True)]


def fit_discriminant(head: VoiceHead, learned: Tensor, spectral: Tensor, voices: Tensor) -> None:
    """Find the directions in which the voices differ most for how little each varies, and scale the two parts."""
    mean, spread = spectral.mean(0), spectral.std(0) + 0.01 * spectral.std()
    scaled = ((spectral - mean) / spread).double()
    _, voice, counts = voices.unique(return_inverse=True, return_counts=True)
    centres = scaled.new_zeros(len(counts), scaled.shape[1]).index_add_(0, voice, scaled) / counts[:, None]
    variances, axes = torch.linalg.eigh((scaled - centres[voice]).T.cov())
    whitening = axes / (variances + SHRINKAGE * variances.mean()).sqrt()
    directions = whitening @ torch.linalg.eigh((centres @ whitening).T.cov())[1].flip(1)[:, :DISCRIMINANT_WIDTH]
    weight = (directions / _length(scaled @ directions)).float().T / spread
    head.discriminant.weight.copy_(weight)
    head.discriminant.bias.copy_(-weight @ mean)
    for parameter in head.out.linear.parameters():
        parameter *= LEARNED_SHARE / _length(learned)


def match_thresholds(head: VoiceHead, learned: Tensor, spectral: Tensor, voices: Tensor, windows: Tensor) -> str:
    """Score the head on stretches of held-out voices in different windows, and make it fit the fixed thresholds.

    If one voice's vectors scatter more than the thresholds expect, a constant takes the place of their last value.
    """
    vectors = torch.cat([learned, head.discriminant(spectral)], 1)
    pairs = windows[:, None] < windows
    cosines, same = (F.normalize(vectors) @ F.normalize(vectors).T)[pairs], (voices[:, None] == voices)[pairs]
    usual = float(cosines[same].mean())
    if usual < SAME_VOICE_COSINE:
        head.discriminant.weight[-1] = 0
        head.discriminant.bias[-1] = _length(vectors) * math.sqrt((SAME_VOICE_COSINE - usual) / (1 - SAME_VOICE_COSINE))
    ranked = same[cosines.argsort()]
    missed, accepted = ranked.cumsum(0) / same.sum(), 1 - (~ranked).cumsum(0) / (~same).sum()
    error = float(torch.maximum(missed, accepted).min())
    return f"equal error rate {error:.1%}; cosine {usual:.2f} within a voice, {cosines[~same].mean():.2f} between two"


def _length(vectors: Tensor) -> float:
    return float(vectors.square().sum(1).mean().sqrt())


def fit_head(model: Model, voices: dict[str, np.ndarray], steps: int, seconds: float, batch: int) -> VoiceHead:
    torch.manual_seed(0)
    d, n_batches = model.dims, min(steps, 100)
    head = VoiceHead(d.n_audio_state, layers_for(d.n_audio_layer)).to(model.device)
    maker = SceneMaker([own for who, own in voices.items() if not is_held_out(who)], d.n_mels, model.device)
    learn(model, head, maker, steps, seconds, batch)
    with torch.no_grad():
        fit_discriminant(head, *stretches(model, head, maker, n_batches, batch)[:3])
        maker = SceneMaker([own for who, own in voices.items() if is_held_out(who)], d.n_mels, model.device, (1.0,))
        print(f"{model.name}, held-out voices: {match_thresholds(head, *stretches(model, head, maker, 4, batch))}")
    return head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("calibrations", type=Path, nargs="+", metavar="CALIBRATION")
    parser.add_argument("--model")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seconds", type=float, default=math.inf)
    parser.add_argument("--batch", type=int, default=BATCH, help="windows of 30 s in a step")
    args = parser.parse_args()
    if not (voices := read_voices(args.data / "voices")):
        parser.error(f"{args.data / 'voices'} has no recordings")
    torch.backends.cudnn.benchmark = True
    for path in args.calibrations:
        try:
            calibration = Calibration.load(path)
            model = load_model(args.model or calibration.card.model, pick_device("auto"))
        except AlignerError as error:
            parser.error(str(error))
        if model.fingerprint != calibration.card.fingerprint:
            parser.error(f"{path} was fitted to other weights than those of {model.name}")
        calibration.voice = fit_head(model, voices, args.steps, args.seconds, args.batch)
        calibration.save(path)


if __name__ == "__main__":
    main()
