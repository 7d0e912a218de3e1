"""What edits of speakers and cues, and replacing, do to a result."""

from dataclasses import replace

import pytest

from aligner.formats.read import read_transcript

from .helpers import LONG, check_records, cues_of, in_one_browser, spans

pytestmark = [in_one_browser, pytest.mark.browser]


def turns(result):
    return [(line.speaker, line.text) for line in result.lines]


def said_by(result, *speakers):
    lines = (replace(line, speaker=name) for line, name in zip(result.lines, speakers, strict=True))
    return replace(result, lines=tuple(lines))


@pytest.fixture
def from_file(make, tmp_path):
    def read(name, content, **fields):
        (tmp_path / name).write_text(content, "utf-8")
        return make(read_transcript(tmp_path / name), **fields)

    return read


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        (["three", None, "correct", "Ben: three"], [("Ana", "one two"), ("Ben", "three four")]),
        (["two", None, "add", "Dr Cy:"], [("Ana", "one two"), ("Dr Cy", "three four")]),
        (["one", None, "correct", "ana: one"], [("Ana", "one two three four")]),
        (["four", None, "add", "Ben: hm"], [("Ana", "one two three four"), ("Ben", "hm")]),
        (["one", None, "correct", "One:"], [("Ana", "One: two three four")]),
        (["one", None, "correct", "Warning:"], [("Ana", "Warning: two three four")]),
        (["one", "two", "correct", "One: two"], [("Ana", "One: two three four")]),
        (["one", "two", "correct", "Won: two"], [("Ana", "Won: two three four")]),
        (["two", None, "correct", "10:30"], [("Ana", "one 10:30 three four")]),
    ],
)
def test_a_typed_name_is_a_speaker_and_a_word_with_a_colon_is_not(edit, make, step, wanted):
    saved = edit(before := said_by(make("one two three four"), "Ana"), step)
    assert turns(saved) == wanted
    assert spans(saved)[:4] == spans(before)


def test_a_line_is_whole_again_when_its_words_are_given_back(edit, make):
    before = said_by(make("Tu viens ? « Oui » , bon\nfin"), "Ana", "Ben")
    assert turns(edit(before, ["Oui", None, "speaker2"]))[:3] == [
        ("Ana", "Tu viens ?"),
        ("Ben", "« Oui » ,"),
        ("Ana", "bon"),
    ]
    assert edit(before, ["Oui", None, "speaker2"], ["Oui", None, "speaker1"]).lines == before.lines


def test_a_label_on_its_own_line_goes_with_the_turn(edit, make):
    before = said_by(make("ANA:\nfirst [ANA laughs]\nsecond\nBEN:\nthird"), "ANA", "ANA", "ANA", "BEN", "BEN")
    saved = edit(before, ["first", "[ANA laughs]", "nameSpeaker", "CY"])
    assert saved.text == "CY:\nfirst [ANA laughs]\nsecond\nBEN:\nthird"
    assert [line.speaker for line in saved.lines] == ["CY", "CY", "ANA", "BEN", "BEN"]
    assert cues_of(saved.render("srt")) == ["CY: first [ANA laughs]", "ANA: second", "BEN: third"]


def test_a_first_speaker_may_overlap_words_that_have_none(edit, page, make):
    saved = edit(make("one two"), ["two", None, "nameSpeaker", "Ana"], "startEarlier")
    assert spans(saved) == [(1, 1.3), (1.29, 1.6)]
    assert page.get("[...review.outline.lanes.keys()]") == [None, "Ana"]


def test_both_parts_of_a_divided_cue_keep_its_styles(edit, from_file):
    cue = "WEBVTT\n\nintro\n00:01.000 --> 00:03.000 line:0\n<v Ana><i>R&amp;D is\nslow</i> now\n"
    saved = edit(from_file("a.vtt", cue), ["slow", "now", "nameSpeaker", "B&n"])
    check_records(saved)
    blocks = [block.split(" line:0\n") for block in saved.render("vtt").strip().split("\n\n")[1:]]
    assert [text for _, text in blocks] == ["<v Ana><i>R&amp;D is</i>", "<v B&amp;n><i>slow</i> now"]
    assert [head.startswith("intro") for head, _ in blocks] == [True, False]


def test_a_renamed_speaker_keeps_their_channel_and_hesitations(edit, conversation):
    before = replace(conversation, made_with={"speakers": {"Ana": 1, "Ben": 2}}, extra=None)
    before = replace(
        before, **{key: tuple(replace(x, extra=None) for x in getattr(before, key)) for key in ("words", "lines")}
    )
    saved = edit(before, ["right", None, "renameSpeaker", "Bo"])
    assert (saved.made_with, saved.fillers[0].speaker) == ({"speakers": {"Ana": 1, "Bo": 2}}, "Bo")
    assert "<v Bo>the end" in saved.render("vtt")
    # They speak at once, so they cannot be one person.
    assert edit(before, ["right", None, "renameSpeaker", "Ana"], "stopTyping").lines == before.lines


def test_a_split_a_join_or_a_line_break_changes_no_other_cue(edit, make):
    before = make(f"{LONG} And then it rained for a week, and for another, until the lane was a river.", word_s=0.25)
    old = cues_of(before.render("srt"))
    for k in range(1, len(before.words), 3):
        for command, more in ("splitCue", 1), ("joinCues", -1), ("breakRow", 0):
            saved = edit(before, [k, None, command])
            new = cues_of(saved.render("srt"))
            if saved.words == before.words:
                continue
            assert len(new) == len(old) + more and len(set(old) - set(new)) == 1 + (more < 0), (k, command)
            assert spans(saved) == spans(before)


def test_the_cues_of_a_subtitle_file_are_shaped_too(edit, from_file):
    srt = "1\n00:00:01,000 --> 00:00:03,000\none two\nthree four\n\n2\n00:00:03,000 --> 00:00:04,000\nfive six\n"
    before = from_file("a.srt", srt)
    for steps, wanted in [
        ([["two", None, "breakRow"]], ["one\ntwo three four", "five six"]),
        ([["four", None, "splitCue"]], ["one two\nthree", "four", "five six"]),
        ([["one", None, "joinCues"]], ["one two three four five six"]),
        ([["one", None, "joinCues"], "resetCue"], ["one two\nthree four", "five six"]),
    ]:
        assert cues_of(edit(before, *steps).render("srt")) == wanted


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        (["three", None, "correct", "a b"], "a b four"),
        (["three", None, "remove"], "four"),
        (["three", None, "add", "a", True], "a three four"),
    ],
)
def test_a_break_stays_when_its_word_is_edited(edit, make, step, wanted):
    saved = edit(make("one two three four"), ["three", None, "splitCue"], step)
    assert cues_of(saved.render("srt")) == ["one two", wanted]


def test_words_that_are_said_in_brackets_stay_spoken_when_corrected(edit, make):
    saved = edit(before := make("so (the tall one) left"), ["(the", "one)", "correct", "(The small one)"])
    assert (saved.text, spans(saved)) == ("so (The small one) left", spans(before))


@pytest.mark.parametrize(
    ("text", "query", "typed", "wanted"),
    [
        ("jon, Jon's jonquil [jon] JON", "jon", "john", "john, John's jonquil [jon] JOHN"),
        ("don don't à a", "don", "Dawn", "Dawn don't à a"),
        ("à a l'a", "a", "as", "à as l'a"),
        ("Teh cat. “Teh end, teh TEH", "Teh", "the", "The cat. “The end, the THE"),
        ("NASA and NASA", "NASA", "they", "They and they"),
        ("Paris paris", "Paris", "paris", "paris paris"),
        ("new  york, New York\nnew\nyork", "new york", "NYC", "NYC, NYC\nnew\nyork"),
        ("𝒳 a.b axb $1", "a.b", "$& c", "𝒳 $& c axb $1"),
        ("你好世界", "世界", "朋友", "你好朋友"),
    ],
)
def test_whole_words_are_replaced_everywhere(edit, page, make, text, query, typed, wanted):
    page.run("[byId('query').value, byId('replacement').value] = arguments", query, typed)
    check_records(saved := edit(make(text), "replaceAll"))
    assert saved.text == wanted
