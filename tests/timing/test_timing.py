import json

import numpy as np
import pytest
import safetensors.torch
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner.model.shelf import Shelf
from aligner.model.window import Window
from aligner.text.words import plain_words
from aligner.timing.calibration import SHIPPED, Calibration, read_card
from aligner.timing.order import in_order
from aligner.timing.timer import Passage


@given(st.lists(st.tuples(st.floats(-1, 31), st.floats(-1, 31)), min_size=1, max_size=30), st.floats(0.05, 30))
def test_any_times_are_put_in_order(times, duration):
    ordered = in_order(np.array(times), duration)
    assert (np.diff(np.concatenate([[0], ordered.ravel(), [duration]])) > -1e-9).all()
    assert (np.diff(ordered) > 1e-3).all()
    np.testing.assert_allclose(in_order(ordered, duration), ordered, atol=1e-9)


@given(st.integers(0, 999), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_a_batch_is_put_in_order_as_its_items_are(seed, counts):
    rng = np.random.default_rng(seed)
    times, durations = rng.uniform(-1, 4, (len(counts), max(counts), 2)), rng.uniform(0.02, 3, len(counts))
    together = in_order(times, durations, np.array(counts))
    for i, n_words in enumerate(counts):
        np.testing.assert_allclose(together[i, :n_words], in_order(times[i, :n_words], durations[i]))


@pytest.mark.parametrize("timing", ["calibrated", "whisper"])
@torch.no_grad()
def test_a_passage_gets_the_same_times_in_a_ragged_batch(samples, timing):
    timer = aligner.Aligner("tiny", device="cpu", precision="float32", timing=timing)._stages.timer
    speech, text = (
        soundfile.read(samples / "lighthouse.flac", dtype="float32")[0],
        (samples / "lighthouse.txt").read_text(),
    )
    windows = Window.all_of([(0, speech[:51_000]), (0, speech)], [timer.model], Shelf(timer.model.device))
    words = [tuple(word for *_, word in plain_words(part)) for part in (text.splitlines()[0], text)]
    passages = [Passage(window, "en", some, True) for window, some in zip(windows, words, strict=True)]
    for passage, together in zip(passages, timer.time(passages, False), strict=True):
        (alone,) = timer.time([passage], False)
        np.testing.assert_allclose(together.times, alone.times, atol=1e-3)
        np.testing.assert_allclose(together.confidence, alone.confidence, atol=1e-3)


@pytest.mark.parametrize("model", SHIPPED)
def test_shipped_calibrations_are_small_and_credited(model):
    card = Calibration.load(SHIPPED[model]).card
    assert SHIPPED[model].stat().st_size < 1_000_000
    assert (card.name, card.model) == (f"{model}-1", model)
    assert "LibriSpeech" in card.fitted_on


def test_a_newer_or_foreign_calibration_is_refused(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "new", {"aligner": json.dumps({"format_version": 2})})
    (tmp_path / "text").write_text("hello")
    for name, cause in (("new", "newer release"), ("text", "not a calibration"), ("absent", "no such")):
        with pytest.raises(aligner.AlignerError, match=f"{name}: .*{cause}"):
            read_card(tmp_path / name)
