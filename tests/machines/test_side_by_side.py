"""Windows side by side on a CPU, with any number of cores, and with or without OpenMP."""

import threading

import numpy as np
import pytest
import torch

import aligner
from aligner.audio.read import open_audio
from aligner.engine import batching, team


@pytest.fixture
def cores():
    if not team.has_openmp():
        pytest.skip("PyTorch has no OpenMP runtime that can be called")
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("n_cores", "has_openmp", "n_alone"), [(1, True, 0), (2, True, 10), (3, True, 9), (5, True, 0), (2, False, 0)]
)
def test_a_few_cores_each_take_batches_and_leave_the_rest(cores, monkeypatch, n_cores, has_openmp, n_alone):
    def work(rows):
        return rows.tolist(), team.n_threads(), torch.is_inference_mode_enabled()

    cores(n_cores)
    monkeypatch.setattr(team, "has_openmp", lambda: has_openmp)
    reports = []
    with torch.inference_mode():
        found = batching.side_by_side(work, np.arange(21), 2, lambda n: reports.append((n, threading.get_ident())))
    assert [(rows.tolist(), result) for rows, result in found] == [
        (rows, (rows, 1, True)) for rows in np.arange(2 * n_alone).reshape(-1, 2).tolist()
    ]
    assert reports == [(2, threading.get_ident())] * n_alone


def test_they_run_at_once_and_stop_when_nobody_waits(cores):
    both, done = threading.Barrier(2, timeout=30), []
    cores(2)
    token = batching.is_wanted.set(lambda: len(done) < 2)
    with pytest.raises(batching.Abandoned):
        batching.side_by_side(lambda rows: (done.append(both.wait()), both.wait()), np.arange(8), 1, bool)
    batching.is_wanted.reset(token)
    assert len(done) == 2


@pytest.mark.model
def test_words_are_timed_as_on_one_core(cores, samples):
    sound = np.concatenate(list(open_audio(samples / "orchard.opus").blocks()))
    model, times = aligner.Aligner("tiny", device="cpu"), []
    for n_cores in (1, 2):
        cores(n_cores)
        times.append([(word.start, word.end) for word in model.align(sound, samples / "orchard.txt").words])
    np.testing.assert_allclose(*times, atol=0.005)


@pytest.mark.model
def test_the_callers_autocast_changes_nothing(samples):
    model = aligner.Aligner("tiny", device="cpu", precision="float32")
    given = samples / "lighthouse.flac", samples / "lighthouse.txt"
    with torch.autocast("cpu", torch.bfloat16):
        found = model.align(*given)
    assert found == model.align(*given)
