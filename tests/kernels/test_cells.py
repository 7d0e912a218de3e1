import copy

import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from aligner.engine.model.script import END, PADDING
from aligner.engine.networks.readout import WIDTH, Readout


def inputs_of(sizes, device):
    """For items of (tokens, frames). The padding holds numbers too."""
    tokens, frames = map(max, zip(*sizes, strict=True))
    kinds = torch.randint(END, (len(sizes), tokens))
    for row, (n_tokens, _) in zip(kinds, sizes, strict=True):
        row[n_tokens - 1], row[n_tokens:] = END, PADDING
    mixed, speech = torch.randn(len(sizes), tokens + 1, frames, 2 * WIDTH).half(), 4 * torch.randn(len(sizes), frames)
    return [x.to(device) for x in (mixed, kinds, speech, torch.tensor([n for _, n in sizes]))]


def half_readout(device):
    readout = Readout(4)
    torch.nn.init.normal_(readout.kind.weight)
    return readout.to(device, torch.float16)


class TestReadout:
    @settings(max_examples=8)
    @given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([1, 2, 7, 128, 131])), min_size=1, max_size=2))
    @example([(3, 260), (2, 129)])
    @torch.no_grad()
    def test_float16_agrees_with_pytorch_in_float64(self, device, sizes):
        readout, (mixed, kinds, speech, n_frames) = half_readout(device), inputs_of(sizes, device)
        found = readout(mixed, kinds, speech, n_frames=n_frames if len(sizes) > 1 else None)
        expected = copy.deepcopy(readout).double()(mixed.double(), kinds, speech, n_frames=n_frames)
        for ours, exact in zip(found, expected, strict=True):
            torch.testing.assert_close(ours.double(), exact.double(), rtol=5e-3, atol=1e-2)

    def test_training_keeps_its_gradients(self, device):
        readout = half_readout(device)
        _, pause, _ = readout(*inputs_of([(3, 9)], device)[:3])
        pause.mean().backward()
        assert all(layer.weight.grad.any() for layer in (readout.kind, readout.near, readout.far, readout.out))
