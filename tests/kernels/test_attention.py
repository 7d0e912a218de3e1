import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _reference
from aligner.kernels._attention import attend

TOLERANCES = {torch.float16: 3e-3, torch.bfloat16: 3e-2}


def heads_of(batch, n_positions, device, dtype):
    """As Whisper has them: a view of [batch, positions, heads * width]."""
    return torch.randn(batch, n_positions, 2, 64).to(device, dtype).transpose(1, 2)


class TestAttention:
    @settings(max_examples=12)
    @given(
        st.sampled_from([1, 6, 17, 130]),
        st.lists(st.sampled_from([1, 20, 128, 129, 300]), min_size=1, max_size=2),
        st.sampled_from(list(TOLERANCES)),
        st.booleans(),
    )
    def test_against_double_precision(self, form, n_queries, lengths, dtype, biased):
        q, k, v = (heads_of(len(lengths), n, form, dtype) for n in (n_queries, max(lengths), max(lengths)))
        counts = torch.randint(1, 8, (len(lengths), 304)) * (torch.arange(304) < torch.tensor(lengths)[:, None])
        bias = counts.log().to(form, dtype)[:, : max(lengths)] if biased else None
        found, near = attend(q, k, v, bias), TOLERANCES[dtype]
        assert (found.dtype, found.shape) == (dtype, q.shape)
        torch.testing.assert_close(found.double(), _reference.attend(q, k, v, bias), rtol=near, atol=near)

    def test_large_scores_do_not_overflow(self, form):
        k, v = (heads_of(1, 200, form, torch.float16) for _ in range(2))
        found = attend(30 * k, 30 * k, v)
        assert found.float().cpu() == pytest.approx(v.float().cpu(), abs=4e-3)
