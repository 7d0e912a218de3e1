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
from aligner.model.window import FRAME_S, Window, encodings, mels_of
from aligner.runtime.ragged import Ragged, sizes
from aligner.text.words import Spelling
from aligner.timing.bands import cut_bands, moved_times
from aligner.timing.calibration import Calibration
from aligner.timing.confidence import cues_of
from aligner.timing.order import in_order
from aligner.timing.reading import MEDIAN_WIDTH, read_out

_WHISPER_MEDIAN_WIDTH = 7


class Passage(NamedTuple):
    """Words to be timed in a window. If `short`, the window is encoded at its own length; a batch agrees on that."""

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


class Timed(NamedTuple):
    times: np.ndarray  # [words, 2], seconds from the window's start
    confidence: np.ndarray
    scores: Scores | None


@dataclass(frozen=True)
class WhisperTimer:
    """The mean of a few heads, as in openai-whisper. A pause goes to the word after it, or to a punctuation mark."""

    model: Model
    threshold = 0.02

    def find_speech(self, windows: Sequence[Window], short: bool) -> list[bytes | None]:
        """Only a calibration can say where the speech is."""
        return [None] * len(windows)

    def time(self, passages: Sequence[Passage], keep_scores: bool) -> list[Timed]:
        (forced, _), device = _force(self.model, passages), self.model.device
        frames = [passage.window.n_frames for passage in passages]
        scores = torch.zeros(*forced.kinds.shape, -(-max(frames) // 4) * 4, device=device)
        for item, n_frames in enumerate(frames):
            weights = median_filter(self._weights(forced, item, n_frames), _WHISPER_MEDIAN_WIDTH)
            scores[item, : weights.shape[1], :n_frames] = weights.mean(0)
        entered_s = dtw(-scores, forced.n_tokens, sizes(frames, device))[..., 0].cpu().numpy() * FRAME_S
        likely = likelihood(self.model, forced.table, forced.states)
        confidence = (likely.total / likely.n_tokens).exp().cpu().numpy()
        timed = []
        for i, (script, passage) in enumerate(zip(forced.scripts, passages, strict=True)):
            kinds, owners = forced.table[2:, i, : script.n_tokens]
            spelling, firsts = np.isin(kinds, (FIRST, LATER)), np.flatnonzero(kinds == FIRST)
            times = entered_s[i, np.stack([firsts, firsts + np.bincount(owners[spelling])], 1)]
            kept = None
            if keep_scores:
                values = scores[i, : script.n_tokens, : frames[i]].cpu().numpy()
                kept = Scores(values, np.where(spelling, owners, -1), FRAME_S)
            timed.append(Timed(in_order(times, passage.window.duration_s), confidence[i, : script.n_words], kept))
        return timed

    def _weights(self, forced: Forced, item: int, n_frames: int) -> Tensor:
        """[heads, tokens, frames]: the attention that predicts each token, standardised over the tokens."""
        heads = [layer * self.model.dims.n_text_head + head for layer, head in self.model.heads]
        weights = forced.attention(item, n_frames, heads)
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

    def find_speech(self, windows: Sequence[Window], short: bool) -> list[bytes | None]:
        speech = (self._speech(windows, encodings(self.model, windows, short))[0] > 0).cpu().numpy()
        return [row[: window.n_frames].tobytes() for row, window in zip(speech, windows, strict=True)]

    def time(self, passages: Sequence[Passage], keep_scores: bool) -> list[Timed]:
        model, calibration, windows = self.model, self.calibration, [passage.window for passage in passages]
        forced, encoded = _force(model, passages)
        reading = read_out(calibration.readout, forced, *self._speech(windows, encoded), self.median_width)
        confidence = calibration.confidence(cues_of(reading, likelihood(model, forced.table, forced.states)))
        times = reading.spans * STEP_S
        if self.refine:
            bands = cut_bands(reading, mels_of(model, windows).values)
            times = moved_times(reading, bands, calibration.boundary(bands.features, bands.sounds))
        found = torch.cat([times, confidence.sigmoid()[..., None]], dim=-1).double().cpu().numpy()
        counts, timed = [len(passage.words) for passage in passages], []
        ordered = in_order(found[..., :2], np.array([window.duration_s for window in windows]), np.array(counts))
        for i, n_words in enumerate(counts):
            kept = None
            if keep_scores:
                rows = np.arange(2 * n_words + 1)
                values = reading.scores[i, : len(rows), : 2 * windows[i].n_frames].cpu().numpy()
                kept = Scores(values, np.where(rows % 2, rows // 2, -1), STEP_S)
            timed.append(Timed(ordered[i, :n_words], found[i, :n_words, 2], kept))
        return timed

    def _speech(self, windows: Sequence[Window], encoded: Ragged) -> tuple[Tensor, Tensor]:
        """Log odds of speech [batch, frames], and each window's frames."""
        frames = [window.n_frames for window in windows]
        n_frames = sizes(frames, self.model.device)
        return self.calibration.speech(encoded.values[:, : max(frames)], n_frames), n_frames


Timer = WhisperTimer | CalibratedTimer


def _force(model: Model, passages: Sequence[Passage]) -> tuple[Forced, Ragged]:
    """The forced pass, and the encoder's output that it read."""
    encoded = encodings(model, [p.window for p in passages], passages[0].short)
    memory = remember(model, encoded)  # a GPU works while Python spells
    vocabulary = model.vocabulary
    scripts = [write_script(vocabulary, vocabulary.own_code(p.language, model.name), p.words) for p in passages]
    return force(model, memory, scripts), encoded
