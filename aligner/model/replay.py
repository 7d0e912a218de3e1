"""Record a step as a CUDA graph, so that repeating it costs one launch and no Python."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import torch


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
    graph: torch.cuda.CUDAGraph | None = None

    def replay() -> None:
        nonlocal graph
        if graph:
            graph.replay()
            return
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream(device)
        studio.stream.wait_stream(usual)
        with _recording, torch.cuda.stream(studio.stream):
            step()  # this call's own step, which also sets up what cannot be set up while recording
            graph.capture_begin(studio.graph.pool() if studio.graph else None, capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
        usual.wait_stream(studio.stream)
        studio.graph = graph

    return replay
