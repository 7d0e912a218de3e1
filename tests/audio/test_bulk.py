import multiprocessing

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import aligner
from aligner.audio import bulk
from aligner.audio.read import open_audio
from aligner.audio.source import Held
from aligner.audio.windows import HOP, cut
from aligner.engine import mel


@settings(deadline=None)
@given(st.lists(st.lists(st.floats(width=32), min_size=1, max_size=12), min_size=1, max_size=20))
def test_arrays_are_scanned_and_joined_in_any_bundles(rows):
    arrays = [np.array(row, np.float32) for row in rows]
    lengths, held = np.array([len(row) for row in rows]), [Held(array) for array in arrays]
    out = np.zeros(lengths.sum(), np.float32)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_BUNDLE", "_PIECE", "_SAMPLES_FOR_THREADS"):
            patch.setattr(bulk, name, 5)
        bulk.scan(held)
        arrays[0].flags.writeable = False
        bulk.join(arrays, out)
    np.testing.assert_array_equal([one.peak for one in held], [np.abs(array).max() for array in arrays])
    np.testing.assert_array_equal(out, np.concatenate(arrays))


@settings(deadline=None, max_examples=10)
@given(st.integers(30 * 16_000, 100 * 16_000), st.sampled_from([0.0, 100.0, np.nan]))
def test_a_long_array_is_cut_alike_by_the_power_that_its_scan_finds(size, last):
    rng = np.random.default_rng(size)
    held = Held(rng.standard_normal(size, np.float32) * rng.random(size // 999 + 1, np.float32).repeat(999)[:size])
    held.samples[-1] = last
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "_SAMPLES_FOR_THREADS", 5)
        bulk.scan([held])
    np.testing.assert_array_equal(held.peak, np.abs(held.samples).max())
    assert len(held.power) == size // HOP
    assert [first for first, _ in cut([held.samples], held.power)] == [first for first, _ in cut([held.samples])]


def joined_by_threads():
    out = np.zeros(bulk._SAMPLES_FOR_THREADS, np.float32)
    bulk.join([np.ones_like(out)], out)
    return out.all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    assert joined_by_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(joined_by_threads).get(60)


@settings(deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 3000), min_size=1, max_size=12), st.integers(4000, 20_000))
def test_mels_are_the_same_in_parts_as_at_once(lengths, at_once):
    windows = [np.random.default_rng(n).standard_normal(n, np.float32) for n in lengths]
    whole = mel.log_mels(windows, 80, torch.device("cpu"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "_BUNDLE", 2)
        patch.setattr(bulk, "_PIECE", 700)
        patch.setattr(mel, "_SAMPLES_AT_ONCE", at_once)
        parts = mel.log_mels(windows, 80, torch.device("cpu"))
    assert parts.lengths == whole.lengths
    torch.testing.assert_close(parts.values, whole.values)


@pytest.mark.model
def test_float_arrays_that_need_scaling_or_refusing_are_found_among_others(samples):
    speech = np.concatenate(list(open_audio(samples / "lighthouse.flac").blocks()))[:51_000]
    broken, frozen = speech.copy(), speech.copy()
    broken[-1], frozen.flags.writeable = np.nan, False
    text = (samples / "lighthouse.txt").read_text().splitlines()[0]
    items = [(audio, text) for audio in (speech, broken, speech * 32768, frozen)]
    plain, error, *others = aligner.Aligner("tiny", device="cpu").align_many(items, on_error="yield")
    assert "NaN" in str(error)
    assert [other.words for other in others] == [plain.words] * 2
