"""Time the words of some windows: by a calibration, or by Whisper's own method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.audio.mel import STEP_S
from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter
from aligner.model.force import Forced, force, likelihood
from aligner.model.forward import remember
from aligner.model.load import Model
from aligner.model.script import FIRST, LATER, write_script
from aligner.model.window import FRAME_S, Window, encodings
from aligner.text.words import Spelling
from aligner.timing.boundary import cut_bands, median_steps, moved_times
from aligner.timing.calibration import Calibration
from aligner.timing.confidence import cues_of
from aligner.timing.path import in_order, stack
from aligner.timing.reading import MEDIAN_WIDTH, read_out

_WHISPER_MEDIAN_WIDTH = 7


class Passage(NamedTuple):
    """Words to be timed in a window. If `short`, the window is encoded at its own length."""

    window: Window
    language: str
    words: tuple[Spelling, ...]
    short: bool = False


@dataclass(frozen=True)
class Scores:
    """What the path was found in: `values` is [rows, steps], and `words` gives each row's word or -1."""

    values: np.ndarray
    words: np.ndarray
    step_s: float


@dataclass(frozen=True)
class Timed:
    times: np.ndarray  # [words, 2], seconds from the window's start
    confidence: np.ndarray
    scores: Scores | None


@dataclass(frozen=True)
class WhisperTimer:
    """The mean of a few heads, as in openai-whisper. A pause goes to the word after it, or to a punctuation mark."""

    model: Model
    threshold = 0.02

    def find_speech(self, windows: Sequence[Window], short: bool) -> list[np.ndarray | None]:
        """Encodes the windows. Only a calibration can say where the speech is."""
        return [None for _ in encodings(self.model, windows, short)]

    def time(self, passages: Sequence[Passage], keep_scores: bool) -> list[Timed]:
        forced, _ = _force(self.model, passages)
        weights, n_rows, n_frames = stack(
            [self._weights(f, p.window.n_frames) for f, p in zip(forced, passages, strict=True)]
        )
        scores = median_filter(weights, _WHISPER_MEDIAN_WIDTH, n_frames).mean(1)
        entered_s = dtw(-scores, n_rows, n_frames)[..., 0].cpu().numpy() * FRAME_S
        timed = []
        for i, (one, passage) in enumerate(zip(forced, passages, strict=True)):
            script, window = one.script, passage.window
            likely, firsts = likelihood(self.model, script, one.states), np.flatnonzero(script.kinds == FIRST)
            times = entered_s[i, np.stack([firsts, firsts + likely.n_tokens], 1)]
            kept = None
            if keep_scores:
                values = scores[i, : len(script.tokens), : window.n_frames].cpu().numpy()
                kept = Scores(values, np.where(np.isin(script.kinds, (FIRST, LATER)), script.owners, -1), FRAME_S)
            timed.append(Timed(in_order(times, window.duration_s), np.exp(likely.total / likely.n_tokens), kept))
        return timed

    def _weights(self, forced: Forced, n_frames: int) -> Tensor:
        """[heads, tokens, frames]: the attention that predicts each token, standardised over the tokens."""
        layers = sorted({layer for layer, _ in self.model.heads})
        heads = [[head for at, head in self.model.heads if at == layer] for layer in layers]
        weights = torch.cat(
            [forced.attention(layer, n_frames, some) for layer, some in zip(layers, heads, strict=True)]
        )
        spread, mean = torch.std_mean(weights, dim=1, keepdim=True, correction=0)
        return ((weights - mean) / spread.clamp(min=1e-20))[:, :-1]


@dataclass(frozen=True)
class CalibratedTimer:
    """`median_width` and `refine` exist so that the benchmarks can leave a stage out."""

    model: Model
    calibration: Calibration
    median_width: int = MEDIAN_WIDTH
    refine: bool = True

    @property
    def threshold(self) -> float:
        return self.calibration.card.threshold

    def find_speech(self, windows: Sequence[Window], short: bool) -> list[np.ndarray | None]:
        pairs = zip(windows, encodings(self.model, windows, short), strict=True)
        return [(self._speech(window, encoded) > 0).cpu().numpy() for window, encoded in pairs]

    def time(self, passages: Sequence[Passage], keep_scores: bool) -> list[Timed]:
        model, calibration = self.model, self.calibration
        forced, encoded = _force(model, passages)
        speech = [self._speech(p.window, e) for p, e in zip(passages, encoded, strict=True)]
        readings = read_out(calibration.readout, forced, speech, self.median_width)
        bands = [cut_bands(r, p.window.mel(model)) for r, p in zip(readings, passages, strict=True)]
        log_probs = calibration.boundary(torch.cat([b.features for b in bands]), torch.cat([b.sounds for b in bands]))
        steps = median_steps(log_probs).cpu().split([len(b.sounds) for b in bands])
        timed = []
        for passage, one, reading, cut, moved in zip(passages, forced, readings, bands, steps, strict=True):
            times = moved_times(cut, moved.numpy()) if self.refine else reading.spans * STEP_S
            cues = cues_of(reading, likelihood(model, one.script, one.states))
            confidence = calibration.confidence(cues.to(model.device)).sigmoid().cpu().numpy()
            rows = np.arange(len(reading.scores))
            kept = (
                Scores(reading.scores.cpu().numpy(), np.where(rows % 2, rows // 2, -1), STEP_S) if keep_scores else None
            )
            timed.append(Timed(in_order(times, passage.window.duration_s), confidence, kept))
        return timed

    def _speech(self, window: Window, encoded: Tensor) -> Tensor:
        return self.calibration.speech(encoded[None, : window.n_frames].to(self.model.device))[0]


Timer = WhisperTimer | CalibratedTimer


def _force(model: Model, passages: Sequence[Passage]) -> tuple[list[Forced], list[Tensor]]:
    encoded = [encodings(model, [p.window], p.short)[0] for p in passages]
    vocabulary = model.vocabulary
    scripts = [write_script(vocabulary, vocabulary.own_code(p.language, model.name), p.words) for p in passages]
    return force(model, remember(model, encoded), scripts), encoded
