"""The Aligner: it loads the models and calls the stages in order."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import torch

from aligner.assemble import assemble
from aligner.collector import seldom_collecting
from aligner.dealing.segments import Segment
from aligner.dealing.trial import Trials
from aligner.errors import AlignerError
from aligner.job import Job, open_job
from aligner.model.load import load_model, pick_device
from aligner.model.shelf import Shelf
from aligner.result import Alignment
from aligner.runtime.files import StrPath, adapter_files
from aligner.runtime.forks import use_one_thread_after_forks
from aligner.stages import Stages
from aligner.supply import Supply
from aligner.text.transcript import Transcript
from aligner.timing.choose import choose_timer
from aligner.timing.timer import CalibratedTimer
from aligner.version import VERSION

_SECOND_LOOKS = 3  # rounds that may cut a window at speech that the first pass skipped
_MOST_ROUNDS = 8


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
        listener = load_model(
            os.fspath(model), pick_device(str(device)), precision, None if adapter is None else os.fspath(adapter)
        )
        timer = choose_timer(listener, timing, None if calibration is None else Path(calibration), precision)
        self._stages = Stages(listener, timer, progress)
        self._on_gpu = listener.device.type == "cuda"
        self._busy = seldom_collecting if self._on_gpu else nullcontext
        self._made_with: dict[str, Any] = {
            "version": VERSION,
            "model": listener.name,
            "timing": timing,
            "calibration": timer.calibration.card.name if isinstance(timer, CalibratedTimer) else None,
        } | ({} if timer.model is listener else {"timing_model": timer.model.name})
        if listener.adapter:
            fitted = isinstance(timer, CalibratedTimer) and timer.calibration.card.fingerprint == listener.fingerprint
            self._made_with |= {"adapter": listener.adapter, "adapter_calibrated": fitted}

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
        tier: str | None = None,
        scores: bool = False,
    ) -> Alignment:
        """`audio` is a path, an array or a tensor. `transcript` is text, a Path, or None to transcribe."""
        job = open_job(
            audio,
            transcript,
            language=language,
            encoding=encoding,
            tier=tier,
            scores=scores,
            sample_rate=sample_rate,
            channel=channel,
            audio_stream=audio_stream,
        )
        return self._finish(job)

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

    def retime(self, audio: Any, asr_result: Any, *, language: str | None = None, **options: Any) -> Any:
        """A result of openai-whisper, faster-whisper, WhisperX or transformers, in the same structure with our times.

        `options` are `sample_rate`, `channel` and `audio_stream`, as for `align`.
        """
        from aligner.interop.retime import retime

        def align_segments(segments: Sequence[Segment], their_language: str | None) -> Alignment:
            job = open_job(audio, language=language or their_language, **options)
            job.transcript, job.segments = Transcript.plain("\n".join(text for *_, text in segments)), segments
            return self._finish(job)

        return retime(asr_result, align_segments)

    def _each(self, items: Iterable[Any], options: dict[str, Any], strict: bool) -> Iterator[Alignment | AlignerError]:
        pool, supply = ThreadPoolExecutor(max(1, min(8, torch.get_num_threads() // 2))), Supply(items, options)
        groups = supply.groups(*((4 * 3600, 4096) if self._on_gpu else (240, 16)), pool)
        try:
            with self._busy():
                group = next(groups, [])
            while group:
                with self._busy():
                    ahead = next(groups, [])  # it is opened, and starts decoding, before this one runs
                    outcomes = self._run(group)
                    group.clear()
                for outcome in outcomes:
                    if strict and isinstance(outcome, AlignerError):
                        raise outcome
                    yield outcome
                group = ahead
        finally:
            pool.shutdown(cancel_futures=True)
        if supply.failure:
            raise supply.failure

    def _finish(self, job: Job) -> Alignment:
        with self._busy():
            (outcome,) = self._run([job])
        if isinstance(outcome, AlignerError):
            raise outcome
        return outcome

    @torch.inference_mode()
    def _run(self, group: Sequence[Job | AlignerError]) -> list[Alignment | AlignerError]:
        stages, trials = self._stages, Trials(self._stages.listener)
        with closing(Shelf(stages.listener.device)) as shelf:
            jobs = stages.cut([job for job in group if isinstance(job, Job)], shelf)
            jobs = stages.try_without_listening(jobs)
            stages.encode(jobs)
            stages.find_languages(jobs)
            for look in range(_MOST_ROUNDS):  # a later round redoes only the windows that the one before it changed
                if not jobs:
                    break
                stages.encode(jobs)
                stages.listen(jobs)
                stages.deal(jobs, trials)
                crowded = [job for job in jobs if stages.split_crowded(job, may_split=look < _MOST_ROUNDS - 1)]
                jobs = [job for job in jobs if job not in crowded]
                stages.time(jobs)
                jobs = crowded + [
                    job
                    for job in jobs
                    if stages.forget_inventions(job)
                    or (look < _SECOND_LOOKS and stages.split_at_skipped_speech(job))
                    or stages.strike_soundless(job)
                ]
        finished = [job for job in group if isinstance(job, Job) and not job.error]
        results = iter(assemble(finished, stages.timer.threshold, self._made_with))
        return [job.error or next(results) if isinstance(job, Job) else job for job in group]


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
    job = open_job(audio, transcript, **options)
    files = (model, calibration, *adapter_files(adapter))
    written = tuple(os.path.getmtime(path) if path and os.path.exists(path) else None for path in files)
    settings: dict[str, Any] = {"device": device, "timing": timing, "calibration": calibration, "precision": precision}
    settings["adapter"] = adapter
    return _latest(written, os.fspath(model), progress=progress, **settings)._finish(job)


@lru_cache(maxsize=1)
def _latest(written: tuple[float | None, ...], model: str, **settings: Any) -> Aligner:
    """`written` is in the key so that a file that has changed is loaded again."""
    return Aligner(model, **settings)
