import copy
from importlib import import_module

import numpy as np
import pytest
import torch
import whisper
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner.audio.read import open_audio
from aligner.jobs.evaluation.references import read_timed_words
from aligner.tasks.patch_whisper.live import timer_for

pytestmark = pytest.mark.model


def words_of(result):
    return [word for segment in result["segments"] for word in segment["words"]]


def triples(result):
    return [(word["word"], word["start"], word["end"]) for word in words_of(result)]


def test_the_same_words_with_half_the_error(transcribe, plain, error_ms):
    with aligner.patch_whisper():
        patched = transcribe()
    assert [segment["text"] for segment in patched["segments"]] == [segment["text"] for segment in plain["segments"]]
    for ours, theirs in zip(words_of(patched), words_of(plain), strict=True):
        assert ours.keys() == theirs.keys()
        assert ours["word"] == theirs["word"]
        assert ours["probability"] == pytest.approx(theirs["probability"], abs=0.1)  # Whisper pads differently
    assert error_ms(triples(patched)) < error_ms(triples(plain)) / 2


def test_word_times_steer_whisper_through_long_audio(transcribe, samples, error_ms):
    sound = np.concatenate(list(open_audio(samples / "orchard.opus").blocks()))
    spoken = [word for word in read_timed_words(samples / "orchard.words.tsv") if word[1] < 36]
    with aligner.patch_whisper():
        words = triples(transcribe(sound[: round(16_000 * spoken[-1][1])]))
    assert len(words) == pytest.approx(len(spoken), abs=4)
    assert error_ms(words, spoken) < 50
    edges = [t for _, *times in words for t in times]
    assert edges == sorted(edges)


def test_a_model_with_no_calibration_gets_our_kernels(live, lighthouse, plain, caplog, monkeypatch):
    tuned = copy.deepcopy(live)
    tuned.decoder.ln.bias.data += 0.001
    monkeypatch.setattr(whisper.timing, "dtw_cpu", None)
    with aligner.patch_whisper():
        patched = tuned.transcribe(lighthouse, language="en", temperature=0.0, fp16=False, word_timestamps=True)
    assert "no calibration" in caplog.text
    assert patched["text"] == plain["text"]
    assert np.allclose(*([times for _, *times in triples(result)] for result in (patched, plain)), atol=0.021)


def test_the_weights_are_shared(live):
    assert timer_for(live).model.decoder is live.decoder


@given(st.integers(1, 20), st.integers(1, 40), st.integers(0, 1000))
def test_our_path_is_whisper_s(rows, steps, seed):
    cost = torch.randn(rows, steps, generator=torch.Generator().manual_seed(seed))
    wanted = whisper.timing.dtw(cost)
    with aligner.patch_whisper():
        assert np.array_equal(whisper.timing.dtw(cost), wanted)


def test_whisper_is_itself_again_once_every_patch_is_undone():
    def functions():
        return whisper.timing.dtw, whisper.timing.median_filter, import_module("whisper.transcribe").add_word_timestamps

    before, patch = functions(), aligner.patch_whisper()
    with aligner.patch_whisper():
        pass
    assert not set(functions()) & set(before)
    patch.undo()
    patch.undo()
    assert functions() == before
