import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio import sndfile
from aligner.audio.read import open_audio

RATE = 16_000


@pytest.fixture(scope="module")
def flac(tmp_path_factory):
    path = tmp_path_factory.mktemp("flac") / "stereo.flac"
    soundfile.write(path, np.random.default_rng(0).integers(-999, 999, (30 * RATE, 2), np.int16), RATE)
    return path


def read(path, part_size, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sndfile, "_PART", part_size)
        return np.concatenate(list(open_audio(path, **options).channels()))


@settings(max_examples=15)
@given(st.sampled_from([RATE, 4 * RATE, 77_777]), st.integers(0, 25), st.none() | st.integers(1, 30))
def test_parts_that_are_decoded_side_by_side_join_exactly(flac, part_size, offset, duration):
    whole = soundfile.read(flac, dtype="float32")[0][offset * RATE :][: duration and duration * RATE]
    np.testing.assert_array_equal(read(flac, part_size, offset=offset, duration=duration), whole)


@pytest.mark.parametrize("share", [0.4, 0.61, 0.9])
def test_damage_inside_a_part_is_reported_and_moves_no_later_sound(flac, tmp_path, caplog, share):
    content, whole = bytearray(flac.read_bytes()), soundfile.read(flac, dtype="float32")[0]
    content[(at := int(share * len(content))) : at + 300] = bytes(300)
    (tmp_path / "damaged.flac").write_bytes(content)
    found = read(tmp_path / "damaged.flac", 4 * RATE)
    assert "damaged.flac is damaged" in caplog.text
    assert found.shape == whole.shape
    assert np.abs(np.flatnonzero((found != whole).any(1)) / RATE - 30 * share).max() < 0.6
