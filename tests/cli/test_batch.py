import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aligner.cli.main import main


@pytest.fixture
def batch(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def batch(*args):
        with pytest.raises(SystemExit) as stopped:
            main(["batch", "--model", "tiny", "--device", "cpu", *map(str, args)])
        return stopped.value.code, capsys.readouterr().err

    return batch


@pytest.fixture
def folder(samples, tmp_path):
    (tmp_path / "in/day 1").mkdir(parents=True)
    for suffix in (".flac", ".txt", ".words.tsv"):
        shutil.copy(samples / f"lighthouse{suffix}", tmp_path / f"in/day 1/good{suffix}")
    return tmp_path / "in"


@pytest.mark.model
def test_bad_items_are_named_and_the_rest_go_on(batch, folder, samples, tmp_path):
    sound = (folder / "day 1/good.flac").read_bytes()
    for name, content in {"corrupt": sound[:20] + bytes(range(256)), "alone": sound, "wrong": sound}.items():
        (folder / f"{name}.flac").write_bytes(content)
    (folder / "corrupt.txt").write_text("Hello.")
    (folder / "wrong.txt").write_text((samples / "orchard.txt").read_text()[:200])

    status, messages = batch("in", "-o", "out", "--merge", "all.jsonl")
    assert status == 1
    assert all(part in messages for part in ("corrupt.flac: ", "alone.flac: it has no", "wrong.flac: mismatch"))
    report = list(csv.DictReader((tmp_path / "out/report.tsv").read_text().splitlines(), delimiter="\t"))
    verdicts = {"alone": "failed", "corrupt": "failed", "wrong": "mismatch", "day 1/good": "match"}
    assert {row["id"]: row["verdict"] for row in report} == verdicts
    assert (report[-1]["share_timed"], report[-1]["words"]) == ("1.000", "35")
    assert float(report[-1]["confidence"]) > 0.8
    merged = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert merged == [
        {"id": name, "keep": keep} | json.loads((tmp_path / f"out/{name}.json").read_text())
        for name, keep in (("wrong", False), ("day 1/good", True))
    ]

    (folder / "corrupt.flac").unlink()
    (folder / "alone.flac").unlink()
    status, messages = batch("in", "-o", "out")
    assert status == 3
    assert "2 items (2 done before): 1 match, 1 mismatch" in messages


@pytest.mark.model
def test_a_second_format_a_merged_ctm_and_a_changed_option(batch, folder, tmp_path):
    assert batch("in", "-o", "out", "--format", "whisper", "--merge", "all.ctm")[0] == 0
    assert json.loads((tmp_path / "out/day 1/good.whisper.json").read_text())["segments"]
    lines = [line.split() for line in (tmp_path / "all.ctm").read_text().splitlines()]
    assert [(line[0], line[4]) for line in lines] == [
        ("day_1/good", word) for word in (folder / "day 1/good.txt").read_text().split()
    ]
    assert "done before" not in batch("in", "-o", "out", "--format", "whisper", "--language", "en")[1]


@pytest.mark.model
def test_another_format_is_written_from_the_saved_results(batch, folder, tmp_path, monkeypatch):
    grid, subtitles = (tmp_path / f"out/day 1/good.{suffix}" for suffix in ("TextGrid", "srt"))
    batch("in", "-o", "out", "--format", "textgrid")
    grid.write_text("corrected in Praat")
    with monkeypatch.context() as patched:
        patched.delattr("aligner.api.Aligner")
        for options, n_cues in (([], 4), (["--word-cues"], 35), ([], 4)):
            assert "(1 done before)" in batch("in", "-o", "out", "--format", "srt", *options)[1]
            assert subtitles.read_text().count("-->") == n_cues
        assert batch("in", "-o", "out", "--format", "textgrid", "--fps", "25")[0] == 0
        assert grid.read_text() == "corrected in Praat"

    transcript = folder / "day 1/good.txt"
    transcript.write_text(transcript.read_text().replace("harbor", "harbour"))
    batch("in", "-o", "out")
    assert "(1 done before)" in batch("in", "-o", "out", "--format", "srt")[1]
    assert "harbour" in subtitles.read_text()


def test_a_batch_of_version_1_stays_done(batch, tmp_path):
    """The recording is not audio and the subtitles are a marker, so any work would show."""
    for name, content in {"in/a.wav": "sound", "in/a.txt": "Hello.", "out/a.srt": "as it was"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    os.utime("in/a.wav", ns=(10**18, 10**18))
    shutil.copy(Path(__file__).parents[1] / "jobs/batch/state-v1.json", "out/a.json")
    assert batch("in", "-o", "out", "--format", "srt") == (
        0,
        "align: 1 item (1 done before): 1 match; see out/report.tsv\n",
    )
    assert Path("out/a.srt").read_text() == "as it was"
    assert Path("out/report.tsv").read_text().splitlines() == [
        "id\tverdict\tshare_timed\tconfidence\twords\tuncertain\tuntranscribed_s\tduration_s\tlanguage\taudio\terror"
        "\tedited\twarnings\treviewed\tkeep",
        f"a\tmatch\t1.000\t0.980\t1\t0\t0.000\t1.500\ten\t{tmp_path}/in/a.wav\t\t\t\t\tyes",
    ]


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["absent", "-o", "out"], 1, "absent: no such folder or manifest"),
        (["in/day 1/good.flac", "-o", "out"], 1, "this is a recording"),
        (["in/day 1/good.txt", "-o", "out"], 1, "no items in it"),
        (["in", "-o", "in/day 1/good.txt"], 1, "-o takes a folder"),
        (["in", "-o", "in", "--format", "srt"], 1, "are transcripts"),
        (["in", "-o", "out", "--language", "xx"], 1, "unknown language"),
        (["in", "-o", "out", "--model", "huge"], 1, "unknown model"),
        (["list.jsonl", "-o", "out", "--merge", "list.jsonl"], 1, "would replace the manifest"),
        (["in", "-o", "."], 1, "not the report of a batch"),
        (["in"], 2, "--output"),
        (["in", "-o", "out", "--shard", "3/2"], 2, "I/N"),
        (["in", "-o", "out", "--merge", "all.srt"], 2, ".jsonl or .ctm"),
        (["in", "-o", "out", "--ray", "--device", "cuda:1"], 2, "CUDA_VISIBLE_DEVICES"),
        (["in", "-o", "out", "--workers-per-gpu", "2"], 2, "needs --ray"),
    ],
)
def test_refusals(batch, folder, tmp_path, args, status, cause):
    (tmp_path / "list.jsonl").write_text('{"audio": "a.wav", "text": "x"}')
    (tmp_path / "report.tsv").write_text("month\tsales\n")
    found, messages = batch(*args)
    assert found == status
    assert cause in messages
    assert status == 2 or messages.count("\n") == 1
    assert not list(tmp_path.glob("out/*"))


def test_help_loads_neither_torch_nor_ray():
    code = "from aligner.cli.main import main; main(['batch', '--help'])"
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True)
    assert "--shard" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "ray", "numba"}


@pytest.mark.model
def test_a_bad_item_gets_no_advice_on_arguments(batch, folder, tmp_path):
    shutil.copy(folder / "day 1/good.txt", "text.wav")
    shutil.copy(folder / "day 1/good.flac", "sound.txt")
    Path("list.csv").write_text("audio,text\ntext.wav,Hello\nin/day 1/good.flac,sound.txt\nin,Hello\n")
    assert batch("list.csv", "-o", "out")[1].splitlines()[:3] == [
        f"align: list.csv: line 2: {tmp_path}/text.wav: this is text, not audio",
        f"align: list.csv: line 3: {tmp_path}/sound.txt: this is audio, not text",
        f"align: list.csv: line 4: {tmp_path}/in: this is a folder, not a recording",
    ]


@pytest.mark.model
@pytest.mark.skipif(not shutil.which("awk"), reason="needs awk")
def test_the_manuals_filter_passes_no_transcript_with_a_wrong_word(batch, folder, samples):
    text = (samples / "lighthouse.txt").read_text()
    for name, (old, new) in {"a": ("keeper", "captain"), "b": ("boats", "sailors"), "c": ("fog", "rain")}.items():
        shutil.copy(samples / "lighthouse.flac", folder / f"{name}.flac")
        (folder / f"{name}.txt").write_text(text.replace(old, new))
    batch("in", "-o", "aligned")
    manual = (samples.parent / "docs/batch.md").read_text("utf-8").splitlines()
    (command,) = (line for line in manual if line.startswith("awk "))
    assert subprocess.run(command, shell=True, capture_output=True, text=True).stdout == "day 1/good\n"


def test_a_second_format_is_not_silently_dropped(batch, folder):
    status, said = batch(folder, "-o", "out", "--format", "srt", "--format", "json")
    assert (status, "give one, not srt and json" in said) == (2, True)
