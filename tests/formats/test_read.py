import io
import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.errors import TranscriptError
from aligner.formats import read
from aligner.formats.read import read_stdin, read_transcript

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


def from_file(folder, name, text):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_transcript(folder / name)


def lines(transcript):
    assert all(transcript.text[line.char_start : line.char_end] == line.text for line in transcript.lines)
    return [line.text for line in transcript.lines]


def test_plain_text_is_kept_as_typed(tmp_path):
    transcript = from_file(tmp_path, "a.txt", "\ufeff  One,  two.\r\n\r\n[12:30] <b>three</b> \rfour")
    assert transcript.text == "  One,  two.\n\n[12:30] <b>three</b> \nfour"
    assert lines(transcript) == ["One,  two.", "[12:30] <b>three</b>", "four"]
    assert (transcript.name, transcript.source) == (str(tmp_path / "a.txt"), None)
    assert read_transcript(transcript) is transcript


@pytest.mark.parametrize("text", ["10:30 -> 11:00 is lunch", "{laughs} Yes", "[1] A note", "1 2 three", "x" * 5000])
def test_plain_text_is_not_taken_for_a_format(tmp_path, text):
    assert read_transcript(text).text == from_file(tmp_path, "a.lab", text).text == text


def test_a_str_that_names_a_file_is_refused():
    with pytest.raises(TranscriptError, match=r"pass Path\("):
        read_transcript(str(SAMPLES / "lighthouse.txt"))


def test_standard_input_takes_any_format_and_encoding(monkeypatch):
    data = "1\n00:00:01,000 --> 00:00:02,000\nÇa va\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read_stdin().text == "Ça va"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.lab", "0 1000000 sil\n1000000 4000000 one\n4000000 6000000 two\n6000000 9000000 sp\n9000000 9900000 three"),
        ("a.txt", "0.000000\t2.500000\tone two\n2.500000\t4.000000\tthree\n"),
        ("a.JSON", json.dumps({"text": " x", "segments": [{"text": " one two"}, {"text": ""}, {"text": " three"}]})),
        ("a.json", json.dumps({"transcription": [{"text": " one two"}, {"text": " three"}]})),
        ("a.json", json.dumps([{"text": "one two"}, {"text": "three"}])),
        ("a.jsonl", '{"text": "one two"}\n{"text": "three"}\n'),
        ("a.json", json.dumps({"text": " one two\nthree", "chunks": [{"text": " one"}, {"text": " two"}]})),
    ],
)
def test_labels_and_json_give_their_text(tmp_path, name, text):
    assert lines(from_file(tmp_path, name, text)) == ["one two", "three"]


def test_json_keeps_speakers():
    assert read_transcript('{"segments": [{"text": "Hi", "speaker": "A"}]}').lines[0].speaker == "A"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "it is empty"),
        ("a.txt", "\ufeff \r\n", "it is empty"),
        ("a.txt", "... ♪", "no words"),
        ("a.vtt", "WEBVTT\n", "no words"),
        ("a.json", '{"segments": []}', "no words"),
        ("a.json", '{"text": "cut', "broken at line 1"),
        ("a.json", '{"words": 3}', "no transcript"),
        ("a.ass", "Hello", r"no \[Events\]"),
        ("a.TextGrid", "Hello", "not a TextGrid"),
        ("a.docx", b"PK\3\4\0\0", "damaged or cut short"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1", "save it as .docx"),
        ("a.xml", '<?xml version="1.0"?><a>Hello</a>', "XML"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\2\0\0\0\x90", "not a text file"),
    ],
)
def test_a_file_with_nothing_to_align_gets_one_line(tmp_path, name, content, message):
    with pytest.raises(TranscriptError, match=f"{name}: .*{message}"):
        from_file(tmp_path, name, content)


@pytest.mark.parametrize(
    ("transcript", "message"),
    [
        (SAMPLES / "lighthouse.flac", "swapped"),
        (SAMPLES / "orchard.opus", "swapped"),
        (SAMPLES, "folder"),
        (SAMPLES / "missing.txt", "missing.txt: no such file"),
        ("", "empty"),
        ("caf\udce9", "surrogates"),
        (b"Hello", "not bytes"),
    ],
    ids=range(7),
)
def test_a_wrong_argument_gets_one_line(transcript, message):
    with pytest.raises(TranscriptError, match=message):
        read_transcript(transcript)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "MAX_TRANSCRIPT_CHARACTERS", 10)
    monkeypatch.setattr(read, "MAX_TRANSCRIPT_BYTES", 100)
    assert from_file(tmp_path, "a.srt", "00:00:01,000 --> 00:00:02,000\nTen chars.").text == "Ten chars."
    with pytest.raises(TranscriptError, match="limit of 10 characters"):
        read_transcript("Eleven char")
    with pytest.raises(TranscriptError, match="larger than the limit"):
        from_file(tmp_path, "a.txt", "word " * 21)


HEADS = ["", "WEBVTT\n\n", "[Events]\n", "[00:01.00]", '{"text":', 'File type = "ooTextFile"\n"TextGrid"\n0 1 ']
SCRAPS = [
    *[
        "\n",
        "\n\n",
        " ",
        "\t",
        ",",
        '"',
        "1",
        "²",
        "-1",
        "0.5",
        "word",
        "<i>",
        "&amp;",
        "&#0;",
        "{\\k1}",
        "\\N",
        "}",
        "]",
    ],
    *["start,end,text", "0.5\t1.5\t", "a 1 0.1 0.2 ", "[1.00s -> 2.00s]", ";", "1e99", "0 10000 "],
    *["00:01.000 --> 00:02.000", "NOTE", "Format:", "Dialogue: 0,0,0,,,0,0,0,,", "[00:02]", '"IntervalTier"', "<v A>"],
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(HEADS), st.lists(st.sampled_from(SCRAPS), max_size=25))
def test_any_text_gives_a_sound_transcript_or_a_transcript_error(head, scraps):
    with suppress(TranscriptError):
        transcript = read_transcript(head + "".join(scraps))
        assert all(text and text == text.strip() for text in lines(transcript))
        json.dumps([transcript.source, [line.source for line in transcript.lines]], allow_nan=False)


@pytest.mark.parametrize("name", ["lighthouse", "orchard", "forms"])
def test_each_sample_has_a_time_for_every_token(name):
    rows = [row.split("\t") for row in (SAMPLES / f"{name}.words.tsv").read_text("utf-8").splitlines()]
    assert [word for _, _, word in rows] == read_transcript(SAMPLES / f"{name}.txt").text.split()
    times = [float(time) for row in rows for time in row[:2]]
    assert times == sorted(times)
