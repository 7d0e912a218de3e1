"""The API with Hugging Face's datasets, Ray Data and lhotse. The manual's samples are run as they stand."""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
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
    assert [one.id for one in results] == [0, 1, 2, 3, 4]
    assert aligner.Alignment.from_dict(results[2].to_dict()).id == 2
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


@pytest.fixture
def manual(samples, clip, pipeline, tmp_path, monkeypatch):
    """Gives the sample under a heading of docs/corpora.md, for tiny. Its corpus has a bad row and a good one."""
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.api.load_pipeline", lambda *settings: pipeline)
    (tmp_path / "corpus").mkdir()
    audio = [{"bytes": content, "path": "a.wav"} for content in (b"no sound \0", clip[0].read_bytes())]
    features = {"huggingface": '{"info": {"features": {"audio": {"_type": "Audio"}}}}'}
    pq.write_table(pa.table({"audio": audio, "text": [clip[1]] * 2}, metadata=features), "corpus/train.parquet")

    def sample(heading):
        page = (samples.parent / "docs/corpora.md").read_text("utf-8")
        code = page.partition(f"### {heading}\n\n```python\n")[2].partition("```")[0]
        assert 0 < len([line for line in code.splitlines() if line]) <= 5
        return code.replace('"base"', '"tiny", device="cpu"')

    return sample


def test_the_manuals_datasets_map(manual, times, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    exec(manual("Hugging Face datasets"), made := {})
    assert list(made["corpus"]["verdict"]) == ["failed", "match"]
    assert isinstance(made["kept"].features["audio"], datasets.Audio)
    assert np.allclose([[word["start"] for word in words] for words in made["kept"]["words"]], [times], atol=0.0101)


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")
@pytest.mark.skipif(not (Path(__file__).parents[2] / "shared").is_dir(), reason="starting Ray is too slow for CI")
def test_the_manuals_map_batches(manual, times):
    """In a process of its own, where our session can keep Ray to loopback before it is imported."""
    import pyarrow.parquet as pq

    code = f"from aligner.jobs.batch.session import ray_session\nwith ray_session(): exec({manual('Ray Data')!r})"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"RAY_ADDRESS": ""}, check=True, timeout=400)
    bad, good = sorted(pq.read_table("aligned").to_pylist(), key=lambda row: row["verdict"])
    assert "not audio" in bad["error"]
    assert np.allclose([word["start"] for word in good["words"]], times, atol=0.0101)


def test_the_manuals_cuts(manual, clip):
    lhotse = pytest.importorskip("lhotse")
    lhotse.CutSet.from_cuts([lhotse.Recording.from_file(clip[0]).to_cut()]).to_file("cuts.jsonl.gz")
    exec(manual("lhotse"))
    ((supervision,),) = (cut.supervisions for cut in lhotse.CutSet.from_file("aligned.jsonl.gz"))
    assert supervision.speaker
    assert [item.symbol for item in supervision.alignment["word"]] == supervision.text.split()
    assert "lighthouse" in supervision.text
