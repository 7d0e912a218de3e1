"""Files that the release wrote."""

import csv
import json
import shutil

import pytest

import aligner


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows_of(report):
    """Without the recordings' paths, since the corpus has moved."""
    return [row | {"audio": ""} for row in csv.DictReader(report.decode().splitlines(), delimiter="\t")]


def test_a_result_opens_whole(stored, tmp_path):
    written = json.loads((stored / "result.json").read_text("utf-8"))
    result = aligner.Alignment.load(stored / "result.json")
    for key in ("audio", "language", "duration", "verdict", "made_with", "text"):
        assert getattr(result, key) == written[key]
    for part, keys in {
        "words": ("text", "start", "end", "confidence", "status", "char_start", "char_end"),
        "lines": ("text", "start", "end", "speaker", "char_start", "char_end"),
        "untranscribed": ("text", "start", "end"),
    }.items():
        read = [[getattr(record, key) for key in keys] for record in getattr(result, part)]
        assert read and read == [[record.get(key) for key in keys] for record in written[part]]
    assert result.to_dict() == written
    result.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text("utf-8")) == written


def test_unknown_keys_and_statuses_are_kept(stored, tmp_path):
    written = json.loads((stored / "result.json").read_text("utf-8")) | {"their_key": [1]}
    written["words"][0] |= {"status": "their_status", "their_key": 2}
    (tmp_path / "theirs.json").write_text(json.dumps(written))
    assert aligner.Alignment.load(tmp_path / "theirs.json").to_dict() == written


def test_a_result_still_has_its_cues_styling(stored, command):
    status, out, _ = command("convert", stored / "result.json", "--format", "vtt")
    assert status == 0
    for kept in ("::cue(i) { color: yellow }", "opening\n", "line:10%", "<v Ana>The <i>old</i> lighthouse stands\n"):
        assert kept in out


def test_a_batch_folder_is_resumed_with_nothing_redone(stored, corpus, command, tmp_path):
    output = shutil.copytree(stored / "batch", tmp_path / "batch")
    before = files_in(output)
    # Either edit would be lost if its item were redone.
    edited = before["a.json"].replace(b'"duration": ', b'"their_key": 1, "duration": ')
    (output / "a.json").write_bytes(edited)
    (output / "a.srt").write_bytes(b"corrected")
    assert command("batch", "corpus", "-o", "batch", "--model", "tiny", "--format", "srt")[0] == 0
    after = files_in(output)
    old, new = (rows_of(files.pop("report.tsv")) for files in (before, after))
    assert after == before | {"a.json": edited, "a.srt": b"corrected"}
    assert [{key: row[key] for key in old[0]} for row in new] == old


@pytest.mark.model
def test_a_batch_folder_gives_another_format_and_redoes_what_changed(stored, corpus, command, tmp_path):
    output = shutil.copytree(stored / "batch", tmp_path / "batch")
    text = (corpus / "a.txt").read_text("utf-8").upper()
    (corpus / "a.txt").write_text(text, "utf-8")
    assert command("batch", "corpus", "-o", "batch", "--model", "tiny", "--format", "ctm")[0] == 0
    assert [word.text for word in aligner.Alignment.load(output / "a.json").words] == text.split()
    kept = aligner.Alignment.load(stored / "batch/day1/b.json")
    assert aligner.Alignment.load(output / "day1/b.json").words == kept.words
    rows = (output / "day1/b.ctm").read_text("utf-8").splitlines()
    assert [float(row.split()[2]) for row in rows] == [word.start for word in kept.words]


@pytest.mark.model
def test_a_calibration_times_a_clip(stored, audio, script, on_time):
    result = aligner.Aligner("tiny", calibration=stored / "small-calibration.safetensors").align(audio, script)
    assert (result.made_with["timing"], result.made_with["calibration"]) == ("calibrated", "small-calibration")
    assert "timing_model" not in result.made_with
    on_time(result)


@pytest.mark.model
def test_a_calibration_times_a_long_recording_with_an_imperfect_transcript(stored, samples, command, tmp_path):
    lines = (samples / "orchard.txt").read_text("utf-8").splitlines()
    extra = "Quarterly revenue exceeded every forecast published by the committee."
    (tmp_path / "a.txt").write_text("\n".join([*lines[:8], extra, *lines[8:]]), "utf-8")
    options = "--model", "tiny", "--calibration", stored / "small-calibration.safetensors", "-o", "a.json"
    assert command(samples / "orchard.opus", "a.txt", *options)[0] == 0
    result = aligner.Alignment.load(tmp_path / "a.json")
    assert [word.text for word in result.words if word.status == "unspoken"] == extra.split()
    starts = [float(row.split()[0]) for row in (samples / "orchard.words.tsv").read_text("utf-8").splitlines()]
    timed = [word for word in result.words if word.start is not None]
    assert sum(abs(word.start - start) for word, start in zip(timed, starts, strict=True)) / len(timed) < 0.05
