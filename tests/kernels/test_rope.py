import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _reference
from aligner.kernels.rope import CosSin, position_tables, rotate, rotate_qk

TOLERANCE = {torch.float64: 1e-10, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def compare(ours, reference, inputs, device):
    """Holds outputs, and the gradients of all inputs, against the reference in float64."""
    tolerance = TOLERANCE[inputs[0].dtype]
    leaves = [x.detach().to(device).requires_grad_() for x in inputs]
    wide = [x.detach().double().requires_grad_() for x in inputs]
    outs, expected = ours(*leaves), reference(*wide)
    assert all(out.dtype == inputs[0].dtype and out.device == leaves[0].device for out in outs)
    upstream = [torch.randn(out.shape).to(out) for out in outs]
    grads = torch.autograd.grad(outs, leaves, upstream)
    expected_grads = torch.autograd.grad(expected, wide, [grad.cpu().double() for grad in upstream])
    for got, wanted in zip((*outs, *grads), (*expected, *expected_grads), strict=True):
        torch.testing.assert_close(got.cpu().double(), wanted, rtol=0, atol=tolerance * wanted.abs().max().item())


def check(device, xs, table, kind="angles", layout="bhsd", interleaved=False):
    options = {"layout": layout, "interleaved": interleaved, "matrices": kind == "matrices"}

    def ours(*inputs):
        table = CosSin(inputs[-1]) if kind == "cos_sin" else inputs[-1]
        return rotate_qk(*inputs[:2], table, **options) if len(xs) == 2 else [rotate(inputs[0], table, **options)]

    def reference(*inputs):
        *xs, table = inputs
        if kind != "matrices":
            table = _reference.rotation_matrices(*(table if kind == "cos_sin" else (table.cos(), table.sin())))
        if table.ndim == 4 and layout == "bshd":
            table = table[:, None]
        return [_reference.rotate(x, table, interleaved) for x in xs]

    compare(ours, reference, [*xs, table], device)


def random_table(kind, *shape):
    return 3 * torch.randn({"angles": shape, "cos_sin": (2, *shape), "matrices": (*shape, 2, 2)}[kind])


@pytest.mark.parametrize(("interleaved", "expected"), [(False, [-3, 2, 1, 4, 5]), (True, [-2, 1, 3, 4, 5])])
def test_a_quarter_turn_of_the_first_pair(device, interleaved, expected):
    x = torch.tensor([[[[1.0, 2, 3, 4, 5]]]], device=device)
    out = rotate(x, torch.tensor([[math.pi / 2, 0]]), interleaved=interleaved)
    assert out.flatten().tolist() == pytest.approx(expected, abs=1e-6)


def test_scores_depend_only_on_relative_position(device):
    q, k = torch.randn(2, 1, 2, 6, 8, device=device)
    angles = torch.arange(6.0)[:, None] * torch.rand(4)
    near, far = rotate_qk(q, k, angles), rotate_qk(q, k, angles + 5 * angles[1])
    torch.testing.assert_close(near[0] @ near[1].mT, far[0] @ far[1].mT, rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", ["angles", "cos_sin", "matrices"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_kinds_of_table_with_fewer_key_heads_and_partial_width(device, kind, interleaved):
    xs = [torch.randn(2, 5, 7, 9), torch.randn(2, 2, 7, 9)]
    check(device, xs, random_table(kind, 7, 3), kind, interleaved=interleaved)


@pytest.mark.parametrize("layout", ["bhsd", "bshd"])
@pytest.mark.parametrize(("batch", "heads"), [(1, 1), (2, 1), (1, 3), (2, 3)])
def test_tables_broadcast_in_either_layout(device, layout, batch, heads):
    x, table = torch.randn(2, 3, 5, 8), random_table("angles", batch, heads, 5, 4)
    if layout == "bshd":
        x, table = x.transpose(1, 2).contiguous(), table.transpose(1, 2).contiguous()
    check(device, [x], table, layout=layout)


@pytest.mark.parametrize("dtype", list(TOLERANCE))
@pytest.mark.parametrize("interleaved", [False, True])
def test_dtypes_at_a_vectorised_width(device, dtype, interleaved):
    xs = [torch.randn(1, 5, 2, 64).to(dtype), torch.randn(1, 5, 3, 64).to(dtype)]
    check(device, xs, random_table("angles", 5, 32).to(dtype), layout="bshd", interleaved=interleaved)


@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(batch=st.integers(1, 3), seq=st.sampled_from([3, 7, 21]), seed=st.integers(0, 999))
def test_views_of_one_projection(device, batch, seq, seed):
    torch.manual_seed(seed)
    angles = random_table("angles", seq, 6)
    matrices = _reference.rotation_matrices(angles.double().cos(), angles.double().sin())
    compare(
        lambda projected: rotate_qk(*projected.permute(2, 0, 3, 1, 4)[:2], angles),
        lambda projected: [_reference.rotate(x, matrices) for x in projected.permute(2, 0, 3, 1, 4)[:2]],
        [torch.randn(batch, seq, 3, 4, 12)],
        device,
    )


@pytest.mark.parametrize("first_channel", [0, 1])
def test_narrow_interleaved_pairs_at_any_alignment(device, first_channel):
    x = torch.randn(2, 3, 5, 14, device=device)[..., first_channel : first_channel + 12]
    angles = random_table("angles", 5, 6)
    expected = _reference.rotate(x.cpu(), _reference.rotation_matrices(angles.cos(), angles.sin()), interleaved=True)
    torch.testing.assert_close(rotate(x, angles, interleaved=True).cpu(), expected)


def test_channels_need_not_be_adjacent(device):
    check(device, [torch.randn(2, 2, 8, 3).mT], random_table("matrices", 3, 4).mT, "matrices")


def test_gradient_of_a_sum_of_one_output(device):
    q, k = torch.randn(2, 1, 2, 3, 4, device=device)
    angles = torch.zeros(3, 2, device=device, requires_grad=True)
    rotate_qk(q, k, angles)[0].sum().backward()
    torch.testing.assert_close(angles.grad, (q[..., :2] - q[..., 2:]).sum((0, 1)))


@pytest.mark.parametrize(("n_axes", "dtype"), [(1, torch.float32), (2, torch.bfloat16), (3, torch.float32)])
def test_learned_positions(device, n_axes, dtype):
    axes = torch.arange(6) % n_axes

    def reference(q, k, offsets, frequencies):
        angles = _reference.position_angles(offsets, frequencies, axes)
        return [_reference.rotate(x, _reference.rotation_matrices(angles.cos(), angles.sin())) for x in (q, k)]

    q, k = torch.randn(2, 3, 2, 7, 12).to(dtype)
    inputs = [q, k, torch.randn(3, 7, 2, n_axes).transpose(1, 2).to(dtype), torch.rand(6)]
    compare(lambda q, k, *learned: rotate_qk(q, k, position_tables(*learned, axes)), reference, inputs, device)


def test_a_pair_with_no_axis_does_not_turn(device):
    offsets = torch.full((1, 1, 1, 2), 0.5, device=device, requires_grad=True)
    frequencies = torch.ones(3, device=device, requires_grad=True)
    table = position_tables(offsets, frequencies, torch.tensor([-1, 1, 2])).values
    assert table.flatten().tolist() == pytest.approx([1, 0, 1, 0, 1, 0], abs=1e-6)
    table.sum().backward()
    assert offsets.grad.flatten().tolist() == pytest.approx([0, -math.pi])
    assert frequencies.grad.tolist() == pytest.approx([0, -math.pi / 2, 0])


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 2, 0)])
def test_empty(device, shape):
    x = torch.zeros(*shape, 4, device=device, requires_grad=True)
    offsets = torch.zeros(*shape, 1, device=device, requires_grad=True)
    angles = torch.zeros(shape[2], 2, device=device, requires_grad=True)
    out = rotate(rotate(x, angles), position_tables(offsets, torch.ones(2), torch.tensor([0, 0])))
    out.sum().backward()
    assert out.shape == x.grad.shape == x.shape and not angles.grad.any()


X = torch.zeros(2, 3, 5, 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rotate(X[0], torch.zeros(5, 4)), "four axes"),
        (lambda: rotate(X, torch.zeros(6, 4)), "does not fit"),
        (lambda: rotate(X, torch.zeros(5, 5)), "does not fit"),
        (lambda: rotate(X, torch.zeros(3, 5, 4)), "seq, pairs"),
        (lambda: rotate(X, torch.zeros(5, 4), layout="sbhd"), "layout"),
        (lambda: rotate(X, torch.zeros(5, 4), matrices=True), "2, 2"),
        (lambda: rotate(X, CosSin(torch.zeros(4, 5, 4))), "CosSin"),
        (lambda: rotate_qk(X, X[:, :1], torch.zeros(2, 3, 5, 4)), "does not fit"),
        (lambda: rotate_qk(X, X.half(), torch.zeros(5, 4)), "dtype"),
        (lambda: position_tables(X, torch.ones(2), torch.tensor([0, 0])), "offsets"),
        (lambda: position_tables(X[..., :2], torch.ones(2), torch.tensor([0])), "axes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
