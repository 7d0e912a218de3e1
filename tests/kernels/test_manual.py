"""The ops as the manual shows them. Each name is a promise to users."""

import pytest
import torch

from aligner.kernels.dtw import dtw
from aligner.kernels.linear import fp8_linear
from aligner.kernels.median import median_filter
from aligner.kernels.merge import merge_low_rank
from aligner.kernels.mix import mix_attention
from aligner.kernels.rope import CosSin, position_tables, rotate, rotate_qk

close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_median_filter():
    x = torch.tensor([[1.0, 9, 2, 8, 3]])
    assert median_filter(x, 3).tolist() == [[9, 2, 8, 3, 8]]
    assert median_filter(x=x, width=3, lengths=torch.tensor([3])).tolist() == [[9, 2, 9, 8, 3]]


def test_dtw():
    cost = torch.tensor([[[0.0, 0, 9, 9], [9, 9, 9, 9], [9, 9, 0, 0]]])
    spans = dtw(cost, None, None, torch.tensor([[False, True, False]]))
    assert (spans.dtype, spans.tolist()) == (torch.int32, [[[0, 2], [2, 2], [2, 4]]])
    spans = dtw(cost=cost, n_rows=torch.tensor([2]), n_steps=torch.tensor([3]), skippable=None)
    assert spans.tolist() == [[[0, 2], [2, 3], [-1, -1]]]


def test_rope():
    x, angles = torch.randn(2, 3, 5, 4), torch.randn(5, 2)
    cos, sin, (a, b) = angles.cos(), angles.sin(), x.chunk(2, -1)
    turned = torch.cat([a * cos - b * sin, a * sin + b * cos], -1)
    close(rotate(x=x, angles=angles, layout="bhsd", interleaved=False, matrices=False), turned)
    close(rotate(x, CosSin(values=torch.stack([cos, sin]))), turned)
    close(rotate(x, torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2)), matrices=True), turned)
    mixed, wanted = (each[..., [0, 2, 1, 3]].transpose(1, 2) for each in (x, turned))
    close(rotate_qk(q=mixed, k=-mixed, angles=angles, layout="bshd", interleaved=True), (wanted, -wanted))


def test_position_tables_and_gradients():
    x, offsets, frequencies = torch.randn(1, 2, 3, 4), torch.randn(1, 2, 3, 2, requires_grad=True), torch.randn(2)
    ours = rotate(x, position_tables(offsets=offsets, frequencies=frequencies, axes=torch.tensor([1, 0])))
    plain = rotate(x, offsets[..., [1, 0]] * frequencies * torch.pi)
    close(ours, plain)
    close(*(torch.autograd.grad(each.sum(), offsets) for each in (ours, plain)))


def test_mix_attention():
    q, k, weight = torch.randn(1, 2, 3, 16), torch.randn(1, 2, 5, 16), torch.randn(2, 4)
    wanted = torch.zeros(1, 3, 5, 4)
    attention = (q[:, :, :2] @ k[:, :, :4].mT / 4).softmax(-1)
    wanted[:, :2, :4] = torch.einsum("bhpf,hc->bpfc", (attention / 1e-3).log1p(), weight)
    sizes = {"n_frames": torch.tensor([4]), "n_positions": torch.tensor([2])}
    close(mix_attention(queries=q, keys=k, weight=weight, floor=1e-3, **sizes), wanted)


def test_merge_low_rank():
    weight, b, a = torch.ones(2, 3, dtype=torch.float16), torch.ones(2, 1), torch.tensor([[1.0, 2, 3]])
    merge_low_rank(weight=weight, b=b, a=a, scale=2.0, seed=0, row_scales=torch.tensor([1.0, 2]))
    assert weight.tolist() == [[3, 5, 7], [2, 3, 4]]


def test_fp8_linear():
    x, weight = torch.randn(3, 16), torch.randn(4, 16).to(torch.float8_e4m3fn)
    row_scales, bias = torch.rand(4), torch.randn(4)
    wanted = x @ (weight.float() * row_scales[:, None]).T + bias
    close(fp8_linear(x=x, weight=weight, row_scales=row_scales, bias=bias), wanted)
