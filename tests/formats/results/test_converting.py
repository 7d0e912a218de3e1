"""Subtitles in another format keep their times, their styling and their dialogue."""

import re

import numpy as np
import pysubs2
import pytest

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.formats.results.converted import from_own_times
from aligner.formats.subtitles.restamp import restamp

ASS = """\
[Script Info]
ScriptType: v4.00+
WrapStyle: {wrap}

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, Bold, Italic, Alignment, Encoding
Style: Default,Arial,30,&H00FFFFFF,&H00FFFFFF,-1,0,2,1
Style: Thought,Arial,30,&H00FFFFFF,&H00FFFFFF,-1,-1,8,1

[Events]
Format: Start, End, Style, Text
Dialogue: 0:00:00.00,0:00:02.00,{style},{text}
"""


def converted(text, format="srt", fps=None, **options):
    return from_own_times(read_transcript(text), "en", fps).render(format, **options)


def cues(written):
    return [(cue.start / 1000, cue.end / 1000, cue.plaintext) for cue in pysubs2.SSAFile.from_string(written)]


def srt(*texts):
    return "".join(f"{k}\n00:00:{k:02},000 --> 00:00:{k:02},900\n{text}\n\n" for k, text in enumerate(texts, 1))


def test_times_before_zero_are_cut_off_and_named(caplog):
    old = "-00:00:03,000 --> -00:00:02,000\none\n\n-00:00:01,000 --> 00:00:02,000\ntwo\n\n"
    assert cues(converted(old + "00:00:09,000 --> 00:00:08,000\nthree")) == [
        (0, 0, "one"),
        (0, 2, "two"),
        (9, 9, "three"),
    ]
    assert "cues 1-2: times before zero become zero" in caplog.text
    assert "cue 3: the end is before the start" in caplog.text


def test_lrc_keeps_its_offset_and_its_ends():
    old = "[offset:-500]\n[00:05.00]one\n[00:06.00]two\n[00:19.50]\n[00:20.00]three\n[00:20.50]\n"
    right = [(5.5, 6.5, "one"), (6.5, 20, "two"), (20.5, 21, "three")]
    assert cues(converted(old)) == cues(converted(converted(old, "lrc"))) == right


def test_at_a_break_an_end_stamp_goes_with_its_own_line():
    def move(start, end):
        return (start + 1, end + 1) if start < 5 else (start + 30, end + 30)

    assert restamp("[00:01.00]a\n[00:09.00]\n[00:10.00]b", "lrc", move) == "[00:02.00]a\n[00:10.00]\n[00:40.00]b"


def test_microdvd_has_rows_and_styles():
    written = converted("{1}{1}23.976\n{2400}{2448}{y:i}one|{c:$0000ff}two {sic}\n{4800}{}{Y:b}three|/four")
    assert written.split("\n")[1:4] == ["00:01:40,100 --> 00:01:42,102", "<i>one</i>", "two {sic}"]
    assert written.endswith("<b>three</b>\n<b><i>four</i></b>\n\n")


def test_no_frame_rate_is_made_up():
    assert cues(converted("{30}{60}one", fps=30)) == cues(converted("{1}{1}30\n{30}{60}one", fps=25)) == [(1, 2, "one")]
    with pytest.raises(TranscriptError, match="states no frame rate"):
        converted("{30}{60}one")


@pytest.mark.parametrize(
    ("style", "text", "shown"),
    [
        ("Default", r"{\i1\u1}a{\r} b", "<i><u>a</u></i> b"),
        ("Default", r"{\i1}a", "<i>a</i>"),
        ("Default", r"{\i1}a {\b700}b{\i0} c{\b400} d", "<i>a <b>b</b></i><b> c</b> d"),
        ("Default", r"{\a6\blur2\bord1}a {\rThought}b", r"{\an8}a <i>b</i>"),
        ("Thought", r"a {\i0}b{\i} c{\i0} d{\r} e", r"{\an8}<i>a </i>b<i> c</i> d<i> e</i>"),
        ("Thought", r"{\an2\i0}a", r"{\an2}a"),
    ],
)
def test_ass_styles_and_resets_become_tags_that_close(style, text, shown):
    assert converted(ASS.format(wrap=0, style=style, text=text)).split("\n")[2] == shown


@pytest.mark.parametrize(
    ("wrap", "text", "shown"), [(0, r"a\nb", "a b"), (2, r"a\nb", "a\nb"), (0, r"{\q2}a\nb", "a\nb")]
)
def test_a_soft_break_follows_the_wrap_style(wrap, text, shown):
    assert cues(converted(ASS.format(wrap=wrap, style="Default", text=text)))[0][2] == shown


DIALOGUE = [
    "Caution: the deck is wet.",
    "Hear me: we sail.",
    "Gate 4: Go left.",
    "Achtung: Nicht öffnen.",
    "WARNING: KEEP OUT",
    "Ask her (the tall one) first.",
    "(I never liked him.)",
    "We joined the union (NUM) in May.",
    "It was *so* cold, d*** it.",
    "*Never*",
    "I\n*did*\ntell you.",
]


@pytest.mark.parametrize("text", DIALOGUE)
def test_dialogue_is_not_taken_for_a_note(text, caplog):
    assert converted(srt(text, "Go."), drop_notes=True) == srt(text, "Go.")
    assert "dropped" not in caplog.text


def test_notes_are_dropped_and_listed(caplog):
    old = [
        "MIRA: [wind] Go.",
        "(door slams) Who?",
        "It is (laughs) me.",
        "Tom: Yes. *sighs*",
        "Tom: ♪ No ♪",
        "Note: Hm.",
    ]
    new = converted(srt(*old), drop_notes=True)
    assert [text for *_, text in cues(new)] == ["Go.", "Who?", "It is me.", "Yes.", "No", "Note: Hm."]
    assert '9 notes dropped: "MIRA:", "(door slams)", "(laughs)", "Tom:", "*sighs*", "[wind]", "♪"' in caplog.text


def test_names_in_a_labelled_conversation_are_labels():
    assert converted(srt("Mira: Go.", "Tom Reed: Now?"), drop_notes=True) == srt("Go.", "Now?")


@pytest.fixture
def is_drawn_from_the_right(written, ffmpeg):
    def judge(result):
        """The first word is short and the second long, so the gap between them shows their order."""
        video = ["-f", "lavfi", "-i", "color=s=1280x720:r=1:d=1", "-vf", f"ass={written(result, 'a.ass')}"]
        frame = np.frombuffer(ffmpeg(*video, "-pix_fmt", "gray", "-f", "rawvideo", "-"), np.uint8).reshape(720, 1280)
        inked = np.flatnonzero((frame > 100).any(0))
        return inked[np.diff(inked).argmax()] > (inked[0] + inked[-1]) / 2

    return judge


@pytest.mark.parametrize(
    ("text", "is_right_to_left"),
    [
        ("שם שמשמשמשמ", True),
        ("من مستشفيات", True),
        ("HM שמשמשמשמ", True),
        ("שם mmmmmmmm", False),
        (ASS.format(wrap=0, style="Default", text=r"{\k9}שם{\r} שמשמשמשמ"), True),
    ],
    ids=["Hebrew", "Arabic", "a Latin name first", "a Hebrew word first", "the file's own style"],
)
def test_libass_draws_words_in_their_order(make, is_drawn_from_the_right, text, is_right_to_left):
    assert is_drawn_from_the_right(make(read_transcript(text), [(0, 1), (1, 2)])) == is_right_to_left


def test_ttml_gives_the_direction_of_each_cue():
    written = converted(srt("המעבורת יוצאת בשש בבוקר.", "קניתי Walkman", "Go."), "ttml")
    assert ['tts:direction="rtl"' in tag for tag in re.findall("<p [^>]*>", written)] == [True, True, False]
