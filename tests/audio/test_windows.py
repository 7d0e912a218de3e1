import numpy as np
import pytest
import torch
import whisper
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio.windows import LONGEST, RATE, cut
from aligner.engine.mel import log_mels


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n, np.float32) / 10


@settings(max_examples=15)
@given(st.integers(1, 95 * RATE), st.integers(5_000, 40 * RATE))
def test_windows_cover_the_audio_whatever_the_blocks(n, block):
    samples = noise(n)
    windows = list(cut(samples[at : at + block] for at in range(0, n, block)))
    assert np.array_equal(np.concatenate([part for _, part in windows]), samples)
    assert all(0 < len(part) <= LONGEST for _, part in windows)
    assert [first for first, _ in windows] == [first for first, _ in cut([samples])]


@pytest.mark.parametrize("offset", [0, 0.5])
def test_a_pause_beats_the_closure_of_a_stop(offset):
    samples = noise(50 * RATE)
    samples[int(23.0 * RATE) : int(23.4 * RATE)] *= 0.03
    samples[int(28.0 * RATE) : int(28.06 * RATE)] = 0
    assert 23.0 < list(cut([samples + np.float32(offset)]))[1][0] / RATE < 23.4


def test_thirty_seconds_are_one_window_and_a_little_more_leaves_no_sliver():
    assert len(list(cut([noise(LONGEST)]))) == 1
    assert len(list(cut([noise(LONGEST + 1)]))[1][1]) >= 2 * RATE


def test_mel_is_whispers_and_ignores_a_loud_neighbour():
    quiet = noise(RATE) * np.linspace(0, 0.03, RATE, dtype=np.float32) ** 2
    quiet[:6000] = noise(6000) / 2
    ours, _ = log_mels([quiet, noise(3 * RATE) * 9], 80, torch.device("cpu"))
    theirs = whisper.log_mel_spectrogram(whisper.pad_or_trim(quiet))[:, :100].T
    torch.testing.assert_close(ours.float(), theirs, atol=2e-3, rtol=0)
