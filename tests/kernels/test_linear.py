import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _dispatch, _reference, linear
from aligner.kernels.linear import fp8_linear

FP8 = torch.float8_e4m3fn
TOLERANCES = {torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1.5e-2}  # of a row's largest value
SUMS = 4e-3  # Hopper's float8 tensor cores add with fewer bits than float32 has


@pytest.fixture(scope="class", params=["tensor cores", "widened"])
def narrow(request, device):
    """Whether the input is rounded to float8, with the device held to that."""
    wanted = request.param == "tensor cores"
    if device == "cpu" and wanted != _dispatch.uses_triton(torch.zeros(0)):
        pytest.skip("this path has the other form")
    if device == "cuda" and wanted and not linear._has_fp8_units(torch.device(device)):
        pytest.skip("needs float8 tensor cores")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linear, "_has_fp8_units", lambda device: wanted)
        yield wanted


def layer(device, outputs, inputs, dtype=torch.float16):
    weight = (torch.randn(outputs, inputs) * 100).clamp(-448, 448).to(FP8)
    return weight.to(device), (torch.rand(outputs, device=device) + 0.1) / 1000, torch.randn(outputs).to(device, dtype)


def check(narrow, x, *parameters):
    found, expected = fp8_linear(x, *parameters), _reference.fp8_linear(x, *parameters, narrow)
    assert (found.dtype, found.shape) == (x.dtype, expected.shape)
    tolerance = TOLERANCES[x.dtype] + SUMS * (narrow and x.is_cuda)
    assert ((found - expected).abs() <= tolerance * expected.abs().amax(-1, keepdim=True)).all()


class TestProducts:
    @settings(max_examples=15)
    @given(
        st.sampled_from([(1,), (2, 35), (530,)]),
        st.sampled_from([(40, 24), (48, 256), (130, 384)]),
        st.sampled_from(list(TOLERANCES)),
        st.booleans(),
    )
    def test_against_the_reference(self, device, narrow, rows, shape, dtype, biased):
        weight, row_scales, bias = layer(device, *shape, dtype)
        x = torch.randn(*rows, 2 * shape[1]) * 2.0 ** torch.randint(-6, 6, (*rows, 1))
        check(narrow, x.to(device, dtype)[..., ::2], weight, row_scales, bias if biased else None)

    def test_every_code_of_the_weight_has_its_value(self, device, narrow):
        weight = torch.arange(256).to(torch.uint8).view(FP8)
        weight = weight.float()[weight.float().isfinite()][:, None].to(device, FP8)
        found = fp8_linear(torch.ones(1, device=device), weight, torch.full((254,), 0.5, device=device))
        torch.testing.assert_close(found, weight[:, 0].float() / 2, rtol=1e-6, atol=0)

    def test_a_row_does_not_depend_on_its_batch(self, device, narrow):
        parameters, x = layer(device, 64, 256), torch.randn(600, 256).to(device, torch.float16)
        x[1:] *= 1000
        x[2] = 0
        together = fp8_linear(x, *parameters)
        torch.testing.assert_close(fp8_linear(x[0], *parameters), together[0], rtol=1e-3, atol=1e-3)
        assert torch.equal(together[2], parameters[2])

    def test_no_rows(self, device, narrow):
        assert fp8_linear(torch.zeros(2, 0, 32, device=device).half(), *layer(device, 16, 32)).shape == (2, 0, 16)

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    def test_a_graph_replays_it(self, device, narrow):
        if device != "cuda":
            pytest.skip("needs the GPU's path")
        parameters, x = layer(device, 1280, 5120), torch.randn(7, 5120, device=device).half()
        check(narrow, x, *parameters)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            out = fp8_linear(x, *parameters)
        x.normal_()
        graph.replay()
        assert torch.equal(out, fp8_linear(x, *parameters))


def test_bad_arguments_are_named():
    x, (weight, row_scales, bias) = torch.zeros(3, 8).half(), layer("cpu", 4, 8)
    with pytest.raises(TypeError, match="the bias the same"):
        fp8_linear(x.float(), weight, row_scales, bias)
    with pytest.raises(TypeError, match="weight must be float8_e4m3fn"):
        fp8_linear(x, weight.half(), row_scales)
    with pytest.raises(ValueError, match=r"not \[8, 3\] and \[4, 8\]"):
        fp8_linear(x.T, weight, row_scales)
    with pytest.raises(ValueError, match=r"bias must have shape \[4\]"):
        fp8_linear(x, weight, row_scales, bias[1:])
