"""A transcript to read, and reading it back after it is corrected."""

import io
from dataclasses import replace

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from aligner.formats.read import parse_bytes, read_transcript
from aligner.formats.results.converted import from_own_times
from aligner.text.words import split_words

SUFFIXES = {"text": ".txt", "markdown": ".md", "docx": ".docx"}


def spoken_by(result, *speakers):
    lines = tuple(replace(line, speaker=who) for line, who in zip(result.lines, speakers, strict=True))
    return replace(result, lines=lines)


def read_back(data, format):
    return parse_bytes(data if isinstance(data, bytes) else data.encode(), "a", SUFFIXES[format])


def said(result):
    return [
        (line.speaker, word.text)
        for line in result.lines
        for word in result.words
        if word.status != "note" and line.char_start <= word.char_start < line.char_end
    ]


@pytest.fixture
def talk(make):
    times = [(1.9, 2), (2, 3), (3, 4), (4, 5), (3661, 3662), (3662, 3663)]
    return spoken_by(make("We sail.\nPack *now*.\n[wind] Aye, captain.", times), "Ana", "Ana", "Ben Ito")


def test_each_turn_is_a_paragraph_with_a_stamp_and_a_name(talk):
    plain = ["[00:00:01] Ana: We sail. Pack *now*.", "[01:01:01] Ben Ito: [wind] Aye, captain."]
    assert talk.render("text") == "\n\n".join(plain) + "\n"
    assert MarkdownIt().render(talk.render("markdown")).splitlines()[0] == (
        "<p>[00:00:01] <strong>Ana:</strong> We sail. Pack *now*.</p>"
    )
    paragraphs = docx.Document(io.BytesIO(talk.render("docx"))).paragraphs
    assert [one.text for one in paragraphs] == plain
    assert [run.text for run in paragraphs[0].runs if run.bold] == [" Ana:"]


def test_the_extension_txt_keeps_its_meaning(talk, written):
    assert written(talk, "a.txt").read_text() == talk.render("audacity")
    assert written(talk, "a.md").read_text() == talk.render("markdown")
    assert written(talk, "a.docx").read_bytes() == talk.render("docx")


def test_a_long_turn_is_divided_after_a_sentence_at_a_pause(make):
    result = make("We saw Dr. Ito sail. " * 30 + "Then rest. " + "We sail on. " * 80, pauses={"rest.": 1})
    first, *rest = result.render("text").split("\n\n")
    assert first.endswith("Then rest.")
    assert [(one[:14], one.strip()[-3:]) for one in rest] == [("[00:00:47] We ", "on."), ("[00:01:47] We ", "on.")]
    assert make("word " * 1200).render("text").count("[") == 3


def test_typed_paragraphs_stay_and_unspoken_lines_go(make, caplog):
    result = make("One is\nhere.\nnever\n\nTwo.", unspoken=["never"])
    assert result.render("text") == "[00:00:01] One is here.\n\n[00:00:02] Two.\n"
    assert 'never spoken: "never"' in caplog.text


def test_converted_subtitles_give_their_labelled_and_dashed_turns():
    cues = ["ANA: We\nsail.", "Tonight?\nBEN: Yes.", "- Who?\n- Me."]
    srt = "".join(f"{k}\n00:00:0{k},000 --> 00:00:0{k},900\n{cue}\n\n" for k, cue in enumerate(cues, 1))
    assert from_own_times(read_transcript(srt), "en").render("text").split("\n\n")[:2] == [
        "[00:00:01] ANA: We sail. Tonight?",
        "[00:00:02] BEN: Yes.",
    ]


@pytest.mark.parametrize("format", SUFFIXES)
@pytest.mark.parametrize(
    "speakers",
    [
        (None, None, None),
        ("Ana", "Ana", "Ana"),
        ("Speaker 1", "Speaker 2", "Speaker 1"),
        ("SPEAKER_00", "agent", "Dr. van der Berg"),
        ("tx@A", "2", "Ana (host)"),
        ("主持人", "דנה כהן", "the one who asks"),
    ],
)
def test_it_reads_back_with_its_speakers_and_is_written_again_as_it_was(aligned, format, speakers):
    result = spoken_by(aligned("10:30 is late.\n\n1. Pack <b>two</b> & go.\n\nYes."), *speakers)
    again = aligned(read_back(result.render(format), format))
    assert said(again) == said(result)
    first, second = ([row[10:] for row in one.render("text").splitlines()] for one in (result, again))
    assert first == second
    assert "[00:" not in again.render("srt")


def test_a_corrected_word_file_reads_back(talk, aligned):
    document = docx.Document(io.BytesIO(talk.render("docx")))
    document.paragraphs[0].insert_paragraph_before("Our voyage", "Title")
    document.paragraphs[1].runs[1].text = " Ana María:"
    document.paragraphs[1].runs[2].text = " We sail."
    document.paragraphs[2].insert_paragraph_before("Cy: Wait.")
    document.save(corrected := io.BytesIO())
    assert said(aligned(read_back(corrected.getvalue(), "docx"))) == [
        *[("Ana María", word) for word in ("We", "sail.")],
        ("Cy", "Wait."),
        *[("Ben Ito", word) for word in ("Aye,", "captain.")],
    ]


@pytest.mark.parametrize("label", ["Ana's mum: ", "Man in the audience: ", "old man: ", "Speaker 2:"])
def test_a_speaker_may_be_renamed_to_a_few_words(aligned, label):
    result = aligned(f"[00:00:01] Ana: One.\n\n[00:00:02] {label}Two.\n\n[00:00:03] Ben: Three.")
    assert said(result) == [("Ana", "One."), (label.rstrip(": "), "Two."), ("Ben", "Three.")]


def test_where_paragraphs_have_no_names_a_few_words_and_a_colon_are_speech(aligned):
    result = aligned("[00:00:01] He said: go.\n\n[00:00:02] We went.\n\n[00:00:03] He said: stop.")
    assert " ".join(word for speaker, word in said(result) if not speaker) == "He said: go. We went. He said: stop."


def test_hebrew_runs_from_right_to_left_in_word(make):
    for text, turned in ("שלום לכם Ben Ito.", [" שלום לכם ", "."]), ("He said שלום לכם to us.", ["שלום לכם"]):
        (paragraph,) = docx.Document(io.BytesIO(make(text).render("docx"))).paragraphs
        assert ("<w:bidi/>" in paragraph._p.xml) == (len(turned) > 1)
        assert [run.text for run in paragraph.runs if run.font.rtl] == turned


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.sampled_from([*"a *_`\\<>[]()^!&#~|:", "amp;", "<b>", "http://a.b"]), max_size=20))
def test_no_text_is_taken_for_markdown(make, pieces):
    result = make("so " + "".join(pieces) + " end")
    assert read_back(result.render("markdown"), "markdown").text == result.render("text").strip()


def test_a_stamped_name_can_never_take_the_sound_of_a_word():
    text = "[00:00:01] Ana: One.\n[00:00:02] [the other one]: Two.\n[00:00:03] Ana: Three.\n[00:00:04] Warning: ice."
    assert [text[a:b] for a, b, _ in split_words(text)[0]] == ["One.", "Two.", "Three.", "Warning:", "ice."]
