"""`Aligner` and `align`: their arguments, and loading the models."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import torch

from aligner.base.collector import resume_collections
from aligner.base.files import StrPath, adapter_files
from aligner.base.progress import Bars, Hook
from aligner.base.threads import N_DECODING_THREADS
from aligner.corpus.values import as_arguments
from aligner.engine.groups import Groups, limits_on
from aligner.engine.model.default import FOR_ALIGNING, default_for_transcribing
from aligner.engine.model.load import load_model, pick_device
from aligner.engine.request import Outcome, Request, open_request
from aligner.engine.timing.choose import choose_timer
from aligner.engine.timing.timer import CalibratedTimer
from aligner.engine.warm import warm_up
from aligner.errors import AlignerError
from aligner.formats.results.origin import identified
from aligner.options import Options
from aligner.pipeline import Pipeline
from aligner.result import Alignment
from aligner.tasks.many import raising, with_ids
from aligner.tasks.stream.stream import Stream
from aligner.text.language import load_identifier_ahead, may_need_identifier
from aligner.version import VERSION

if TYPE_CHECKING:
    from aligner.tasks.sync.file import SubtitleFile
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
        progress: bool | Hook = False,
    ) -> None:
        """`progress` is True for bars on standard error, or a function of a stage's name, work done and total."""
        self._pipeline = _reporting(load_pipeline(model, device, timing, calibration, adapter, precision), progress)
        settings = (model, str(device), timing, calibration, adapter, precision)
        self._loaded_from = (VERSION, settings, _written(model, calibration, adapter))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle its settings and not its weights, so that `datasets` can hash it and a worker loads its own."""
        return (_unpickled, self._loaded_from) if hasattr(self, "_loaded_from") else super().__reduce_ex__(protocol)

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Aligner":
        """Wrap a pipeline that is loaded already, perhaps with a stage or a threshold changed."""
        aligner = cls.__new__(cls)
        aligner._pipeline = pipeline
        return aligner

    @property
    def made_with(self) -> dict[str, Any]:
        """The version, model, calibration and precision, as each result records them."""
        return dict(self._pipeline.made_with)

    @property
    def device(self) -> torch.device:
        return self._pipeline.transcriber.device

    def align(self, audio: Any, transcript: StrPath | None = None, **options: Unpack[Options]) -> Alignment:
        """`audio` is a path, "-", bytes, a file or an array. `transcript` is text, a Path, or None to transcribe."""
        return self._finish(_open(audio, transcript, options))

    def align_many(
        self,
        items: Iterable[Sequence[Any] | Mapping[str, Any]],
        *,
        on_error: Literal["raise", "yield"] = "raise",
        **options: Unpack[Options],
    ) -> Iterator[Alignment | AlignerError]:
        """Results in the items' order, made as they are asked for, with neighbouring items sharing batches.

        An item is (audio, transcript), or a mapping of `align`'s arguments and any `id`; `options` are their defaults.
        With `on_error="yield"`, a bad item's error takes its result's place.
        """
        return raising(self._all(items, options), on_error)

    def align_table(
        self, table: Any, audio: str = "audio", text: str | None = "text", **options: Unpack[Options]
    ) -> Any:
        """A `pyarrow.Table` with the columns of a merged file added. `audio` and `text` name its own."""
        from aligner.tasks.table import align_table

        return align_table(table, audio, text, lambda items: self._all(items, options))

    def align_cuts(self, cuts: Iterable[Any], **options: Unpack[Options]) -> Any:
        """A lhotse `CutSet` like `cuts`, whose supervisions have word times and any speakers that were asked for."""
        from aligner.tasks.cuts import align_cuts

        return align_cuts(cuts, lambda items: self._all(items, options), options.get("language"))

    def stream(self, text: StrPath, *, language: str | None = None, sample_rate: int = 16_000) -> Stream:
        """Follows `text` as it is spoken: `feed` the stream with sound, and then `finish` it."""
        return Stream(self._pipeline, text, language, sample_rate)

    def retime(self, audio: Any, asr_result: Any, **options: Unpack[Options]) -> Any:
        """Another engine's result, such as openai-whisper's or WhisperX's, in the same structure with our times."""
        from aligner.formats.asr.retime import retime
        from aligner.tasks.retime import transcript_of

        def align_segments(segments: Sequence[tuple[Any, Any, str]], their_language: str | None) -> Alignment:
            request = _open(audio, None, options | {"language": options.get("language") or their_language})
            return self._finish(replace(request, transcript=transcript_of(segments)))

        return retime(asr_result, align_segments)

    def retime_many(
        self,
        items: Iterable[Sequence[Any]],
        *,
        on_error: Literal["raise", "yield"] = "raise",
        **options: Unpack[Options],
    ) -> Iterator[Any]:
        """As `retime` for each (audio, asr_result), in order and in shared batches. `on_error` is `align_many`'s."""
        from aligner.tasks.retime import retime_all

        shared: Any = options | {"lines": None}  # its segments are the lines
        return raising(retime_all(items, lambda own: self._all(own, shared), options.get("language")), on_error)

    def sync(self, audio: Any, subtitles: "StrPath | SubtitleFile", **options: Unpack[Options]) -> "Synced":
        """Puts `subtitles`, as text or a Path, in step with the recording. They may be translated or of another cut."""
        return self.sync_many(audio, [subtitles], **options)[0]

    def sync_many(
        self, audio: Any, subtitles: "Iterable[StrPath | SubtitleFile]", **options: Unpack[Options]
    ) -> "list[Synced]":
        """As `sync`, for several subtitle files of one recording, which is encoded only once."""
        from aligner.tasks.sync.file import open_subtitles
        from aligner.tasks.sync.run import sync_all

        if isinstance(subtitles, str | os.PathLike):
            raise TypeError("sync_many takes a list of subtitles; sync takes one")
        request = open_request(audio, **options)
        files = [open_subtitles(each, options.get("encoding")) for each in subtitles]
        return list(sync_all(self._pipeline, request, files))

    def run(self, requests: Sequence[Request | AlignerError]) -> list[Outcome]:
        """Align requests that are open already, in one batch. This is for callers that queue their own."""
        return self._pipeline.run(requests)

    def _all(self, items: Iterable[Any], options: Options) -> Iterator[Outcome]:
        return with_ids(items, lambda plain: self._each(plain, options))

    def _each(self, items: Iterable[Any], options: Options) -> Iterator[Outcome]:
        pool, opened = ThreadPoolExecutor(N_DECODING_THREADS), Groups(items, options)
        groups = opened.of(*limits_on(self.device), pool)
        try:
            group = next(groups, [])
            while group:
                ahead = next(groups, [])  # it is opened, and starts decoding, before this one runs
                outcomes = self._pipeline.run(group)
                group.clear()
                for outcome in outcomes:
                    yield outcome if isinstance(outcome, AlignerError) else identified(outcome)
                group = ahead
        finally:
            if not sys.is_finalizing():  # as it is for results that were never all read, when the pool's module is gone
                pool.shutdown(cancel_futures=True)
        if opened.failure:
            raise opened.failure

    def _finish(self, request: Request) -> Alignment:
        (outcome,) = self._pipeline.run([request])
        if isinstance(outcome, AlignerError):
            raise outcome
        return identified(outcome)


def load_pipeline(
    model: StrPath = "base",
    device: str | torch.device = "auto",
    timing: str = "calibrated",
    calibration: StrPath | None = None,
    adapter: StrPath | None = None,
    precision: str = "auto",
) -> Pipeline:
    """Load the model and what times its words, and on a GPU compile the kernels."""
    _use_one_thread_after_forks()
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
    resume_collections()
    return Pipeline(loaded, timer, made_with)


def align(
    audio: Any,
    transcript: StrPath | None = None,
    *,
    model: StrPath | None = None,
    device: str | torch.device = "auto",
    timing: str = "calibrated",
    calibration: StrPath | None = None,
    adapter: StrPath | None = None,
    precision: str = "auto",
    progress: bool | Hook = False,
    **options: Unpack[Options],
) -> Alignment:
    """Takes the arguments of `Aligner` and of `Aligner.align`. The model stays loaded for the next call.

    The model is `base`, or to transcribe, `turbo` on a GPU and `small` on a CPU.
    """
    request = _open(audio, transcript, options)
    if request.transcript and may_need_identifier(request.transcript.lines):
        load_identifier_ahead()
    if model is None and transcript is None and calibration is None and adapter is None:  # those two are for `base`
        picked = pick_device(str(device))
        model = default_for_transcribing(picked)
        device = picked
    elif model is None:
        model = FOR_ALIGNING
    settings: list[Any] = [os.fspath(model), device, timing, calibration, adapter, precision]
    pipeline = _latest(_written(model, calibration, adapter), *settings)
    return Aligner.of(_reporting(pipeline, progress))._finish(request)


def _open(audio: Any, transcript: StrPath | None, options: Mapping[str, Any]) -> Request:
    return open_request(transcript=transcript, **{**options, **as_arguments(audio)})


@lru_cache(maxsize=2)
def _unpickled(version: str, settings: tuple[Any, ...], written: tuple[float | None, ...]) -> Aligner:
    """Load a model once in each process. The other arguments make a pickle differ when its results may."""
    model, device, timing, calibration, adapter, precision = settings
    return Aligner(model, device=device, timing=timing, calibration=calibration, adapter=adapter, precision=precision)


def _written(model: StrPath, calibration: StrPath | None, adapter: StrPath | None) -> tuple[float | None, ...]:
    files = (model, calibration, *adapter_files(adapter))
    return tuple(os.path.getmtime(path) if path and os.path.exists(path) else None for path in files)


@lru_cache(maxsize=1)
def _latest(written: tuple[float | None, ...], *settings: Any) -> Pipeline:
    """`written` is in the key so that a file that has changed is loaded again."""
    return load_pipeline(*settings)


def _reporting(pipeline: Pipeline, progress: bool | Hook) -> Pipeline:
    return replace(pipeline, progress=Bars() if progress is True else progress or None)


@cache
def _use_one_thread_after_forks() -> None:
    """Have a forked child run torch on one thread. It inherits none of OpenMP's, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
