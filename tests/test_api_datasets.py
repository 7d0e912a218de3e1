"""The API with Hugging Face's datasets, Ray Data and lhotse. The manual's samples are run as they stand."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch

import aligner


@pytest.fixture(scope="module")
def clip(sound, truth, script, tmp_path_factory):
    """The path and text of the first sentence."""
    text, path = script.read_text().splitlines()[0], tmp_path_factory.mktemp("clip") / "a.wav"
    soundfile.write(path, sound[0][: round((truth[len(text.split()) - 1][2] + 0.1) * sound[1])], sound[1])
    return path, text


@pytest.fixture(scope="module")
def times(tiny, clip):
    return [word.start for word in tiny.align(*clip).words]


def test_audio_values_are_taken_and_ids_come_back(tiny, clip, times):
    path, text = clip
    samples, rate = soundfile.read(path, dtype="float32")
    decoded = SimpleNamespace(data=torch.from_numpy(samples)[None], sample_rate=rate)
    values = [
        {"bytes": path.read_bytes(), "path": "elsewhere.wav"},
        {"bytes": None, "path": None},
        {"bytes": None, "path": str(path)},
        {"array": samples.tolist(), "sampling_rate": rate, "path": None},
        SimpleNamespace(get_all_samples=lambda: decoded),
    ]
    items = [{"id": np.int64(i), "audio": value, "transcript": text} for i, value in enumerate(values)]
    results = list(tiny.align_many(items, on_error="yield"))
    assert [one.id if i == 1 else one.to_dict()["id"] for i, one in enumerate(results)] == [0, 1, 2, 3, 4]
    assert "nothing under `array`, `bytes` or `path`" in str(results.pop(1))
    assert np.allclose([[word.start for word in one.words] for one in results], times, atol=0.0101)


def test_many_are_retimed_as_each_is_alone(tiny, clip):
    path, text = clip
    segments = [{"start": 0.0, "end": 1.0, "text": text}]
    silent = {"text": "", "segments": []}
    pairs = [(path, {"segments": iter(segments)}), (path, 3), (path, silent), ("absent.wav", segments)]
    first, bad, empty, absent = tiny.retime_many(pairs, on_error="yield", language="en")
    alone = tiny.retime(path, {"segments": segments}, language="en")
    for ours, theirs in zip(first["segments"][0]["words"], alone["segments"][0]["words"], strict=True):
        assert ours == pytest.approx(theirs, abs=0.0101)
    assert ("this int is none" in str(bad), empty, "no such file" in str(absent)) == (True, silent, True)


def test_cuts_get_word_times_and_speakers(tiny, clip, times):
    lhotse = pytest.importorskip("lhotse")
    path, text = clip
    cut = lhotse.Recording.from_file(path).to_cut()
    cut.supervisions = [lhotse.SupervisionSegment("s", "a", 0, cut.duration, text=text, language="English")]
    words = text.split()
    turns = cut.map_supervisions(
        lambda own: own.transform_text(lambda _: f"ANA: {' '.join(words[:4])}\nBO: {' '.join(words[4:])}")
    )
    cuts = [
        cut,
        cut.pad(cut.duration + 1, direction="left"),
        turns.with_id("t"),
        lhotse.fastcopy(cut, id="d", recording=None),
    ]
    plain, padded, split, failed = tiny.align_cuts(cuts)
    for own, offset_s in ((plain, 0), (padded, 1)):
        (supervision,) = own.supervisions
        assert np.allclose([one.start - offset_s for one in supervision.alignment["word"]], times, atol=0.0101)
        assert (supervision.start, supervision.keep) == (pytest.approx(offset_s), True)
    assert [(one.speaker, one.text.split()) for one in split.supervisions] == [("ANA", words[:4]), ("BO", words[4:])]
    assert (failed.supervisions[0].verdict, cut.supervisions[0].alignment) == ("failed", None)
    lhotse.validate(split)


@pytest.mark.model
def test_a_pickled_aligner_is_its_settings(pipeline, monkeypatch):
    loaded = []
    monkeypatch.setattr("aligner.api.load_pipeline", lambda *settings: loaded.append(settings) or pipeline)
    pickled = pickle.dumps(aligner.Aligner("pickled", device="cpu"))
    assert (len(pickled) < 500, pickle.loads(pickled) is pickle.loads(pickled)) == (True, True)
    assert loaded == [loaded[0]] * 2
