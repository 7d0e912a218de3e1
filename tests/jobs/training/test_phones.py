import shutil

import numpy as np
import pytest
import soundfile
import torch
from label_edges import at_edges

from aligner.engine.networks.calibration import SHIPPED, Calibration
from aligner.engine.phones.stage import shipped_network
from aligner.jobs.training import folder
from aligner.jobs.training.calibrate import Effort, fit_phones
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import example_of
from aligner.jobs.training.phones import Said, phone_loss


@pytest.fixture(scope="module")
def hissing():
    """A hum and a hiss by turns, labelled as "a" and "s", in phrases with pauses between."""
    rng, parts, times = np.random.default_rng(0), [], []
    for k in range(13 * 6):
        n, clock = int(rng.integers(1600, 3200)), sum(map(len, parts))
        hum = sum(np.sin(np.arange(n) * 2 * np.pi * pitch / 16_000) for pitch in range(130, 2000, 130)) / 30
        sound = [np.zeros(n + 2000), hum, np.diff(rng.normal(0, 0.02, n + 3), 3)][k % 6 and 2 - k % 2]
        parts.append(sound + rng.normal(0, 1e-4, len(sound)))
        times += [(clock / 16_000, (clock + n) / 16_000)] * bool(k % 6)
    return Clip(np.concatenate(parts).astype(np.float32), tuple("asasa" * 13), np.array(times), "en")


def test_late_and_scattered_labels_move_to_the_edges(hissing):
    errors = 0.012 + 0.008 * np.sin(1000 * hissing.times)
    (moved,) = at_edges([Clip(hissing.samples, hissing.words, hissing.times + errors, "en")])
    assert np.abs(moved.times - hissing.times)[:, 0].mean() < 0.004


def test_fitting_follows_the_labels_and_survives_saving(pipeline, hissing, tmp_path):
    model, clip = pipeline.timer.model, Clip(hissing.samples, hissing.words, hissing.times + 0.03, "en")
    calibration, example = Calibration.load(SHIPPED["tiny"]), example_of(model, clip.part(0, 15), short=True)
    calibration.phones = fit_phones(model, [clip], Effort(0.002, 2), Fitter(model.device, np.random.default_rng(0)))
    calibration.save(tmp_path / "mine.safetensors")
    said = [Said.of(example.mel, example.encoded, example.words, example.times)] * 8
    networks = Calibration.load(tmp_path / "mine.safetensors").phones, shipped_network(SHIPPED["tiny"], 384)
    with torch.no_grad():
        ours, shipped = (phone_loss(network, said, np.random.default_rng(0)) for network in networks)
    assert ours < 0.8 * shipped


@pytest.mark.model
@pytest.mark.parametrize(
    ("symbols", "n_phones", "warning"), [("ah s", 330, ""), ("@ S", 330, ""), ("я с", 0, "not IPA")]
)
def test_a_folder_teaches_its_phones(samples, tmp_path, monkeypatch, caplog, symbols, n_phones, warning):
    step_s = soundfile.info(samples / "lighthouse.flac").duration / 111
    rows = "".join(f"{i * step_s}\t{(i + 1) * step_s}\t{symbols.split()[i % 2]}\n" for i in range(110))
    for name in "abc":
        for suffix in (".flac", ".words.tsv"):
            shutil.copy(samples / f"lighthouse{suffix}", tmp_path / f"{name}{suffix}")
        (tmp_path / f"{name}.phones.tsv").write_text(rows)
    monkeypatch.setattr(folder, "calibrate", lambda *args: args[-1])
    settings = {"device": "cpu", "precision": "auto", "calibration": None, "adapter": None}
    phones = [
        x for clip in folder.calibrate_folder(tmp_path, "mine", "tiny", "en", None, **settings) for x in clip.words
    ]
    assert len(phones) == n_phones and set(phones) <= {"AH", "S", "ə", "ʃ"}
    assert len(caplog.records) == bool(warning) and warning in caplog.text
