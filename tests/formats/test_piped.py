"""A file on standard input is read as it is by name."""

import io
import sys

import pytest

from aligner.formats.read import read_stdin, read_transcript

CUES = "00:00:01,000 --> 00:00:02,000\nWe sail\n\n00:00:02,000 --> 00:00:03,000\nat six\n"
FILES = {
    "no-start.csv": "start,end,speaker,text\n,2.5,Mira,We sail\n,4,Tom,at six\n",
    "no-times.csv": "speaker,text\nMira,We sail\nTom,at six\n",
    "empty-times.tsv": "start\tend\ttext\n\t\tWe sail\n\t\tat six\n",
    "titled.csv": "Trip;\n\nid;text\n1;We sail\n2;at six\n",
    "milliseconds.csv": "0,900,We sail\n900,2000,at six\n",
    "overlap.csv": "0.5,3.5,We sail\n1.0,2.5,at six\n",
    "clocks.csv": "00:00:00.500,00:00:01.500,We sail\n00:00:01.500,00:00:02.500,at six\n",
    "negative.tsv": "-0.5\t1.5\tWe sail\n1.5\t2.5\tat six\n",
    "overlap.stm": "u 1 a 0.5 3.5 We sail\nu 1 b 1.0 2.5 at six\nu 1 a 2.0 4.0 ignore_time_segment_in_scoring\n",
    "titled.srt": "A title\n" * 9 + "\n" + CUES,
    "titled.ass": "Title: Trip\n[Events]\nFormat: Start, End, Text\n"
    "Dialogue: 0:00:01.00,0:00:02.00,We sail\nDialogue: 0:00:02.00,0:00:03.00,at six\n",
    "whole-seconds.lrc": "[00:01]We sail\n[00:03]at six\n",
    "tagged.lrc": "[ti:Trip]\n[00:01:50] We sail\n[00:03:00] at six\n",
    "frames.sub": "{25}{50}We sail\n{50}{75}at six\n",
    "notes.md": "# The trip\n\nWe **sail**\n\nat six\n",
    "fragment.html": "<p>We sail</p>\n<p>at <b>six</b></p>\n",
}


@pytest.fixture
def piped(monkeypatch):
    def read(text):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return read_stdin()

    return read


@pytest.mark.parametrize("name", FILES)
def test_the_content_is_enough(tmp_path, piped, name):
    (tmp_path / name).write_text(FILES[name])
    named = read_transcript(tmp_path / name)
    assert [line.text for line in named.lines] == ["We sail", "at six"]
    assert piped(FILES[name]).lines == named.lines


@pytest.mark.parametrize(
    "text",
    ["# La la la #\n\nWe sail", "[00:01] We sail\n[00:03] at six", "Word, word\nyes, no", "<laughs> We sail", "{1} Go"],
)
def test_prose_stays_prose(piped, text):
    assert piped(text).text == text
