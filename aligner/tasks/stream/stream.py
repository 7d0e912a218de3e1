"""`Aligner.stream`: sound in pieces, and words as they become final."""

from typing import Any

import numpy as np
import soxr

from aligner.audio.array import float_scale
from aligner.audio.source import SAMPLE_RATE, Samples
from aligner.engine.model.windows import FRAME_S
from aligner.engine.request import open_request
from aligner.engine.timing.timer import CalibratedTimer
from aligner.engine.words import Words
from aligner.errors import AudioError, ModelError, option
from aligner.formats.results.columns import with_times
from aligner.formats.results.verdict import verdict_of
from aligner.pipeline import Pipeline
from aligner.result import Alignment, Untranscribed, Word
from aligner.tasks.stream.follow import Follower
from aligner.tasks.stream.policy import StreamPolicy

_FRAME = round(FRAME_S * SAMPLE_RATE)
_NAME = "the stream's samples"
_MOST_CHANNELS = 8


class Stream:
    """Follows one text as it is spoken. It is for one thread at a time, and a model may serve many."""

    def __init__(
        self, pipeline: Pipeline, text: Any, language: str | None, sample_rate: int, pace: StreamPolicy | None = None
    ) -> None:
        if text is None:
            raise TypeError("a stream follows a text, so it needs one")
        if not (isinstance(pipeline.timer, CalibratedTimer) and pipeline.timer.calibration.letters):
            raise ModelError(f"a stream needs {option('timing', 'calibrated')}, and a calibration with a letter head")
        # A request checks the text and the options. Its sound is never read.
        request = open_request(np.zeros(1, np.float32), text, language=language, sample_rate=sample_rate)
        assert request.transcript
        pipeline.transcriber.vocabulary.own_code(request.language or "en", pipeline.transcriber.name)  # or refuse it
        self._transcript, self._pipeline, self._pace = request.transcript, pipeline, pace or StreamPolicy()
        self._follower = Follower(pipeline, request, Words.of([request.transcript]), self._pace)
        self._intake = Intake(sample_rate)
        self._held: Samples = np.zeros(0, np.float32)  # from the window's start on
        self._n_seen = 0  # how many of those the follower has heard
        self._n_dropped = 0  # and how many came before them
        self._result: Alignment | None = None

    def feed(self, samples: Any) -> list[Word]:
        """The words that have become final, in the text's order. Those that were passed over have no times.

        `samples` is an array or tensor of floats or int16, or the bytes of 16-bit PCM, of any length.
        """
        if self._result:
            raise AudioError("the stream is finished; start another for more sound")
        words, pace = self._follower.ledger.words, self._pace
        n_given, self._held = len(words), np.concatenate([self._held, self._intake.take(samples)])
        while len(self._held) - self._n_seen >= max(pace.hop * _FRAME, self._n_seen // pace.most_steps):
            self._step(min(len(self._held), self._n_seen + pace.most_new * _FRAME), is_last=False)
        return words[n_given:]

    @property
    def repeats(self) -> tuple[Untranscribed, ...]:
        """The repeats and false starts so far. Each comes with the word after it, and is in the whole result too."""
        return tuple(self._follower.ledger.stumbles)

    def finish(self) -> Alignment:
        """The whole result. Its words start with those that `feed` has given."""
        self._result = self._result or self._finish()
        return self._result

    def _step(self, n_samples: int, is_last: bool) -> None:
        n_done = self._follower.step(self._held[:n_samples], is_last) * _FRAME
        self._held, self._n_seen = self._held[n_done:], n_samples - n_done
        self._n_dropped += n_done

    def _finish(self) -> Alignment:
        follower, ledger = self._follower, self._follower.ledger
        self._held = np.concatenate([self._held, self._intake.flush()])
        if not len(self._held):
            raise AudioError("the stream has had no sound")
        heard_s = round((self._n_dropped + len(self._held)) / SAMPLE_RATE, 3)
        self._step(len(self._held), is_last=True)
        duration_s = max(heard_s, ledger.end_s)  # which may have been rounded up
        ledger.close()
        gaps = ledger.untranscribed(duration_s)
        return Alignment(
            audio=None,
            language=follower.language,
            duration=duration_s,
            verdict=verdict_of(ledger.words, gaps, ledger.vouched_share(gaps)),
            made_with=dict(self._pipeline.made_with),
            text=self._transcript.text,
            words=tuple(ledger.words),
            lines=tuple(with_times(self._transcript.lines, ledger.words)),
            untranscribed=tuple(gaps),
            source=self._transcript.source,
        )


class Intake:
    """A piece may be too short or quiet to show its scale or its channels, so unlike a whole array's they are fixed."""

    def __init__(self, sample_rate: int) -> None:
        self._resampler = None if sample_rate == SAMPLE_RATE else soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)
        self._odd_byte = b""

    def take(self, piece: Any) -> Samples:
        if isinstance(piece, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(piece)
            piece, self._odd_byte = np.frombuffer(data, "<i2", len(data) // 2), data[len(data) // 2 * 2 :]
        samples = _mono(_scaled(piece))
        return self._resampler.resample_chunk(samples) if self._resampler else samples

    def flush(self) -> Samples:
        nothing = np.zeros(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing


def _scaled(piece: Any) -> Samples:
    if hasattr(piece, "detach"):
        piece = (piece.float() if piece.is_floating_point() else piece).detach().cpu()
    samples = np.asarray(piece)
    if samples.dtype.kind == "i" and samples.itemsize in (2, 4):
        return samples.astype(np.float32) / np.float32(2 ** (8 * samples.itemsize - 1))
    if samples.dtype.kind != "f":
        kind = samples.dtype if samples.ndim else type(piece).__name__
        raise AudioError(f"{_NAME} must be floats, int16, int32 or the bytes of 16-bit PCM, not {kind}")
    if not np.isfinite(peak := float(np.abs(samples).max(initial=0))):
        raise AudioError(f"{_NAME}: some are NaN or infinite")
    if float_scale(peak) > 1:
        raise AudioError(f"{_NAME}: floats must lie between -1 and 1, and these reach {peak:g}")
    return samples.astype(np.float32)


def _mono(samples: Samples) -> Samples:
    if samples.ndim == 1:
        return samples
    if samples.ndim == 2 and 0 < samples.shape[1] <= _MOST_CHANNELS:
        return samples.mean(1)
    if samples.ndim == 2 and 0 < samples.shape[0] <= _MOST_CHANNELS:
        return samples.mean(0)
    raise AudioError(f"{_NAME} must be [frames] or [frames, channels], not {list(samples.shape)}")
