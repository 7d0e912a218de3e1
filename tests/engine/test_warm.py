import pytest
import torch

from aligner.engine import warm
from aligner.kernels import _dispatch


@pytest.fixture
def warm_up(pipeline, monkeypatch):
    """With the CPU paths in place of Triton's."""
    monkeypatch.setattr(warm, "uses_triton", lambda tensor: True)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device: None)
    return lambda: warm.warm_up(pipeline.timer.model, pipeline.timer.calibration)


def test_it_calls_every_op_that_a_run_calls(tiny, samples, warm_up, monkeypatch, caplog):
    caplog.set_level("DEBUG", "aligner")
    called, run = set(), _dispatch.run
    monkeypatch.setattr(_dispatch, "run", lambda op, *args, **kwargs: called.add(op) or run(op, *args, **kwargs))
    warm_up()
    assert not caplog.records
    warmed = called.copy()
    called.clear()
    tiny.align(samples / "lighthouse.flac", samples / "lighthouse.txt")
    assert warmed == called != set()


@pytest.mark.parametrize("error", [torch.cuda.OutOfMemoryError, RuntimeError])
def test_a_failure_does_not_stop_the_model_from_loading(warm_up, monkeypatch, error):
    tried = []

    def encode(*_):
        tried.append(True)
        raise error

    monkeypatch.setattr(warm, "encode", encode)
    warm_up()
    assert tried
