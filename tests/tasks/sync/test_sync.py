"""From files to files: in Python, on the command line and in a batch."""

import csv
import re
import shutil
from pathlib import Path

import pytest

import aligner
from aligner.base.timestamps import format_time
from aligner.cli.main import main
from aligner.errors import OutputError, TranscriptError
from aligner.formats.read import read_transcript

RIGHT = [(0.42, 3.12), (1.0, 3.0), (3.73, 7.62), (8.09, 10.4), (11.15, 13.3)]
TEXTS = [
    "<i>The old lighthouse stands</i>\r\nat the end of the harbor.",
    "{\\an8}CAFÉ DU PHARE, TRÈS TÔT",
    "Every evening, the keeper lights the lamp.",
    "Can the boats see it through the fog?",
    "They always find their way home.",
]
OTHER = "".join(f"00:00:{2 * k:02},000 --> 00:00:{2 * k + 1:02},200\nQuarterly revenue grew.\n\n" for k in range(7))


def late(by_s=7.3):
    times = (" --> ".join(format_time(time + by_s, point=",") for time in own) for own in RIGHT)
    return "".join(f"{number}\r\n{own}\r\n{TEXTS[number - 11]}\r\n\r\n" for number, own in enumerate(times, 11))


def is_in_step(path):
    starts = [line.source["start"] for line in read_transcript(Path(path), encoding="cp1252").lines]
    return starts == pytest.approx([start for start, _ in RIGHT], abs=0.08)


@pytest.fixture(autouse=True)
def folder(tmp_path, samples, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.api.Aligner", lambda **options: tiny)
    shutil.copy(samples / "lighthouse.flac", "film.flac")
    Path("film.en.srt").write_bytes(late().encode("cp1252"))


def run(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments.split())
    return stopped.value.code


def test_the_command_changes_times_alone_and_says_what_it_found(capsys):
    assert run("sync film.flac film.en.srt -o a.srt -o a.ttml --encoding cp1252") == 0
    assert is_in_step("a.srt") and is_in_step("a.ttml")
    assert "CAFÉ" in Path("a.ttml").read_text("utf-8")
    old, new = (re.sub(rb"\d\d:[\d:,]+", b"", Path(name).read_bytes()) for name in ("film.en.srt", "a.srt"))
    assert old == new
    assert re.fullmatch(
        r"align: film.en.srt: 5 cues put in step by words and rhythm: rate 1, 0 breaks\n"
        r"align:   cues 1-5: offset -7.[23]\d s\n"
        r"align:   cue 2: not heard; kept, and moved with the neighbours\n",
        capsys.readouterr().err,
    )


def test_in_python(tiny):
    Path("a.srt").write_bytes(b"\xfe\xff" + late(0).encode("utf-16-be"))
    synced = tiny.sync("film.flac", Path("a.srt"))
    assert (synced.verdict, synced.rate, synced.unspoken) == ("partial", 1, (2,))
    assert [(part.first, part.last, part.offset) for part in synced.parts] == [(1, 5, 0)]
    assert isinstance(synced, aligner.Synced) and synced.render("vtt").startswith("WEBVTT")
    synced.save("b.srt")
    assert Path("b.srt").read_bytes() == Path("a.srt").read_bytes()
    with pytest.raises(OutputError, match="would replace the input"):
        synced.save("a.srt")
    with pytest.raises(TranscriptError, match="sync takes SRT, WebVTT, ASS, LRC, TTML or MicroDVD"):
        tiny.sync("film.flac", "Only words.")


def test_cues_before_zero_move_with_the_rest(tiny):
    lines = read_transcript(tiny.sync("film.flac", late(-5)).render()).lines
    times = [line.source[edge] for line in lines for edge in ("start", "end")]
    assert times == pytest.approx([time for own in RIGHT for time in own], abs=0.08)


@pytest.mark.parametrize(("first_line", "fps"), [("{1}{1}30\n", 30), ("", 25), ("", 30)])
def test_microdvd_is_moved_in_frames_of_a_stated_rate(tiny, first_line, fps):
    texts = [re.sub(r"\{.*\}", "", text).replace("\r\n", "|") for text in TEXTS]
    frames = [f"{{{round((start + 4) * fps)}}}{{{round((end + 4) * fps)}}}" for start, end in RIGHT]
    Path("a.sub").write_text(first_line + "".join(f"{own}{text}\n" for own, text in zip(frames, texts, strict=True)))
    synced = tiny.sync("film.flac", Path("a.sub"))
    synced.save("b.sub")
    synced.save("b.srt")
    assert is_in_step("b.sub") and is_in_step("b.srt")
    stated, *rest = Path("b.sub").read_text().splitlines()
    assert float(stated.removeprefix("{1}{1}")) == pytest.approx(fps, rel=0.002)
    assert [line.rpartition("}")[2] for line in rest] == texts


def test_a_stray_time_is_refused_before_the_search(tiny):
    with pytest.raises(TranscriptError, match="span over 200 hours"):
        tiny.sync("film.flac", late() + "9000:00:01,000 --> 9000:00:02,000\nLater")


def test_a_batch_goes_on_past_a_broken_file(capsys):
    Path("film.de.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nEins\n\n2\n00:00:03,000 --> 00:")
    assert run("batch . -o out --sync --encoding cp1252") == 1
    assert "film.de.srt: the times in line 6 cannot be read" in capsys.readouterr().err
    assert is_in_step("out/film.en.srt")


def test_subtitles_of_another_recording_exit_with_3():
    Path("other.srt").write_text(OTHER)
    assert run("sync film.flac other.srt -o a.srt") == 3
    assert Path("a.srt").read_text() == OTHER


def test_a_batch_does_each_language_and_goes_on(capsys):
    Path("film.de.srt").write_text(OTHER)
    Path("film.txt").write_text("A script, which is no subtitle file.")
    command = "batch . -o out --sync --encoding cp1252"
    assert run(command) == 3
    assert is_in_step("out/film.en.srt")
    rows = csv.DictReader(Path("out/report.tsv").read_text().splitlines(), delimiter="\t")
    assert [(row["id"], row["verdict"]) for row in rows] == [("film.de", "mismatch"), ("film.en", "partial")]
    result = aligner.Alignment.load("out/film.en.json")
    assert result.made_with["sync"]["parts"][0]["offset"] == pytest.approx(-7.3, abs=0.08)
    Path("out/film.en.srt").unlink()
    assert run(command) == 3
    assert is_in_step("out/film.en.srt")
    assert "2 items (1 done before)" in capsys.readouterr().err
