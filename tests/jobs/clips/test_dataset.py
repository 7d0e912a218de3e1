import json
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from aligner.jobs.clips import store
from aligner.result import Phone

RATE = 22_050
TEXT = "One two | three.\n=Four five six."


@pytest.fixture
def talk(speak, save):
    """Two speakers, each on a channel, with phones."""
    result, samples = speak(TEXT, made_with={"speakers": {"Ada": 1, "Bo": 2}})
    words = [
        replace(w, phones=(Phone("a", w.start, w.start + 0.1), Phone("ʃ", w.start + 0.1, w.end))) for w in result.words
    ]
    lines = [replace(line, speaker=name) for line, name in zip(result.lines, ("Ada", "Bo"), strict=True)]
    save(replace(result, words=tuple(words), lines=tuple(lines)), np.column_stack([samples, -samples / 2]))


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def written():
    return {path.name: path.stat().st_mtime_ns for path in Path("out/wavs").iterdir()}


def test_ljspeech_has_the_very_samples_of_each_speakers_channel(talk, cut):
    report = cut()
    assert Path("out/metadata.csv").read_text("utf-8").splitlines() == [
        "talk-0001|One two ¦ three.|One two ¦ three.",
        "talk-0002|=Four five six.|=Four five six.",
    ]
    assert report[1]["text"] == "'=Four five six."
    assert "kept 2 clips, 0.0009 h" in cut.said
    original = soundfile.read("talk.wav", dtype="int16")[0]
    for channel, (row, clip) in enumerate(zip(report, rows_of("out/clips.jsonl"), strict=True)):
        samples, rate = soundfile.read(f"out/wavs/{row['id']}.wav", dtype="int16")
        start = round(1000 * float(row["start"])) * RATE // 1000
        assert rate == RATE
        assert np.array_equal(samples, original[start : start + len(samples), channel])
        assert (clip["speaker"], len(clip["phones"])) == (("Ada", "Bo")[channel], 6)
        assert np.argmax(np.abs(samples) > 1000) / rate == pytest.approx(clip["phones"][0]["start"], abs=0.003)


def test_nemo_at_another_rate(talk, cut):
    cut("talk.json --layout nemo --sample-rate 16000")
    for row in rows_of("out/manifest.jsonl"):
        sound = soundfile.info(row["audio_filepath"])
        assert (sound.samplerate, sound.duration) == (16_000, pytest.approx(row["duration"]))
        assert row["duration"] == pytest.approx(1.56, abs=0.1)


def test_lhotse_loads_its_layout(talk, cut):
    lhotse = pytest.importorskip("lhotse")
    cut("talk.json --layout lhotse")
    cuts = lhotse.CutSet.from_file("out/cuts.jsonl.gz").to_eager()
    recordings, supervisions = (lhotse.load_manifest(f"out/{name}.jsonl.gz") for name in ("recordings", "supervisions"))
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    lhotse.validate(cuts, read_data=True)
    (second,) = cuts["talk-0002"].supervisions
    assert (second.text, second.speaker, second.language) == ("=Four five six.", "Bo", "en")
    assert [item.symbol for item in second.alignment["phone"]] == ["a", "ʃ"] * 3
    assert second.alignment["word"][1].duration == pytest.approx(0.4)


def test_hugging_face_datasets_loads_its_layout(talk, speak, save, cut, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    if not find_spec("torchcodec"):  # it is tied to one build of torch. For a path, `datasets` only imports it
        monkeypatch.setitem(sys.modules, "torchcodec.encoders", SimpleNamespace(AudioEncoder=None))
    save(*speak("No speaker here."), "test")
    cut("test.json talk.json --layout audiofolder")
    loaded = datasets.load_dataset("audiofolder", data_dir="out", cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == ["train"]
    rows = list(loaded["train"].cast_column("audio", datasets.Audio(decode=False)))
    assert [(row["speaker"], len(row["phones"])) for row in rows] == [("", 0), ("Ada", 6), ("Bo", 6)]
    assert [soundfile.info(row["audio"]["path"]).duration for row in rows] == pytest.approx(
        [r["duration"] for r in rows]
    )


def test_a_folder_resumes_and_redoes_only_what_changed(speak, save, cut, monkeypatch):
    for name in ("in/a", "in/day 2/a"):
        save(*speak(TEXT), name)
    Path("in/notes.json").write_text("{}")
    write = store.write_atomically
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_atomically", lambda path, data: stop(write, path, data))
        with pytest.raises(FileNotFoundError):  # there is no report yet
            cut("in", 1)
    before = written()
    assert [row["id"] for row in cut("in")] == ["a-0001", "a-0002", "day_2-a-0001", "day_2-a-0002"]
    assert "1 result done before" in cut.said
    assert written()["a-0001.wav"] == before["a-0001.wav"]

    save(*speak("Only one now."), "in/day 2/a")
    Path("out/wavs/a-0002.wav").unlink()
    cut("in --layout nemo")
    assert sorted(written()) == ["a-0001.wav", "a-0002.wav", "day_2-a-0001.wav"]
    assert len(Path("out/metadata.csv").read_text("utf-8").splitlines()) == 3
    cut("in/a.json")
    assert "leave out 1 result that an earlier run cut (day_2-a)" in cut.said


def stop(write, path, data):
    if path.name == "day_2-a-0002.wav":
        raise KeyboardInterrupt
    write(path, data)


def test_a_part_of_a_recording_is_cut_at_its_offset(speak, save, cut):
    result, samples = speak("One two three.", extra={"batch": {"offset": 2.0}})
    save(result, np.concatenate([np.zeros(2 * RATE), samples, np.ones(RATE)]))
    (row,) = cut()
    assert (row["kept"], float(row["start"])) == ("yes", pytest.approx(2.32, abs=0.1))
    assert soundfile.read("out/wavs/talk-0001.wav")[0].std() > 0.15


def test_bad_results_are_named_and_the_others_go_on(speak, save, cut):
    for name in "abcde":
        save(*speak(TEXT), f"in/{name}")
    Path("in/a.json").write_bytes(b"\xef\xbb\xbf" + Path("in/a.json").read_bytes())
    Path("in/b.json").write_bytes(Path("in/b.json").read_bytes()[:400])
    soundfile.write("in/c.wav", np.zeros(RATE), RATE)
    Path("in/d.wav").unlink()
    save(*speak(TEXT, verdict="mismatch"), "in/e")
    assert [row["reason"] for row in cut("in", 1)] == ["", "", "failed", "failed", "failed", "mismatch", "mismatch"]
    for cause in ("b.json: is not a JSON result, or is cut short", "c.wav: it lasts 1.0 s", "is with --audio"):
        assert cause in cut.said


def test_recordings_that_have_moved(speak, save, cut):
    save(*speak(TEXT), "in/a")
    Path("moved").mkdir()
    shutil.move("in/a.wav", "moved")
    assert [row["kept"] for row in cut("in --audio moved")] == ["yes", "yes"]


def test_another_dataset_is_never_written_over(talk, cut):
    Path("out").mkdir()
    for name in ("metadata.csv", "report.tsv"):
        Path("out", name).write_text("mine")
    cut(status=1)
    assert "`align clips` did not write it" in cut.said
    assert {path.read_text() for path in Path("out").iterdir()} == {"mine"}
