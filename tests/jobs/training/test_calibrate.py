import numpy as np
import pytest
import soundfile
import torch

from aligner.engine.model.load import load_model
from aligner.engine.networks.calibration import SHIPPED, Calibration
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.training.calibrate import Effort, calibrate
from aligner.jobs.training.clips import Clip

pytestmark = pytest.mark.model


def test_the_fitted_letter_head_survives_saving(samples, tmp_path):
    rows = read_timed_words(samples / "lighthouse.words.tsv")
    sound = soundfile.read(samples / "lighthouse.flac", dtype="float32")[0]
    clip = Clip(sound, tuple(row[2] for row in rows), np.array([row[:2] for row in rows]), "en")
    fitted = calibrate(load_model("tiny", torch.device("cpu")), [clip], "mine", "a clip", Effort(hours=0.005, steps=2))
    fitted.save(tmp_path / "mine.safetensors")
    loaded = Calibration.load(tmp_path / "mine.safetensors")
    assert loaded.card == fitted.card
    torch.testing.assert_close(loaded.letters.state_dict(), fitted.letters.state_dict(), rtol=1e-3, atol=1e-6)
    assert not torch.equal(loaded.letters.out.weight, Calibration.load(SHIPPED["tiny"]).letters.out.weight)
