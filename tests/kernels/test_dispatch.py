"""What happens on a GPU whose Triton is missing or fails. The GPU is a stand-in, so these run anywhere."""

import sys
import threading
from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest
import torch
from torch import nn

from aligner import AlignerError
from aligner.engine.cuda_graph import replayable
from aligner.engine.model.load import pick_device
from aligner.kernels import _dispatch, _mix_cpu, _reference
from aligner.kernels._cells import convolve
from aligner.kernels._norm import add_norm
from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter
from aligner.kernels.mix import mix_attention

GPU = torch.device("cuda", 0)
ON_GPU = SimpleNamespace(is_cuda=True, device=GPU)


def triton(version="3.6.0", **driver):
    active = SimpleNamespace(get_current_target=Mock(**driver))
    return SimpleNamespace(__version__=version, runtime=SimpleNamespace(driver=SimpleNamespace(active=active)))


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(_dispatch, "_failed", set())
    monkeypatch.setattr(_dispatch, "_unsaid", threading.Lock())
    monkeypatch.setattr(_dispatch, "_has_triton", cache(_dispatch._has_triton.__wrapped__))


@pytest.fixture
def triton_modules(monkeypatch):
    """Every tensor goes to Triton, whose modules are the mocks in this dictionary."""
    modules, real = {}, _dispatch._module
    monkeypatch.setattr(_dispatch, "uses_triton", lambda tensor: True)
    monkeypatch.setattr(_dispatch, "_module", lambda name: modules[name] if "triton" in name else real(name))
    return modules


@pytest.mark.parametrize(
    ("module", "capability", "cause"),
    [
        (None, (9, 0), "it is not installed"),
        (triton("3.2.0"), (9, 0), "it is version 3.2.0"),
        (triton(side_effect=RuntimeError("Failed to find C compiler.")), (9, 0), "Failed to find C compiler."),
        (triton(), (6, 1), "compute capability 6.1"),
        (triton("3.4.0+git1a2b"), (7, 5), None),
        (triton("3.10.0"), (12, 0), None),
    ],
)
def test_an_unusable_triton_is_said_once_and_the_cpu_path_is_taken(module, capability, cause, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "triton", module)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(_dispatch, "_module", str)
    taken = [_dispatch.run(op, ON_GPU, str) for op in ("dtw", "median")]
    assert taken == (["_dtw_cpu", "_median_cpu"] if cause else ["_dtw_triton", "_median_triton"])
    assert [cause in message for message in caplog.messages] == [True] * bool(cause)


@pytest.mark.parametrize(
    ("capability", "path"), [((7, 0), "cpu"), ((7, 5), "cpu"), ((8, 0), "triton"), ((9, 0), "triton")]
)
def test_products_go_to_pytorch_where_tritons_use_no_tensor_cores(capability, path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "triton", triton())
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(_dispatch, "_capability", cache(_dispatch._capability.__wrapped__))
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    taken = []
    monkeypatch.setattr(_dispatch, "_module", lambda name: taken.append(name) or Mock())
    x = torch.zeros(1, 2, 3, 16, dtype=torch.float16)
    with torch.no_grad():
        mix_attention(x, x, torch.zeros(2, 4))
        convolve(x, nn.Conv2d(2, 2, 1))
        median_filter(x, 3)
    assert (taken, caplog.messages) == ([f"_mix_{path}", f"_cells_{path}", "_median_triton"], [])


def test_the_head_mix_in_a_gpus_half_precision_is_near_the_exact_one(monkeypatch):
    queries, keys, weight = torch.randn(2, 6, 9, 64).half(), torch.randn(2, 6, 50, 64).half(), torch.randn(6, 4)
    exact = mix_attention(queries, keys, weight)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    halved = _mix_cpu.mix_attention(queries, keys, weight, None, None, 1e-4)
    assert 0 < (halved - exact).abs().max() < 0.02


def test_a_kernel_that_fails_gives_way_alone_and_is_not_tried_again(triton_modules, caplog):
    broken = Mock(side_effect=ValueError("at 3:0:\n  source code\nout of resource: shared memory"))
    triton_modules |= {"_median_triton": Mock(median_filter=broken), "_dtw_triton": Mock(dtw=lambda *args: "Triton's")}
    x = torch.randn(2, 3, 9)
    for _ in range(2):
        assert torch.equal(median_filter(x, 3), _reference.median_filter(x, 3))
    assert broken.call_count == 1
    assert dtw(x) == "Triton's"
    (message,) = caplog.messages
    assert "median kernel here (out of resource: shared memory)" in message


def test_a_full_gpu_is_not_blamed_on_triton(triton_modules):
    triton_modules["_dtw_triton"] = Mock(dtw=Mock(side_effect=[torch.cuda.OutOfMemoryError(), "Triton's"]))
    with pytest.raises(torch.cuda.OutOfMemoryError):
        dtw(torch.ones(1, 2, 3))
    assert dtw(torch.ones(1, 2, 3)) == "Triton's"


@pytest.mark.parametrize(
    ("op", "recorded"),
    [(lambda x: add_norm(x, x, nn.LayerNorm(4)), True), (lambda x: median_filter(x, 3), False)],
    ids=["PyTorch", "numba"],
)
def test_a_step_is_recorded_only_if_all_its_work_is_on_the_gpu(op, recorded, monkeypatch):
    graph, step = MagicMock(), Mock(side_effect=lambda: op(torch.ones(2, 4)))
    stand_ins = {"CUDAGraph": lambda: graph, "Stream": Mock(), "current_stream": Mock(), "stream": nullcontext}
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr("aligner.engine.cuda_graph._captures", SimpleNamespace())
    replay = replayable(step, GPU)
    for _ in range(4):
        replay()
    assert (step.call_count, graph.replay.call_count) == ((2, 3) if recorded else (4, 0))


def test_auto_passes_over_a_gpu_that_pytorch_cannot_use(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image\nAdvice.")))
    assert pick_device("auto") == torch.device("cpu")
    assert "(CUDA error: no kernel image), so the CPU" in caplog.text
    with pytest.raises(AlignerError, match=r"no kernel image\); use `device=.cpu."):
        pick_device("cuda")
