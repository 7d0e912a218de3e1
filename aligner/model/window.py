"""A window of audio, and what each model has made of it so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from aligner.audio.mel import STEP_S, log_mels
from aligner.audio.windows import RATE, quietest
from aligner.model.batching import batch_size, batched
from aligner.model.forward import Memory, encode, remember
from aligner.model.listen import Heard
from aligner.model.load import Model
from aligner.model.shelf import Shelf, Shelved

FRAME_S = 2 * STEP_S


@dataclass(eq=False)
class Window:
    start_s: float
    duration_s: float
    n_frames: int
    shelf: Shelf
    mels: dict[int, Shelved]  # by number of bands, since two models may differ in that
    encodings: dict[tuple[Model, bool], Shelved] = field(default_factory=dict)
    heard: Heard | None = None
    speech: np.ndarray | None = None  # for each frame, whether somebody speaks; None with no calibration

    @classmethod
    def all_of(cls, parts: Sequence[tuple[int, np.ndarray]], models: Iterable[Model], shelf: Shelf) -> list["Window"]:
        """A window for each (first sample, samples)."""
        windows = [cls(first / RATE, len(samples) / RATE, 0, shelf, {}) for first, samples in parts]
        for n_mels, device in {model.dims.n_mels: model.device for model in models}.items():
            for window, mel in zip(windows, log_mels([samples for _, samples in parts], n_mels, device), strict=True):
                window.n_frames, window.mels[n_mels] = len(mel) // 2, shelf.put(mel)
        return windows

    @property
    def speech_s(self) -> float | None:
        return None if self.speech is None else np.count_nonzero(self.speech) * FRAME_S

    def mel(self, model: Model) -> Tensor:
        return self.mels[model.dims.n_mels]()

    def split(self, first: int, last: int) -> list["Window"]:
        """Two windows, cut at the quietest frame in [first, last)."""
        mels = {n_mels: mel() for n_mels, mel in self.mels.items()}
        power = (10 ** (4 * next(iter(mels.values())).double())).mean(1).reshape(-1, 2).mean(1)
        cut = quietest(power.cpu().numpy(), first, last)
        parts = ((0, cut, cut * FRAME_S), (cut, self.n_frames, self.duration_s - cut * FRAME_S))
        return [
            Window(
                self.start_s + a * FRAME_S,
                duration_s,
                b - a,
                self.shelf,
                {n_mels: self.shelf.put(mel[2 * a : 2 * b]) for n_mels, mel in mels.items()},
            )
            for a, b, duration_s in parts
        ]


def encodings(model: Model, windows: Sequence[Window], short: bool = False) -> list[Tensor]:
    """The encoder's output for each window. It is computed once."""
    missing = [window for window in dict.fromkeys(windows) if (model, short) not in window.encodings]
    size = batch_size(model, frames_of(missing, short))
    for window, encoded in batched(lambda some: encode(model, [w.mel(model) for w in some], short), missing, size):
        window.encodings[model, short] = window.shelf.put(encoded)
    return [window.encodings[model, short]() for window in windows]


def frames_of(windows: Iterable[Window], short: bool) -> int:
    """About how many frames the longest of them is encoded in."""
    return max((window.n_frames + 100 for window in windows), default=1) if short else 1500


def memory_of(model: Model, windows: Sequence[Window], short: bool = False) -> Memory:
    return remember(model, encodings(model, windows, short))
