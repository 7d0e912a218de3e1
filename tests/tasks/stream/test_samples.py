import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError
from aligner.tasks.stream.stream import Intake

PCM = np.random.default_rng(0).integers(-30_000, 30_000, 4000).astype("<i2")


@given(st.lists(st.integers(0, PCM.nbytes), max_size=8), st.sampled_from([8000, 16_000, 44_100]))
def test_where_bytes_are_cut_does_not_matter(cuts, rate):
    def taken(edges):
        intake, data = Intake(rate), np.frombuffer(PCM, np.uint8)
        return np.concatenate([*(intake.take(piece.tobytes()) for piece in np.split(data, edges)), intake.flush()])

    assert taken(sorted(cuts)) == pytest.approx(taken([]), abs=1e-5)


def test_every_kind_of_piece_gives_the_same_samples():
    floats = PCM / 32768
    both = np.stack([floats, floats])
    for piece in (PCM, PCM.astype(np.int32) << 16, floats.tolist(), torch.tensor(PCM), both, both.T, floats[:, None]):
        assert np.array_equal(Intake(16_000).take(piece), floats)


@pytest.mark.parametrize(
    ("piece", "cause"),
    [("a.wav", "not str"), (None, "not NoneType"), ([np.nan], "NaN"), (PCM * 1.0, "between -1 and 1"), (0.5, "frames")],
)
def test_other_pieces_are_refused(piece, cause):
    with pytest.raises(AlignerError, match=cause):
        Intake(16_000).take(piece)
