import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _dispatch, _mix_cpu, _reference
from aligner.kernels.mix import mix_attention

TOLERANCES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1e-2}  # of the largest value
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
computes_on_padding = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, in the interpreter


def inputs(device, batch=2, heads=3, positions=5, frames=20, width=64, channels=32, dtype=torch.float16):
    """Views, as a model's projections give them."""
    queries = 3 * torch.randn(batch, positions, heads, width, device=device, dtype=dtype)
    keys = torch.randn(batch, frames + 3, heads, width, device=device, dtype=dtype)[:, :frames]
    return queries.transpose(1, 2), keys.transpose(1, 2), torch.randn(heads, channels, device=device)


def check(queries, keys, weight, n_frames=None, n_positions=None, floor=1e-4):
    out = mix_attention(queries, keys, weight, n_frames, n_positions, floor=floor)
    assert out.device == queries.device and out.is_contiguous()
    assert out.dtype == (queries.dtype if queries.is_cuda or _dispatch.uses_triton(queries) else torch.float32)
    expected = _reference.mix_attention(queries, keys, weight, n_frames, n_positions, floor)
    torch.testing.assert_close(out.double(), expected, rtol=0, atol=TOLERANCES[out.dtype] * float(expected.abs().max()))
    if n_frames is not None:
        for item, frames, positions in zip(out, n_frames, n_positions, strict=True):
            assert not item[positions:].any() and not item[:, frames:].any()


def test_a_head_that_looks_at_one_frame_puts_its_weights_there(form):
    queries, keys, weight = inputs(form, batch=1, heads=1, positions=3, frames=6)
    keys[0, 0] = 30 * torch.eye(6, 64)
    queries[0, 0] = keys[0, 0, [4, 0, 5]]
    expected = torch.zeros(1, 3, 6, 32, device=form)
    expected[0, [0, 1, 2], [4, 0, 5]] = weight * math.log(10_001)
    torch.testing.assert_close(mix_attention(queries, keys, weight).float(), expected, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_dtypes(form, dtype):
    check(*inputs(form, batch=1, heads=5, positions=18, frames=70, dtype=dtype))


def test_more_positions_than_any_tile(form):
    check(*inputs(form, batch=1, heads=2, positions=67))


@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(heads=st.integers(1, 6), positions=st.integers(1, 20), frames=st.integers(1, 70), data=st.data())
def test_ragged_batches_match_the_reference(form, heads, positions, frames, data):
    torch.manual_seed(data.draw(st.integers(0, 999)))
    sizes = data.draw(st.lists(st.tuples(st.integers(1, frames), st.integers(1, positions)), min_size=1, max_size=2))
    check(*inputs(form, len(sizes), heads, positions, frames), *torch.tensor(sizes).T)


@computes_on_padding
def test_padding_may_hold_anything(form):
    queries, keys, weight = inputs(form, batch=3, positions=18, frames=40)
    queries[0, :, 3:], keys[0, :, 33:], keys[1], queries[2] = torch.nan, torch.nan, torch.inf, torch.nan
    check(queries, keys, weight, torch.tensor([33, 0, 40]), torch.tensor([3, 18, 0], dtype=torch.int32))


def test_an_item_does_not_depend_on_its_batch(form):
    queries, keys, weight = inputs(form, frames=40)
    together = mix_attention(queries, keys, weight, torch.tensor([40, 9]), torch.tensor([5, 2]))
    alone = mix_attention(queries[1:, :, :2], keys[1:, :, :9], weight)
    torch.testing.assert_close(together[1:, :2, :9], alone)


@pytest.mark.parametrize(("width", "channels"), [(24, 40), (128, 8), (5, 3)])
def test_other_widths_and_channels(form, width, channels):
    check(*inputs(form, batch=1, width=width, channels=channels))


@computes_on_padding
def test_large_logits_and_another_floor(form):
    queries, keys, weight = inputs(form, batch=1)
    queries[..., 0], keys[..., 0] = 40, -24
    check(queries, keys, weight, floor=1e-2)


def test_any_strides(form):
    queries, keys, weight = inputs(form, heads=2)
    unaligned = torch.cat([keys.new_zeros(1), keys.flatten()])[1:].view(keys.shape)
    for view in [keys.contiguous(), keys[:1].expand_as(keys), keys.mT.contiguous().mT, unaligned]:
        check(queries, view, weight.T.contiguous().T)


def test_sizes_out_of_range_are_clamped(device):
    arguments = inputs(device)
    wild = mix_attention(*arguments, torch.tensor([-4, 2**40]), torch.tensor([5, 2**40]))
    assert torch.equal(wild, mix_attention(*arguments, torch.tensor([0, 20]), torch.tensor([5, 5])))


@pytest.mark.parametrize("axis", ["batch", "positions", "frames", "channels"])
def test_empty(device, axis):
    shape = {"batch": 2, "positions": 5, "frames": 20, "channels": 32, axis: 0}
    assert mix_attention(*inputs(device, **shape)).shape == tuple(shape.values())


def test_has_no_gradient_and_ignores_autocast(device):
    arguments = [x.requires_grad_() for x in inputs(device, batch=1, dtype=torch.float32)]
    with torch.autocast(device):
        out = mix_attention(*arguments)
    assert not out.requires_grad and torch.equal(out, mix_attention(*arguments))


def test_the_cpu_path_in_several_blocks(monkeypatch):
    monkeypatch.setattr(_dispatch, "uses_triton", lambda tensor: False)
    monkeypatch.setattr(_mix_cpu, "_CELLS", 1000)
    check(*inputs("cpu", heads=50), torch.tensor([20, 7]), torch.tensor([5, 4]))


@needs_gpu
@pytest.mark.parametrize(("heads", "positions"), [(24, 448), (640, 110)])
def test_full_size(form, heads, positions):
    check(*inputs(form, 2, heads, positions, 1500), torch.tensor([1500, 777]), torch.tensor([positions, 50]))


@needs_gpu
def test_a_graph_replays_it_on_new_data_and_sizes(form):
    if form != "cuda":
        pytest.skip("needs CUDA tensors")
    queries, keys, weight = inputs(form, frames=100)
    sizes = torch.tensor([[100, 100], [5, 5]], device=form)
    mix_attention(queries, keys, weight, *sizes)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = mix_attention(queries, keys, weight, *sizes)
    keys.normal_()
    sizes -= 3
    graph.replay()
    assert torch.equal(out, mix_attention(queries, keys, weight, *sizes))


@needs_gpu
def test_new_sizes_compile_nothing(form, monkeypatch):
    triton = pytest.importorskip("triton")
    mix_attention(*inputs(form))
    compiled = []
    monkeypatch.setattr(triton.knobs.runtime, "jit_post_compile_hook", lambda **details: compiled.append(details))
    for sizes in [(1, 1, 1, 1), (16, 48, 16, 64), (3, 24, 110, 201)]:
        mix_attention(*inputs(form, *sizes))
    assert not compiled


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"keys": torch.zeros(1, 2, 4, 8).half()}, TypeError, "both"),
        ({"keys": torch.zeros(1, 3, 4, 8)}, ValueError, "shapes"),
        ({"keys": torch.zeros(1, 2, 4, 8, device="meta")}, ValueError, "one device"),
        ({"queries": torch.zeros(2, 3, 8)}, ValueError, "shapes"),
        ({"queries": torch.zeros(1, 2, 3, 256), "keys": torch.zeros(1, 2, 4, 256)}, ValueError, "width"),
        ({"weight": torch.zeros(3, 5)}, ValueError, "weight"),
        ({"n_frames": torch.tensor([4, 4])}, ValueError, "shape"),
        ({"n_positions": torch.tensor([3.0])}, TypeError, "integers"),
        ({"floor": 0}, ValueError, "floor"),
    ],
)
def test_bad_arguments(changes, error, message):
    good = {"queries": torch.zeros(1, 2, 3, 8), "keys": torch.zeros(1, 2, 4, 8), "weight": torch.zeros(2, 5)}
    with pytest.raises(error, match=message):
        mix_attention(**good | changes)
