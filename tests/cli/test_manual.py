"""The commands and flags that the manual shows. Each is a promise to users."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
import soundfile

import aligner

TINY = "--model", "tiny"
MODEL = "--model --device --timing --calibration --adapter --precision --language --tier"
INPUT = "--encoding --channel --audio-stream"
OUTPUT = "-o --output --format --max-chars --max-lines --max-seconds --word-cues --fps --drop-notes"
REPORT = "id verdict share_timed confidence words uncertain untranscribed_s duration_s language audio error"


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def read_table(path, delimiter="\t"):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter=delimiter))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("", f"{MODEL} {INPUT} {OUTPUT} --version"),
        ("batch", f"{MODEL} {INPUT} {OUTPUT} --merge --shard --ray"),
        ("convert", f"{OUTPUT} --audio"),
        ("score", "--tier --each --json"),
        ("calibrate", f"{MODEL} -o --output"),
    ],
)
def test_help_lists_every_flag(command, name, flags):
    status, out, _ = command(*name.split(), "--help")
    assert status == 0
    assert set(flags.split()) <= set(re.findall(r"-[\w-]+", out))


def test_version(command):
    assert command("--version")[:2] == (0, f"{aligner.__version__}\n")


@pytest.mark.model
def test_a_table_by_default_and_a_transcript_from_standard_input(command, audio, script, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(script.read_bytes())))
    status, out, _ = command(audio, "-", *TINY)
    header, *rows = (row.split() for row in out.splitlines())
    assert (status, header) == (0, ["start", "end", "confidence", "status", "word"])
    assert [row[-1] for row in rows] == script.read_text("utf-8").split()


@pytest.mark.model
def test_exit_statuses(command, audio, script, samples, tmp_path):
    assert command("absent.wav", script, *TINY)[0] == 1
    assert command(audio, script, "--no-such-flag")[0] == 2
    assert command(audio, samples / "orchard.txt", *TINY, "-o", "a.json")[0] == 3
    assert read_json(tmp_path / "a.json")["verdict"] == "mismatch"


@pytest.mark.model
def test_input_and_model_options(command, sound, textgrid, adapter, on_time, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([np.zeros_like(sound[0]), sound[0]], 1), sound[1])
    reading = "--channel", 2, "--audio-stream", 1, "--tier", "Anna", "--encoding", "cp1250", "--language", "en-GB"
    loading = *TINY, "--device", "cpu", "--precision", "float32", "--timing", "calibrated", "--adapter", adapter
    assert command("a.wav", textgrid, *reading, *loading, "-o", "a.json", "-o", "a.TextGrid")[0] == 0
    on_time(read_json(tmp_path / "a.json"))
    tiers = re.findall(r'name = "(.*)"', (tmp_path / "a.TextGrid").read_text("utf-8"))
    assert tiers[:4] == ["Ben", "Anna", "words", "lines"]


@pytest.mark.model
def test_no_transcript_and_whispers_timing(command, audio):
    status, out, _ = command(audio, *TINY, "--timing", "whisper", "-o", "-", "--format", "json")
    result = json.loads(out)
    assert (status, result["made_with"]["timing"]) == (0, "whisper")
    assert "lighthouse" in result["text"]


@pytest.mark.parametrize(
    ("name", "extension", "pattern"),
    [
        ("json", ".json", r'"format_version": 1'),
        ("whisper", None, r'"avg_logprob"'),
        ("tsv", ".tsv", r"^start\tend\tword\tconfidence\tstatus\tline\tspeaker"),
        ("csv", ".csv", r"^start,end,word,confidence,status,line,speaker"),
        ("srt", ".srt", r"^1\s+00:00:00,\d+ --> 00:00:0\d,\d+\s+The old"),
        ("vtt", ".vtt", r"^WEBVTT\s[\s\S]*00:00\.\d+ --> "),
        ("ass", ".ass", r"Dialogue: .*\{\\k\d+\}The"),
        ("lrc", ".lrc", r"\[00:00\.\d\d\]<00:00\.\d\d>The <00:00\.\d\d>old"),
        ("textgrid", ".TextGrid", r'name = "words"[\s\S]*text = "harbor\."[\s\S]*name = "lines"'),
        ("ctm", ".ctm", r"^a 1 0\.\d+ 0\.\d+ The [\d.]+\n"),
        ("audacity", ".txt", r"^0\.\d+\t0\.\d+\tThe\n"),
        ("html", ".html", r"(?i)^<!doctype html>"),
        ("png", ".png", r"^\x89PNG"),
        ("table", None, r"start +end +confidence +status +word"),
    ],
)
def test_convert_to_each_format(command, stored, audio, tmp_path, name, extension, pattern):
    ways = [("-o", "named", "--format", name), *([("-o", f"b{extension}")] if extension else [])]
    for way in ways:
        assert command("convert", stored / "batch/a.json", "--audio", audio, *way)[0] == 0
        assert re.search(pattern, (tmp_path / way[1]).read_text("latin-1"))


def test_subtitle_options(command, stored):
    options = "--max-chars", 20, "--max-lines", 1, "--max-seconds", 3, "--fps", 25
    status, out, _ = command("convert", stored / "batch/a.json", "--format", "srt", *options)
    assert status == 0
    assert all(len(text) <= 20 for _, _, text in map(str.splitlines, out.strip().split("\n\n")))
    assert {int(ms) % 40 for ms in re.findall(r",(\d{3})", out)} == {0}
    assert command("convert", stored / "batch/a.json", "--format", "vtt", "--word-cues")[1].count("-->") == 35
    assert "[bell]" in command("convert", stored / "result.json", "--format", "srt")[1]
    assert "[bell]" not in command("convert", stored / "result.json", "--format", "srt", "--drop-notes")[1]


def test_score(command, stored, samples, tmp_path):
    status, out, _ = command("score", samples / "lighthouse.words.tsv", stored / "batch/a.json", "--json")
    figures = json.loads(out)
    assert (status, figures["spoken_words"], figures["timed_pct"]) == (0, 35, 100)
    assert 0 < figures["mean_ms"] < 50
    assert figures["within_20_pct"] <= figures["within_50_pct"] <= figures["within_100_pct"]
    assert command("convert", stored / "batch/a.json", "-o", "a.TextGrid")[0] == 0
    status, out, _ = command("score", tmp_path, stored / "batch", "--tier", "words", "--each", "--json")
    assert (status, json.loads(out)["each"]["a"]["mean_ms"]) == (0, 0)


@pytest.mark.model
def test_a_batch_in_shards(command, corpus, on_time, tmp_path):
    for shard in ("1/2", "2/2"):
        assert command("batch", corpus, "-o", "out", *TINY, "--shard", shard, "--format", "whisper")[0] == 0
    assert (tmp_path / "out/report-1-of-2.tsv").exists()
    shutil.copy(corpus / "a.flac", corpus / "alone.flac")
    assert command("batch", corpus, "-o", "out", *TINY, "--merge", "all.jsonl")[0] == 1
    report = read_table(tmp_path / "out/report.tsv")
    assert list(report[0])[:11] == REPORT.split()
    assert {row["id"]: row["verdict"] for row in report} == {"a": "match", "alone": "failed", "day1/b": "match"}
    merged = [json.loads(row) for row in (tmp_path / "all.jsonl").read_text("utf-8").splitlines()]
    assert [row["id"] for row in merged] == ["a", "day1/b"]
    result = read_json(tmp_path / "out/day1/b.json")
    on_time(result)
    assert result["batch"].keys() >= {"format_version", "stamp", "outputs"}
    assert read_json(tmp_path / "out/day1/b.whisper.json")["segments"]


@pytest.mark.model
def test_manifests(command, corpus, on_time, tmp_path):
    (corpus / "rows.csv").write_text("id,audio,text,language\ngreeting,a.flac,a.txt,en\n")
    assert command("batch", corpus / "rows.csv", "-o", "out", *TINY, "--merge", "all.ctm")[0] == 0
    on_time(read_json(tmp_path / "out/greeting.json"))
    assert (tmp_path / "all.ctm").read_text("utf-8").startswith("greeting 1 ")
    row = {"audio_filepath": "a.flac", "text": "Can the boats see it through the fog?", "offset": 7.9, "duration": 2.7}
    (corpus / "nemo.json").write_text(json.dumps(row) + "\n")
    assert command("batch", corpus / "nemo.json", "-o", "out", *TINY)[0] == 0
    assert read_json(tmp_path / "out/a@7.900.json")["words"][0]["start"] == pytest.approx(8.15 - 7.9, abs=0.15)


@pytest.mark.model
def test_calibrate_takes_its_flags_and_refuses_too_few_words(command, samples, adapter, tmp_path):
    """Fitting takes minutes, so `tests/cli` does it once."""
    (tmp_path / "clips").mkdir()
    for name in ("lighthouse.flac", "lighthouse.words.tsv"):
        shutil.copy(samples / name, tmp_path / "clips")
    options = *TINY, "--adapter", adapter, "--device", "cpu", "--precision", "float32", "--language", "en"
    status, _, messages = command("calibrate", "clips", "-o", "a.safetensors", "--tier", "words", *options)
    assert status == 1
    assert "clips" in messages
    assert not (tmp_path / "a.safetensors").exists()
