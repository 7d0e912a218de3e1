"""The table of windows, and the stages that make it: cutting the recordings, and Whisper's encoder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
from torch import Tensor

from aligner.audio.bulk import scan
from aligner.audio.windows import LONGEST, RATE
from aligner.base.progress import stage
from aligner.engine.batching import in_batches, room_of, side_by_side
from aligner.engine.mel import STEP_S, log_mels
from aligner.engine.model.forward import Memory, encode, encode_keeping, project_memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import WINDOW_FRAMES, Padding
from aligner.engine.policy import Policy
from aligner.engine.ragged import Ragged
from aligner.engine.request import Request
from aligner.engine.store import TensorStore
from aligner.engine.table import Table, objects
from aligner.errors import AlignerError

R = TypeVar("R")
FRAME_S = 2 * STEP_S
_MOST_WINDOWS = 2048
_WIDEST_SIDE_BY_SIDE = 512  # of a model. With a wider one, Ctrl-C would wait seconds for the other threads' windows


@dataclass(frozen=True)
class Windows(Table):
    """Stretches of up to 30 s, in order.

    All stages share one axis of 20 ms frames. On it the recordings lie end to end, with an empty frame after each.
    """

    recording: np.ndarray
    frames: np.ndarray  # [2]: the first, and one past the last
    duration_s: np.ndarray
    mel: np.ndarray  # keys in the store, one for each of `n_mels`
    encoding: np.ndarray  # the key of what `model`'s encoder made of it
    padding: np.ndarray  # and with which `Padding`
    language: np.ndarray  # the code of what is spoken, or "" for the recording's own
    store: TensorStore
    n_mels: tuple[int, ...]
    model: Model  # the one that times words

    @property
    def n_frames(self) -> np.ndarray:
        return self.frames[:, 1] - self.frames[:, 0]

    @property
    def bounds(self) -> np.ndarray:
        """[recordings + 1]: each recording's first frame, and then the length of the axis."""
        return np.append(self.frames[np.diff(self.recording, prepend=-1) > 0, 0], self.frames[-1, 1] + 1)

    def at(self, frames: np.ndarray) -> np.ndarray:
        """The window that holds each frame."""
        return np.searchsorted(self.frames[:, 0], frames, side="right") - 1

    def languages(self, of_recordings: Sequence[str]) -> list[str]:
        """The language of each window."""
        return np.where(self.language == "", objects(of_recordings)[self.recording], self.language).tolist()

    def mels(self, model: Model) -> Ragged:
        return self.store.get(self.mel[:, self.n_mels.index(model.dims.n_mels)])

    def encoded(self) -> Ragged:
        return self.store.get(self.encoding)

    def memory(self, model: Model) -> Memory:
        """What any model's decoder sees of a batch of windows."""
        if model is self.model:
            return project_memory(model, self.encoded(), Padding(self.padding[0]))
        return project_memory(model, encode(model, self.mels(model)))

    def parts(self, frames: np.ndarray) -> "Windows":
        """A new window, yet to be encoded, for each of the spans [parts, 2]. None may cross a window's edge."""
        whole = self[self.at(frames[:, 0])]
        own, mel = frames - whole.frames[:, :1], whole.mel.copy()
        for row, kind in np.ndindex(mel.shape):
            (steps,) = self.store.get(mel[row, kind : kind + 1])
            (mel[row, kind],) = self.store.put(Ragged.of(steps[2 * own[row, 0] : 2 * own[row, 1]]))
        duration_s = np.minimum(own[:, 1] * FRAME_S, whole.duration_s) - own[:, 0] * FRAME_S
        return replace(whole, frames=frames, duration_s=duration_s, mel=mel)

    def in_batches(
        self,
        model: Model,
        work: Callable[[np.ndarray], R],
        title: str | None = None,
        stepwise: bool = False,
        in_threads: bool = False,
    ) -> Iterator[tuple[np.ndarray, R]]:
        """Yield each batch of rows with what `work` makes of it. With a `title`, its progress is reported.

        The longest go first: ever larger tensors would never fit the holes that earlier ones leave. With
        `in_threads`, a CPU may work on several batches at once.
        """
        is_quick = model.device.type == "cpu" and model.dims.n_audio_state <= _WIDEST_SIDE_BY_SIDE
        n_frames = self.n_frames
        order = np.argsort(-n_frames, kind="stable")
        with stage(title if len(self) else None, len(self)) as advance:
            for padding in map(Padding, np.unique(self.padding)):
                rows = order[self.padding[order] == padding]
                frames = padding.length(int(n_frames[rows[0]])) if model is self.model else WINDOW_FRAMES
                size = batch_size(model, frames, stepwise)
                done = side_by_side(work, rows, size, advance) if in_threads and is_quick else []
                yield from done
                for batch, result in in_batches(work, rows[len(done) * size :], size):
                    yield batch, result
                    advance(len(batch))


class Listener(Protocol):
    """Is given the inputs of some of the encoder's `layers`, for each batch that has a window that is `wanted`."""

    layers: Sequence[int]
    wanted: np.ndarray

    def hear(self, rows: np.ndarray, mels: Ragged, states: list[Tensor]) -> None: ...


def batch_size(model: Model, frames: int = WINDOW_FRAMES, stepwise: bool = False) -> int:
    """Choose how many windows of so many frames to run at once. 30 s fill a CPU, except in stepwise decoding."""
    d = model.dims
    memory_bytes = 2 * d.n_text_layer * frames * d.n_text_state * model.dtype.itemsize
    if model.device.type != "cuda":
        return (
            int(np.clip((512 << 20) // memory_bytes, 1, 8 * WINDOW_FRAMES // frames))
            if stepwise
            else WINDOW_FRAMES // frames
        )
    working_bytes = frames * (frames * 50 + d.n_audio_state * 40)  # the read-out's tables, and the encoder's
    return int(np.clip(room_of(model.device) // 2 // (2 * memory_bytes + working_bytes), 1, _MOST_WINDOWS))


def cut_windows(
    requests: Sequence[Request], model: Model, transcriber: Model, store: TensorStore
) -> tuple[Windows, dict[int, AlignerError]]:
    """Read the recordings, cut them at pauses and store their log-mel features.

    The requests that can be read are numbered anew. The errors of the others are returned by their old numbers.
    """
    n_mels, most = tuple({model.dims.n_mels, transcriber.dims.n_mels}), batch_size(transcriber) * LONGEST
    rows: list[tuple[int, int]] = []  # each window's request and number of samples
    keys, held, errors, longest = [np.zeros((0, len(n_mels)), int)], list[np.ndarray](), {}, 0

    def store_mels(some: np.ndarray) -> np.ndarray:
        return np.column_stack([store.put(log_mels([held[i] for i in some], n, store.device)) for n in n_mels])

    def flush() -> None:
        keys.extend(found for _, found in in_batches(store_mels, np.arange(len(held)), len(held)))
        held.clear()

    scan([array for request in requests if (array := request.recording.held)])
    total_s = sum(request.recording.duration_hint or 0 for request in requests)
    with stage("Reading", total_s) as advance:
        for number, request in enumerate(requests):
            try:
                transcriber.vocabulary.own_code(request.language or "en", transcriber.name)  # or refuse it
                for _, samples in request.parts():
                    if (len(held) + 1) * (longest := max(longest, len(samples))) > most:
                        flush()
                        longest = len(samples)
                    held.append(samples)
                    rows.append((number, len(samples)))
                    advance(len(samples) / RATE)
            except AlignerError as error:
                errors[number] = error
    flush()
    owners, n_samples = np.array(rows, int).reshape(-1, 2).T
    kept = ~np.isin(owners, list(errors))
    recording = np.unique(owners[kept], return_inverse=True)[1]
    return windows_of(recording, n_samples[kept], np.concatenate(keys)[kept], store, n_mels, model), errors


def windows_of(
    recording: np.ndarray,
    n_samples: np.ndarray,
    mel: np.ndarray,
    store: TensorStore,
    n_mels: tuple[int, ...],
    model: Model,
) -> Windows:
    n_frames = -(-n_samples // round(RATE * FRAME_S))
    ends, unset = n_frames.cumsum() + recording, np.full(len(recording), -1)
    frames = np.column_stack([ends - n_frames, ends])
    padding, language = np.full_like(unset, Padding.WHOLE), np.full(len(recording), "", object)
    return Windows(recording, frames, n_samples / RATE, mel, unset, padding, language, store, n_mels, model)


def encode_windows(
    windows: Windows, padding: np.ndarray | Padding = Padding.WHOLE, listener: Listener | None = None
) -> Windows:
    """Run Whisper's encoder on each window; asynchronous on CUDA."""
    new = replace(windows, encoding=windows.encoding.copy(), padding=np.full(len(windows), padding))

    def work(rows: np.ndarray) -> np.ndarray:
        mels, own_padding = new[rows].mels(new.model), Padding(new.padding[rows[0]])
        if not (listener and listener.wanted[rows].any()):
            return new.store.put(encode(new.model, mels, own_padding))
        encoded, states = encode_keeping(new.model, mels, own_padding, listener.layers)
        listener.hear(rows, mels, states)
        return new.store.put(encoded)

    for rows, keys in new.in_batches(new.model, work, "Encoding", in_threads=True):
        new.encoding[rows] = keys
    return new


def encode_requests(
    windows: Windows, requests: Sequence[Request], pads_whole: bool, policy: Policy, listener: Listener | None = None
) -> Windows:
    """Encode each window with the least padding that can time its text. With no text, it is padded to 30 s."""
    n_chars = np.array([len(request.transcript.text) if request.transcript else 0 for request in requests])
    is_whole = (n_chars == 0) | pads_whole
    is_clip = (n_chars >= policy.shortest_clip) & (np.bincount(windows.recording) == 1)
    if windows.model.vocabulary.multilingual and not windows.model.hears_language_in_parts:
        is_clip &= np.array([bool(request.language) for request in requests])
    paddings = np.select([is_whole, is_clip], [Padding.WHOLE, Padding.CUT], Padding.ample_on(windows.model.device))
    return encode_windows(windows, paddings[windows.recording], listener)


def encode_for_transcribing(windows: Windows, wanted: np.ndarray) -> Windows:
    """Encode again those of the `wanted` windows that have too little padding to be transcribed."""
    again = wanted & (windows.padding == Padding.CUT)
    return replace_windows(windows, again, encode_windows(windows[again], Padding.ample_on(windows.model.device)))


def replace_windows(windows: Windows, old: np.ndarray, new: Windows) -> Windows:
    """Put the `new` windows in place of those that `old` marks."""
    joined = windows[~old] + new
    return joined[np.argsort(joined.frames[:, 0])]
