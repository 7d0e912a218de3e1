"""Calibrations and weights that come with no letter head."""

import numpy as np
import pytest

import aligner
from aligner.engine.networks.calibration import SHIPPED, Calibration
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import compare


@pytest.fixture(scope="module")
def no_letters(tmp_path_factory):
    calibration, path = Calibration.load(SHIPPED["tiny"]), tmp_path_factory.mktemp("old") / "old.safetensors"
    calibration.letters = calibration.phones = None
    calibration.save(path)
    return path


@pytest.fixture(scope="module")
def clip(samples):
    return samples / "lighthouse.flac", samples / "lighthouse.txt"


def errors_ms(result, samples):
    return compare(read_timed_words(samples / "lighthouse.words.tsv"), result).errors_ms


def test_a_no_letters_calibration_borrows_the_shipped_head_for_its_weights(tiny, no_letters, clip, caplog):
    assert aligner.Aligner("tiny", device="cpu", calibration=no_letters).align(*clip).words == tiny.align(*clip).words
    assert not caplog.text


def test_a_no_letters_calibration_works_where_no_head_can_be_borrowed(tuned_tiny, no_letters, clip, samples):
    result = aligner.Aligner(tuned_tiny, device="cpu", calibration=no_letters).align(*clip)
    assert result.verdict == "match"
    assert "timing_model" not in result.made_with
    errors = errors_ms(result, samples)
    assert errors.mean() < 50
    assert errors.max() < 300


def test_whispers_own_method_needs_no_calibration(tuned_tiny, clip, samples):
    result = aligner.Aligner(tuned_tiny, device="cpu", timing="whisper").align(*clip)
    assert (result.verdict, result.made_with["calibration"]) == ("match", None)
    assert np.median(errors_ms(result, samples)) < 120
