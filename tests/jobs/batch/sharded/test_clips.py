"""From a corpus to clips, and from those to a corpus again."""

import io
import json
import os
import shutil
from pathlib import Path

import pytest
import soundfile

datasets, webdataset = map(pytest.importorskip, ("datasets", "webdataset"))
CUT = "out -o set --min-seconds 0.1 --keep-doubtful"


@pytest.fixture
def aligned(bench):
    Path("b.flac").write_bytes(bench.sound)
    audio = [{"bytes": bench.sound}, {"bytes": b"no sound \0"}, {"path": "b.flac"}]
    bench.parquet(
        "in/0.parquet", "axb", audio=[{"bytes": None, "path": None} | one for one in audio], speaker_id=[0, 1, 2]
    )
    os.mkdir("in2")
    bench.tar("in2/1.tar", "c")
    bench.run("in -o out")
    bench.run("in2 -o out")
    return bench


def test_parquet_loads_in_datasets_and_is_a_corpus(aligned):
    assert aligned.run(f"{CUT} --layout parquet", "clips") == 0
    clips = datasets.load_dataset("set", split="train", cache_dir="cache")
    assert isinstance(clips.features["audio"], datasets.Audio)
    rows = list(clips.cast_column("audio", datasets.Audio(decode=False)))
    assert [(row["item"], row["speaker"], row["text"]) for row in rows] == [
        ("a", "0", "Say a"),
        ("b", "2", "Say b"),
        ("c", None, "Say c"),
    ]
    assert soundfile.info(io.BytesIO(rows[0]["audio"]["bytes"])).duration == rows[0]["duration"]
    assert (aligned.run("set -o again"), aligned.aligned) == (0, ["Say a", "Say b", "Say c"])


def test_tars_load_in_webdataset_and_follow_their_results(aligned):
    def samples():
        return list(webdataset.WebDataset(sorted(map(str, Path("set/data").iterdir())), shardshuffle=False))

    assert aligned.run(f"{CUT} --layout webdataset", "clips") == 0
    assert [(one["txt"], json.loads(one["json"])["item"]) for one in samples()][1:] == [
        (b"Say b", "b"),
        (b"Say c", "c"),
    ]
    assert (aligned.run(f"{CUT} --layout webdataset", "clips"), "2 results done before" in aligned.said) == (0, True)
    assert (aligned.run(f"{CUT} --layout parquet", "clips"), "layout webdataset" in aligned.said) == (1, True)
    os.unlink("out/0.aligned.parquet")
    assert (aligned.run(f"{CUT} --layout webdataset", "clips"), [one["txt"] for one in samples()]) == (0, [b"Say c"])

    Path("set/data/train-00000-000.tar").write_bytes(b"mine")
    aligned.run(f"{CUT} --layout webdataset --sample-rate 8000", "clips")
    assert (Path("set/data/train-00000-000.tar").read_bytes(), "was changed" in aligned.said) == (b"mine", True)


def test_the_lhotse_layout_is_a_corpus(aligned):
    assert aligned.run(f"{CUT} --layout lhotse", "clips") == 0
    assert (aligned.run("set -o again"), aligned.aligned) == (0, ["Say a", "Say b", "Say c"])


def test_a_shard_that_has_moved_is_asked_for_and_one_that_has_changed_is_refused(aligned):
    shutil.move("in2", "moved")
    assert (aligned.run(CUT, "clips"), "say where it is with --audio" in aligned.said) == (1, True)
    assert aligned.run(f"{CUT} --audio moved".replace("out", "out/1.aligned.parquet", 1), "clips") == 0
    aligned.tar("moved/1.tar", "c", flac=aligned.sound + b"\0")
    assert aligned.run("out/1.aligned.parquet -o other --audio moved", "clips") == 1
    assert "its shard has been changed" in aligned.said


def test_a_merged_file_is_not_called_damaged(aligned):
    aligned.run("in -o out --merge all.parquet")
    assert (aligned.run("all.parquet -o set", "clips"), "it is a merged file" in aligned.said) == (1, True)
