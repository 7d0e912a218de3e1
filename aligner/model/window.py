"""A window of audio, and what each model has made of it so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from aligner.audio.mel import STEP_S, log_mels
from aligner.audio.windows import RATE, quietest
from aligner.model.batching import batch_size, batched
from aligner.model.forward import Memory, encode, remember
from aligner.model.listen import Heard
from aligner.model.load import Model
from aligner.model.shelf import Shelf, Shelved, gather
from aligner.runtime.ragged import Ragged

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
    speech: bytes | None = None  # for each frame, 1 if somebody speaks; None with no calibration

    @classmethod
    def all_of(cls, parts: Sequence[tuple[int, np.ndarray]], models: Iterable[Model], shelf: Shelf) -> list["Window"]:
        """A window for each (first sample, samples)."""
        windows = [cls(first / RATE, len(samples) / RATE, 0, shelf, {}) for first, samples in parts]
        for n_mels, device in {model.dims.n_mels: model.device for model in models}.items():
            mels = shelf.put(log_mels([samples for _, samples in parts], n_mels, device))
            for window, mel in zip(windows, mels, strict=True):
                window.n_frames, window.mels[n_mels] = mel.length // 2, mel
        return windows

    @property
    def speech_s(self) -> float | None:
        return None if self.speech is None else self.speech.count(1) * FRAME_S

    def part(self, first: int, end: int) -> "Window":
        """A new window of these frames."""
        cut = {n_mels: Ragged.of(mel.fetch()[2 * first : 2 * end]) for n_mels, mel in self.mels.items()}
        mels = {n_mels: self.shelf.put(mel)[0] for n_mels, mel in cut.items()}
        duration_s = self.duration_s - first * FRAME_S if end == self.n_frames else (end - first) * FRAME_S
        return Window(self.start_s + first * FRAME_S, duration_s, end - first, self.shelf, mels)

    def split(self, first: int, last: int) -> list["Window"]:
        """Two windows, cut at the quietest frame in [first, last)."""
        mel = next(iter(self.mels.values())).fetch()
        power = (10 ** (4 * mel.double())).mean(1).reshape(-1, 2).mean(1)
        cut = quietest(power.cpu().numpy(), first, last)
        return [self.part(0, cut), self.part(cut, self.n_frames)]


def mels_of(model: Model, windows: Sequence[Window]) -> Ragged:
    return gather([window.mels[model.dims.n_mels] for window in windows], model.device)


def encode_once(model: Model, windows: Sequence[Window], short: bool = False) -> Iterator[Window]:
    """Encodes the windows that this model has not, and yields them. It does not wait for a GPU."""
    kind = (model, short)
    new = [window for window in dict.fromkeys(windows) if kind not in window.encodings]

    def work(some: Sequence[Window]) -> list[Shelved]:
        return some[0].shelf.put(encode(model, mels_of(model, some), short))

    for window, encoded in batched(work, new, batch_size(model, frames_of(new, short))):
        window.encodings[kind] = encoded
        yield window


def encodings(model: Model, windows: Sequence[Window], short: bool = False) -> Ragged:
    """The encoder's output for each window."""
    kind = (model, short)
    try:
        return gather([window.encodings[kind] for window in windows], model.device)
    except KeyError:
        list(encode_once(model, windows, short))
        return encodings(model, windows, short)


def frames_of(windows: Iterable[Window], short: bool) -> int:
    """About how many frames the longest of them is encoded in."""
    return max([window.n_frames for window in windows], default=0) + 100 if short else 1500


def memory_of(model: Model, windows: Sequence[Window], short: bool = False) -> Memory:
    return remember(model, encodings(model, windows, short))
