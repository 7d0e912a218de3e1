"""Which words an edited text deletes, moves and changes."""

import zipfile

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.jobs.cut.edit import find_edit
from aligner.jobs.cut.hesitations import typed_hesitations

OPENING = "We had been walking for most of the day by then. "


def shown(result, edited):
    """The result's text, with the deleted words in capitals."""
    order = set(find_edit(result, read_transcript(edited, headings=True)).order)
    return " ".join(w.text if i in order else w.text.upper() for i, w in enumerate(result.words) if w.status != "note")


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("I think that it works.", "I THINK i think that it works."),
        ("we went home. we went out.", "we went home. WE WENT BACK. we went out."),
        ("so it is. and then we left.", "SO IT IS. so it is. and then we left."),
        ("yes. fine.", "YES, I DO. yes. fine."),
        ("Hello there, friend!", "hello there DEAR friend"),
        ("we took the car. it rained.", "we took the automobile. IT WAS RED. it rained."),
        ("we receive it gladly now.", "we REALLY recieve it gladly now."),
        ("in 1984 it was cold.", "in nineteen eighty four it was cold."),
        ("then they'd go home again.", "then they would go home again."),
        ("we are gonna win it.", "we are going to win it."),
        ("it is late. Anyway, we left.", "it is late. NOBODY HAD BROUGHT A LAMP. we left."),
        ("it was (as ever) very late.", "it was as ever very late."),
        ("Peter: go home now.", "HE SAID THIS TO Peter: go home now."),
    ],
)
@pytest.mark.parametrize("opening", ["", OPENING])
def test_what_goes(timed, opening, edited, expected):
    original = " ".join(word.lower() if word.isupper() else word for word in expected.split())
    assert shown(timed(opening + original), opening + edited) == opening + expected


def test_of_like_lines_the_speaker_or_the_time_tells_which_stays(timed):
    result = timed("Ann: is it so?\nBob: yes.\nCat: yes.\nAnn: good.")
    assert shown(result, "Ann: is it so?\nBob: yes.\nAnn: good.") == "is it so? yes. YES. good."
    cues = "1\n00:00:00,500 --> 00:00:01,400\nis it so?\n\n2\n00:00:01,900 --> 00:00:02,200\nyes.\n"
    assert shown(result, cues) == "is it so? yes. YES. GOOD."


def test_labels_stamps_and_notes_are_no_edits(timed):
    result = timed("A: one two [laughs] three.\nB: four five.\nA: six.")
    edit = find_edit(
        result,
        read_transcript("[00:00:00] Anna: one two three.\n\n[00:00:02] Ben: four five.\n\n[00:00:03] Anna: six."),
    )
    assert (len(edit.order), edit.rewordings) == (6, ())


@pytest.mark.parametrize(
    "edited", ["We left.\nRemember: it was late.", "WE LEFT.\nREMEMBER IT WAS LATE:", "We left.\nRemember: late."]
)
def test_speech_that_is_retyped_to_look_like_a_label_stays(timed, edited):
    assert shown(timed("we left. remember, it was late."), edited).startswith("we left. remember,")


def test_a_new_label_does_not_keep_a_name_that_was_deleted(timed):
    result = timed("thanks, anna. good to be here. go on. well then.")
    edited = "Ben: thanks.\nAnna: good to be here.\nBen: go on.\nAnna: well then."
    assert shown(result, edited) == "thanks, ANNA. good to be here. go on. well then."


def document(folder, suffix, paragraphs):
    """Save the paragraphs, of which those that open with # are headings."""
    path, styled = folder / f"edited{suffix}", [(text.startswith("#"), text.lstrip("# ")) for text in paragraphs]

    def marked_up(heading, paragraph):
        return "".join((heading if is_heading else paragraph) % text for is_heading, text in styled)

    if suffix == ".docx":
        made = docx.Document()
        for is_heading, text in styled:
            made.add_paragraph(text, "Heading 2" if is_heading else None)
        made.save(path)
    elif suffix == ".odt":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("content.xml", f"<d><body><text>{marked_up('<h>%s</h>', '<p>%s</p>')}</text></body></d>")
    elif suffix == ".rtf":
        path.write_text(r"{\rtf1 " + marked_up(r"\pard\outlinelevel0 %s\par ", r"\pard %s\par ") + "}")
    elif suffix == ".html":
        path.write_text(marked_up("<p class=MsoTitle><b>%s</b><del>it rained</del>", "<p>%s"))
    else:
        path.write_text("\n\n".join(paragraphs))
    return path


@pytest.mark.parametrize("suffix", [".md", ".docx", ".odt", ".rtf", ".html"])
def test_speech_that_is_made_a_heading_stays_and_a_title_changes_nothing(timed, tmp_path, suffix):
    result = timed("welcome. so, the next day. it rained on the old road all night. we went home. we slept.")
    edited = ["# We went home", "# Welcome", "# The Next Day", "# The road", "we went home.", "# Part 2", "we slept."]
    path = document(tmp_path, suffix, edited)
    assert (
        shown(result, path) == "welcome. SO, the next day. IT RAINED ON THE OLD ROAD ALL NIGHT. we went home. we slept."
    )
    edit = find_edit(result, read_transcript(path, headings=True))
    assert (list(edit.order), edit.rewordings) == (sorted(edit.order), ())
    assert read_transcript(path).text == "we went home.\nwe slept."


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("copy", ["It was the best day.", "we had been walking for most"])
@pytest.mark.parametrize("middle", ["The bus was late.", ""])
def test_a_copy_is_refused_wherever_it_stands(timed, place, copy, middle):
    sentences = [OPENING, middle, "It was the best day."]
    sentences.insert(place, copy)
    with pytest.raises(TranscriptError, match="cannot repeat a passage"):
        shown(timed(f"{OPENING}The bus was late. It was the best day."), " ".join(sentences))


def test_what_a_deletion_or_a_correction_makes_alike_is_no_copy(timed):
    result = timed("we sail at dawn. we, um, sail at dawn. we sale at dawn.")
    assert shown(result, "we sail at dawn. " * 3) == "we sail at dawn. we, UM, sail at dawn. we sale at dawn."


def test_a_short_copy_is_named_as_added(timed):
    edit = find_edit(timed(f"{OPENING}Thank you."), read_transcript(f"Thank you. {OPENING}Thank you."))
    assert (edit.order, [change.text for change in edit.rewordings]) == (tuple(range(13)), ["Thank you."])


def test_a_script_with_no_spaces(timed):
    result = timed("真っ昼間なのにキャンプの外れの電柱に電球がともっていた", language="ja")
    edit = find_edit(result, read_transcript("真っ昼間なのに電柱に電球がともっていた"))
    assert "".join(w.text for i, w in enumerate(result.words) if i not in edit.order) == "キャンプの外れの"
    edit = find_edit(result, read_transcript("真っ昼間なのにキャンの外れの電柱に電球がともっていた"))
    assert (len(edit.order), [change.text for change in edit.rewordings]) == (len(result.words), ["キャン"])


@pytest.mark.parametrize("other", ["Nothing like the real thing.", "We sang for joy the night by fires, then."])
def test_another_text_is_refused(timed, other):
    with pytest.raises(TranscriptError, match="is it an edit of that text"):
        find_edit(timed(OPENING), read_transcript(other))


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.booleans()), max_size=60))
def test_deletions_alone_never_move_or_change_a_word(timed, words):
    result, kept = timed(" ".join(["go", *(word for word, _ in words)])), [word for word, stays in words if stays]
    edit = find_edit(result, read_transcript(" ".join(["go", *kept])))
    assert [result.words[i].text for i in edit.order] == ["go", *kept]
    assert (list(edit.order), edit.rewordings) == (sorted(edit.order), ())


@given(st.lists(st.integers(0, 12), min_size=2, max_size=8), st.data())
def test_sentences_move_whole_though_they_open_and_end_alike(timed, sizes, data):
    sentences = [["The", *(f"w{n}x{k}" for k in range(size + 1)), "too."] for n, size in enumerate(sizes)]
    order = data.draw(st.permutations(range(len(sizes))))[: data.draw(st.integers(1, len(sizes)))]
    result = timed(" ".join(word for own in sentences for word in own))
    edit = find_edit(result, read_transcript(" ".join(word for n in order for word in sentences[n])))
    firsts = [sum(map(len, sentences[:n])) for n in order]
    assert list(edit.order) == [
        first + k for n, first in zip(order, firsts, strict=True) for k in range(len(sentences[n]))
    ]


@pytest.mark.parametrize(
    ("language", "text", "found"),
    [
        ("en", "Um, I went, uh, to the ER, erm. Uh oh. Uh-huh. Hmm. To err is hmm human.", "Um, uh, erm. hmm"),
        ("de", "Er kommt, äh, um drei, ähm, eh schon.", "äh, ähm,"),
        ("pt-BR", "É um, ahn, carro em casa.", "ahn,"),
        ("fr", "Il a eu, euh, un chat.", "euh,"),
        ("ja", "えーと、あの本です。", "えーと、"),
    ],
)
def test_hesitations_are_those_of_the_language(timed, language, text, found):
    result = timed(text, language=language)
    assert "".join(result.words[i].text for i in sorted(typed_hesitations(result))) == found.replace(" ", "")
