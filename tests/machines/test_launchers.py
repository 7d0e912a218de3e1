"""Triton's launchers are made one at a time, whichever way its driver makes them."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
import torch

from aligner.kernels import _dispatch
from aligner.kernels._launchers import load_launchers_in_turn


def test_each_kernel_gets_its_own_launcher_when_threads_load_them_together(monkeypatch):
    module, both = SimpleNamespace(), threading.Barrier(2, timeout=0.2)

    class Launcher:
        def __init__(self, source, metadata):
            module.launch = source  # all of Triton's modules have one name
            with suppress(threading.BrokenBarrierError):
                both.wait()
            self.launch = module.launch

    driver = SimpleNamespace(launcher_cls=Launcher, get_current_target=lambda: None)
    runtime = SimpleNamespace(driver=SimpleNamespace(active=driver))
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(__version__="3.6.0", runtime=runtime))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    for number in range(2):  # a second GPU must not make it wait for itself
        assert _dispatch._obstacle(torch.device("cuda", number)) is None
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda name: driver.launcher_cls(name, None).launch, ["mix", "dtw"])) == ["mix", "dtw"]


@pytest.mark.parametrize("attributes", [{}, {"launcher_cls": print}])
def test_a_driver_with_no_class_of_launchers_is_left_alone(attributes):
    load_launchers_in_turn(driver := SimpleNamespace(**attributes))
    assert vars(driver) == attributes
