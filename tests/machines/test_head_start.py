"""The GPU's head start, with stand-ins for the driver, PyTorch's files and each layout of Triton."""

import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest
import torch

from aligner.cli import first_ops, head_start


class Driver:
    def __init__(self):
        self.status, self.contexts = 0, []

    def cuInit(self, flags):
        return self.status

    def cuDeviceGet(self, device, number):
        device._obj.value = 100 + number
        return int(number > 1)

    def cuDevicePrimaryCtxRetain(self, context, device):
        self.contexts.append(device.value)


@pytest.fixture
def driver(monkeypatch, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libtorch_cuda.so").touch()
    driver = Driver()
    monkeypatch.setattr(head_start, "find_spec", lambda name: SimpleNamespace(origin=tmp_path / "__init__.py"))
    monkeypatch.setattr(head_start.ctypes, "CDLL", lambda name: driver)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setitem(sys.modules, "torch", None)
    for home in head_start._HOMES_OF_TRITON_KEY:
        monkeypatch.setitem(sys.modules, home, None)
    return driver


def start(device):
    threads = head_start.start_gpu(device)
    for thread in threads:
        thread.join()
    return threads


@pytest.mark.parametrize(
    ("device", "contexts"),
    [("auto", [100]), ("cuda", [100]), ("cuda:1", [101]), ("cuda:2", []), ("cpu", []), ("tpu", [])],
)
def test_only_the_gpu_that_is_named_gets_a_context(driver, device, contexts):
    start(device)
    assert driver.contexts == contexts


def test_a_driver_that_finds_no_gpu_is_asked_no_more(driver):
    driver.status = 100
    start("auto")
    assert driver.contexts == []


def test_pytorch_for_the_cpu_leaves_the_gpu_alone(driver, tmp_path):
    (tmp_path / "lib/libtorch_cuda.so").unlink()
    assert start("auto") == []


def test_nothing_starts_without_a_driver(driver, monkeypatch):
    def refuse(name):
        raise OSError(name)

    monkeypatch.setattr(head_start.ctypes, "CDLL", refuse)
    assert start("auto") == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("home", head_start._HOMES_OF_TRITON_KEY)
def test_triton_is_hashed_wherever_it_keeps_its_key_and_may_fail(driver, monkeypatch, home):
    hashed = []

    def triton_key():
        hashed.append(home)
        raise FileNotFoundError

    monkeypatch.setitem(sys.modules, home, SimpleNamespace(triton_key=triton_key))
    start("auto")
    assert hashed == [home]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_gpu", [True, False])
def test_the_libraries_are_loaded_on_the_gpu_that_is_named_and_may_fail(driver, monkeypatch, has_gpu):
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setattr(first_ops, "call_first_ops", called := Mock(side_effect=RuntimeError))
    usual = sys.getswitchinterval()
    start("cuda:1")
    assert called.call_args_list == [call(torch.device("cuda:1"))] * has_gpu
    assert sys.getswitchinterval() == pytest.approx(usual, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_every_first_op_runs_and_leaves_the_random_numbers_alone():
    state = torch.get_rng_state()
    first_ops.call_first_ops(torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    assert torch.equal(torch.get_rng_state(), state)


def test_numba_starts_without_scipys_linear_algebra_which_can_be_imported_later(tmp_path):
    (tmp_path / "scipy/linalg").mkdir(parents=True)
    (tmp_path / "scipy/__init__.py").write_text("__version__ = '1.16.0'")
    (tmp_path / "scipy/linalg/cython_blas.py").write_text("print('imported')")
    program = (
        "from aligner.cli.head_start import _start_numba; _start_numba(); print('started')\n"
        "import scipy.linalg.cython_blas, sys; _start_numba(); print('scipy.linalg.cython_blas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split() == [
        "started",
        "imported",
        "True",
    ]
