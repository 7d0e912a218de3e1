import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import torch
import whisper

import aligner
from aligner.engine.model.checkpoint import read_checkpoint
from aligner.engine.model.load import load_model
from aligner.engine.networks.calibration import SHIPPED

pytestmark = pytest.mark.model

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def published():
    return read_checkpoint("tiny")


def save(path, dims, weights):
    path.parent.mkdir(exist_ok=True)
    torch.save({"dims": vars(dims), "model_state_dict": {key: value.half() for key, value in weights.items()}}, path)
    return path


def test_a_folder_a_file_and_whispers_cache_are_the_same_model(published, tmp_path, monkeypatch):
    by_name = load_model("tiny", CPU)
    folder = Path(huggingface_hub.try_to_load_from_cache("openai/whisper-tiny", "config.json")).parent
    file = save(tmp_path / "whisper" / "tiny.pt", published.dims, published.weights)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    shutil.copy(file, file.with_name("medium.pt"))  # a name that is not in the hub's cache
    for model in (load_model(str(folder), CPU), load_model(str(file), CPU)):
        assert (model.fingerprint, model.heads) == (by_name.fingerprint, by_name.heads)
    assert load_model("medium", CPU).fingerprint == by_name.fingerprint


def test_other_weights_transcribe_while_a_calibrated_model_times(tuned_tiny, samples, caplog):
    file = tuned_tiny
    result = aligner.Aligner(file, device="cpu").align(samples / "lighthouse.flac")
    assert result.made_with.items() >= {"model": str(file), "timing_model": "base", "calibration": "base-3"}.items()
    assert "lighthouse" in result.text
    assert caplog.text.count("align calibrate") == 1

    calibration = SHIPPED["tiny"]
    aligner.Aligner(file, device="cpu", calibration=calibration)
    assert "fitted to other weights" in caplog.text
    with pytest.raises(aligner.AlignerError, match="fitted to tiny and cannot serve base"):
        aligner.Aligner("base", device="cpu", calibration=calibration)


@pytest.mark.parametrize(("n_mels", "n_vocab"), [(80, 51_864), (128, 51_866)], ids=["English-only", "128 mels"])
def test_other_shapes_of_model_run(n_mels, n_vocab, tmp_path, samples):
    torch.manual_seed(0)
    dims = whisper.ModelDimensions(n_mels, 1500, 64, 1, 1, n_vocab, 448, 64, 1, 2)
    weights = {key: torch.randn_like(value) / 10 for key, value in whisper.Whisper(dims).state_dict().items()}
    model = aligner.Aligner(save(tmp_path / "random.pt", dims, weights), device="cpu", timing="whisper")
    result = model.align(samples / "lighthouse.flac", "The old lighthouse")
    assert [word.text for word in result.words] == ["The", "old", "lighthouse"]
    if n_mels == 80:
        with pytest.raises(aligner.AlignerError, match="knows only English"):
            model.align(samples / "lighthouse.flac", "Der Turm", language="de")


def test_offline_with_no_weights_says_how_to_get_them(tmp_path, samples):
    empty = {name: str(tmp_path) for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")}
    command = [sys.executable, "-c", "from aligner.cli.main import main; main()", samples / "lighthouse.flac"]
    done = subprocess.run(command, env=os.environ | empty | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "hf download openai/whisper-base" in done.stderr


def test_a_file_that_is_no_checkpoint_is_named(tmp_path):
    (tmp_path / "notes.pt").write_text("not weights")
    for path, cause in ((tmp_path / "notes.pt", "damaged or foreign"), (tmp_path, "no config.json")):
        with pytest.raises(aligner.AlignerError, match=f"{path}: .*{cause}"):
            aligner.Aligner(path)
