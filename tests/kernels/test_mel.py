import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _reference
from aligner.kernels._mel import log_mel


class TestFeatures:
    @settings(max_examples=8)
    @given(st.lists(st.sampled_from([1, 150, 5001, 22_000]), min_size=1, max_size=2), st.sampled_from([80, 128]))
    def test_against_double_precision(self, device, lengths, n_bands):
        sizes, n_steps = torch.tensor(lengths), 1 + max(lengths) // 160
        samples, spans = torch.randn(sum(lengths)), torch.stack([sizes.cumsum(0) - sizes, sizes])
        filters = torch.rand(201, n_bands) * (torch.rand(201, n_bands) < 0.1)
        found = log_mel(samples.to(device), spans.to(device), n_steps, 160, filters.to(device))
        wanted = _reference.log_mel(samples, spans, n_steps, 160, filters)
        torch.testing.assert_close(found.cpu().double(), wanted, rtol=0, atol=2e-4)

    def test_a_faint_tone_shows_80_db_under_a_loud_one(self, device):
        phases = torch.arange(4000, dtype=torch.float64) * (2 * torch.pi / 400)
        samples, spans = ((10 * phases).sin() + 1e-4 * (100 * phases).sin()).float(), torch.tensor([[0], [4000]])
        found = log_mel(samples.to(device), spans.to(device), 20, 160, torch.eye(201)[:, [10, 100]].to(device))
        assert abs(40 * found[0, 10].diff().item() + 80) < 0.1
