"""How subtitles show a change of speaker."""

from dataclasses import replace

import pysubs2
import pytest

from aligner import AlignerError
from aligner.formats.read import read_transcript


def spoken_by(result, *speakers):
    return replace(
        result, lines=tuple(replace(one, speaker=who) for one, who in zip(result.lines, speakers, strict=True))
    )


def shown(result, format="srt", **options):
    return [line.text for line in read_transcript(result.render(format, **options)).lines]


@pytest.mark.parametrize("format", ["srt", "ttml", "lrc"])
@pytest.mark.parametrize(
    ("speakers", "marks", "cues"),
    [
        (("Ana", "Ana", "Ben Ito"), None, ["Ana: One.", "Two.", "Ben Ito: 3 more."]),
        (("Speaker 1", "Speaker 1", "Speaker 2"), None, ["- One.", "Two.", "- 3 more."]),
        (("Speaker 1", "Speaker 1", "Speaker 2"), "name", ["Speaker 1: One.", "Two.", "Speaker 2: 3 more."]),
        (("Ana", "Ana", "Ben"), "dash", ["- One.", "Two.", "- 3 more."]),
        (("Ana", "Ana", "Ben"), "none", ["One.", "Two.", "3 more."]),
        (("Ana", "Ana", "Ana"), None, ["One.", "Two.", "3 more."]),
        (("tx@A", "tx@A", "tx@B"), None, ["[tx@A] One.", "Two.", "[tx@B] 3 more."]),
    ],
)
def test_a_turn_is_marked_and_its_mark_is_never_read_back_as_speech(make, aligned, format, speakers, marks, cues):
    result = spoken_by(make("One.\nTwo.\n3 more."), *speakers)
    assert shown(result, format, speaker_marks=marks) == cues
    again = aligned(result.render(format, speaker_marks=marks))
    assert [word.text for word in again.words if word.status != "note"] == ["One.", "Two.", "3", "more."]
    if ":" in cues[0]:
        assert tuple(line.speaker for line in again.lines) == speakers
    assert shown(again, format) == shown(again, format, speaker_marks="name") == cues


def test_dashes_replace_the_labels_of_a_script(aligned):
    result = aligned("ANA: One [sighs].\nTwo.\nBEN:\nThree.")
    assert shown(result, speaker_marks="dash") == ["- One [sighs].", "Two.", "- Three."]


def test_a_retimed_ttml_keeps_no_agent_who_was_replaced(make):
    ttml = (
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttm="http://www.w3.org/ns/ttml#metadata"><head><metadata>'
        '<ttm:agent xml:id="Ana"/></metadata></head><body><div><p begin="1s" end="2s" ttm:agent="Ana">One.</p></div>'
        "</body></tt>"
    )
    result = make(read_transcript(ttml))
    assert "Ana" in result.render("ttml")
    assert "Ana" not in spoken_by(result, "Bo").render("ttml")


def test_a_mark_takes_room(make):
    assert shown(spoken_by(make("aaa bbb ccc ddd\nno"), "Ana", "Bo"), max_chars=15)[0] == "Ana: aaa\nbbb ccc ddd"


def test_a_speaker_who_goes_on_after_a_remark_is_named_again(make):
    result = make(
        "We sail tonight. Pack your bags.\nMhm.", [(1, 2), (2, 3), (3, 4), (5, 6), (6, 7), (7, 8), (3.5, 4.5)]
    )
    cues = shown(spoken_by(result, "Ana", "Bo"), max_chars=22, max_lines=1)
    assert cues == ["Ana: We sail tonight.", "Bo: Mhm.", "Ana: Pack your bags."]


def test_two_speakers_in_one_cue_each_have_a_dash_and_a_voice(make):
    result = spoken_by(make("Ready?\nYes."), "Ana", "Bo")
    result = replace(result, words=(result.words[0], replace(result.words[1], break_before="row")))
    assert shown(result, drop_notes=True) == shown(result, "ass") == ["- Ready?\n- Yes."]
    assert result.render("vtt").endswith("\n<v Ana>- Ready?</v>\n<v Bo>- Yes.\n")


def test_subtitles_that_came_with_voices_get_marks_only_if_asked(make):
    vtt = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v.loud Ana>One.\n\n00:03.000 --> 00:04.000\n<v Bo>- Two.\n"
    result = make(read_transcript(vtt))
    assert shown(result) == ["One.", "- Two."]
    assert shown(result, speaker_marks="dash") == ["- One.", "- Two."]
    assert "<v.loud Cy>One." in spoken_by(result, "Cy", "Bo").render("vtt")
    renamed = spoken_by(make(read_transcript(result.render("ass"))), "Cy", "Bo")
    assert [event.name for event in pysubs2.SSAFile.from_string(renamed.render("ass"))] == ["Cy", "Bo"]


def test_an_unknown_mark_is_refused(make):
    with pytest.raises(AlignerError, match="dash, name or none"):
        make("one").render("srt", speaker_marks="colour")
