"""Runs each kernel test on both paths: numba, and Triton on the GPU or else in its interpreter."""

import importlib.util

import pytest
import torch

from aligner.kernels import _dispatch


@pytest.fixture(scope="class", params=["numba", pytest.param("triton", marks=pytest.mark.gpu)])
def device(request):
    """The device to put tensors on, with the public functions sending them down the path under test."""
    with pytest.MonkeyPatch.context() as patch:
        for owner, name in [(torch, "empty_like"), (torch.Tensor, "new_empty")]:
            patch.setattr(owner, name, poisoned(getattr(owner, name)))
        patch.setattr(_dispatch, "_give_up", reraise)
        if request.param == "numba":
            yield "cpu"
        elif importlib.util.find_spec("triton") is None:
            pytest.skip("Triton is not installed")
        elif torch.cuda.is_available():
            yield "cuda"
        else:
            patch.setattr(_dispatch, "uses_triton", lambda tensor: True)
            yield "cpu"


@pytest.fixture(scope="class", params=["plain", "tma"])
def form(request, device):
    """The device again, with the Triton path held to one way of moving its tiles."""
    with pytest.MonkeyPatch.context() as patch:
        if _dispatch.uses_triton(torch.zeros(0, device=device)):
            from aligner.kernels import _tiles

            if request.param == "tma" and device == "cuda" and not _tiles.uses_tma(torch.device(device)):
                pytest.skip("needs a Hopper GPU")
            patch.setattr(_tiles, "uses_tma", lambda device: request.param == "tma")
        elif request.param == "tma":
            pytest.skip("the CPU path has one form")
        yield device


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def reraise(op, device, error):
    """A Triton kernel that fails must fail its test, and not pass by way of the CPU path."""
    raise error


def poisoned(allocate):
    """Memory that a kernel forgets to write must not happen to hold the right answer from an earlier call."""

    def allocate_poisoned(*args, **kwargs):
        tensor = allocate(*args, **kwargs)
        return tensor.fill_(torch.nan if tensor.is_floating_point() else 99)

    return allocate_poisoned
