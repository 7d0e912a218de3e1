"""An echo is filtered out before Whisper hears it. Other sound that repeats is left alone."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine import mel
from aligner.jobs.training.sounds import music

RATE, CPU = 16_000, torch.device("cpu")


def with_echo(samples, delay_s, gain):
    return samples + np.float32(gain) * np.pad(samples, (round(delay_s * RATE), 0))[: len(samples)]


def features(*windows, n_mels=80):
    return [one.float() for one in mel.log_mels(windows, n_mels, CPU)]


def distance_db(one, clean):
    floor = clean.max() - 1.25
    return 40 * float((one.clamp(min=floor) - clean.clamp(min=floor)).abs().mean())


@settings(max_examples=8)
@given(delay_s=st.floats(0.15, 0.9), gain=st.floats(0.4, 0.85), n_mels=st.sampled_from([80, 128]))
def test_any_plain_echo_leaves_the_features_of_the_direct_sound(sound, delay_s, gain, n_mels):
    clean, echoing = features(sound[0], with_echo(sound[0], delay_s, gain), n_mels=n_mels)
    assert distance_db(echoing, clean) < 1


def test_loops_and_repeated_words_are_no_echo(sound, monkeypatch):
    monkeypatch.setattr(mel, "without_echo", lambda *_: pytest.fail("it was taken for an echo"))
    word = sound[0][13_000:22_000]
    loops = [sound[0] + 0.1 * music(len(sound[0]), np.random.default_rng(seed)) for seed in range(8)]
    twice = np.concatenate([sound[0][:22_000], word, sound[0][22_000:50_000]])
    assert len(features(sound[0], np.tile(word, 12), twice, np.zeros(4 * RATE, np.float32), *loops)) == 12


def test_words_under_an_echo_get_their_own_times(tiny, sound, script, on_time):
    result = tiny.align(with_echo(sound[0], 0.37, 0.8), script)
    assert result.verdict == "match"
    on_time(result)
