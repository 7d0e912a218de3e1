import json
from contextlib import closing

import numpy as np
import pytest
import safetensors.torch
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner.engine.matching.emissions import compute_emissions
from aligner.engine.matching.match import assign_words
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.model.load import load_model
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import cut_windows, encode_windows
from aligner.engine.networks.calibration import FORMAT_VERSION, SHIPPED, Calibration, read_card
from aligner.engine.policy import Policy
from aligner.engine.request import open_request
from aligner.engine.store import TensorStore
from aligner.engine.timing.choose import choose_timer
from aligner.engine.timing.tables import in_order
from aligner.engine.timing.timer import time_words
from aligner.engine.transcription.transcriber import Transcriber
from aligner.engine.words import Words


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


@pytest.mark.model
@pytest.mark.parametrize("timing", ["calibrated", "whisper"])
@torch.no_grad()
def test_a_window_gets_the_same_times_in_a_ragged_batch(samples, timing, monkeypatch):
    model, policy, languages = load_model("tiny", torch.device("cpu"), "float32"), Policy(), ["en"] * 2
    timer = choose_timer(model, timing, None, "float32")
    speech = soundfile.read(samples / "lighthouse.flac", dtype="float32")[0]
    text = (samples / "lighthouse.txt").read_text()
    requests = [open_request(speech[:51_000], text.splitlines()[0]), open_request(speech, text)]
    words = Words.of([request.transcript for request in requests])
    with closing(TensorStore(model.device)) as store:
        windows = encode_windows(cut_windows(requests, model, model, store)[0], Padding.CUT)
        sound = compute_emissions(windows, timer.calibration, policy)
        path = find_coarse_path(build_trellis(words, sound, windows.bounds, policy), sound, policy)
        no_extras = Transcriber(model, timer, requests, languages, sound, policy).transcribe(windows[:0], words)
        placed = assign_words(words, path, no_extras, sound, windows, policy)
        alone = time_words(timer, windows, languages, placed, policy)
        monkeypatch.setattr("aligner.engine.model.windows.batch_size", lambda *_: 2)  # as on a GPU
        together = time_words(timer, windows, languages, placed, policy)
    assert len(together) == len(words)
    np.testing.assert_allclose(together.times, alone.times, atol=1e-3)
    np.testing.assert_allclose(together.confidence, alone.confidence, atol=1e-3)


@pytest.mark.parametrize("model", SHIPPED)
def test_shipped_calibrations_are_small_and_credited(model):
    calibration = Calibration.load(SHIPPED[model])
    card = calibration.card
    assert calibration.letters and calibration.phones and calibration.voice
    assert SHIPPED[model].stat().st_size < 5_000_000
    assert (card.name, card.model) == (f"{model}-3", model)
    assert "LibriSpeech" in card.fitted_on


def test_a_newer_or_foreign_calibration_is_refused(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "new", {"aligner": json.dumps({"format_version": FORMAT_VERSION + 1})})
    (tmp_path / "text").write_text("hello")
    for name, cause in (("new", "newer release"), ("text", "not a calibration"), ("absent", "no such")):
        with pytest.raises(aligner.AlignerError, match=f"{name}: .*{cause}"):
            read_card(tmp_path / name)
