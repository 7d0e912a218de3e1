"""A window of audio, and what each model has made of it so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from aligner.audio.mel import STEP_S, log_mel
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
    def of(cls, first_sample: int, samples: np.ndarray, models: Iterable[Model], shelf: Shelf) -> "Window":
        devices = {model.dims.n_mels: model.device for model in models}
        mels = {n_mels: log_mel(samples, n_mels, device) for n_mels, device in devices.items()}
        n_frames = next(iter(mels.values())).shape[1] // 2
        return cls(
            first_sample / RATE, len(samples) / RATE, n_frames, shelf, {n: shelf.put(m) for n, m in mels.items()}
        )

    def mel(self, model: Model) -> Tensor:
        return self.mels[model.dims.n_mels]()

    def split(self, first: int, last: int) -> list["Window"]:
        """Two windows, cut at the quietest frame in [first, last)."""
        mels = {n_mels: mel() for n_mels, mel in self.mels.items()}
        power = (10 ** (4 * next(iter(mels.values())).double())).mean(0).reshape(-1, 2).mean(1)
        cut = quietest(power.cpu().numpy(), first, last)
        parts = ((0, cut, cut * FRAME_S), (cut, self.n_frames, self.duration_s - cut * FRAME_S))
        return [
            Window(
                self.start_s + a * FRAME_S,
                duration_s,
                b - a,
                self.shelf,
                {n_mels: self.shelf.put(mel[:, 2 * a : 2 * b]) for n_mels, mel in mels.items()},
            )
            for a, b, duration_s in parts
        ]


def encodings(model: Model, windows: Sequence[Window], short: bool = False) -> list[Tensor]:
    """The encoder's output for each window. It is computed once."""
    missing = [window for window in dict.fromkeys(windows) if (model, short) not in window.encodings]
    for window, encoded in batched(
        lambda batch: encode(model, [w.mel(model) for w in batch], short), missing, batch_size(model)
    ):
        window.encodings[model, short] = window.shelf.put(encoded)
    return [window.encodings[model, short]() for window in windows]


def memory_of(model: Model, windows: Sequence[Window], short: bool = False) -> Memory:
    return remember(model, encodings(model, windows, short))
