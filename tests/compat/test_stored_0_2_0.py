"""Files that release 0.2.0 wrote. None of these tests needs a model."""

import csv
import json
import lzma
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import aligner

TINY = "--model", "tiny", "--precision", "float32"
THEN = (1_700_000_000, 1_700_000_000)
DATASETS = {"parquet": "aligned", "webdataset": "talk.json"}  # what each layout was cut from


@pytest.fixture(autouse=True)
def copied(stored, audio, script, tmp_path, monkeypatch):
    """Work among all that the release wrote, with its inputs, down to their modification times."""
    shutil.copytree(stored / "0.2.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    for source, name in ((audio, "lighthouse.flac"), (audio, "folder/a.flac"), (script, "folder/a.txt")):
        shutil.copy(source, name)
    for path in tmp_path.rglob("*"):
        os.utime(path, THEN)


def files_in(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


def correct(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new, 1), "utf-8")


def json_in(name):
    return json.loads(Path(name).read_text("utf-8"))


def rows_in(name):
    return list(csv.DictReader(Path(name).read_text("utf-8").splitlines(), delimiter="\t"))


def holds(new, old):
    """Whether the rows are the same, but for any columns that have been added."""
    return [{key: row[key] for key in old[0]} for row in new] == old


@pytest.mark.parametrize("name", ["talk.json", "talk.edited.json", "results/lighthouse.json", "batch/a.json"])
def test_a_result_opens_whole(name):
    written, result = json_in(name), aligner.Alignment.load(name)
    assert result.to_dict() == written
    result.save(again := Path(name).with_name("again.json"))
    assert json_in(again) == written


def test_what_the_model_and_the_editor_stored_keeps_its_meaning():
    result = aligner.Alignment.load("talk.edited.json")
    words = {word.text: word for word in result.words}
    assert [line.speaker for line in result.lines] == ["Speaker 1", "Speaker 1", "Speaker 2", "Speaker 2"]
    assert [(filler.start, filler.end) for filler in result.fillers] == [(3.61, 4.0)]
    assert (words["chairs"].status, words["chairs"].heard) == ("uncertain", "stairs")
    assert (words["old"].phones[0].stress, words["old"].guessed, words["end"].guessed) == ("primary", False, True)
    assert (words["stands"].break_before, words["boats"].break_before, result.reviewed) == ("cue", "row", True)
    cues = result.render("srt", speaker_marks="none")
    assert re.search(r"--> .*\nstands ", cues) and "Can the\nboats " in cues


def test_a_struck_word_and_a_filler_are_cut():
    cut = aligner.cut("talk.edited.json", fillers=True)
    assert [(change.kind, change.text) for change in cut.changes] == [("filler", ""), ("text", "always")]


def test_a_result_is_known_to_have_edits_or_none():
    other = aligner.Alignment.load("batch/a.json")
    other.save("talk.json")
    other.save("talk.edited.json")
    assert list(files_in(".", "*.bak*")) == ["talk.edited.json.bak"]


def test_a_file_with_our_attribute_is_replaced_with_no_copy(command):
    try:
        os.setxattr("talk.srt", "user.align.digest", b"d79c6ce6f5f0882bbbe73299")  # git keeps no attributes
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    assert command("convert", "talk.edited.json", "-o", "talk.srt")[0] == 0
    assert ("\nstands " in Path("talk.srt").read_text("utf-8"), files_in(".", "*.bak*")) == (True, {})


def test_a_page_is_read_as_a_transcript():
    Path("talk.html").write_bytes(lzma.decompress(Path("talk.html.xz").read_bytes()))
    cut = aligner.cut("talk.json", Path("talk.html"))
    assert (cut.changes, cut.alignment.text.split()) == ((), json_in("talk.json")["text"].split())


def test_a_book_is_built_from_its_corrected_result(command):
    correct("results/lighthouse.json", '"start": 8.071', '"start": 7.971')
    before = files_in("results")
    assert command("book", "book.epub", "lighthouse.flac", "-o", "out.epub", "--results", "results", *TINY)[0] == 0
    with zipfile.ZipFile("out.epub") as book:
        (overlay,) = (book.read(name).decode() for name in book.namelist() if name.endswith(".smil"))
    starts = [float(clock.rpartition(":")[2]) for clock in re.findall('clipBegin="(.*?)"', overlay)]
    assert starts == pytest.approx([0.35, 3.664, 7.921, 11.094], abs=0.06)
    assert files_in("results") == before


def test_a_ledger_has_the_style_in_which_subtitles_follow_their_result(command):
    before = Path("batch/a.srt").read_text("utf-8")
    correct("batch/a.json", '"text": "old"', '"text": "odd"')
    correct("batch/a.json", "The old", "The odd")
    correct("batch/a.json", "The old", "The odd")
    assert command("batch", "folder", "-o", "batch", *TINY)[0] == 0
    assert Path("batch/a.srt").read_text("utf-8") == aligner.Alignment.load("batch/a.json").render("srt", max_chars=20)
    assert "odd" not in before and "odd" in Path("batch/a.srt").read_text("utf-8")
    assert sorted(files_in("batch")) == ["a.json", "a.srt", "report.tsv"]


def test_a_ledger_knows_which_files_were_corrected(command):
    correct("batch/a.srt", "old", "odd")
    correct("batch/report.tsv", "match", "heard")
    before = files_in("batch")
    assert command("batch", "folder", "-o", "batch", "--format", "srt", *TINY)[0] == 0
    assert before.items() < files_in("batch").items()


@pytest.mark.parametrize("is_touched", [False, True])
def test_a_corpus_is_gathered_with_nothing_redone(command, is_touched):
    rows = [row for path in sorted(Path("aligned").glob("*.parquet")) for row in pq.read_table(path).to_pylist()]
    report = [{key: row[key] for key in row if key != "audio"} for row in rows_in("aligned/report.tsv")]
    if is_touched:  # so that each row is known by its own stamp
        os.utime("corpus/train-0.parquet")
    for name in ("all.jsonl", "all.parquet"):
        assert (
            "(3 done before): 3 match, 1 failed"
            in command("batch", "corpus", "-o", "aligned", "--merge", name, *TINY)[2]
        )
    assert holds(rows_in("aligned/report.tsv")[:3], report[:3])
    lines = [json.loads(line) for line in Path("all.jsonl").read_text("utf-8").splitlines()]
    assert holds(lines, [json.loads(row["result"]) | {"speaker": row["speaker"]} for row in rows[:3]])
    merged = pq.read_table("all.parquet").to_pylist()
    columns = ("id", "text", "speaker", "audio_path", "verdict", "keep", "aligned_text")
    assert holds(merged, [{key: row[key] for key in columns} for row in rows])
    assert all(holds(new["words"], old["words"]) for new, old in zip(merged[:3], rows, strict=False))


def test_a_corpus_is_cut_into_clips(command):
    assert command("clips", "aligned", "-o", "new", "--layout", "parquet", "--audio", "corpus")[0] == 0
    new, old = (pq.read_table(f"{name}/data", columns=["item", "speaker", "text"]) for name in ("new", "parquet"))
    assert (new.to_pylist(), len(old)) == (old.to_pylist(), 3)


@pytest.mark.parametrize("layout", DATASETS)
def test_a_dataset_in_shards_is_resumed_with_nothing_cut_again(command, layout):
    before, report = files_in(f"{layout}/data"), rows_in(f"{layout}/report.tsv")
    status, _, said = command("clips", DATASETS[layout], "-o", layout, "--layout", layout, "--sample-rate", 2000)
    assert (status, "done before" in said, "stays" in said) == (0, True, False)
    assert files_in(f"{layout}/data") == before
    assert holds(rows_in(f"{layout}/report.tsv"), report)


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_shard_is_cut_again_only_if_nobody_has_changed_it(command, is_changed):
    (shard,) = Path("webdataset/data").iterdir()
    if is_changed:
        with tarfile.open(shard, "a") as archive:
            archive.add("talk.srt")
    before = shard.read_bytes()
    assert command("clips", "talk.json", "-o", "webdataset", "--layout", "webdataset", "--sample-rate", 4000)[0] == 0
    assert (shard.read_bytes() == before) == is_changed
