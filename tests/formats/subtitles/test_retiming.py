"""No cue is lost, whoever speaks and whether anyone does."""

import re
from dataclasses import replace
from itertools import pairwise

import pysubs2
import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.timestamps import format_time
from aligner.formats.read import read_transcript
from aligner.formats.results.converted import from_own_times
from aligner.formats.subtitles.restamp import restamp
from aligner.text.transcript import Transcript


def srt(*cues):
    return "".join(
        f"{n}\n{format_time(a, point=',')} --> {format_time(b, point=',')}\n{text}\n\n"
        for n, (a, b, text) in enumerate(cues, 1)
    )


def shown(result, format="srt", **options):
    events = pysubs2.SSAFile.from_string(result.render(format, **options), format, keep_html_tags=True)
    return [(event.start / 1000, event.end / 1000, event.text) for event in events]


def test_a_sign_stays_over_its_dialogue_and_a_paraphrase_between_its_neighbours(make):
    old = srt((10, 12, "one"), (10.5, 13, "{\\an8}<i>never</i>"), (14, 16, "two"), (17, 19, "never"), (20, 21, "three"))
    result = make(read_transcript(old), [(1, 3), (5, 7), (11, 12)], unspoken=["{\\an8}<i>never</i>", "never"])
    assert result.render("srt") == srt(
        (1, 3, "one"), (1.5, 4, "{\\an8}<i>never</i>"), (5, 7, "two"), (8, 10, "never"), (11, 12, "three")
    )


def test_at_a_break_an_unspoken_cue_goes_with_its_own_side(make):
    old = srt((1, 2, "one"), (3, 4, "never"), (62, 63, "never"), (64, 65, "two"))
    for second_s in (10, 200):
        result = make(read_transcript(old), [(1, 2), (second_s, second_s + 1)], unspoken=["never"])
        assert [start for start, *_ in shown(result)] == [1, 3, second_s - 2, second_s]


def test_cues_of_another_recording_keep_their_times(make):
    old = srt((10, 12, "one"), (14, 16, "never"))
    assert make(read_transcript(old), unspoken=["never"], verdict="mismatch").render("srt") == old


def test_drawings_comments_and_empty_cues_move_too(make):
    ass = "[Events]\nFormat: Start, End, Text\n" + "".join(
        f"{kind}: 0:00:{{}}.00,0:00:{{}}.00,{text}\n"
        for kind, text in [("Dialogue", "one"), ("Dialogue", r"{{\p1}}m 0 0 l 9 9"), ("Comment", "a, b")]
    )
    result = make(read_transcript(ass.format(30, 31, 32, 35, 40, 41)), [(10, 11)])
    assert result.render("ass") == ass.format(10, 11, 12, 15, 20, 21)
    result = make(read_transcript(srt((28, 29, "<i></i>"), (30, 31, "one"))), [(10, 11)])
    assert result.render("srt") == srt((8, 9, "<i></i>"), (10, 11, "one"))


TEXTS = ["one", "two three", "never", "never\nnever", "<i>never</i> one", "[door]", "♪", "a & b", "..."]
CUES = st.lists(st.tuples(st.floats(0, 20), st.floats(0.05, 9), st.sampled_from(TEXTS)), max_size=12)


def styled(transcript):
    return [(line.text, line.source.get("markup")) for line in transcript.lines]


@given(
    cues=CUES,
    format=st.sampled_from(["srt", "vtt", "ass", "lrc", "ttml"]),
    word_s=st.sampled_from([0.01, 0.3, 4]),
    fps=st.sampled_from([None, None, 25]),
    verdict=st.sampled_from(["partial", "partial", "mismatch"]),
)
def test_no_retiming_loses_a_cue_or_changes_its_text(make, cues, format, word_s, fps, verdict):
    now, timed = 0.0, []
    for step_s, length_s, text in [*cues, (1, 1, "last")]:
        now += step_s
        timed.append((now, now + length_s, text))
    old = read_transcript(from_own_times(read_transcript(srt(*timed)), "en").render(format))
    result = make(old, unspoken=["never"], word_s=word_s, verdict=verdict)
    new = read_transcript(result.render(format, fps=fps))
    assert len(old.lines) == len(timed)
    assert styled(new) == styled(old)
    assert all(a.source["start"] <= b.source["start"] for a, b in pairwise(new.lines))
    for line, before, after in zip(result.lines, old.lines, new.lines, strict=True):
        if line.start is None and format != "lrc" and not fps:
            lengths = [one.source["end"] - one.source["start"] for one in (before, after)]
            assert lengths[0] == pytest.approx(lengths[1], abs=0.011)


@given(
    cues=CUES, format=st.sampled_from(["srt", "vtt", "ass", "lrc", "ttml"]), line_end=st.sampled_from(["\n", "\r\n"])
)
def test_restamping_changes_times_alone(cues, format, line_end):
    timed = [
        (10 * k + at / 4, 10 * k + at / 4 + length, text) for k, (at, length, text) in enumerate([*cues, (1, 1, "z")])
    ]
    old = from_own_times(read_transcript(srt(*timed)), "en").render(format).replace("\n", line_end)
    new = restamp(old, format, lambda start, end: (start + 100, end + 100))
    assert re.sub(r"\d", "0", new) == re.sub(r"\d", "0", old.replace(" />", "/>"))
    for before, after in zip(read_transcript(old).lines, read_transcript(new).lines, strict=True):
        assert (after.text, after.source["start"]) == (before.text, pytest.approx(before.source["start"] + 100))


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        (
            "vtt",
            "59:00.000 --> 59:02.000 line:0\na<59:01.000> b",
            "01:58:00.000 --> 01:58:04.000 line:0\na<01:58:02.000> b",
        ),
        ("srt", "0:00:01.000,0:00:02.500\n10:30 it is", "0:00:02.000,0:00:05.000\n10:30 it is"),
        ("ass", r"Dialogue: 0,0:00:01.00,0:00:02.00,,,,,,,{\k40}a", r"Dialogue: 0,0:00:02.00,0:00:04.00,,,,,,,{\k80}a"),
        ("lrc", "[offset:+500]\n[00:01.00][00:09.5]a <00:10.00>b", "[offset:0]\n[00:01.00][00:18.00]a <00:18.50>b"),
    ],
)
def test_times_inside_a_cue_move_with_it(format, old, new):
    assert restamp(old, format, lambda start, end: (2 * start, 2 * end)) == new


@pytest.fixture
def talk(make):
    """Ben's remark lies inside Ana's line, and his next line starts before hers ends."""
    typed = Transcript.plain("we sail tonight\nmhm\nthen pack\nright")
    speakers = ["Ana", "Ben", "Ben", "Ana"]
    typed = replace(typed, lines=tuple(replace(a, speaker=b) for a, b in zip(typed.lines, speakers, strict=True)))
    return make(typed, [(1, 2), (2, 3), (3, 5), (2, 2.2), (4.4, 5), (5, 6), (6.4, 7.6)])


@pytest.mark.parametrize("format", ["srt", "vtt", "ass", "lrc", "ttml"])
@pytest.mark.parametrize("fps", [None, 25])
def test_people_who_speak_at_once_keep_their_own_times(talk, format, fps):
    lines = read_transcript(talk.render(format, fps=fps, speaker_marks="none")).lines
    assert [(line.source["start"], line.text) for line in lines] == [(line.start, line.text) for line in talk.lines]
    if format != "lrc":
        assert [line.source["end"] for line in lines] == pytest.approx([5, 2.84, 6, 7.6], abs=0.01)


def test_a_remark_comes_between_the_cues_of_the_line_that_it_interrupts(talk):
    assert [text for *_, text in shown(talk, word_cues=True)] == [
        "we",
        "sail",
        "mhm",
        "tonight",
        "then",
        "pack",
        "right",
    ]
    assert [cue.voice for cue in webvtt.from_string(talk.render("vtt", word_cues=True))][1:4] == ["Ana", "Ben", "Ana"]
    assert "[00:02.8" not in talk.render("lrc")  # which would clear the line that is still being said


def with_speaker(result, speaker):
    return replace(result, lines=tuple(replace(line, speaker=speaker) for line in result.lines))


def test_a_label_on_its_own_line_opens_the_next_cue(make):
    result = with_speaker(make("ANA:\nwe sail\n[00:12]\ntonight"), "ANA")
    assert [(start, text) for start, _, text in shown(result)] == [(1, "ANA: we sail"), (2.1, "tonight")]
    assert [cue.raw_text for cue in webvtt.from_string(result.render("vtt"))] == ["ANA: we sail", "<v ANA>tonight"]
    assert shown(result, max_chars=8)[0][2] == r"ANA: we\Nsail"


def test_webvtt_names_a_speaker_once(make):
    old = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ana>one\n\n00:03.000 --> 00:04.000\ntwo\n"
    cues = webvtt.from_string(with_speaker(make(read_transcript(old)), "Ana").render("vtt"))
    assert [cue.raw_text for cue in cues] == ["<v Ana>one", "<v Ana>two"]
    cues = webvtt.from_string(with_speaker(make("ANA: one two"), "ANA").render("vtt", word_cues=True))
    assert [cue.raw_text for cue in cues] == ["ANA: one", "<v ANA>two"]
