"""Timed text is never read as prose, nor prose as timed text."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner import writers
from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.result import Untranscribed

LINES = ["We sail", "at six"]
TIMED = {
    "whisper.tsv": "start\tend\ttext\n0\t900\tWe sail\n900\t2000\tat six\n",
    "joined.tsv": "start\tend\ttext\n0\t900\tWe sail\nstart\tend\ttext\n0\t900\tat six\n",
    "whisper-cpp.csv": 'start,end,text\n0,900," We sail"\n900,2000," at six"\n',
    "excel.csv": "sep=;\nTrip;;\n\nText;Start Time (s);END\nWe sail;0,5;1,5\n;;\nat six;1,5;#N/A\n;;\n",
    "clocks.csv": "ID, Start_Timecode, Transcript\n1, 00:00:00:12, We sail\n2, 00:00:02:00, at six\n",
    "no-times.csv": "id,text\n1,We sail\n2,at six\n",
    "markdown.md": "| Start | End | Text |\n|---|---|---|\n| 0:00 | 0:02 | We sail |\n| 0:02 | 0:04 | at six |\n",
    "fenced.tsv": "```tsv\nstart\tend\ttext\n0\t900\tWe sail\n900\t2000\tat six\n```\n",
    "words.csv": "word,start_ms,end_ms\nWe,100,300\nsail,300,700\nsil,700,1000\nat,1000,1200\nsix,1200,1600\n",
    "other-names.csv": "Start,End,Inhalt\n0,900,We sail\n900,2000,at six\n",
    "confidence.tsv": "0.1\t0.3\tWe\t0.9\n0.3\t0.7\tsail\t1\n1.0\t1.2\tat\t0.85\n1.2\t1.6\tsix\t0.9\n",
    "spoilt.txt": "#N/A\t0.3\tWe\n0.3\t0.7\tsail\n1.0\t1.2\tat\n1.2\t1.6\tsix\n",
    "comment.jsonl": '// exported\n{"text": "We sail"}\n{"text": "at six"}\n',
    "bare.tsv": "0\t900\tWe sail\n900\t2000\tat six\n",
    "bare.csv": '0.5,1.5,"We sail"\n1.5,2.5,at six\n',
    "semicolons.csv": "Trip;;\n0,5;1,5;We sail\n;;\n1,5;2,5;at six\n",
    "spaces.txt": "0.50 1.50 We sail\n1.50 2.50 at six\n",
    "clocks.txt": "00:00:00.500\t00:00:01.500\tWe sail\n00:00:01.500\t00:00:02.500\tat six\n",
    "audacity.txt": "0.500000\t1.500000\tWe sail\n\\\t80.000000\t4000.000000\n1.5\t2.5\tat six\n\\\t-1.0\t-1.0\n",
    "timit.wrd": "2200 5000 We\n5000 11000 sail\n16000 18500 at\n18400 25000 six\n",
    "timit.txt": "0 16000 We sail\n16000 30000 at six\n",
    "scores.lab": "0 1000000 sil -31.5\n1000000 3000000 We -210.25\n3000000 7000000 sail -99\n"
    "7000000 9000000 sp -3.0\n9000000 11000000 at -12.5\n11000000 15000000 six 4.5\n",
    "phones.mlf": '#!MLF!#\n"*/a.rec"\n0 1000000 w -3.5 We\n1000000 3000000 iy -2.5\n3000000 7000000 s -9.0 sail\n'
    "7000000 9000000 sp -1.0\n9000000 11000000 ae -1.5 at\n11000000 15000000 s -4.5 six\n.\n",
    "kaldi.ctm": ";; a comment\nu1 A 0.10 0.20 We 0.9\nu1 A 0.30 0.40 sail\nu1 A 1.0 0.2 at 1\nu1 A 1.2 0.4 six 1.00\n",
    "nist.stm": "u1 1 mira 0.5 1.5 <o,f0,female> We sail\nu1 1 gap 1.5 2 ignore_time_segment_in_scoring\n"
    "u1 1 tom 2.0 3.0 at six\n",
    "faster-whisper.log": "Detected language 'en' with probability 0.98\n[0.00s -> 1.50s]  We sail\n"
    "[1.50s -> 2.50s]  at six\n",
    "whisperx.log": "Transcript: [0.031 --> 1.5]  We sail\nTranscript: [1.5 --> 2.512]  at six\n",
    "script.log": "[0.00 - 1.50] We sail\n[1.50 - 2.50] at six\n",
    "whisper-cpp.log": "whisper_model_load: loading model\n"
    * 30
    + "\nmain: processing 'a.wav'\n\n[00:00:00.000 --> 00:00:01.500]   We sail\n"
    "[00:00:01.500 --> 00:00:02.500]   at six\n\nwhisper_print_timings:     load time =    61.20 ms\n",
    "whole-seconds.srt": "1\n00:00:00 --> 00:00:02\nWe sail\n\n2\n00:00:02 --> 00:00:03\nat six\n",
    "max-len.json": json.dumps({"transcription": [{"text": text} for text in (" We sa", "il", " at six")]}),
}


def from_file(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_transcript(folder / name)


def texts(transcript):
    return [line.text for line in transcript.lines]


@pytest.mark.parametrize("name", TIMED)
def test_only_the_spoken_text_is_read(tmp_path, name):
    assert texts(from_file(tmp_path, name, TIMED[name])) == LINES
    assert texts(from_file(tmp_path, name.upper(), TIMED[name].replace("\n", " \r\n\r\n"))) == LINES
    if name != "no-times.csv":
        assert texts(read_transcript(TIMED[name])) == LINES


def test_a_timit_sentence_is_one_row():
    assert read_transcript("0 31744 We sail at six.\n").text == "We sail at six."


def test_a_cell_keeps_its_own_commas():
    assert read_transcript('0.1,0.3,"Well,",\n0.3,0.7,yes,\n').text == "Well, yes"


def test_whisper_does_not_quote_its_cells():
    said = ['"We sail', 'at six," she said.', '"Good."']
    rows = [f"{k}000\t{k}900\t{text}" for k, text in enumerate(said, 1)]
    assert texts(read_transcript("\n".join(["start\tend\ttext", *rows]))) == said


def test_a_table_names_speakers_and_may_leave_commas_unquoted():
    [line] = read_transcript("start,end,speaker,text\n0,900,Mira,Well, we sail\n").lines
    assert (line.speaker, line.text) == ("Mira", "Well, we sail")


@pytest.mark.parametrize(
    ("pieces", "lines"),
    [
        (["", " The", " har", "bor", " sleeps", ".", " We", "'re", " off"], ["The harbor sleeps.", "We're off"]),
        ([" Ма", "як", " свет", "ит", "."], ["Маяк светит."]),
        (["渡", "轮", "出发", "。", "好"], ["渡轮出发。", "好"]),
        (["渡轮在黎明时出发", "我们今晚收拾行李"], ["渡轮在黎明时出发", "我们今晚收拾行李"]),
        (["We", "sail."], ["We sail."]),
    ],
)
def test_the_tokens_of_whisper_cpp_make_words(pieces, lines):
    assert texts(read_transcript(json.dumps({"transcription": [{"text": piece} for piece in pieces]}))) == lines


@pytest.mark.parametrize(
    "text",
    [
        "1914 1918 were the years of the war.",
        "1914 1918 The first war\n1939 1945 The second war",
        "1914\t1918\tThe first war\n1939\t1945\tThe second war",
        "10000 20000 people came.",
        "0 100 is the range.",
        "1 2 3 4\n5 6 7 8",
        "1,2,3, go!\n4,5,6, stop!",
        "1,200,000 people came.\n2,300,000 stayed home.",
        "1.50 2.50 were the prices.",
        "1.5 -> 2.0 was the upgrade.",
        "10:30\t11:00\tLunch\n11:00\t12:00\tTalks",
        "Start, end, text: these are the columns.\nThere are 3.",
        "start, end, text\nare the 3 columns\nof the table.",
        "From start to end text\nflows, in 2 columns.",
        "Route 1 is 1.5 2.5 miles long.",
        "Pay me 1.50 2.50 now",
        "Room 4 10 20 people",
        "Prices went up.\nThey are these now:\n1.50 2.50 apples\nand so on,\nand on.",
    ],
)
def test_prose_with_numbers_stays_as_it_is(tmp_path, text):
    assert from_file(tmp_path, "a.txt", text).text == text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ctm", "a 1 0.1 0.2 We\nb 1 0.1 0.2 sail\n", "line 2 is of another recording"),
        ("a.txt", "0.1\t0.2\ta\n0.2\t0.3\tb\nlost\n0.3\t0.4\tc\n", "line 3 is not a row"),
        ("a.tsv", "start\tend\ttext\n0\t1\tWe\nsail\n", "line 3 is not a row"),
        ("a.csv", 'start,end,text\n0,1,We\n1,2,"sail\n2,3,at\n', "line 3 has a quotation mark"),
        ("a.csv", "text,start,end\nWell, we,0,1\n", "line 2 has more cells"),
        ("a.tsv", "tier\tMira\t0.5\t1.5\tWe\ntier\tTom\t1.5\t2.5\tsail\n", "which column is the text"),
        ("a.txt", "0.5\t1.5\tMira\tWe sail\n1.5\t2.5\tTom\tAt six\n", "which column is the text"),
        ("a.txt", "start,end,confidence,status\n0.5,1.5,0.9,aligned\n", 'no column named "text"'),
        ("a.json", '[{"text": "We"}, {"text": null}]', "segment 2 has no"),
        ("a.tsv", "start\tend\ttext\n", "no words"),
        ("a.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ("a.txt", '{"text":' * 100_000, "nested too deeply"),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(13),
)
def test_what_is_unclear_gets_one_line(tmp_path, name, text, message):
    with pytest.raises(TranscriptError, match=f"{name}: .*{message}"):
        from_file(tmp_path, name, text)


@pytest.mark.parametrize("depth", range(800, 1001, 20))
def test_a_deeply_nested_field_is_passed_over_or_refused(depth):
    try:
        [line] = read_transcript('[{"text": "Go", "speaker": %s}]' % ("[" * depth + "]" * depth)).lines
        assert (line.text, line.speaker) == ("Go", None)
    except TranscriptError as error:
        assert "nested too deeply" in str(error)


def saved(result, folder, format):
    path = Path(folder) / f"a{writers.extension_of(format)}"
    result.save(path, format=format, audio=np.zeros(round(16_000 * result.duration), np.float32))
    return path


def spoken(result):
    return [word.text for word in result.words if word.status != "note"]


@pytest.mark.parametrize("format", sorted(writers.FORMATS.keys() - {"png", "rttm", "phone-ctm"}))
@pytest.mark.parametrize(
    "text",
    [
        'MIRA: Well, "we" sail at 6.30; =maybe -5 @sea.\n[wind] It\'s <cold> & wet.\nTom Reed  0:04\nÇa va, 42',
        "渡(わた)し船は朝に出る。\n今夜、荷物をまとめよう。",
        "Go",
        "1 2 3\n4",
    ],
    ids=["marks", "unspaced", "one word", "numbers"],
)
def test_what_we_write_we_read_back(aligned, tmp_path, format, text):
    result = replace(aligned(text), untranscribed=(Untranscribed(0.1, 0.9, "only heard"),))
    again = aligned(saved(result, tmp_path, format))
    gap = "" if text.endswith("。") else " "  # ICU may divide the pieces of a sentence in another way
    assert gap.join(spoken(again)) == gap.join(spoken(result))
    if format in ("json", "tsv", "csv", "html"):
        assert [(line.text, line.speaker) for line in again.lines] == [(x.text, x.speaker) for x in result.lines]


def test_a_textgrid_of_ours_is_read_back_however_often_it_is_written(aligned, tmp_path):
    result = aligned("We sail\nat six")
    for _ in range(3):
        result = aligned(saved(result, tmp_path, "textgrid"))
        assert texts(result) == LINES


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.from_regex(r"""["'=@-]{0,2}[a-c1é]{1,3}[,;"|\\]{0,2}""", fullmatch=True), min_size=1, max_size=6),
    st.sampled_from(["tsv", "csv", "ctm", "audacity", "table"]),
)
def test_any_words_come_back_from_our_tables(aligned, words, format):
    result = aligned("Say " + " ".join(words))
    assert read_transcript(writers.render(result, format, writers.Request("a"))).text.split() == spoken(result)
