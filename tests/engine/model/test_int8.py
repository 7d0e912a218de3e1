import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import aligner
from aligner.engine.model import load
from aligner.engine.model.quantised import Int7Linear, Int8Linear

CPU = torch.device("cpu")
needs_avx2 = pytest.mark.skipif(not load._cpu_has(("avx2",)), reason="needs AVX2")


@pytest.mark.parametrize("kind", [Int8Linear, pytest.param(Int7Linear, marks=needs_avx2)])
@settings(deadline=None, max_examples=30)
@given(st.integers(0, 999), st.integers(1, 40), st.booleans())
def test_a_product_is_near_the_exact_one_whatever_its_rows_scales(kind, seed, n_rows, bias):
    torch.manual_seed(seed)
    layer = torch.nn.Linear(64, 24, bias).requires_grad_(False)
    scales = 10.0 ** torch.randint(-3, 4, (2, n_rows, 1))
    x = torch.randn(2, n_rows, 64) * scales
    x[0, 0] = 0
    assert ((kind(layer)(x) - layer(x)).abs() < 0.04 * scales).all()


@needs_avx2
def test_the_largest_inputs_and_weights_do_not_overflow_on_avx2():
    layer = torch.nn.Linear(512, 32, bias=False).requires_grad_(False)
    layer.weight.fill_(1)
    torch.testing.assert_close(Int7Linear(layer)(torch.ones(40, 512)), torch.full((40, 32), 512.0))


@pytest.mark.model
def test_a_pytorch_that_cannot_name_the_units_gets_float32(monkeypatch):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    assert load.load_model("tiny", CPU).precision == "float32"


@pytest.mark.model
@pytest.mark.parametrize(
    ("units", "precision"),
    [
        ({}, "float32"),
        ({"avx2"}, "int16"),
        ({"avx2", "avx512_f"}, "float32"),
        ({"avx512_vnni"}, "int8"),
        ({"avx512_vnni", "avx512_bf16"}, "bfloat16"),
        ({"amx_bf16"}, "bfloat16"),
    ],
)
def test_auto_follows_the_processors_units(monkeypatch, units, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(units, True), raising=False)
    model = load.load_model("tiny", CPU)
    assert model.precision == precision
    assert isinstance(model.encoder.blocks[0].attn.key, Int8Linear) == (precision == "int8")


@pytest.mark.model
@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_integers_give_float32s_times_and_are_refused_on_a_gpu(samples, precision):
    pair = samples / "lighthouse.flac", samples / "lighthouse.txt"
    exact, rounded = (
        aligner.Aligner("tiny", device="cpu", precision=name).align(*pair) for name in ("float32", precision)
    )
    assert [word.start for word in rounded.words] == pytest.approx([word.start for word in exact.words], abs=0.02)
    with pytest.raises(aligner.AlignerError, match=f"{precision} is for a CPU"):
        load.load_model("tiny", torch.device("cuda"), precision)
