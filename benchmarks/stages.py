"""The time of each stage of a run, beside the least that an H100 could do its device work in."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import torch
from common import timed

from aligner import pipeline
from aligner.engine.matching import match
from aligner.engine.model import force, language, windows
from aligner.engine.model.forward import Memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.vocabulary import N_TOKENS
from aligner.engine.ragged import Ragged
from aligner.engine.timing import timer
from aligner.engine.transcription.stepper import Stepper
from aligner.engine.transcription.transcriber import Transcriber
from aligner.engine.words import Words

FLOPS, MEMORY_BYTES_A_SECOND, BUS_BYTES_A_SECOND = 790e12, 3.35e12, 64e9
STAGES = (
    (pipeline, "cut_windows"),
    (pipeline, "encode_requests"),
    (Words, "of"),
    (match, "count_tokens"),
    (match, "compute_emissions"),
    (match, "build_trellis"),
    (match, "find_coarse_path"),
    (match, "doubtful_windows"),
    (match, "encode_for_transcribing"),
    (match, "detect_languages"),
    (match, "follow_languages"),
    (Transcriber, "transcribe"),
    (match, "foreign_speech"),
    (match, "rescore_doubtful"),
    (match, "find_stumbles"),
    (match, "assign_words"),
    (match, "split_crowded"),
    (pipeline, "time_words"),
    (pipeline, "review"),
    (pipeline, "doubt_forced_text"),
    (pipeline, "doubt_misheard"),
    (pipeline, "find_fillers"),
    (pipeline, "assemble"),
    (pipeline, "with_line_languages"),
    (pipeline, "time_phones"),
    (pipeline.Diarizer, "with_speakers"),
)


def copying_s(parts: list[Any], *_: Any) -> float:
    return sum(samples.nbytes for samples in parts) / BUS_BYTES_A_SECOND


def encoding_s(model: Model, mels: Ragged, padding: Padding = Padding.WHOLE) -> float:
    d = model.dims
    frames = [padding.length(n // 2) for n in mels.lengths]
    return sum(d.n_audio_layer * n * d.n_audio_state * (24 * d.n_audio_state + 4 * n) for n in frames) / FLOPS


def remembering_s(model: Model, encoded: Ragged, *_: Any) -> float:
    return 4 * model.dims.n_text_layer * model.dims.n_text_state**2 * sum(encoded.lengths) / FLOPS


def decoding_s(model: Model, memory: Memory, tokens: torch.Tensor, *_: Any) -> float:
    """The arithmetic, or reading the windows' keys and values once if that takes longer."""
    if not isinstance(memory, Memory):
        return 0
    d = model.dims
    a_token = d.n_text_state * (d.n_text_layer * (28 * d.n_text_state + 4 * memory.keys.shape[2]) + 2 * N_TOKENS)
    return max(tokens.numel() * a_token / FLOPS, 2 * memory.keys.nbytes / MEMORY_BYTES_A_SECOND)


def stepping_s(self: Stepper, tokens: Any, *_: Any) -> float:
    return decoding_s(self._model, self._memory, torch.from_numpy(tokens))


FLOORS = (
    (windows, "log_mels", copying_s),
    (windows, "encode", encoding_s),
    (windows, "project_memory", remembering_s),
    (timer, "project_memory", remembering_s),
    (force, "decode", decoding_s),
    (language, "decode", decoding_s),
    (Stepper, "step", stepping_s),
)


def print_stages(work: Callable[[], object]) -> None:
    """One more run. It waits for the device after each stage, so it takes a little longer than the timed ones.

    A stage includes all that it calls but another stage: `transcribe` times its own words.
    """
    seconds: Counter[str] = Counter()
    floors: Counter[str] = Counter()
    running: list[str] = []

    def watched(title: str, stage: Callable[..., Any]) -> Callable[..., Any]:
        def watch(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            running.append(title)
            result = stage(*args, **kwargs)
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            elapsed = time.perf_counter() - start
            seconds[running.pop()] += elapsed
            if running:
                seconds[running[-1]] -= elapsed
            return result

        return watch

    def counted(floor: Callable[..., float], function: Callable[..., Any]) -> Callable[..., Any]:
        def count(*args: Any, **options: Any) -> Any:
            floors[running[-1]] += floor(*args)
            return function(*args, **options)

        return count

    with ExitStack() as patches:
        for owner, name in STAGES:
            title = name if owner in (pipeline, match) else f"{owner.__name__}.{name}"
            patches.enter_context(patch.object(owner, name, watched(title, getattr(owner, name))))
        for owner, name, floor in FLOORS:
            patches.enter_context(patch.object(owner, name, counted(floor, getattr(owner, name))))
        total, _ = timed(work)
    seconds["opening and freeing"] = total - seconds.total()
    rows = (f"{title} {1000 * s:.0f} ({1000 * floors[title]:.1f})" for title, s in seconds.items())
    print("  stages, ms (H100 floor):", "; ".join(rows), flush=True)


def busy_s(work: Callable[[], object]) -> float:
    """Measure for how long a GPU computes or copies during the work. The profiler slows later launches."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        timed(work)
    spans = [event.time_range for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    total_us = done_us = 0.0
    for span in sorted(spans, key=lambda span: span.start):
        total_us += max(0, span.end - max(span.start, done_us))
        done_us = max(done_us, span.end)
    return total_us / 1e6
