import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.kernels import _reference
from aligner.kernels.viterbi import viterbi


def spelt(text):
    return torch.tensor([0 if c == "_" else ord(c) - 96 for c in text])


def path_of(heard, text, device, cost=3.0, onsets=()):
    """A frame for each character of `heard`, where _ is a blank. Leaps are cheap only at the text's spaces."""
    scores = torch.full((len(heard), 27), -5.0).scatter_(1, spelt(heard)[:, None], 2.0)
    scores[:, 0].clamp_(max=0)
    letters, costs = spelt(text.replace(" ", "")), [c for word in text.split() for c in [cost] + [99] * (len(word) - 1)]
    cuts = torch.tensor([[0, 0], [len(heard), len(letters)]])
    bonuses = torch.tensor([[0.0, 3.0 * (i in onsets)] for i in range(len(heard))])
    costs, centres = torch.tensor([*costs, cost]), torch.zeros(len(heard)).long()
    return viterbi(scores.to(device), letters, costs, cuts, centres, 64, bonuses, (costs[:-1] < 99).long()).tolist()


def random_problem(seed, n_frames, n_letters, n_pieces, band):
    rng = np.random.default_rng(seed)
    inner = np.sort(rng.integers([n_frames + 1, n_letters + 1], size=(n_pieces - 1, 2)), axis=0)
    parts = (
        rng.normal(-0.3, 2, (n_frames, 4)).astype(np.float32),
        rng.integers(1, 4, n_letters),
        rng.uniform(0.1, 3, n_letters + 1).astype(np.float32),
        np.vstack([[0, 0], inner, [n_frames, n_letters]]),
        np.sort(rng.integers(n_letters + 1, size=n_frames)),
        band,
        rng.uniform(0, 1, (n_frames, 2)).astype(np.float32),
        rng.integers(2, size=n_letters),
    )
    return [part if part is band else torch.from_numpy(part) for part in parts]


def test_each_repeat_gets_its_own_frames(device):
    assert path_of("_go_go_gg_o", "go go go", device) == [-1, 0, 1, 1, 2, 3, 3, 4, 4, 4, 5]


def test_a_bonus_draws_its_own_kind_of_letter(device):
    assert path_of("ab_____", "ab cd", device, cost=50, onsets=[4]) == [0, 1, 1, 1, 2, 3, 3]


def test_it_leaps_over_text_and_over_sound(device):
    assert path_of("abcd", "ab xyz cd", device, cost=1.0) == [0, 1, 5, 6]
    assert path_of("abxyzcd", "ab cd", device, cost=1.0) == [0, 1, -1, -1, -1, 2, 3]


def test_text_that_is_not_in_the_sound_gets_no_frame(device):
    assert path_of("_abc_", "xy zw", device) == [-1] * 5


def test_equals_the_reference(device):
    @settings(max_examples=25)
    @given(st.integers(0, 999), st.integers(0, 14), st.integers(0, 12), st.integers(1, 3), st.integers(1, 14))
    def check(seed, n_frames, n_letters, n_pieces, band):
        scores, *rest = random_problem(seed, n_frames, n_letters, n_pieces, band)
        assert viterbi(scores.to(device), *rest).tolist() == _reference.viterbi(scores, *rest).tolist()

    check()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="too large for Triton's interpreter")
@pytest.mark.parametrize(("band", "n_pieces"), [(100, 1), (1024, 3), (1024, 400), (3000, 1)])
def test_a_gpu_finds_the_cpus_path_in_a_long_recording(band, n_pieces):
    scores, *rest = random_problem(0, 20_000, 6000, n_pieces, band)
    assert torch.equal(viterbi(scores.half().cuda(), *rest).cpu(), viterbi(scores.half(), *rest))


@pytest.mark.parametrize("cuts", [[[0, 0], [5, 2]], [[0, 0], [4, 2], [3, 2], [5, 3]], [[1, 0], [5, 3]]])
def test_cuts_that_do_not_rise_from_corner_to_corner_are_refused(cuts):
    scores, letters, costs, _, *rest = random_problem(0, 5, 3, 1, 8)
    with pytest.raises(ValueError, match="cuts must rise"):
        viterbi(scores, letters, costs, torch.tensor(cuts), *rest)
