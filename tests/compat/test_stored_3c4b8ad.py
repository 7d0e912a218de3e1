"""Files that release 3c4b8ad wrote."""

import gzip
import json
import os
import shutil

import pytest

import aligner

TINY = "--model", "tiny", "--precision", "float32"
THEN = (1_700_000_000, 1_700_000_000)


@pytest.fixture
def copied(stored, audio, script, tmp_path):
    """All that the release wrote, with its inputs, down to their modification times."""
    shutil.copytree(stored / "3c4b8ad", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors"))
    (tmp_path / "corpus").mkdir()
    for name in ("corpus/a", "corpus/b", "talk"):
        shutil.copy(audio, tmp_path / f"{name}.flac")
        shutil.copy(script, tmp_path / f"{name}.txt")
    for path in tmp_path.rglob("*"):
        os.utime(path, THEN)
    return tmp_path


def files_in(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def correct(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


def test_a_result_of_version_2_opens_whole(stored, tmp_path):
    written = json.loads((stored / "3c4b8ad/overlap.json").read_text("utf-8"))
    result = aligner.Alignment.load(stored / "3c4b8ad/overlap.json")
    assert (written["format_version"], [line.speaker for line in result.lines]) == (2, ["ANA", "BO"])
    assert [phone.text for phone in result.words[2].phones] == [one["text"] for one in written["words"][2]["phones"]]
    assert result.to_dict() == written
    result.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (stored / "3c4b8ad/overlap.json").read_bytes()


@pytest.mark.model
@pytest.mark.parametrize("version", [2, 3])
def test_a_calibration_times_words_and_phones(stored, version, audio, script, on_time, tmp_path):
    (tmp_path / "a.dict").write_text("old OW1 L D\n")
    model = aligner.Aligner("tiny", calibration=stored / f"3c4b8ad/version-{version}.safetensors")
    result = model.align(audio, script, dictionary=tmp_path / "a.dict")
    assert [phone.text for phone in result.words[1].phones] == ["OW1", "L", "D"]
    on_time(result)


def test_a_batch_is_resumed_with_nothing_redone(copied, command):
    before = files_in(copied / "batch", "[ab].*")
    status, _, said = command("batch", "corpus", "-o", "batch", *TINY, "--format", "srt")
    assert (status, said) == (0, "align: 2 items (2 done before): 2 match; see batch/report.tsv\n")
    assert files_in(copied / "batch", "[ab].*") == before


@pytest.mark.model
def test_a_batch_keeps_corrections_and_renews_the_rest(copied, command):
    correct(copied / "batch/a.TextGrid", '"old"', '"odd"')
    correct(copied / "batch/b.json", '"char_end": 3}', '"char_end": 3, "edited": true}')
    before = files_in(copied / "batch")
    for name in "ab":
        correct(copied / f"corpus/{name}.txt", "harbor", "harbour")
    assert command("batch", "corpus", "-o", "batch", *TINY)[0] == 0
    after = files_in(copied / "batch")
    assert (after["a.TextGrid"], after["b.json"]) == (before["a.TextGrid"], before["b.json"])
    assert b"harbour" in after["a.json"] and b"harbour" in after["a.srt"]


@pytest.mark.model
def test_a_word_that_was_removed_from_a_result_is_not_forgotten(copied, command):
    stored = json.loads((copied / "talk.json").read_text("utf-8"))
    del stored["words"][-1]
    (copied / "talk.json").write_text(json.dumps(stored))
    (copied / "talk.txt").write_text(stored["text"])
    assert command("talk.flac", "talk.txt", "-o", "talk.json", *TINY)[0] == 0
    assert json.loads((copied / "talk.json.bak").read_text()) == stored


def test_a_dataset_is_resumed_with_nothing_cut_again(copied, command):
    before = files_in(copied / "dataset")
    status, _, said = command("clips", "talk.json", "-o", "dataset", "--sample-rate", 2000)
    assert (status, "1 result done before" in said, "stays" in said) == (0, True, False)
    after = files_in(copied / "dataset")
    for name in ("talk-0001.wav", "talk-0004.wav", "clips.jsonl", "report.tsv", "supervisions.jsonl.gz"):
        assert after[name] == before[name]
    assert after["metadata.csv"].splitlines()[1:] == before["metadata.csv"].splitlines()[1:]
    for row in map(json.loads, gzip.decompress(after["recordings.jsonl.gz"]).splitlines()):
        assert os.path.samefile(row["sources"][0]["source"], copied / f"dataset/wavs/{row['id']}.wav")


@pytest.mark.parametrize("change", [("keeper", "Keeper"), ("talk-0004|They always find their way home.|", "#")])
def test_a_datasets_corrections_stay(copied, command, change):
    correct(copied / "dataset/metadata.csv", *change)
    before = files_in(copied / "dataset")
    assert command("clips", "talk.json", "-o", "dataset", "--sample-rate", 4000)[0] == 0
    after = files_in(copied / "dataset")
    assert (after["metadata.csv"], after["talk-0002.wav"]) == (before["metadata.csv"], before["talk-0002.wav"])


def test_a_dataset_that_nobody_has_changed_is_cut_again(copied, command):
    before = files_in(copied / "dataset")
    assert command("clips", "talk.json", "-o", "dataset", "--sample-rate", 4000)[0] == 0
    assert len(files_in(copied / "dataset")["talk-0002.wav"]) > 1.9 * len(before["talk-0002.wav"])
