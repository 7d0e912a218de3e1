"""Run the voice head: on a recording while it is encoded, and on samples of known voices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.audio.windows import cut
from aligner.engine.diarization import policy
from aligner.engine.diarization.asked import Sample
from aligner.engine.mel import log_mels
from aligner.engine.model.forward import encode_keeping
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.voice import HOP, VoiceHead
from aligner.engine.ragged import Ragged, sizes, to_device
from aligner.engine.table import indices
from aligner.errors import AudioError


@dataclass(frozen=True)
class Track:
    """The voice vectors of one recording."""

    vectors: Tensor  # [rows, width]
    row_of_frame: np.ndarray

    def summed(self, times: np.ndarray) -> np.ndarray:
        """[spans, width]: the vectors' sum over each of the spans [spans, 2], with both in seconds."""
        frames = (times / FRAME_S).round().astype(int)
        frames[:, 0] = frames[:, 0].clip(0, len(self.row_of_frame) - 1)
        frames[:, 1] = frames[:, 1].clip(frames[:, 0] + 1, len(self.row_of_frame))
        lengths, device = frames[:, 1] - frames[:, 0], self.vectors.device
        rows, firsts = self.row_of_frame[indices(frames)], lengths.cumsum() - lengths
        sums = F.embedding_bag(to_device(rows, device), self.vectors, to_device(firsts, device), mode="sum")
        return sums.float().mul_(FRAME_S).cpu().numpy()


class VoiceListener:
    """Runs the head on the windows of the `wanted` recordings, and keeps its vectors in their store."""

    def __init__(self, head: VoiceHead, windows: Windows, wanted: Sequence[bool]) -> None:
        self.layers: Sequence[int] = head.layers
        self.wanted = np.array(wanted)[windows.recording]
        self._head, self._windows, self._keys = head, windows, np.full(len(windows), -1)

    def hear(self, rows: np.ndarray, mels: Ragged, states: list[Tensor]) -> None:
        n_frames = self._windows.n_frames[rows]
        vectors = self._head(mels.values, states, sizes(n_frames.tolist(), mels.values.device))
        self._keys[rows] = self._windows.store.put(Ragged(vectors.half(), (-(-n_frames // HOP)).tolist()))

    def track(self, recording: int) -> Track:
        own = self._windows.recording == recording
        vectors, n_frames = self._windows.store.get(self._keys[own]).values, self._windows.n_frames[own]
        firsts = np.arange(len(n_frames)) * vectors.shape[1] * HOP
        return Track(vectors.flatten(0, 1), indices(np.column_stack([firsts, firsts + n_frames])) // HOP)


def voiceprint(samples: Sequence[Sample], model: Model, calibration: Calibration) -> tuple[np.ndarray, float]:
    """The sum of the voice vectors over the speech in one person's samples, and its length in seconds."""
    for sample in samples:
        if calibration.voice not in sample.heard:
            sample.heard[calibration.voice] = _heard(sample, model, calibration)
    sums, seconds = zip(*(sample.heard[calibration.voice] for sample in samples), strict=True)
    return np.sum(sums, 0), sum(seconds)


def _heard(sample: Sample, model: Model, calibration: Calibration) -> tuple[np.ndarray, float]:
    assert calibration.voice
    spoken = []
    for _, window in cut([sample.samples]):
        mels = log_mels([window], model.dims.n_mels, model.device)
        encoded, states = encode_keeping(model, mels, Padding.ample_on(model.device), calibration.voice.layers)
        n_frames = mels.lengths[0] // 2
        is_speech = calibration.speech(encoded.values[:, :n_frames])[0] > 0
        vectors = calibration.voice(mels.values, states, sizes([n_frames], model.device))[0]
        spoken.append(vectors.repeat_interleave(HOP, 0)[:n_frames][is_speech].float())
    speech = torch.cat(spoken)
    if (seconds := len(speech) * FRAME_S) < policy.SHORTEST_SAMPLE_S:
        raise AudioError(f"{sample.name} holds {seconds:.1f} s of speech; give a few seconds")
    return speech.sum(0).cpu().numpy() * FRAME_S, seconds
