import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _reference
from aligner.kernels._network import median_network
from aligner.kernels.median import median_filter


def check(x, width, lengths=None):
    out = median_filter(x, width, lengths)
    assert out.device == x.device and out.is_contiguous()
    expected = _reference.median_filter(x.cpu(), width, lengths)
    torch.testing.assert_close(out.cpu(), expected, rtol=0, atol=0, equal_nan=True)


def test_removes_a_spike_and_keeps_a_step(device):
    x = torch.tensor([0.0, 0, 9, 0, 0, 5, 5, 5], device=device)
    assert median_filter(x, 3).tolist() == [0, 0, 0, 0, 0, 5, 5, 5]


def test_reflects_at_each_items_own_end(device):
    x = torch.tensor([[1.0, 2, 3, 9], [1, 2, 3, 9]], device=device)
    assert median_filter(x, 3, torch.tensor([3, 4])).tolist() == [[2, 2, 2, 9], [2, 2, 3, 3]]


@pytest.mark.parametrize("width", [1, 3, 5, 7, 9, 21])
@pytest.mark.parametrize("steps", [260, 261], ids=["aligned", "unaligned"])
def test_widths_on_rows_longer_than_a_tile(device, width, steps):
    check(torch.randn(2, steps, device=device), width)


@pytest.mark.parametrize(("width", "steps"), [(7, 9), (7, 16), (13, 24)])
def test_lengths_around_and_below_the_width(device, width, steps):
    lengths = torch.tensor([0, 1, 2, 3, 4, 7, steps - 2, steps - 1])
    check(torch.randn(len(lengths), 1, steps, device=device), width, lengths)


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(
    width=st.sampled_from([3, 7]),
    rows=st.integers(1, 6),
    steps=st.integers(1, 300) | st.integers(1, 75).map(lambda runs: 4 * runs),
    data=st.data(),
)
def test_ragged_batches_match_the_reference(device, width, rows, steps, data):
    torch.manual_seed(data.draw(st.integers(0, 999)))
    lengths = torch.tensor(data.draw(st.lists(st.integers(0, steps), min_size=1, max_size=3)))
    check(torch.randn(len(lengths), rows, steps, device=device).round(decimals=1), width, lengths)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_dtypes(device, dtype):
    check(torch.randn(2, 3, 40, device=device, dtype=dtype), 7, torch.tensor([40, 17]))


@pytest.mark.parametrize("lengths", [None, torch.tensor([9, 4], dtype=torch.int32)])
def test_any_strides(device, lengths):
    x = torch.randn(2, 2, 2, 24, device=device)
    for view in [
        x[..., :20],
        x[..., 1:21],
        x[..., ::2],
        x[:, 0, :, :4].mT,
        x.transpose(1, 2),
        x[:, :1, :1].expand(2, 1, 3, 24),
    ]:
        check(view, 3, lengths)


@pytest.mark.parametrize("width", [3, 5, 7])
def test_nan_spreads_over_its_windows_but_not_from_padding(device, width):
    x = torch.randn(2, 40)
    x[0, 1], x[0, 20], x[1, 5], x[1, 6], x[1, 30:] = torch.nan, torch.nan, torch.inf, -torch.inf, torch.nan
    check(x.to(device), width, torch.tensor([40, 30]))


def test_lengths_out_of_range_are_clamped(device):
    x = torch.randn(2, 12, device=device)
    assert torch.equal(median_filter(x, 3, torch.tensor([-4, 2**40])), median_filter(x, 3, torch.tensor([0, 12])))


@pytest.mark.parametrize("shape", [(0, 5), (3, 0)])
def test_empty(device, shape):
    assert median_filter(torch.zeros(shape, device=device), 3).shape == shape


@pytest.mark.parametrize("width", range(3, 17, 2))
def test_network_selects_the_median_of_every_binary_input(width):
    """By the zero-one principle, it then does so for any input."""
    inputs = torch.tensor(list(itertools.product([False, True], repeat=width)))
    wires = list(inputs.T)
    for low, high, keeps_low, keeps_high in median_network(width):
        a, b = wires[low], wires[high]
        wires[low], wires[high] = a & b if keeps_low else None, a | b if keeps_high else None
    assert torch.equal(wires[width // 2], inputs.sum(1) > width // 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((torch.zeros(5), 4), ValueError, "odd"),
        ((torch.zeros(5), -1), ValueError, "positive"),
        ((torch.zeros(5, dtype=torch.int64), 3), TypeError, "float"),
        ((torch.zeros(5), 3, torch.tensor([5])), ValueError, "batch axis"),
        ((torch.zeros(2, 5), 3, torch.tensor([5])), ValueError, "shape"),
        ((torch.zeros(1, 5), 3, torch.tensor([5.0])), TypeError, "integers"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        median_filter(*arguments)
