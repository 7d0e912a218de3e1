import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _dispatch, _reference
from aligner.kernels.dtw import dtw

both_patterns = pytest.mark.parametrize("pauses", [False, True], ids=["whisper", "pauses"])


def alternating(batch, rows):
    return (torch.arange(rows) % 2 == 0).expand(batch, rows)


def check(cost, n_rows=None, n_steps=None, skippable=None):
    spans = dtw(cost, n_rows, n_steps, skippable)
    assert spans.dtype == torch.int32 and spans.device == cost.device
    assert spans.tolist() == _reference.dtw(cost.cpu(), n_rows, n_steps, skippable).tolist()
    return spans


def planted(spans, steps):
    """Noise in which only the given path is cheap."""
    cost = torch.rand(len(spans), steps) + 1
    for row, (start, end) in enumerate(spans):
        cost[row, start:end] = -1
    return cost[None]


def test_finds_a_planted_path_with_shared_steps(device):
    spans = [[0, 3], [2, 3], [3, 40], [40, 41], [40, 44]]
    assert dtw(planted(spans, 44).to(device)).tolist() == [spans]


def test_finds_a_planted_path_that_skips_first_middle_and_last_rows(device):
    spans = [[0, 0], [0, 4], [4, 4], [4, 5], [5, 39], [39, 42], [42, 42]]
    assert dtw(planted(spans, 42).to(device), skippable=alternating(1, 7)).tolist() == [spans]


def test_a_dear_row_that_cannot_be_skipped_gets_one_step(device):
    cost = torch.tensor([[[0.0, 0, 0, 1], [9, 9, 8, 9], [1, 1, 1, 0]]], device=device)
    assert dtw(cost, skippable=torch.zeros(1, 3, dtype=torch.bool)).tolist() == [[[0, 2], [2, 3], [3, 4]]]


def test_ties(device):
    cost = torch.zeros(1, 3, 5, device=device)
    assert dtw(cost).tolist() == [[[0, 1], [0, 1], [0, 5]]]
    assert dtw(cost, skippable=alternating(1, 3)).tolist() == [[[0, 0], [0, 5], [5, 5]]]


@both_patterns
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(rows=st.integers(1, 9), steps=st.integers(1, 24), walls=st.sampled_from([0, 0.1]), data=st.data())
def test_ragged_batches_with_ties_and_walls_match_the_reference(device, pauses, rows, steps, walls, data):
    torch.manual_seed(data.draw(st.integers(0, 999)))
    cost = torch.randint(-2, 3, (2, rows, steps)).float()
    wall = torch.tensor([torch.nan, torch.inf, -torch.inf])[torch.randint(3, cost.shape)]
    cost = torch.where(torch.rand(cost.shape) < walls, wall, cost)
    n_rows = torch.tensor([rows, data.draw(st.integers(0, rows))])
    n_steps = torch.tensor([steps, data.draw(st.integers(0, steps))])
    cost[1, n_rows[1] :] = cost[1, :, n_steps[1] :] = torch.nan
    check(cost.to(device), n_rows, n_steps, torch.rand(2, rows) < 0.4 if pauses else None)


@both_patterns
def test_more_rows_than_one_program_holds(device, pauses, monkeypatch):
    if _dispatch.uses_triton(torch.zeros(1, device=device)):
        monkeypatch.setattr("aligner.kernels._dtw_triton._SHAPES", [(32, 2)])
    skippable = alternating(2, 64) if pauses else None
    check(torch.randn(2, 64, 35, device=device), torch.tensor([63, 5]), torch.tensor([35, 9]), skippable)


@both_patterns
@pytest.mark.parametrize(("rows", "steps"), [(100, 301), (200, 3000), (448, 1500), (1100, 3000)])
def test_full_size(device, pauses, rows, steps):
    if device == "cpu" and _dispatch.uses_triton(torch.zeros(1)):
        pytest.skip("too slow in the interpreter")
    bounds = [0, *sorted((torch.randperm(steps - 1)[: rows - 1] + 1).tolist()), steps]
    spans = [list(span) for span in itertools.pairwise(bounds)]
    cost = torch.cat([planted(spans, steps), torch.randn(2, rows, steps), torch.randint(3, (2, rows, steps))])
    sizes = torch.tensor([rows, rows, rows // 2, rows, rows - 1]), torch.tensor([steps] * 4 + [steps - 7])
    skippable = alternating(5, rows) if pauses else None
    found = dtw(cost.to(device), *sizes, skippable)
    assert found[0].tolist() == spans
    assert torch.equal(found.cpu(), dtw(cost, *sizes, skippable))


def test_items_with_no_path_leave_their_neighbours_alone(device):
    cost = torch.rand(5, 3, 4)
    cost[0, 1], cost[1] = torch.inf, torch.nan
    n_rows, n_steps = torch.tensor([3, 3, 3, 0, 3]), torch.tensor([4, 4, 2, 4, 3])
    spans = dtw(cost.to(device), n_rows, n_steps, torch.zeros(5, 3, dtype=torch.bool))
    assert (spans[:4] == -1).all()
    assert spans[4].tolist() == [[0, 1], [1, 2], [2, 3]]


@both_patterns
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_total_that_overflows_is_no_path(device, pauses):
    cost = torch.tensor([3e38, -3e38], device=device)[:, None, None].expand(2, 3, 8)
    assert (dtw(cost, skippable=alternating(2, 3) if pauses else None) == -1).all()


def test_sizes_out_of_range_are_clamped(device):
    cost = torch.randn(2, 3, 8, device=device)
    spans = dtw(cost, torch.tensor([2**40, -1]), torch.tensor([99, 8], dtype=torch.int32))
    assert torch.equal(spans[0], dtw(cost)[0]) and (spans[1] == -1).all()


def test_dtypes_and_strides(device):
    cost = torch.randn(1, 8, 12, device=device)
    for view in [cost.half(), cost.bfloat16(), cost.double(), cost.mT, cost[:, ::2, :8], cost[:, :, 1:9]]:
        check(view)


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty(device, shape):
    check(torch.zeros(shape, device=device))


def every_path(rows, steps, skippable):
    for cuts in itertools.combinations_with_replacement(range(steps + 1), rows - 1):
        for shared in itertools.product([0, 1] if skippable is None else [0], repeat=rows - 1):
            spans = list(zip((0, *cuts), (*map(sum, zip(cuts, shared, strict=True)), steps), strict=True))
            least = [1] * rows if skippable is None else (~skippable[0]).tolist()
            if all(start + need <= end <= steps for (start, end), need in zip(spans, least, strict=True)):
                yield spans


@both_patterns
def test_the_reference_is_as_cheap_as_exhaustive_search(pauses):
    for cost in torch.randint(-5, 6, (10, 4, 5)).float():
        skippable = torch.rand(1, 4) < 0.5 if pauses else None
        totals = {
            tuple(spans): sum(cost[row, start:end].sum() for row, (start, end) in enumerate(spans))
            for spans in every_path(4, 5, skippable)
        }
        found = _reference.dtw(cost[None], skippable=skippable)[0].tolist()
        assert totals[tuple(map(tuple, found))] == min(totals.values())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cost": torch.zeros(3, 4)}, ValueError, "batch, rows, steps"),
        ({"n_rows": torch.tensor([3, 3])}, ValueError, "n_rows"),
        ({"n_steps": torch.tensor([4.0])}, TypeError, "n_steps"),
        ({"skippable": torch.zeros(1, 3)}, TypeError, "bool"),
        ({"skippable": torch.zeros(3, dtype=torch.bool)}, ValueError, "shape"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        dtw(**{"cost": torch.zeros(1, 3, 4), **options})
