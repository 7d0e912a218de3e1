"""One parser reads every format's stamps. A broken one is an error that names its line, and costs no cue."""

import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner import writers
from aligner.base.timestamps import Rates, format_time, parse_time
from aligner.errors import TranscriptError
from aligner.formats.read import parse_text
from aligner.formats.results.converted import from_own_times
from aligner.formats.subtitles.restamp import restamp
from aligner.tasks.sync.file import from_bytes

TEXTS = ["Wait here", "for the ferry", "and me"]
TIMES = [(1.2, 2.4), (3.2, 4.4), (65.2, 66.4)]
# Each has the same three cues. The second one's stamps stand between « and ».
FILES = {
    "a.srt": "1\n00:00:01,200 --> 00:00:02,400\nWait here\n\n2\n«00:00:03,200 --> 00:00:04,400»\nfor the ferry\n\n"
    "3\n00:01:05,200 --> 00:01:06,400\nand me\n",
    "a.vtt": "WEBVTT\n\n00:01.200 --> 00:02.400\nWait here\n\n«00:03.200 --> 00:04.400» line:0\nfor the ferry\n\n"
    "01:05.200 --> 01:06.400\nand me\n",
    "a.sbv": "0:00:01.200,0:00:02.400\nWait here\n\n«0:00:03.200,0:00:04.400»\nfor the ferry\n\n"
    "0:01:05.200,0:01:06.400\nand me\n",
    "subviewer.sub": "00:00:01.20,00:00:02.40\nWait here\n\n«00:00:03.20,00:00:04.40»\nfor the ferry\n\n"
    "00:01:05.20,00:01:06.40\nand me\n",
    "a.log": "[1.20s -> 2.40s] Wait here\n«[3.20s -> 4.40s]» for the ferry\n[65.20s -> 66.40s] and me\n",
    "a.lrc": "[offset:+200]\n[00:01.40]Wait here\n[00:02.60]\n«[00:03.40]»for the ferry\n[00:04.60]\n"
    "[01:05.40]and me<01:06.60>\n",
    "a.sub": "{1}{1}25.000\n{30}{60}Wait here\n«{80}{110}»{y:i}for the ferry\n{1630}{1660}and me\n",
    "a.ass": "[Events]\nFormat: Start, End, Text\nDialogue: 0:00:01.20,0:00:02.40,Wait here\n"
    "Dialogue: «0:00:03.20,0:00:04.40»,{\\b1}for the ferry{\\r}\nDialogue: 0:01:05:20,0:01:06:40,and me\n",
    "a.ttml": '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter" '
    'xmlns:tts="http://www.w3.org/ns/ttml#styling" ttp:frameRate="25" tts:extent="640px 480px"><body><div>\n'
    '<p begin="00:00:01:05" end="2.4s" tts:visibility="visible">Wait here</p>\n'
    '<p begin="«00:00:03.200»" dur="30t">for the ferry</p>\n'
    '<p begin="1630f" end="66400ms">and me</p></div></body></tt>',
}


def whole(name):
    return re.sub("[«»]", "", FILES[name])


def cues(text, name="a.srt"):
    lines = parse_text(text, name, name[name.index(".") :]).lines
    return [(line.source["start"], line.source.get("end"), line.text) for line in lines]


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("01:02:03,450", 3723.45),
        ("1:02:03:45", 3723.45),
        ("02:03.45", 123.45),
        ("02:03:450", 123.45),
        ("0:00:02", 2),
        ("00:00:75,000", 75),
        ("٠٠:٠١.٥", 1.5),
        ("1,5", 1.5),
        ("1500ms", 1.5),
        ("-00:00:02,050", -2.05),
        ("00:00:-2,-50", -2.05),
        ("-1:59:57,950", -2.05),
    ],
)
def test_stamps_as_programs_and_people_type_them(typed, seconds):
    assert parse_time(typed) == pytest.approx(seconds)


@pytest.mark.parametrize(
    "typed", ["", "00:00:", "00:0O.5", "00:01,", "0:00:0325", "00:01:-5,000", "25f", "nan", "1e99s"]
)
def test_a_broken_stamp_has_no_time(typed):
    assert parse_time(typed) is None


def test_frames_and_ticks():
    ntsc = Rates(Fraction(30_000, 1001), counts_frames=True, drops_frames=True)
    assert parse_time("00:01:00:02", ntsc) == pytest.approx(1800 * 1.001 / 30)
    assert parse_time("01:00:00:00", ntsc) == pytest.approx(3600, abs=0.004)
    assert parse_time("00:00:02:10.3", Rates(Fraction(25), sub_frames=4)) == pytest.approx(2.43)
    assert parse_time("00:00:02:40", Rates(Fraction(25))) is None


@given(ms=st.integers(-3_000_000, 300_000_000), hour_digits=st.integers(0, 2), point=st.sampled_from(".,"))
def test_what_is_written_is_read_back(ms, hour_digits, point):
    assert parse_time(format_time(ms / 1000, hour_digits=hour_digits, point=point)) == pytest.approx(ms / 1000)


@pytest.mark.parametrize("name", FILES)
def test_every_format_is_read_and_moved(name):
    assert cues(whole(name), name) == [(*times, text) for times, text in zip(TIMES, TEXTS, strict=True)]
    file = from_bytes(whole(name).replace("\n", "\r\n").encode("utf-8-sig"), name, None)
    moved = restamp(file.text, file.format, lambda start, end: (start + 2, end + 2))
    assert [cue[:2] for cue in cues(moved, name)] == [(round(a + 2, 3), round(b + 2, 3)) for a, b in TIMES]


@pytest.mark.parametrize("name", FILES)
def test_a_wrong_character_in_a_stamp_names_its_line(name):
    text, first, last = whole(name), FILES[name].index("«"), FILES[name].index("»") - 1
    number = text.count("\n", 0, first) + 1
    for at in range(first, last):
        with pytest.raises(TranscriptError, match=rf"^{name}: .*line {number}\b"):
            cues(text[:at] + "O" + text[at + 1 :], name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_off_in_a_stamp_names_the_line(name):
    text, first, last = whole(name), FILES[name].index("«"), FILES[name].index("»") - 1
    number = text.count("\n", 0, first) + 1
    for at in range(first + 1, last):
        with pytest.raises(TranscriptError, match=rf"^{name}: .*line {number}\b"):
            cues(text[:at], name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n00:00:01,000 --> 00:00:O2,000\nOne", "times in line 2"),
        ("1\n00:00:01,000 --> 00:00:02,000\nOne\n\n2\nTwo\n", "times in line 6"),
        ("1\n00:00:01,000 --> 00:00:02,000\nOne\n\n2", "times in line 5"),
        ("[offset:soon]\n[00:01.00]One", "times in line 1"),
        ("{1}{1}2S.0\n{25}{50}One", "frame rate in line 1"),
        ("[Events]\nFormat: Start, Text\nDialogue: 0:00:01.00,One", "does not name both Start and End"),
        ("[Events]\nDialoge: 0,0:00:01.00,0:00:02.00,,,,,,,One", "line 2 is no known kind of event"),
    ],
)
def test_other_damage_is_named(text, message):
    with pytest.raises(TranscriptError, match=message):
        cues(text, "a.txt")


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.sbv"])
@pytest.mark.parametrize("line_end", ["\n", "\r\r\n"])
@pytest.mark.parametrize(
    "row", ["9:15 → 9:45 daily", "9:15 -> 9:45", "9:15 --> 9:45 daily", "[1.50 - 2.00] each", "9.58s - 9.69s", "12:30"]
)
def test_times_in_a_cues_text_are_text(name, line_end, row):
    text = whole(name).replace("Wait here", f"Open\n{row}").replace("\n", line_end)
    assert [cue[2] for cue in cues(text, name)] == [f"Open\n{row}", *TEXTS[1:]]
    assert row in restamp(text, "srt", lambda start, end: (start + 2, end + 2))


def test_stamps_may_differ_in_form_and_have_direction_marks():
    text = "1\n0:00:01.500000 --> 0:00:02\nOne\n\n\u200f2\n\u202b0:00:03 --> 0:00:04\u202c\nTwo\n"
    assert cues(text + "3\n00:00:05,000 -> 00:00:06,000\nThree") == [(1.5, 2, "One"), (3, 4, "Two"), (5, 6, "Three")]


def test_a_broken_time_in_a_comment_is_left_as_it_is():
    text = whole("a.ass") + "Comment: soon,later,check this\n"
    assert restamp(text, "ass", lambda start, end: (start + 2, end + 2)).endswith("soon,later,check this\n")


SCRAPS = st.sampled_from([*'059:.,->{}[]<\\|" \n\rO²', "", "9999", "\n\n", "-->"])


@settings(max_examples=300)
@given(
    name=st.sampled_from(list(FILES)),
    edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3), SCRAPS), min_size=1, max_size=3),
)
def test_a_damaged_file_is_refused_or_keeps_its_cues_through_sync_and_convert(name, edits):
    text = whole(name)
    for place, length, scrap in edits:
        at = place % len(text)
        text = text[:at] + scrap + text[at + length :]
    try:
        file = from_bytes(text.encode(), name, None)
    except TranscriptError as error:
        assert str(error).startswith(f"{name}: ")
        return
    moved = file.with_text(restamp(file.text, file.format, lambda start, end: (abs(start) + 7, abs(start) + 8)))
    assert sorted(line.text for line in moved.lines) == sorted(line.text for line in file.transcript.lines)
    written = writers.render(from_own_times(moved, "en", 25), "vtt", writers.Request("b.vtt"))
    assert written.count(" --> ") >= len(moved.lines)
