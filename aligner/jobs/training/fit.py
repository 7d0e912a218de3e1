"""Fit each of a calibration's networks to its material."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from aligner.base.progress import track
from aligner.engine.networks.boundary import BoundaryDecoder
from aligner.engine.networks.confidence import Confidence
from aligner.engine.networks.encoder_heads import LetterHead, SpeechDetector
from aligner.engine.networks.phones import PhoneNetwork
from aligner.engine.networks.readout import FLOOR, SCALE, Readout
from aligner.engine.ragged import sizes, to_device
from aligner.engine.timing.bands import BAND, N_MELS
from aligner.jobs.training.material import IGNORED, LOG_STEP, PAUSE, Example, Spelt, Tile
from aligner.jobs.training.phones import Said, phone_loss


@dataclass(frozen=True)
class LabelledBands:
    """`targets` [bands, 2] are the true end and start in steps from the band's first, or NaN."""

    features: Tensor
    letters: Tensor
    frames: Tensor  # rows of `encoded`
    targets: Tensor
    styles: Tensor
    encoded: Tensor  # [frames, encoder width], of all the windows


@dataclass(frozen=True)
class Fitter:
    device: torch.device
    rng: Generator

    def speech(self, detector: SpeechDetector, examples: Sequence[Example], steps: int) -> None:
        examples = [example for example in examples if not example.is_crowded]
        labels = [example.speech() for example in examples]
        weights = np.array([len(label) for label in labels])

        def loss() -> Tensor:
            chosen = self.rng.choice(len(examples), 24, p=weights / weights.sum())
            span = min(80, weights[chosen].min())
            crops = [(i, slice(at := self.rng.integers(weights[i] - span + 1), at + span)) for i in chosen]
            encoded = torch.stack([examples[i].encoded[frames] for i, frames in crops]).to(self.device)
            wanted = torch.stack([labels[i][frames] for i, frames in crops]).to(self.device)
            return F.binary_cross_entropy_with_logits(detector(encoded), wanted)

        self.descend("speech detector", detector, loss, steps, rate=3e-3, decay=0.3)

    def letters(self, head: LetterHead, stretches: Sequence[Spelt], steps: int, batch: int, rate: float = 3e-3) -> None:
        def loss() -> Tensor:
            chosen = [stretches[i] for i in self.rng.integers(len(stretches), size=batch)]
            n_frames, n_letters = [len(one.encoded) for one in chosen], [len(one.letters) for one in chosen]
            encoded = nn.utils.rnn.pad_sequence([one.encoded for one in chosen], batch_first=True).to(self.device)
            speech = nn.utils.rnn.pad_sequence([one.speech for one in chosen], True, -1).to(self.device)
            letters = torch.cat([one.letters for one in chosen]).to(self.device)
            log_probs, odds = head(encoded, sizes(n_frames, self.device))
            misspelt = F.ctc_loss(log_probs.transpose(0, 1), letters, n_frames, n_letters, 0, "sum", True)  # type: ignore[arg-type]
            missed = F.binary_cross_entropy_with_logits(
                odds, speech.clamp(min=0), (speech >= 0).float(), reduction="sum"
            )
            return (misspelt + 0.3 * missed) / max(1, sum(n_letters))

        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(0)  # for dropout
            self.descend("letter head", head.train(), loss, steps, rate, decay=0.1)
        head.eval()

    def phones(self, network: PhoneNetwork, windows: Sequence[Said], steps: int, rate: float = 5e-3) -> None:
        weights = np.array([len(window.features) for window in windows], float)

        def loss() -> Tensor:
            chosen = self.rng.choice(len(windows), 16, p=weights / weights.sum())
            return phone_loss(network, [windows[i] for i in chosen], self.rng)

        self.descend("phone network", network, loss, steps, rate, decay=0.05)

    def readout(self, readout: Readout, tiles: Sequence[Tile], steps: int, size: int = 8) -> None:
        offset, one_up = -SCALE * math.log(FLOOR), -SCALE * LOG_STEP

        def loss() -> Tensor:
            chosen = [tiles[i] for i in self.rng.integers(len(tiles), size=size)]
            batch = Tile(*(torch.stack([getattr(t, f.name) for t in chosen]).to(self.device) for f in fields(Tile)))
            # The bytes' scale is folded into the weights, which is far less work than scaling the bytes.
            weight = readout.heads.weight
            mixed = F.linear(batch.attention.float(), weight * one_up, weight.sum(1) * offset)
            tokens, pause, _ = readout(mixed, batch.kinds, batch.speech, batch.style)
            word = tokens.masked_fill(batch.owners[:, :, None] != batch.targets[:, None], -60).logsumexp(1)
            likely = torch.where(batch.targets == PAUSE, pause, word)[batch.targets != IGNORED]
            return -torch.logaddexp(likely, likely.new_tensor(-9.0)).mean()  # a wrong label costs only so much

        self.descend("read-out", readout, loss, steps, rate=8e-3, decay=0.02)

    def boundary(self, decoder: BoundaryDecoder, bands: LabelledBands, steps: int, batch: int = 64) -> None:
        ruler, bins = torch.arange(BAND, device=self.device), torch.arange(N_MELS, device=self.device)
        *columns, encoded = (getattr(bands, field.name).to(self.device) for field in fields(bands))

        def loss() -> Tensor:
            chosen = to_device(self.rng.integers(len(bands.targets), size=batch), self.device)
            features, letters, frames, targets, styles = (column[chosen] for column in columns)
            # Hiding the letters, the encoder or some frequencies keeps it from leaning on one language or microphone.
            draws = to_device(self.rng.random((4, batch, 1, 1), np.float32), self.device)
            features = features.float()
            features[..., :N_MELS] *= (bins - N_MELS * draws[0]).abs() > 4 * draws[1]
            kept = to_device(self.rng.random(encoded.shape[1], np.float32), self.device).gt(0.2) / 0.8
            projected = decoder.context.project(encoded[frames] * kept) * (draws[2] > 0.15)
            log_probs = decoder(features, letters * (draws[3, :, 0] > 0.2), projected, styles)
            # An edge outside the band is learnt as lying at its rim, so that the spread shows when that may be so.
            wanted = (-0.5 * ((ruler - targets.nan_to_num().clamp(0, BAND - 1)[..., None]) / 0.7) ** 2).softmax(-1)
            distance = (log_probs.exp().cumsum(-1) - wanted.cumsum(-1)).square().sum(-1)
            known = ~targets.isnan()
            return ((distance - 0.5 * (wanted * log_probs).sum(-1)) * known).sum() / known.sum().clamp(min=1)

        self.descend("boundary decoder", decoder, loss, steps, rate=4e-3, decay=0.1)

    def confidence(self, network: Confidence, cues: Tensor, right: Tensor, steps: int) -> None:
        def loss() -> Tensor:
            chosen = torch.from_numpy(self.rng.integers(len(cues), size=512))
            odds = network(cues[chosen].to(self.device))
            return F.binary_cross_entropy_with_logits(odds, right[chosen].float().to(self.device))

        self.descend("confidence", network, loss, steps, rate=1e-2, decay=0.05)

    def descend(
        self, name: str, network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float
    ) -> None:
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.15)
        for _ in track(range(steps), f"Fitting the {name}", steps):
            optimiser.zero_grad()
            with torch.enable_grad():
                loss().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
