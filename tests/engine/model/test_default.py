import numpy as np
import pytest
import torch

import aligner
from aligner import api
from aligner.engine.model.hub import Repository


@pytest.fixture
def chosen(monkeypatch, tmp_path):
    """Gives the model that `align` would load on a device, with empty caches."""

    def refuse(written, model, *settings):
        raise aligner.AlignerError(model)

    def choose(device, *text, **options):
        monkeypatch.setattr(api, "pick_device", lambda name: torch.device(device))
        with pytest.raises(aligner.AlignerError) as caught:
            aligner.align(np.zeros(16_000, np.float32), *text, **options)
        return str(caught.value)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(Repository, "cached", lambda *_: None)
    monkeypatch.setattr(api, "_latest", refuse)
    return choose


@pytest.mark.parametrize(("device", "model", "file"), [("cpu", "small", "small"), ("cuda", "turbo", "large-v3-turbo")])
def test_transcribing_takes_a_larger_model_and_says_so_before_a_download(chosen, device, model, file, caplog, tmp_path):
    assert chosen(device) == model
    assert f"{model} transcribes" in caplog.text
    caplog.clear()
    (tmp_path / "whisper").mkdir()
    (tmp_path / f"whisper/{file}.pt").touch()
    assert (chosen(device), caplog.text) == (model, "")


def test_a_text_a_name_or_what_was_made_for_base_keeps_the_model(chosen, caplog):
    assert chosen("cuda", "A text.") == chosen("cuda", calibration="a") == chosen("cuda", adapter="a") == "base"
    assert (chosen("cuda", model="tiny"), caplog.text) == ("tiny", "")


def test_the_command_chooses_alike(chosen, command, audio, script):
    assert command(audio, "--device", "cpu")[2].endswith("align: small\n")
    assert command(audio, script)[2] == "align: base\n"


def test_offline_base_stands_in_for_a_default_that_is_not_downloaded(chosen, caplog, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (tmp_path / "whisper").mkdir()
    (tmp_path / "whisper/base.pt").touch()
    assert chosen("cpu") == "base"
    assert "small is not downloaded" in caplog.text
