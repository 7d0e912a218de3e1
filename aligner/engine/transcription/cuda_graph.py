"""Record a step as a CUDA graph, so that repeating it costs one launch and no Python."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import torch

from aligner.kernels import _dispatch


@dataclass
class _Studio:
    """A thread's stream for recording. Its last graph keeps the pool of memory alive for the next."""

    stream: torch.cuda.Stream
    graph: torch.cuda.CUDAGraph | None = None


_studios = threading.local()
_recording = threading.Lock()  # torch allows one recording at a time in a process


def replayable(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`step` must work in place on tensors that outlive it. A thread may use only the last one that it asked for."""
    if device.type != "cuda":
        return step
    studio = vars(_studios).setdefault(str(device), None) or _Studio(torch.cuda.Stream(device))
    vars(_studios)[str(device)] = studio
    again: Callable[[], None] | None = None

    def replay() -> None:
        nonlocal again
        if again:
            again()
            return
        usual, host_calls = torch.cuda.current_stream(device), _dispatch.host_calls()
        studio.stream.wait_stream(usual)
        with _recording, torch.cuda.stream(studio.stream):
            step()  # this call's own step, which also sets up what cannot be set up while recording
            # A graph would leave out the work of a kernel that has fallen back to the host.
            again = _record(step, studio) if _dispatch.host_calls() == host_calls else step
        usual.wait_stream(studio.stream)

    return replay


def _record(step: Callable[[], None], studio: _Studio) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(studio.graph.pool() if studio.graph else None, capture_error_mode="thread_local")
    try:
        step()
    finally:
        graph.capture_end()
    studio.graph = graph
    return graph.replay
