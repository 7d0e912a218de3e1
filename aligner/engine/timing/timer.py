"""Time words in their windows: by a calibration, or by Whisper's own method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.engine.mel import STEP_S
from aligner.engine.model.force import ForcedPass, force, likelihood
from aligner.engine.model.forward import Memory, project_memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.script import FIRST, LATER, write_script
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.confidence import cues_of
from aligner.engine.policy import Policy
from aligner.engine.ragged import Ragged, sizes, to_device
from aligner.engine.table import indices
from aligner.engine.timing.attention_path import MEDIAN_WIDTH, find_attention_path
from aligner.engine.timing.bands import cut_bands, moved_edges
from aligner.engine.timing.omissions import beside_omissions
from aligner.engine.timing.prior import prior_of, with_letter_evidence
from aligner.engine.timing.rivals import find_rivals
from aligner.engine.timing.tables import PlacedWords, Scores, TimedWords, in_order
from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter

_WHISPER_MEDIAN_WIDTH = 7


class BatchTimes(NamedTuple):
    """What a timer finds in a batch of windows. What lies past an item's words means nothing."""

    times: np.ndarray  # [batch, words, 2], seconds from the window's start
    confidence: np.ndarray  # [batch, words]
    scores: list[Scores]
    rivals: np.ndarray  # the `Likelihood`'s


@dataclass(frozen=True)
class CalibratedTimer:
    """Times words by a calibration. `median_width` and `refine` let the benchmarks leave a stage out."""

    model: Model
    calibration: Calibration
    median_width: int = MEDIAN_WIDTH
    refine: bool = True
    needs_whole_padding = False

    @property
    def threshold(self) -> float:
        return self.calibration.card.threshold

    def time(
        self, windows: Windows, encoded: Ragged, forced: ForcedPass, prior: Tensor | None, keep_scores: bool
    ) -> BatchTimes:
        model, calibration, frames = self.model, self.calibration, windows.n_frames.tolist()
        n_frames = sizes(frames, model.device)
        speech = calibration.speech(encoded.values[:, : max(frames)], n_frames)
        attention = find_attention_path(calibration.readout, forced, speech, n_frames, prior, self.median_width)
        likely = likelihood(model, forced.table, forced.states)
        bands = cut_bands(attention, windows.mels(model).values)
        edges = moved_edges(attention, bands, calibration.boundary.read(bands, encoded.values))
        confidence = calibration.confidence(cues_of(attention, likely, edges))
        times = edges.times if self.refine else attention.spans * STEP_S
        found = torch.cat([times, confidence.sigmoid()[..., None]], dim=-1).double().cpu().numpy()
        kept = []
        for i, script in enumerate(forced.scripts if keep_scores else ()):
            rows = np.arange(2 * script.n_words + 1)
            values = attention.scores[i, : len(rows), : 2 * frames[i]].cpu().numpy()
            kept.append(Scores(values, np.where(rows % 2, rows // 2, -1), STEP_S))
        return BatchTimes(found[..., :2], found[..., 2], kept, likely.rivals.cpu().numpy())


@dataclass(frozen=True)
class WhisperTimer:
    """The mean of a few heads, as in openai-whisper. A pause goes to the word after it, or to a punctuation mark.

    A `calibration` serves only to find the speech and the coarse path.
    """

    model: Model
    calibration: Calibration | None
    threshold = 0.02
    needs_whole_padding = True

    def time(
        self, windows: Windows, encoded: Ragged, forced: ForcedPass, prior: Tensor | None, keep_scores: bool
    ) -> BatchTimes:
        device, frames = self.model.device, windows.n_frames.tolist()
        scores = torch.zeros(*forced.kinds.shape, -(-max(frames) // 4) * 4, device=device)
        for item, n_frames in enumerate(frames):
            weights = median_filter(self._weights(forced, item, n_frames), _WHISPER_MEDIAN_WIDTH)
            scores[item, : weights.shape[1], :n_frames] = weights.mean(0)
        entered_s = dtw(-scores, forced.n_tokens, sizes(frames, device))[..., 0].cpu().numpy() * FRAME_S
        likely = likelihood(self.model, forced.table, forced.states)
        confidence = (likely.total / likely.n_tokens).exp().double().cpu().numpy()
        times, kept = np.zeros((*confidence.shape, 2)), []
        for i, script in enumerate(forced.scripts):
            kinds, owners = forced.table[2:, i, : script.n_tokens]
            spelling, firsts = np.isin(kinds, (FIRST, LATER)), np.flatnonzero(kinds == FIRST)
            times[i, : script.n_words] = entered_s[i, np.stack([firsts, firsts + np.bincount(owners[spelling])], 1)]
            if keep_scores:
                values = scores[i, : script.n_tokens, : frames[i]].cpu().numpy()
                kept.append(Scores(values, np.where(spelling, owners, -1), FRAME_S))
        return BatchTimes(times, confidence, kept, likely.rivals.cpu().numpy())

    def _weights(self, forced: ForcedPass, item: int, n_frames: int) -> Tensor:
        """[heads, tokens, frames]: the attention that predicts each token, standardised over the tokens."""
        heads = [layer * self.model.dims.n_text_head + head for layer, head in self.model.heads]
        weights = forced.attention(item, n_frames, heads)
        spread, mean = torch.std_mean(weights, dim=1, keepdim=True, correction=0)
        return ((weights - mean) / spread.clamp(min=1e-20))[:, :-1]


Timer = CalibratedTimer | WhisperTimer


def time_words(
    timer: Timer,
    windows: Windows,
    languages: Sequence[str],
    placed: PlacedWords,
    policy: Policy,
    keep_scores: bool = False,
) -> TimedWords:
    """Time each placed word: force the decoder to read the words, and let the timer follow its cross-attention.

    This is the one way in which words get times. `languages` has one for each recording.
    """
    model, vocabulary, firsts = timer.model, timer.model.vocabulary, windows.frames[placed.window, 0]
    used, starts, counts = np.unique(placed.window, return_index=True, return_counts=True)
    spans, spellings = np.column_stack([starts, starts + counts]), placed.spelling.tolist()
    spoken = windows.languages(languages)
    codes = {language: vocabulary.own_code(language, model.name) for language in set(spoken)}
    priors = prior_of(placed, firsts, policy) if placed.guided else None
    zeros, scores = np.zeros(len(placed)), dict[int, Scores]()
    timed = TimedWords(
        **vars(placed),
        times=np.zeros((len(placed), 2)),
        confidence=zeros,
        by_decoder=zeros.copy(),
        heard=np.full(len(placed), None),
        scores=scores,
    )

    def time_batch(batch: np.ndarray) -> None:
        some, rows = windows[used[batch]], indices(spans[batch])
        real = np.arange(counts[batch].max()) < counts[batch, None]
        encoded = some.encoded()
        memory = project_memory(model, encoded, Padding(some.padding[0]))  # a GPU works while Python spells
        each = zip(used[batch].tolist(), spans[batch].tolist(), strict=True)
        scripts = [write_script(vocabulary, codes[spoken[window]], spellings[a:b]) for window, (a, b) in each]
        prior = None
        if priors is not None:
            padded = np.full((*real.shape, priors.shape[1]), 0.5, np.float32)  # no word is of kind 0.5
            padded[real] = priors[rows]
            prior = to_device(padded, model.device)
        forced = force(model, memory, scripts)
        found = timer.time(some, encoded, forced, prior, keep_scores)
        scores.update(zip(used[batch].tolist(), found.scores, strict=False))
        times = in_order(found.times, some.duration_s, counts[batch])[real]
        timed.times[rows] = times.round(3) + FRAME_S * firsts[rows, None]
        timed.confidence[rows] = timed.by_decoder[rows] = found.confidence[real]
        if placed.guided:
            timed.confidence[rows] = with_letter_evidence(timed[rows], policy)
            _heed_rivals(timed, spans[batch, 0], timer, memory, forced, found, policy)

    list(windows[used].in_batches(model, time_batch, "Timing", in_threads=True))
    return timed


def _heed_rivals(
    timed: TimedWords,
    first_rows: np.ndarray,
    timer: Timer,
    memory: Memory,
    forced: ForcedPass,
    found: BatchTimes,
    policy: Policy,
) -> None:
    """Lower, in place, the confidence of a batch's words where the decoder hears others, and note those."""
    confidence = timed.confidence
    for item, word in beside_omissions(forced, found.rivals, timer.model.vocabulary, policy):
        if not word or found.confidence[item, word - 1] > policy.either_one:  # else the rival replaces that one
            confidence[first_rows[item] + word] = min(confidence[first_rows[item] + word], policy.either_one)
    rows = (first_rows[:, None] + np.arange(found.confidence.shape[1])).clip(max=len(timed) - 1)
    for rival in find_rivals(timer.model, memory, forced, found.rivals, confidence[rows] < timer.threshold, policy):
        row = rows[rival.item, rival.word]
        timed.heard[row] = rival.heard
        if rival.excess > 0:  # the odds are the threshold's at no excess, and fall with each nat
            odds = timer.threshold / (1 - timer.threshold) * np.exp(-rival.excess)
            confidence[row] = min(confidence[row], odds / (1 + odds))
