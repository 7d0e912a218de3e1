"""Each format, written by its own library, comes back with the times that single files give."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aligner import Alignment

lhotse, datasets, webdataset = map(pytest.importorskip, ("lhotse", "datasets", "webdataset"))


@pytest.fixture(scope="module")
def two(clips):
    return clips[:2]


@pytest.fixture(scope="module")
def alone(two, tiny):
    return [[(word.start, word.end) for word in tiny.align(path, text).words] for path, text in two]


def assert_times(rows, alone):
    for words, times in zip(rows, alone, strict=True):
        assert np.allclose([(word["start"], word["end"]) for word in words], times, atol=0.0101)


def loaded(path):
    return datasets.load_dataset("parquet", data_files=path, split="train", cache_dir="cache")


def test_hugging_face_parquet_with_bytes_and_with_paths(real, two, alone):
    kinds = {
        "audio": datasets.Audio(),
        "sentence": datasets.Value("string"),
        "who": datasets.ClassLabel(names=["A", "B"]),
    }
    shutil.copy(two[1][0], "1.wav")
    sounds = [{"bytes": two[0][0].read_bytes(), "path": "0.wav"}, {"bytes": None, "path": "1.wav"}]
    for i, sound in enumerate(sounds):
        shard = datasets.Dataset.from_dict({"audio": [sound], "sentence": [two[i][1]], "who": [i]})
        shard.cast(datasets.Features(kinds)).to_parquet(f"hub/data/train-{i}.parquet")
    assert real.run("hub -o out --merge all.parquet") == 0
    merged = loaded("all.parquet")
    assert " ".join(merged.column_names) == "id sentence who audio_path verdict keep error aligned_text words"
    assert list(merged["audio_path"]) == ["0.wav", "1.wav"]
    assert (list(merged["id"]), list(merged["verdict"])) == (["0", "1"], ["match"] * 2)
    assert merged.features["who"].names == ["A", "B"]
    assert_times(merged["words"], alone)
    assert sorted(os.listdir("out/data")) == [".align", "train-0.aligned.parquet", "train-1.aligned.parquet"]
    (stored,) = loaded("out/data/train-0.aligned.parquet")["result"]
    assert Alignment.from_dict(json.loads(stored)).to_arrow().to_pylist() == merged["words"][0]


def test_webdataset(real, two, alone):
    with webdataset.TarWriter("a.tar.gz") as shard:
        shard.write({"__key__": "x/0", "wav": two[0][0].read_bytes(), "txt": two[0][1], "json": {"speaker": 7}})
        shard.write({"__key__": "x/1", "wav": two[1][0].read_bytes(), "json": {"text": two[1][1], "speaker": 8}})
    assert real.run("a.tar.gz -o out --merge all.parquet") == 0
    merged = loaded("all.parquet")
    assert (list(merged["id"]), list(merged["speaker"])) == (["x/0", "x/1"], [7, 8])
    assert_times(merged["words"], alone)


@pytest.mark.parametrize("form", ["cuts", "supervisions", "kaldi"])
def test_lhotse_and_kaldi(real, two, alone, form):
    """Both clips lie in one recording, and but for Kaldi, on its second channel."""
    sounds = [soundfile.read(path, dtype="int16")[0] for path, _ in two]
    joined = np.concatenate([np.zeros(16_000, np.int16), *sounds])
    channel = int(form != "kaldi")
    soundfile.write("both.wav", np.column_stack([joined[::-1], joined]) if channel else joined, 16_000)
    recordings = lhotse.RecordingSet.from_recordings([lhotse.Recording.from_file("both.wav")])
    starts = [1.0, 1 + len(sounds[0]) / 16_000]
    given = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(
            f"u{i}", "both", starts[i], len(sounds[i]) / 16_000, channel, two[i][1], "English", "Ana"
        )
        for i in range(2)
    )
    os.mkdir("in")
    if form == "kaldi":
        lhotse.kaldi.export_to_kaldi(recordings, given, "in")
        real.lines("in/wav.scp", "both both.wav")
    else:
        recordings.to_file("in/x_recordings_dev.jsonl.gz")
        given.to_file("in/x_supervisions_dev.jsonl.gz")
    if form == "cuts":
        cuts = lhotse.CutSet.from_manifests(recordings, given).trim_to_supervisions(keep_overlapping=False)
        cuts.to_file("in/x_cuts_dev.jsonl.gz")
    assert real.run("in -o out --merge all.jsonl.gz") == 0
    back = lhotse.SupervisionSet.from_file("all.jsonl.gz").to_eager()
    lhotse.validate_recordings_and_supervisions(recordings, back)
    for old, new, times in zip(given, back, alone, strict=True):
        assert lhotse.utils.fastcopy(new, alignment=None, custom=None) == old
        assert np.allclose(
            [(one.start, one.end) for one in new.alignment["word"]], np.add(times, old.start), atol=0.0101
        )
        assert (new.custom["verdict"], new.custom["keep"]) == ("match", True)


def test_samples_and_bare_bytes_in_parquet(bench):
    bench.parquet("in/a.parquet", "a", audio=[{"array": [0.1, -0.1] * 8000, "sampling_rate": 8000}])
    bench.parquet("in/b.parquet", "b", audio=[bench.sound])
    assert bench.run("in -o out") == 0
    assert [row["duration_s"] for row in bench.report()] == ["2.000", "1.000"]


def test_columns_are_asked_for_and_can_be_named(bench):
    bench.parquet(
        "a.parquet", "a", audio=None, text=None, wave=[bench.sound], said=["Hello"], utt=[5], words=["theirs"]
    )
    assert bench.run("a.parquet -o out --audio-column wave") == 1
    assert "a.parquet: no column is plainly its text; name one of id, wave, said" in bench.said
    assert bench.run("a.parquet -o out --audio-column wave --text-column Said --id-column utt --merge all.parquet") == 0
    assert (bench.aligned, bench.report()[0]["id"], bench.table()["input_words"]) == (["Hello"], "5", ["theirs"])
    Path("a.flac").write_bytes(bench.sound)
    bench.lines("a.csv", "Wave,Said,Utt", "a.flac,Hello,x")
    assert bench.run("a.csv -o out --audio-column wave --text-column said --id-column utt") == 0
    assert Alignment.load("out/x.json").text == "Hello"


@pytest.mark.parametrize("source", ["a.parquet", "a.tar", "a.jsonl", "kaldi", "folder"])
def test_an_item_with_no_text_is_transcribed_if_that_is_asked_for(bench, source):
    bench.parquet("a.parquet", "a", text=[None])
    bench.tar("a.tar", "a", txt=b"")
    bench.lines("a.jsonl", {"audio": "folder/a.flac"})
    bench.lines("kaldi/wav.scp", "a folder/a.flac")
    os.mkdir("folder")
    Path("folder/a.flac").write_bytes(bench.sound)
    assert (bench.run(f"{source} -o out"), bench.aligned) == (1, [])
    assert bench.run(f"{source} -o out --transcribe --merge all.parquet") == 0
    assert bench.table()["aligned_text"] == ["Heard"]


def test_a_command_is_never_run(bench):
    Path("a.flac").write_bytes(bench.sound)
    bench.lines("in/wav.scp", "a a.flac", "b touch ran |", "c raw.ark:12")
    bench.lines("in/text", "c Three", "b Two", "a One")
    assert (bench.run("in -o out"), bench.aligned) == (1, ["One"])
    assert "has the command" in bench.errors()["b"]
    assert "Kaldi's archives are not read" in bench.errors()["c"]
    recording = lhotse.Recording("b", [lhotse.AudioSource("command", [0], "touch ran")], 16_000, 16_000, 1.0)
    lhotse.CutSet.from_cuts([recording.to_cut()]).to_file("cuts.jsonl.gz")
    assert bench.run("cuts.jsonl.gz -o out --transcribe") == 1
    assert ("none is ever run" in bench.errors()["b"], os.path.exists("ran")) == (True, False)


@pytest.mark.parametrize(
    ("name", "called"), [("data.arrow", "Arrow's own"), ("a.tfrecord", "TFRecord"), ("recording.000.tar", "Shar")]
)
def test_a_format_that_is_not_read_is_named(bench, name, called):
    bench.lines(f"in/{name}", "x")
    for source in ("in", f"in/{name}"):
        assert (bench.run(f"{source} -o out"), called in bench.said, "is not read" in bench.said) == (1, True, True)


def test_a_folder_with_transcripts_is_no_corpus_for_a_stray_shard(bench):
    bench.parquet("in/old.parquet", "x")
    for name, text in (
        ("a.none", ""),
        ("b.tsv", "0.0\t0.9\tTwo"),
        ("c.csv", "start,end,word\n0,1,Three"),
        ("d.ctm", "d 1 0 1 Four"),
    ):
        Path("in", name).with_suffix(".flac").write_bytes(bench.sound)
        bench.lines(f"in/{name}", text)
    assert (bench.run("in -o out"), bench.aligned) == (1, ["Two", "Three", "Four"])


def test_a_manifests_own_columns_reach_every_merged_file(bench):
    Path("a.flac").write_bytes(bench.sound)
    rows = [{"id": "a", "audio": "a.flac", "text": "One", "speaker": "Ana", "Age": 3}, {"audio": "b", "Age": "old"}]
    bench.lines("in.jsonl", *rows)
    for name in ("all.parquet", "all.jsonl", "all.jsonl.gz"):
        assert bench.run(f"in.jsonl -o out --merge {name}") == 1
    table, (line,) = bench.table(), Path("all.jsonl").read_text().splitlines()
    assert (table["speaker"], table["Age"], table["verdict"]) == (["Ana", None], ["3", "old"], ["match", "failed"])
    assert json.loads(line).items() >= {"speaker": "Ana", "Age": 3, "keep": True}.items()
    (supervision,) = lhotse.SupervisionSet.from_file("all.jsonl.gz")
    assert (supervision.speaker, supervision.custom["Age"]) == ("Ana", 3)


def test_without_pyarrow_the_extra_is_named(bench, monkeypatch):
    bench.tar("a.tar", "a")
    monkeypatch.setattr("aligner.corpus.shards.find.find_spec", lambda name: None)
    assert (bench.run("a.tar -o out"), "wavefront-aligner[corpora]" in bench.said) == (1, True)


def test_a_folder_that_was_transcribed_in_place_resumes(bench):
    os.mkdir("in")
    Path("in/a.flac").write_bytes(bench.sound)
    for expected in (["Heard"], []):
        assert (bench.run("in -o in --transcribe"), bench.aligned) == (0, expected)


def test_cells_that_arrow_cannot_hold_cost_no_item(bench):
    bench.tar("a.tar", "a", json=rb'{"odd": "\ud800", "empty": {}, "huge": 99999999999999999999999, "nan": NaN}')
    for name in ("all.parquet", "all.jsonl", "all.jsonl.gz"):
        assert bench.run(f"a.tar -o out --merge {name}") == 0
    assert (bench.table()["empty"], bench.table()["huge"]) == (["{}"], ["9" * 23])


def test_ids_that_repeat_are_told_apart_where_nothing_else_would(bench):
    bench.parquet("in/0.parquet", ["a", "A", "a~2", "b c"])
    bench.parquet("in/1.parquet", ["a", "a", "b_c"])
    for name in ("all.parquet", "all.ctm", "all.jsonl.gz"):
        assert bench.run(f"in -o out --merge {name}") == 0
        assert bench.said.count("the id a is taken") == (name != "all.parquet")
    assert bench.table()["id"] == ["a", "A", "a~2", "b c", "a", "a", "b_c"]
    in_ctm = dict.fromkeys(row.split()[0] for row in Path("all.ctm").read_text().splitlines())
    assert list(in_ctm) == ["a", "A", "a~2", "b_c", "a~2~2", "a~3", "b_c~2"]
    back = lhotse.SupervisionSet.from_file("all.jsonl.gz").to_eager()
    lhotse.validate(back)
    assert (back["a~3"].recording_id, back["a~3"].custom["input_id"], back["b_c"].text) == ("a~3", "a", "Say b_c")


def test_a_repeated_id_keeps_the_inputs_own_recording_and_columns(bench):
    bench.parquet("a.parquet", "rr", recording_id=["r", "r"], input_id=["v", "w"])
    assert bench.run("a.parquet -o out --merge all.jsonl.gz") == 0
    _, second = lhotse.SupervisionSet.from_file("all.jsonl.gz")
    assert (second.id, second.recording_id) == ("r~2", "r")
    assert (second.custom["input_id"], second.custom["input_input_id"]) == ("w", "r")


def test_a_nested_column_reaches_the_supervisions(bench):
    bench.parquet("a.parquet", "a", source=[{"site": "é"}])
    assert bench.run("a.parquet -o out --merge all.jsonl.gz") == 0
    (supervision,) = lhotse.SupervisionSet.from_file("all.jsonl.gz")
    assert json.loads(supervision.custom["source"]) == {"site": "é"}


def test_a_kaldi_key_with_two_values_is_not_guessed_at(bench):
    Path("a.flac").write_bytes(bench.sound)
    bench.lines("in/wav.scp", "r a.flac", "s a.flac", "s b.flac")
    bench.lines("in/segments", "a r 0 1", "b r 0 1", "c s 0 1")
    bench.lines("in/text", "a One", "a One", "b Two", "b Too", "b Two", "c Three")
    assert (bench.run("in -o out"), bench.aligned) == (1, ["One"])
    assert ("`text` has rows" in bench.errors()["b"], "`wav.scp` has rows" in bench.errors()["c"]) == (True, True)
