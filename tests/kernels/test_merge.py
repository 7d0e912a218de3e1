import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _dispatch, _reference
from aligner.kernels.merge import merge_low_rank

FP8 = torch.float8_e4m3fn
DTYPES = [FP8, torch.float16, torch.bfloat16]
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, in the interpreter


def bits(weight):
    return weight.view(torch.int8 if weight.itemsize == 1 else torch.int16)


def every_code(dtype):
    return torch.arange(256**dtype.itemsize).to(bits(torch.empty(0, dtype=dtype)).dtype).view(dtype)


def merged(device, weight, b, a, scale=1.0, seed=0, row_scales=None):
    return merge_low_rank(weight.to(device, copy=True), b, a, scale, seed=seed, row_scales=row_scales).cpu()


def neighbours(weight, b, a, scale=1.0, row_scales=None):
    chances = (torch.tensor(1 - 2**-53, dtype=torch.float64), torch.tensor(0.0))
    return [_reference.merge_low_rank(weight, b, a, scale, chance, row_scales).double() for chance in chances]


def nudged(device, dtype, starts, updates, n, seed=0):
    """Each start and its update, `n` times over. The factors stay far from float32's own subnormals."""
    weight = starts.to(dtype)[:, None].expand(-1, n).contiguous()
    row_scales = torch.where(updates.abs() < 2.0**-100, 2.0**60, 1.0)
    b, a = (updates * row_scales).float()[:, None], torch.ones(1, n)
    return merged(device, weight, b, a, 1.0, seed, row_scales).double()


@each_dtype
def test_the_mean_is_the_exact_value_around_powers_of_two_and_zero(device, dtype):
    info, n = torch.finfo(dtype), 1 << 14
    step, least = info.eps, info.tiny * info.eps  # the spacing above 1, and among subnormals
    cases = [
        *((1, share * step) for share in (1 / 64, 0.3, 0.5, 0.97, 2.6)),
        *((1, -share * step / 2) for share in (1 / 64, 0.3, 0.5, 0.97, 2.6)),  # where steps are half as long
        (1 - step / 2, 0.4 * step),  # up to the power of two
        (1 - step / 2, 0.8 * step),  # and across it
        (1 + step, -1.2 * step),
        (64, -64 + 0.25 + step / 16),  # cancellation
        *((0, share * least) for share in (1 / 64, 0.3, 0.9, 2.5)),
        (least, -0.4 * least),
        (least, -1.3 * least),  # through zero
        (info.tiny, -0.3 * least),  # from the normal numbers to the subnormal
        (info.tiny - least, 1.3 * least),
        (info.max, -0.3 * step * 2.0 ** int(torch.tensor(info.max, dtype=torch.float64).log2())),
    ]
    starts, updates = torch.tensor(cases + [(-start, -update) for start, update in cases], dtype=torch.float64).T
    found, exact = nudged(device, dtype, starts, updates, n), starts + updates
    low, high = (x[:, 0] for x in neighbours(starts.to(dtype)[:, None], updates[:, None], torch.ones(1, 1)))
    assert ((found == low[:, None]) | (found == high[:, None])).all()
    z = (found.mean(1) - exact) / ((exact - low) * (high - exact) / n).sqrt()
    assert z.abs().max() < 4
    assert 0.6 < z.square().mean().sqrt() < 1.4
    assert abs((z * exact.sign()).mean()) < 4 / len(z) ** 0.5  # no pull towards zero or away from it


def test_no_step_of_float8_is_biased(device):
    values, n = every_code(FP8).double(), 2048
    values = values[values.isfinite()].unique()
    share = torch.rand(len(values) - 1, dtype=torch.float64) * 0.9 + 0.05
    found = nudged(device, FP8, values[:-1], values.diff() * share, n)
    z = ((found.mean(1) - values[:-1]) / values.diff() - share) / (share * (1 - share) / n).sqrt()
    assert z.abs().max() < 4.5
    assert 0.8 < z.square().mean() < 1.25


def test_an_update_that_rounding_to_nearest_erases_survives(device):
    weight = (1 + torch.rand(128, 256)).to(FP8)
    b, a = torch.randn(128, 4), torch.randn(4, 256)
    update = b @ a * (scale := 0.03 / float((b @ a).abs().max()))
    assert torch.equal(bits((weight.float() + update).to(FP8)), bits(weight))
    change = merged(device, weight, b, a, scale).float() - weight.float()
    assert (change * update).sum() / update.square().sum() == pytest.approx(1, abs=0.15)


@each_dtype
def test_one_seed_gives_one_result_and_other_seeds_independent_ones(device, dtype):
    ones, half_step = torch.ones(128), torch.full((128,), torch.finfo(dtype).eps / 2)
    first, again, *others = (nudged(device, dtype, ones, half_step, 128, seed) for seed in (7, 7, 8, -7, 7 + 2**64))
    assert torch.equal(first, again)
    for other in (*others, first.roll(1, 0), first.roll(1, 1), first.roll(64, 0), first.roll(64, 1), first.T):
        assert (first == other).double().mean() == pytest.approx(0.5, abs=0.025)
    # Noise made of a row's part and a column's could show in the four corners of a square.
    up = (first > 1).double() * 2 - 1
    assert abs((up * up.roll(1, 0) * up.roll(1, 1) * up.roll((1, 1), (0, 1))).mean()) < 0.04


@each_dtype
def test_both_paths_draw_the_same_numbers(device, dtype, monkeypatch):
    if not _dispatch.uses_triton(torch.zeros(0, device=device)):
        pytest.skip("this is the path to compare with")
    weight = torch.randn(70, 130).to(dtype)
    b, a = torch.randint(-9, 9, (70, 20)) / 512, torch.randint(-9, 9, (20, 130)) / 64  # so that sums are exact
    found = merged(device, weight, b, a, seed=3)
    monkeypatch.setattr(_dispatch, "uses_triton", lambda tensor: False)
    assert torch.equal(bits(found), bits(merged("cpu", weight, b, a, seed=3)))


@each_dtype
def test_a_zero_update_changes_no_bit(device, dtype):
    weight = every_code(dtype).view(-1, 256)
    found = merged(device, weight, torch.zeros(len(weight), 2), torch.ones(2, 256), 3.0, 1, torch.rand(len(weight)) + 1)
    assert torch.equal(bits(found), bits(weight))


@each_dtype
def test_a_sum_that_the_format_holds_is_not_rounded(device, dtype):
    values = every_code(dtype).double()
    values = values[values.isfinite()].unique()
    starts, updates = values[:-1], values.diff()
    some = slice(None, None, 1 if dtype == FP8 else 61)
    assert torch.equal(nudged(device, dtype, starts[some], updates[some], 4), values[1:][some, None].expand(-1, 4))


@each_dtype
def test_it_saturates(device, dtype):
    most = torch.finfo(dtype).max
    starts = torch.tensor([most, most, 1, -most, -1], dtype=torch.float64)
    updates = torch.tensor([most / 1000, most, 3.4e38, -most / 1000, -3.4e38], dtype=torch.float64)
    assert torch.equal(nudged(device, dtype, starts, updates, 64), (most * starts.sign())[:, None].expand(-1, 64))


@each_dtype
def test_a_nan_stays_a_nan(device, dtype):
    found = nudged(device, dtype, torch.tensor([torch.nan, 1, 1]), torch.tensor([1, torch.nan, 1]), 2)
    assert found.isnan().tolist() == [[True, True], [True, True], [False, False]]


class TestProperties:
    @settings(max_examples=25)
    @given(
        st.sampled_from(DTYPES),
        st.sampled_from([(1, 1, 1), (3, 200, 5), (65, 17, 16), (130, 64, 40), (0, 5, 5), (5, 5, 0)]),
        st.sampled_from([torch.float32, torch.float16, torch.bfloat16]),
        st.floats(-3, 3),
        st.integers(-12, 6),
        st.booleans(),
        st.integers(0, 2**31),
    )
    def test_every_result_is_a_neighbour_of_the_exact_sum(self, device, dtype, shape, kind, scale, size, scaled, seed):
        torch.manual_seed(seed)
        rows, columns, rank = shape
        weight = (torch.randn(rows, columns) * 2.0**size).to(dtype)
        b, a = (torch.randn(rank, rows) * 2.0**size).to(kind).T, torch.randn(rank, columns).to(kind)
        row_scales = torch.rand(rows) + 0.01 if scaled else None
        found = merged(device, weight, b, a, scale, seed, row_scales).double()
        # The product is summed in float32, so the sum may lie just across a value of the format.
        slack = 1e-6 * abs(scale) * b.double().abs() @ a.double().abs() / (row_scales[:, None] if scaled else 1)
        reach = [torch.cat([scale * b.double(), torch.eye(rows) * side], 1) for side in (-1, 1)]
        wider = torch.cat([a.double(), slack * (row_scales[:, None] if scaled else 1)])
        low, high = (neighbours(weight, b, wider, 1.0, row_scales)[side] for side, b in enumerate(reach))
        assert ((low <= found) & (found <= high)).all()


@each_dtype
def test_a_view_is_merged_in_place_and_nothing_around_it(device, dtype):
    whole = torch.ones(40, 30).to(device, dtype)
    view = whole[3:20, 1::2].T
    assert merge_low_rank(view, torch.ones(15, 1), torch.ones(1, 17), seed=0) is view
    expected = torch.ones(40, 30)
    expected[3:20, 1::2] = 2
    assert torch.equal(whole.cpu().float(), expected)


def test_parameters_that_want_gradients_are_taken_as_data(device):
    weight, b, a = (
        torch.ones(3, 3, device=device, dtype=kind, requires_grad=True) for kind in (torch.half, None, None)
    )
    assert merge_low_rank(weight, b, a, seed=0, row_scales=3 * b[0]).tolist() == [[2, 2, 2]] * 3


def test_bad_arguments_are_named():
    weight, b, a = torch.zeros(4, 6).half(), torch.zeros(4, 2), torch.zeros(2, 6)
    with pytest.raises(TypeError, match="weight must be float8_e4m3fn"):
        merge_low_rank(weight.float(), b, a, seed=0)
    with pytest.raises(TypeError, match="b must be float16"):
        merge_low_rank(weight, b.int(), a, seed=0)
    with pytest.raises(ValueError, match=r"not \[4, 6\], \[2, 6\] and \[4, 2\]"):
        merge_low_rank(weight, a, b, seed=0)
    with pytest.raises(ValueError, match=r"row_scales must have shape \[4\]"):
        merge_low_rank(weight, b, a, seed=0, row_scales=torch.ones(6))
