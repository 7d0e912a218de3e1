"""`Aligner` and `align`: their arguments, and loading the models."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import torch

from aligner.base.files import StrPath, adapter_files
from aligner.engine.forks import use_one_thread_after_forks
from aligner.engine.groups import Groups
from aligner.engine.model.load import load_model, pick_device
from aligner.engine.request import Request, open_request
from aligner.engine.timing.choose import choose_timer
from aligner.engine.timing.timer import CalibratedTimer
from aligner.engine.warm import warm_up
from aligner.errors import AlignerError
from aligner.formats.results.origin import identified
from aligner.pipeline import Pipeline
from aligner.result import Alignment
from aligner.tasks.stream.stream import Stream
from aligner.text.transcript import Transcript
from aligner.version import VERSION

if TYPE_CHECKING:
    from aligner.tasks.sync.synced import Synced


class Aligner:
    """A loaded model. Threads may share one."""

    def __init__(
        self,
        model: StrPath = "base",
        *,
        device: str | torch.device = "auto",
        timing: str = "calibrated",
        calibration: StrPath | None = None,
        adapter: StrPath | None = None,
        precision: str = "auto",
        progress: bool = False,
    ) -> None:
        use_one_thread_after_forks()
        loaded = load_model(
            os.fspath(model), pick_device(str(device)), precision, None if adapter is None else os.fspath(adapter)
        )
        timer = choose_timer(loaded, timing, None if calibration is None else Path(calibration), precision)
        card = timer.calibration.card if isinstance(timer, CalibratedTimer) else None
        made_with: dict[str, Any] = {"version": VERSION, "model": loaded.name, "timing": timing}
        made_with["calibration"] = card and card.name
        made_with["precision"] = loaded.precision
        if timer.model is not loaded:
            made_with["timing_model"] = timer.model.name
        if timer.model.precision != loaded.precision:
            made_with["timing_precision"] = timer.model.precision
        if loaded.adapter:
            fitted = card is not None and card.fingerprint == loaded.fingerprint
            made_with |= {"adapter": loaded.adapter, "adapter_calibrated": fitted}
        if loaded.device.type == "cuda" and isinstance(timer, CalibratedTimer):
            warm_up(timer.model, timer.calibration)
        self._pipeline = Pipeline(loaded, timer, made_with, progress)

    def align(
        self,
        audio: Any,
        transcript: StrPath | None = None,
        *,
        language: str | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
        audio_stream: int | None = None,
        encoding: str | None = None,
        tier: str | Sequence[str] | None = None,
        speaker: Mapping[str, int] | None = None,
        lines: Literal["typed", "sentences", "paragraphs"] = "typed",
        phones: bool = False,
        dictionary: StrPath | None = None,
        scores: bool = False,
    ) -> Alignment:
        """`audio` is a path, "-", bytes, a file or an array. `transcript` is text, a Path, or None to transcribe."""
        request = open_request(
            audio,
            transcript,
            language=language,
            encoding=encoding,
            tier=tier,
            speaker=speaker,
            lines=lines,
            phones=phones,
            dictionary=dictionary,
            scores=scores,
            sample_rate=sample_rate,
            channel=channel,
            audio_stream=audio_stream,
        )
        return self._finish(request)

    def align_many(
        self,
        items: Iterable[Sequence[Any] | Mapping[str, Any]],
        *,
        on_error: Literal["raise", "yield"] = "raise",
        **options: Any,
    ) -> Iterator[Alignment | AlignerError]:
        """Results in the items' order, made as they are asked for, with neighbouring items sharing batches.

        An item is (audio, transcript), or a mapping of `align`'s arguments; `options` are their defaults.
        With `on_error="yield"`, a bad item's error takes its result's place.
        """
        if on_error not in ("raise", "yield"):
            raise ValueError(f'on_error must be "raise" or "yield", not {on_error!r}')
        return self._each(items, options, on_error == "raise")

    def stream(self, text: StrPath, *, language: str | None = None, sample_rate: int = 16_000) -> Stream:
        """Follows `text` as it is spoken: `feed` the stream with sound, and then `finish` it."""
        return Stream(self._pipeline, text, language, sample_rate)

    def retime(self, audio: Any, asr_result: Any, *, language: str | None = None, **options: Any) -> Any:
        """Another engine's result, such as openai-whisper's or WhisperX's, in the same structure with our times.

        `options` are `sample_rate`, `channel` and `audio_stream`, as for `align`.
        """
        from aligner.formats.asr.retime import retime

        def align_segments(segments: Sequence[tuple[Any, Any, str]], their_language: str | None) -> Alignment:
            request = open_request(audio, language=language or their_language, **options)
            return self._finish(replace(request, transcript=Transcript.plain("\n".join(text for *_, text in segments))))

        return retime(asr_result, align_segments)

    def sync(
        self,
        audio: Any,
        subtitles: StrPath,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        audio_stream: int | None = None,
        encoding: str | None = None,
    ) -> "Synced":
        """Puts `subtitles`, as text or a Path, in step with the recording. They may be translated or of another cut."""
        from aligner.tasks.sync.file import open_subtitles
        from aligner.tasks.sync.run import sync

        request = open_request(audio, sample_rate=sample_rate, channel=channel, audio_stream=audio_stream)
        return sync(self._pipeline, request, open_subtitles(subtitles, encoding))

    def _each(self, items: Iterable[Any], options: dict[str, Any], strict: bool) -> Iterator[Alignment | AlignerError]:
        pool, opened = ThreadPoolExecutor(max(1, min(12, 3 * torch.get_num_threads() // 4))), Groups(items, options)
        groups = opened.of(*((2 * 3600, 4096) if self._pipeline.transcriber.device.type == "cuda" else (240, 16)), pool)
        try:
            group = next(groups, [])
            while group:
                ahead = next(groups, [])  # it is opened, and starts decoding, before this one runs
                outcomes = self._pipeline.run(group)
                group.clear()
                for outcome in outcomes:
                    if strict and isinstance(outcome, AlignerError):
                        raise outcome
                    yield outcome if isinstance(outcome, AlignerError) else identified(outcome)
                group = ahead
        finally:
            pool.shutdown(cancel_futures=True)
        if opened.failure:
            raise opened.failure

    def _finish(self, request: Request) -> Alignment:
        (outcome,) = self._pipeline.run([request])
        if isinstance(outcome, AlignerError):
            raise outcome
        return identified(outcome)


def align(
    audio: Any,
    transcript: StrPath | None = None,
    *,
    model: StrPath = "base",
    device: str | torch.device = "auto",
    timing: str = "calibrated",
    calibration: StrPath | None = None,
    adapter: StrPath | None = None,
    precision: str = "auto",
    progress: bool = False,
    **options: Any,
) -> Alignment:
    """Takes the arguments of `Aligner` and of `Aligner.align`. The model stays loaded for the next call."""
    request = open_request(audio, transcript, **options)
    files = (model, calibration, *adapter_files(adapter))
    written = tuple(os.path.getmtime(path) if path and os.path.exists(path) else None for path in files)
    settings: dict[str, Any] = {"device": device, "timing": timing, "calibration": calibration, "precision": precision}
    settings["adapter"] = adapter
    return _latest(written, os.fspath(model), progress=progress, **settings)._finish(request)


@lru_cache(maxsize=1)
def _latest(written: tuple[float | None, ...], model: str, **settings: Any) -> Aligner:
    """`written` is in the key so that a file that has changed is loaded again."""
    return Aligner(model, **settings)
