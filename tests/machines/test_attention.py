"""Each route of attention, and the device that takes it."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.model import attention
from aligner.engine.model.attention import _by_products, _by_torch
from aligner.engine.model.private_ops import efficient_attention, flash_attention
from aligner.kernels import _dispatch

HALF, BRAIN, SINGLE = torch.float16, torch.bfloat16, torch.float32


@pytest.mark.parametrize(
    ("capability", "built_with_flash", "dtype", "masked", "route"),
    [
        ((9, 0), True, HALF, False, flash_attention),
        ((8, 0), True, BRAIN, False, flash_attention),
        ((9, 0), True, HALF, True, efficient_attention),
        ((9, 0), True, SINGLE, False, efficient_attention),
        ((8, 6), False, HALF, False, efficient_attention),
        ((7, 5), True, HALF, False, efficient_attention),
        ((7, 5), True, BRAIN, False, _by_torch),
    ],
)
def test_a_gpu_takes_the_route_that_it_has(capability, built_with_flash, dtype, masked, route, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch.backends.cuda, "is_flash_attention_available", lambda: built_with_flash)
    assert attention._route.__wrapped__(torch.device("cuda"), dtype, masked, False) is route


@pytest.mark.parametrize("route", [_by_torch, _by_products, efficient_attention._public])
@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(1, 9), st.booleans(), st.booleans())
def test_every_route_leaves_out_the_keys_past_an_items_end(route, lengths, n_queries, masked, head_by_head):
    torch.manual_seed(0)
    lengths = lengths if masked else [max(lengths)] * len(lengths)
    q, (k, v) = torch.randn(len(lengths), 2, n_queries, 8), torch.randn(2, len(lengths), 2, max(lengths), 8)
    mask = (torch.arange(48) < torch.tensor(lengths)[:, None]).float().log()[:, None, None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attention, "_route", lambda *case: route)
        patch.setattr(attention, "_CACHED_CELLS", 0 if head_by_head else 10**9)
        found = attention.attend(q, k, v, mask if masked else None)
    for item, length in enumerate(lengths):
        weights = (q[item] @ k[item, :, :length].mT / 8**0.5).softmax(-1)
        torch.testing.assert_close(found[item], weights @ v[item, :, :length])


@pytest.mark.parametrize(
    ("capability", "has_triton", "dtype", "is_ours"),
    [
        ((9, 0), True, HALF, True),
        ((9, 0), True, BRAIN, True),
        ((9, 0), True, SINGLE, False),
        ((9, 0), False, HALF, False),
        ((8, 0), True, HALF, False),
    ],
)
def test_our_kernel_serves_hopper_in_half_precision(capability, has_triton, dtype, is_ours, monkeypatch):
    monkeypatch.setattr(_dispatch, "_capability", lambda device: capability)
    monkeypatch.setattr(_dispatch, "_has_triton", lambda device: has_triton)
    assert attention.has_our_kernel(torch.device("cuda"), dtype) == is_ours


def test_a_full_batch_takes_our_kernel_with_its_mask(monkeypatch):
    q, k, v = torch.randn(3, 2, 2, 20, 16)
    mask = (torch.arange(32) < torch.tensor([[20], [9]])).float().log()[:, None, None]
    usual = attention.attend(q, k, v, mask)
    monkeypatch.setattr(attention, "has_our_kernel", lambda *case: True)
    monkeypatch.setattr(attention, "_KEYS_FOR_OUR_KERNEL", 80)
    monkeypatch.setattr(attention, "_route", None)
    torch.testing.assert_close(attention.attend(q, k, v, mask), usual)
