import signal
import threading
import time

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine import team
from aligner.engine.model.int16.attention import attend_in_int16
from aligner.engine.model.int16.linear import Int16Linear


@pytest.fixture(params=["OpenMP", "a pool"])
def two_threads(request, monkeypatch):
    if request.param == "a pool":
        monkeypatch.setattr(team, "_openmp", lambda: None)
    elif not team._openmp():
        pytest.skip("PyTorch has no OpenMP runtime that can be called")
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@settings(deadline=None, max_examples=50)
@given(st.integers(0, 200), st.integers(1, 70), st.integers(1, 40), st.booleans())
def test_a_product_of_any_shape_is_near_the_exact_one_whatever_its_rows_scales(n_rows, depth, n_columns, bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(depth, n_columns, bias).requires_grad_(False)
    scales = 10.0 ** torch.randint(-3, 4, (2, n_rows, 1))
    x = torch.randn(2, n_rows, depth) * scales
    x[0, :1] = 0
    found = Int16Linear(layer.weight, layer.bias)(x)
    assert found.shape == (2, n_rows, n_columns)
    assert ((found - layer(x)).abs() < 1e-3 * scales).all()


def test_rows_that_point_the_same_way_do_not_overflow():
    rows = torch.cat([torch.ones(1, 5120), -torch.ones(1, 5120), torch.eye(5120)[:2] * 1e4])
    torch.testing.assert_close(Int16Linear(rows)(rows), rows @ rows.T, rtol=2e-3, atol=0)


def test_a_row_is_the_same_alone_and_among_others_on_any_threads(two_threads):
    torch.manual_seed(0)
    layer, x = Int16Linear(torch.randn(1000, 384)), torch.randn(1000, 384)
    together = layer(x)
    for rows in (slice(7, 8), slice(100, 250)):
        assert torch.equal(layer(x[rows]), together[rows])


@settings(deadline=None, max_examples=30)
@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([7, 64]), st.sampled_from([0, 1, 5]), st.booleans())
def test_attention_is_near_pytorchs(n_queries, n_keys, width, sharpness, masked):
    torch.manual_seed(0)
    q, k, v = (torch.randn(2, n, 3, width).transpose(1, 2) for n in (n_queries, n_keys, n_keys))
    mask = torch.randn(2, 1, 1, n_keys + 5) - 200
    mask[1, ..., 1 + n_keys // 2 :] = -torch.inf
    exact = F.scaled_dot_product_attention(sharpness * q, k, v, mask[..., :n_keys] if masked else None)
    torch.testing.assert_close(attend_in_int16(sharpness * q, k, v, mask if masked else None), exact, atol=5e-3, rtol=0)


def test_attention_is_the_same_when_threads_share_a_head(two_threads):
    torch.manual_seed(0)
    x = torch.randn(1, 1, 400, 64)
    assert torch.equal(attend_in_int16(x, x, x)[:, :, 150:250], attend_in_int16(x[:, :, 150:250], x, x))


def test_tasks_run_side_by_side_and_once_each(two_threads):
    both, done = threading.Barrier(2, timeout=30), []
    team.run_each(lambda task: done.append((both.wait(), task)[1]), range(6))
    assert sorted(done) == list(range(6))


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_tasks_error_reaches_the_caller(two_threads, error):
    def work(task):
        if task == 3:
            raise error

    with pytest.raises(error):
        team.run_each(work, range(6))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@pytest.mark.parametrize("two_threads", ["OpenMP"], indirect=True)
def test_what_a_signals_handler_raises_is_never_lost(two_threads):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
                while signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
                    team.run_each(bool, range(2))
                time.sleep(1)
    finally:
        signal.signal(signal.SIGVTALRM, before)
