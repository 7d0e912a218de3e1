import csv
import json
import re
from dataclasses import replace

import pytest
from parselmouth import read
from parselmouth.praat import call

from aligner.formats.read import read_transcript
from aligner.formats.tiers.textgrid_reader import parse_textgrid
from aligner.result import Alignment


@pytest.mark.parametrize(("name", "dialect"), [("a.csv", "excel"), ("a.tsv", "excel-tab")])
def test_spreadsheets_round_trip_and_hold_no_formula(hostile, written, name, dialect):
    with open(written(hostile, name), newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, dialect=dialect))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert [(re.sub(r"^'(?='*[=+@-])", "", row["word"]), float(row["start"]), float(row["end"])) for row in rows] == [
        (word.text, word.start, word.end) for word in hostile.words
    ]


def test_a_spreadsheet_has_untimed_words_lines_and_speakers(make, written):
    result = make("HOST: so\nnever", unspoken=["never"])
    result = replace(result, lines=(replace(result.lines[0], speaker="@ana\tb"), result.lines[1]))
    assert written(result, "a.csv").read_text().splitlines() == [
        "start,end,word,confidence,status,line,speaker",
        ",,HOST:,,note,1,'@ana b",
        "1.000,1.300,so,0.970,aligned,1,'@ana b",
        ",,never,0.000,unspoken,2,",
    ]


def test_ctm_has_six_fields_a_timed_word(make, hostile, written):
    result = make("HOST: so never", unspoken=["never"], audio="in/;;my talk.mp3")
    assert written(result, "a.ctm").read_text() == "my_talk 1 1.000 0.300 so 0.970\n"
    rows = written(hostile, "b.ctm").read_text("utf-8").splitlines()
    assert [row.split()[4] for row in rows] == [word.text for word in hostile.words]


def test_audacity_labels(hostile, written):
    with open(written(hostile, "a.txt"), newline="", encoding="utf-8") as file:
        rows = [(float(a), float(b), text) for a, b, text in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    assert rows == [(word.start, word.end, word.text) for word in hostile.words]


def test_the_table_shows_untranscribed_speech_in_its_place_and_no_control_codes(doubtful, make, written):
    rows = written(doubtful, "a", format="table").read_text().splitlines()
    at = next(k for k, row in enumerate(rows) if "untranscribed" in row)
    assert [row.split(None, 4)[4] for row in rows[at - 1 : at + 2]] == [
        "lamp.",
        "Can the boats see it through the fog?",
        "They",
    ]
    assert "\x1b" not in written(make("a\x1bcb"), "b", format="table").read_text()


def praat_tiers(path):
    grid, tiers = read(str(path)), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", tier):
            size, questions = "intervals", ["start time of interval", "end time of interval", "label of interval"]
        else:
            size, questions = "points", ["time of point", "label of point"]
        tiers[call(grid, "Get tier name", tier)] = [
            tuple(call(grid, f"Get {question}", tier, k + 1) for question in questions)
            for k in range(call(grid, f"Get number of {size}", tier))
        ]
    return tiers


def test_praat_reads_the_textgrid(hostile, doubtful, written):
    for result in hostile, doubtful:
        tiers = praat_tiers(written(result, "a.TextGrid"))
        assert len(tiers) == 2 + bool(result.untranscribed)
        for name, intervals in tiers.items():
            expected = [(item.start, item.end, item.text) for item in getattr(result, name) if item.start is not None]
            assert [interval for interval in intervals if interval[2]] == expected
            assert [start for start, _, _ in intervals] + [result.duration] == [0] + [end for _, end, _ in intervals]


def test_a_textgrid_keeps_its_own_tiers(make, written, tmp_path):
    grid = call("Create TextGrid", 0, 3, "words tones", "tones")
    call(grid, "Insert boundary", 1, 1.2345678901)
    call(grid, "Set interval text", 1, 1, 'say "é"')
    call(grid, "Set interval text", 1, 2, "again")
    call(grid, "Insert point", 2, 0.5, "H*")
    grid.save(str(tmp_path / "in.TextGrid"))
    saved = written(make(read_transcript(tmp_path / "in.TextGrid"), duration=3), "a.json")
    before, after = praat_tiers(tmp_path / "in.TextGrid"), praat_tiers(written(Alignment.load(saved), "a.TextGrid"))
    assert list(after) == ["words", "tones", "aligned words", "lines"]
    assert {name: after[name] for name in before} == before


@pytest.mark.parametrize(("duration", "end"), [(1.87, 1.869687), (2.5, 2.5)], ids=["rounded", "longer"])
def test_all_tiers_of_a_textgrid_share_one_span(make, written, tmp_path, duration, end):
    grid = call("Create TextGrid", 0, 1.869687, "text tones", "tones")
    call(grid, "Set interval text", 1, 1, "one two")
    grid.save(str(tmp_path / "in.TextGrid"))
    path = written(
        make(read_transcript(tmp_path / "in.TextGrid"), [(1, 1.5), (1.5, 1.87)], duration=duration), "a.TextGrid"
    )
    stored = parse_textgrid(path.read_text(), "a")
    assert {(each.start, each.end) for each in (stored, *stored.tiers)} == {(0, end)}
    tiers = praat_tiers(path)
    assert [tiers[name][-1][1] for name in ("text", "words", "lines")] == [end] * 3
    assert tiers["text"][0] == (0, 1.869687, "one two")


def test_whispers_layout(doubtful, make, written):
    layout = json.loads(written(doubtful, "a.json", format="whisper").read_bytes())
    assert list(layout) == ["text", "segments", "language"]
    assert layout["text"] == "".join(segment["text"] for segment in layout["segments"])
    assert layout["segments"][1]["text"] == " Every evening, the keeper climbs the stairs and lights the lamp."
    first = layout["segments"][0]
    keys = "id seek start end text tokens temperature avg_logprob compression_ratio no_speech_prob words"
    assert list(first) == keys.split()
    assert first["words"][0] == {"word": " The", "start": 0.417, "end": 0.574, "probability": 0.97}

    long = json.loads(written(make("Salt & pepper. " * 200), "b.json", format="whisper").read_bytes())
    assert long["text"] == " Salt & pepper." * 200
    assert all(part["end"] - part["start"] <= 30 and part["text"].endswith(".") for part in long["segments"])
    chinese = written(make("你好世界。", language="zh"), "c.json", format="whisper")
    assert json.loads(chinese.read_bytes())["text"] == "你好世界。"
