import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from aligner.kernels._norm import add_norm

TOLERANCES = {torch.float32: 1e-5, torch.float16: 5e-3, torch.bfloat16: 5e-2}


def layer_of(width, device, dtype):
    layer = nn.LayerNorm(width).requires_grad_(False)
    layer.weight.uniform_(0.5, 1.5)
    layer.bias.normal_()
    return layer.to(device, dtype)


class TestSums:
    @settings(max_examples=25)
    @given(
        st.sampled_from([(1, 1), (3, 7), (2, 19)]),
        st.sampled_from([24, 384, 512, 1280]),
        st.sampled_from(list(TOLERANCES)),
        st.booleans(),
    )
    @torch.no_grad()
    def test_against_double_precision(self, device, rows, width, dtype, shared):
        x = (torch.randn(*rows, 2 * width) + 1).to(device, dtype)[..., ::2]
        update, before = torch.randn(*rows[shared:], width).to(device, dtype), x.clone()
        total, normed = add_norm(x, update, layer := layer_of(width, device, dtype))
        assert (total.dtype, normed.dtype) == (dtype, dtype) and torch.equal(x, before)
        exact, near = x.double() + update.double(), dict.fromkeys(["rtol", "atol"], TOLERANCES[dtype])
        torch.testing.assert_close(total.double(), exact, **near)
        torch.testing.assert_close(normed.double(), layer.double()(exact), **near)

    @torch.no_grad()
    def test_a_flat_row_gives_the_bias_and_a_large_one_does_not_overflow(self, device):
        x, layer = torch.ones(2, 512, device=device).half(), layer_of(512, device, torch.float16)
        x[1, 0] = 20_000
        _, normed = add_norm(x, x, layer)
        assert torch.equal(normed[0], layer.bias)
        assert normed[1, 0].item() == pytest.approx((511**0.5 * layer.weight[0] + layer.bias[0]).item(), rel=2e-3)

    def test_training_keeps_its_gradients(self, device):
        x, layer = torch.randn(3, 48, device=device), nn.LayerNorm(48, device=device)
        add_norm(x, x, layer)[1].sum().backward()
        assert layer.bias.grad.tolist() == [3] * 48
