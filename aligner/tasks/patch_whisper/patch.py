"""Put our kernels and calibrations in the place of openai-whisper's word timing."""

import inspect
import logging
import threading
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from whisper import timing

from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter
from aligner.tasks.patch_whisper.live import add_words, timer_for

_log = logging.getLogger("aligner")
_transcribe = import_module("whisper.transcribe")  # the package's attribute of that name is the function
_lock = threading.Lock()
_patches: set["Patch"] = set()
_originals: dict[tuple[ModuleType, str], Any] = {}


class Patch:
    """Whisper stays patched until every patch has been undone."""

    def undo(self) -> None:
        with _lock:
            _patches.discard(self)
            while _originals and not _patches:
                (module, name), original = _originals.popitem()
                setattr(module, name, original)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch_whisper() -> Patch:
    """Makes `whisper.transcribe(..., word_timestamps=True)` use our kernels, and our calibration if the model has one.

    It holds for the whole process, until `undo()` is called on what it returns or that `with` block ends.
    """
    ours = {
        (timing, "median_filter"): _median_filter,
        (timing, "dtw"): _dtw,
        (_transcribe, "add_word_timestamps"): _add_word_timestamps,
    }
    with _lock:
        if not _patches:
            for (module, name), replacement in ours.items():
                _originals[module, name] = getattr(module, name)
                setattr(module, name, replacement)
        _patches.add(patch := Patch())
    return patch


def _add_word_timestamps(**arguments: Any) -> None:
    bound = inspect.signature(timing.add_word_timestamps).bind(**arguments)
    bound.apply_defaults()
    given = bound.arguments
    # A calibration has learnt where words are spoken, and those of a translation are not.
    if given["segments"] and given["tokenizer"].task != "translate":
        mel = given["mel"][:, : given["num_frames"]]
        marks = given["prepend_punctuations"], given["append_punctuations"]
        if not (timer := timer_for(given["model"])):
            _warn_once("this Whisper model has no calibration, so its words are timed by Whisper's own method")
        elif add_words(timer, given["segments"], given["tokenizer"], mel, marks):
            return
    timing.add_word_timestamps(**arguments)


def _median_filter(x: Tensor, filter_width: int) -> Tensor:
    return x if x.shape[-1] <= filter_width // 2 else median_filter(x, filter_width)


def _dtw(cost: Tensor) -> np.ndarray:
    """The path as Whisper wants it: [2, cells], the row and the step of each cell."""
    spans = dtw(torch.nan_to_num(cost)[None])[0].cpu().numpy().astype(int)
    spans[spans[:, 0] < 0] = (0, 1)  # a window too short to have a frame
    rows = np.repeat(np.arange(len(spans)), spans[:, 1] - spans[:, 0])
    return np.stack([rows, np.concatenate([np.arange(*span) for span in spans])])


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)
