import io
import json
import subprocess
import sys
from unittest.mock import ANY

import pytest
import torch

from aligner.cli.main import main


@pytest.fixture
def align(capfd):
    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return stop.value.code, *capfd.readouterr()

    return run


@pytest.mark.model
def test_a_table_goes_to_standard_output(align, samples):
    status, out, _ = align(samples / "lighthouse.flac", samples / "lighthouse.txt", "--model", "tiny")
    assert status == 0
    assert [row.split()[-1] for row in out.splitlines()[1:]] == (samples / "lighthouse.txt").read_text().split()


@pytest.mark.model
def test_a_mismatch_is_written_and_exits_with_3(align, samples, tmp_path):
    status, out, err = align(
        samples / "lighthouse.flac", samples / "forms.txt", "--model", "tiny", "-o", tmp_path / "a.json"
    )
    assert (status, out) == (3, "")
    assert "mismatch" in err
    assert json.loads((tmp_path / "a.json").read_text())["verdict"] == "mismatch"


@pytest.mark.model
def test_late_and_stretched_subtitles_come_out_on_time(align, samples, tmp_path):
    import pysubs2

    align(samples / "lighthouse.flac", samples / "lighthouse.txt", "--model", "tiny", "-o", tmp_path / "right.srt")
    right, late = pysubs2.load(tmp_path / "right.srt"), pysubs2.load(tmp_path / "right.srt")
    late.transform_framerate(26, 25)
    late.shift(s=7)
    late.save(tmp_path / "late.srt")
    outputs = ("-o", tmp_path / "new.srt", "-o", tmp_path / "new.png")
    assert align(samples / "lighthouse.flac", tmp_path / "late.srt", "--model", "tiny", *outputs)[0] == 0
    assert [(e.start, e.end, e.text) for e in pysubs2.load(tmp_path / "new.srt")] == [
        (e.start, e.end, e.text) for e in right
    ]
    assert (tmp_path / "new.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("absent.wav text.txt", "absent.wav: no such file"),
        ("empty.wav text.txt", "empty.wav: the file is empty"),
        ("cut.flac text.txt", "cut.flac: the file is cut off"),
        ("junk.wav text.txt", "junk.wav: "),
        ("text.txt speech.flac", "swapped"),
        ("speech.flac empty.wav", "empty.wav: "),
        ("speech.flac dots.txt", "dots.txt: it has no words"),
        ("speech.flac text.txt --model huge", "unknown model 'huge'"),
        ("speech.flac text.txt --language elvish", "unknown language 'elvish'"),
        ("speech.flac text.txt --device cuda:63", "numbered" if torch.cuda.is_available() else "no CUDA GPU"),
        ("speech.flac text.txt -o text.txt --format srt", "text.txt: "),
    ],
)
def test_bad_input_gets_one_clear_line(align, samples, tmp_path, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    speech = (samples / "lighthouse.flac").read_bytes()
    files = {"speech.flac": speech, "cut.flac": speech[:50_000], "empty.wav": b"", "junk.wav": bytes(range(256)) * 9}
    for name, data in (files | {"text.txt": b"Some words.", "dots.txt": b"... !"}).items():
        (tmp_path / name).write_bytes(data)
    status, out, err = align(*args.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_an_adapters_files_are_not_written_over(align, samples, tmp_path):
    (config := tmp_path / "adapter_config.json").write_text("{}")
    status, _, err = align(str(samples / "lighthouse.flac"), "--adapter", str(tmp_path), "-o", str(config))
    assert (status, config.read_text()) == (1, "{}")
    assert "input" in err


def test_wrong_usage_exits_with_2(align):
    assert align("a.wav", "--timing", "psychic")[0] == 2


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("bach corpus -o results --shard 1/2", 2, "bach: no such file or command; did you mean `align batch`?"),
        ("Convert a.json", 2, "Convert: no such file or command; did you mean `align convert`?"),
        ("help", 2, "help: no such file or command; did you mean `align --help`?"),
        ("interview text.txt", 1, "interview: no such file"),
        ("--model tiny batch corpus -o results", 2, "the command comes before its options: align batch ..."),
        ("--tier score --word-cues bach.wav", 1, "bach.wav: no such file"),
        ("corpus -o results", 1, "corpus: this is a folder, not a recording; `align batch` takes a folder"),
    ],
)
def test_a_misplaced_command_is_named(align, tmp_path, monkeypatch, args, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    assert align(*args.split()) == (status, "", f"align: {message}\n")


@pytest.mark.parametrize("command", [[], ["score"], ["calibrate"], ["convert"]])
def test_help_loads_nothing_heavy(command):
    code = "from aligner.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code, *command, "-h"], capture_output=True, text=True
    )
    assert done.stdout.startswith("Usage: align")
    assert not {"torch", "numpy"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.model
def test_score_reads_results_against_references(align, samples, tmp_path):
    rows = (samples / "lighthouse.words.tsv").read_text()
    (tmp_path / "x.words.tsv").write_text(rows)
    align(samples / "lighthouse.flac", samples / "lighthouse.txt", "--model", "tiny", "-o", tmp_path / "x.json")
    words = json.loads((tmp_path / "x.json").read_text())["words"]
    pairs = zip(words, (row.split("\t") for row in rows.splitlines()), strict=True)
    errors = [abs(word[edge] - float(row[i])) for word, row in pairs for i, edge in enumerate(("start", "end"))]
    status, out, _ = align("score", tmp_path, tmp_path, "--json")
    assert status == 0
    assert json.loads(out)["mean_ms"] == pytest.approx(1000 * sum(errors) / len(errors), abs=0.06)
    assert align("score", samples, tmp_path)[0] == 1


@pytest.mark.model
def test_calibrate_learns_from_timed_and_untimed_recordings(align, samples, tmp_path, monkeypatch):
    monkeypatch.setattr("aligner.jobs.training.folder._USES", 1)  # an eighth of the usual effort
    folder = tmp_path / "clips"
    folder.mkdir()
    for name in ("orchard.opus", "orchard.words.tsv", "forms.opus", "forms.txt"):
        (folder / name).symlink_to(samples / name)
    assert align("calibrate", folder, "-o", tmp_path / "mine.safetensors", "--model", "tiny")[0] == 0
    options = "--model", "tiny", "--calibration", tmp_path / "mine.safetensors", "-o", tmp_path / "x.json"
    assert align(samples / "lighthouse.flac", samples / "lighthouse.txt", *options)[0] == 0
    assert json.loads((tmp_path / "x.json").read_text())["made_with"]["calibration"] == "mine"
    figures = json.loads(align("score", samples / "lighthouse.words.tsv", tmp_path / "x.json", "--json")[1])
    assert figures["timed_pct"] == 100
    assert figures["mean_ms"] < 40


@pytest.mark.model
def test_audio_from_standard_input(align, samples, tmp_path, monkeypatch):
    speech, text = samples / "lighthouse.flac", samples / "lighthouse.txt"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(speech.read_bytes())))
    assert align("-", text, "--model", "tiny", "-o", tmp_path / "a.json", "-o", tmp_path / "a.html")[0] == 0
    from_file = json.loads(align(speech, text, "--model", "tiny", "--format", "json")[1])
    assert json.loads((tmp_path / "a.json").read_text()) == from_file | {"audio": None, "identity": ANY}

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe(speech.read_bytes()))))
    outputs = ("-o", tmp_path / "b.png", "-o", tmp_path / "b.html")
    assert align("convert", tmp_path / "a.json", "--audio", "-", *outputs)[0] == 0
    assert (tmp_path / "b.html").read_bytes() == (tmp_path / "a.html").read_bytes()
    assert align("-", "-")[0] == 2


class Pipe(io.BytesIO):
    def seekable(self):
        return False
