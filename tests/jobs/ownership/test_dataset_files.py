import csv
import json
import os
from pathlib import Path

import pytest

CLIPS = "clips out -o set"


@pytest.fixture(autouse=True)
def aligned(desk):
    desk.run("batch in -o out")


def test_a_corrected_list_stays_with_its_clips_and_new_results_are_listed_beside_it(desk):
    desk.run(CLIPS)
    corrected = Path("set/metadata.csv").read_text().replace("old", "odd")
    Path("set/metadata.csv").write_text(corrected)
    sound = Path("set/wavs/a-0001.wav").read_bytes()
    desk.run(CLIPS)
    assert "metadata.csv: it was changed, or align did not write it, so it stays" in desk.said

    desk.record("in/b")
    desk.run("batch in -o out")
    desk.run(f"{CLIPS} --sample-rate 4000")
    assert "the clips of out/a.json stay as they are" in desk.said
    assert (Path("set/metadata.csv").read_text(), Path("set/wavs/a-0001.wav").read_bytes()) == (corrected, sound)
    ids = [row.split("|")[0] for row in Path("set/metadata.new.csv").read_text().splitlines()]
    assert ids == ["a-0001", "a-0002", "b-0001", "b-0002"]

    os.unlink("set/metadata.csv")
    desk.run(f"{CLIPS} --sample-rate 4000")
    assert len(Path("set/wavs/a-0001.wav").read_bytes()) < len(sound)


def test_a_file_that_is_not_ours_keeps_a_clips_name(desk):
    desk.run(CLIPS)
    desk.record("in/b")
    desk.run("batch in -o out")
    Path("set/wavs/b-0002.wav").write_text("mine")
    for _ in range(2):
        desk.run(CLIPS, status=1)
        assert (Path("set/wavs/b-0002.wav").read_text(), "b-0002.wav: " in desk.said) == ("mine", True)


def test_a_clip_that_opens_a_quotation_reads_the_same_with_csv_as_with_split(desk):
    Path("in/a.txt").write_text('"The old lighthouse stands here.\nEvery evening the "keeper" climbs."\n')
    desk.run("batch in -o out")
    desk.run(CLIPS)
    rows = Path("set/metadata.csv").read_text("utf-8").splitlines()
    assert list(csv.reader(rows, delimiter="|")) == [row.split("|") for row in rows]
    assert [row.split("|")[2] for row in rows] == [
        "“The old lighthouse stands here.",
        'Every evening the "keeper" climbs."',
    ]


def test_nemo_gets_a_number_for_each_speaker(desk):
    lines = Path("in/a.txt").read_text().splitlines()
    segments = [{"text": line, "speaker": name} for line, name in zip(lines, ("Bo", "Ana"), strict=True)]
    desk.record("in/b")
    os.unlink("in/a.txt")
    Path("in/a.json").write_text(json.dumps({"segments": segments}))
    desk.run("batch in -o out")
    desk.run(f"{CLIPS} --layout nemo")
    rows = map(json.loads, Path("set/manifest.jsonl").read_text().splitlines())
    assert [(row["speaker"], row.get("speaker_name")) for row in rows] == [(0, "Bo"), (1, "Ana"), (2, None), (2, None)]
