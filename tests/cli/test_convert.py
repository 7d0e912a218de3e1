import json
import shutil
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner

from aligner.cli.convert import convert
from aligner.cli.outputs import Outputs
from aligner.errors import AlignerError
from aligner.formats.read import read_transcript

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests" / "formats" / "result-v1.json", "talk.json")


def run(arguments):
    return CliRunner().invoke(convert, arguments.split(), catch_exceptions=False)


def test_with_no_output_it_prints_a_table_or_the_format():
    assert run("talk.json").stdout.splitlines()[:3] == [
        "start    end  confidence  status         word",
        "    -      -           -  note           HOST:",
        "0.420  0.810        0.98  aligned        Hello",
    ]
    assert run("talk.json --format SRT").stdout.startswith("1\n00:00:00,420 --> ")
    assert run("talk.json -o - --format ctm").stdout.startswith("talk 1 0.420 0.390 Hello")


def test_the_format_goes_to_the_outputs_that_it_can_be_meant_for():
    run("talk.json -o a.json -o a.VTT -o a.out --format whisper")
    assert "segments" in json.loads(Path("a.json").read_bytes())
    assert Path("a.out").read_bytes() == Path("a.json").read_bytes()
    assert Path("a.VTT").read_text("utf-8").startswith("WEBVTT")
    run("talk.json -o a.srt --format vtt")
    assert Path("a.srt").read_bytes() == Path("a.VTT").read_bytes()


def test_subtitle_options_reach_the_writer():
    assert run("talk.json --format srt --word-cues --fps 10").stdout.count("00:00:00,400 --> 00:00:00,700") == 1


@pytest.mark.parametrize("option", ["--fps 0", "--max-chars 0", "--max-seconds -1", "--format odt"])
def test_a_bad_option_is_wrong_usage(option):
    assert run(f"talk.json {option}").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o talk.json", "talk.json: writing it would replace the input"),
        ("-o ./a.srt", "named as an output twice"),
        ("-o a.odt", "a.odt: the extension names no format"),
        ("-o no/a.vtt", "no/a.vtt: cannot be written: its folder does not exist"),
        ("--audio gone.wav", "gone.wav: no such file"),
    ],
)
def test_one_bad_output_stops_it_before_any_is_written(arguments, message):
    with pytest.raises(AlignerError, match=message):
        run(f"talk.json -o a.srt {arguments}")
    assert not Path("a.srt").exists()


def test_a_missing_recording_costs_only_the_page():
    with pytest.raises(AlignerError, match=r"a\.html: needs the recording.*audio="):
        run("talk.json -o a.html -o a.srt")
    assert Path("a.srt").exists()


def test_the_recording_is_found_beside_the_result_or_by_the_option():
    Path("moved").mkdir()
    shutil.move("talk.json", "moved")
    sound, rate = soundfile.read(ROOT / "samples" / "lighthouse.flac")
    soundfile.write("moved/talk.mp3", sound[: round(12.5 * rate)], rate, format="FLAC")
    run("moved/talk.json -o a.html")
    shutil.move("moved/talk.mp3", "other.flac")
    run("moved/talk.json -o b.html --audio other.flac")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_only_a_picture_wants_scores():
    assert Outputs(("a.srt", "a.PNG")).wants_scores
    assert not Outputs(("a.html",)).wants_scores
    assert not Outputs().wants_scores


SRT = (
    "1\n00:00:01,000 --> 00:00:09,500\nANA: [sighs] We <i>sail</i>\n\n2\n00:00:02,000 --> 00:00:02,100\n{\\an8}DAWN\n\n"
)


@pytest.mark.parametrize("format", ["ass", "ttml", "json"])
def test_subtitles_keep_their_times_and_styling_there_and_back(format):
    Path("a.srt").write_text(SRT)
    run(f"a.srt -o b.{format} --language en")
    assert run(f"b.{format} --format srt").stdout == SRT


def test_subtitles_can_lose_their_notes_or_become_labels_and_tiers():
    Path("a.srt").write_text(SRT)
    assert "00:00:01.000 --> 00:00:09.500\n<v ANA>We <i>sail</i>\n" in run("a.srt --format vtt --drop-notes").stdout
    assert run("a.srt --format audacity").stdout.splitlines()[1].split("\t")[2] == "DAWN"
    for name in ("b.TextGrid", "b.eaf"):
        run(f"a.srt -o {name}")
        tiers = read_transcript(Path(name), tier=1).source["tiers"]
        assert [[row for row in tier["intervals"] if row[2]] for tier in tiers] == [
            [[1, 9.5, "ANA: [sighs] We sail"]],
            [[2, 2.1, "DAWN"]],
        ]


@pytest.mark.parametrize("name", ["a.TextGrid", "a.eaf"])
def test_tiers_give_back_the_words_and_cues_of_their_result(name):
    run(f"talk.json -o {name}")
    assert run(f"{name} --format audacity").stdout == run("talk.json --format audacity").stdout
    assert run(f"{name} --format srt").stdout.split() == run("talk.json --format srt").stdout.split("\n\n")[0].split()


def test_an_utterance_with_no_word_times_is_wrapped_and_never_cut():
    text = "The keeper climbs the stairs every evening. He lights the lamp. Then he waits for all the boats to come."
    Path("a.TextGrid").write_text(f'"ooTextFile"\n"TextGrid"\n0 12 <exists> 1 "IntervalTier" "x" 0 12 1 1 11 "{text}"')
    _, times, *rows = run("a.TextGrid --format srt").stdout.strip().split("\n")
    assert (times, " ".join(rows)) == ("00:00:01,000 --> 00:00:11,000", text)
    assert max(map(len, rows)) <= 42


def test_a_file_with_no_times_is_refused():
    Path("a.txt").write_text("Only words.")
    with pytest.raises(AlignerError, match=r"a\.txt: convert takes .*; this has none"):
        run("a.txt -o a.srt")


def test_microdvd_takes_its_rate_from_fps():
    Path("a.sub").write_text("{30}{60}one\n")
    assert "00:00:01,000 --> 00:00:02,000" in run("a.sub --format srt --fps 30").stdout


def test_a_result_on_standard_input_reads_as_by_name():
    piped = CliRunner().invoke(convert, ["-"], Path("talk.json").read_bytes(), catch_exceptions=False)
    assert piped.stdout == run("talk.json").stdout != ""


def test_a_fault_in_one_writer_loses_no_other_output(monkeypatch, caplog):
    monkeypatch.setattr("aligner.formats.subtitles.srt_vtt_writer.srt", lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("talk.json -o a.srt -o a.html -o a.vtt -o a.json")
    assert sorted(path.name for path in Path().glob("a.*")) == ["a.json", "a.vtt"]
    assert "a.srt: it was not written" in caplog.text
    assert "a.html: needs the recording" in caplog.text


def test_a_style_is_read_from_its_file_and_never_replaced():
    run("talk.json -o house.ass --font Impact")
    assert "Style: Default,Impact," in run("talk.json --format ass --short-captions --style house.ass").stdout
    with pytest.raises(AlignerError, match="would replace the input"):
        run("talk.json -o house.ass --style house.ass#Default")


def test_a_closed_standard_output_is_refused(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    with pytest.raises(AlignerError, match="standard output is closed"):
        Outputs().check()


def test_a_look_that_no_output_can_show_gets_a_warning(caplog):
    run("talk.json -o a.srt -o a.ass --font Lato --position centre")
    assert "only ASS" not in caplog.text
    run("talk.json -o a.srt --font Lato")
    assert "only ASS shows" in caplog.text
