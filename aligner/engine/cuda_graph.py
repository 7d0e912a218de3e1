"""Record a step as a CUDA graph, so that repeating it costs one launch and no Python."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import torch

from aligner.kernels import _dispatch


@dataclass
class _CudaGraphCapture:
    """A thread's stream for recording. Its last graph keeps the pool of memory alive for the next."""

    stream: torch.cuda.Stream
    graph: torch.cuda.CUDAGraph | None = None


_captures = threading.local()
_capture_lock = threading.Lock()  # torch allows one recording at a time in a process


def replayable(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Wrap `step` so that its first call captures a CUDA graph, and later calls replay that.

    `step` must work in place on tensors that outlive it. A thread may use only the last one that it asked for.
    """
    if device.type != "cuda":
        return step
    capture = vars(_captures).setdefault(str(device), None) or _CudaGraphCapture(torch.cuda.Stream(device))
    vars(_captures)[str(device)] = capture
    again: Callable[[], None] | None = None

    def replay() -> None:
        nonlocal again
        if again:
            again()
            return
        usual, host_calls = torch.cuda.current_stream(device), _dispatch.host_calls()
        capture.stream.wait_stream(usual)
        with _capture_lock, torch.cuda.stream(capture.stream):
            step()  # this call's own step, which also sets up what cannot be set up while recording
            # A graph would leave out the work of a kernel that has fallen back to the host.
            again = _record(step, capture) if _dispatch.host_calls() == host_calls else step
        usual.wait_stream(capture.stream)

    return replay


def _record(step: Callable[[], None], capture: _CudaGraphCapture) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(capture.graph.pool() if capture.graph else None, capture_error_mode="thread_local")
    try:
        step()
    finally:
        graph.capture_end()
    capture.graph = graph
    return graph.replay
