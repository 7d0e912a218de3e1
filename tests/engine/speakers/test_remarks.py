from pathlib import Path

import pytest

import aligner
from aligner.text.transcript import Transcript
from aligner.text.verbatim import is_verbatim

MEETINGS = Path(__file__).parents[4] / "shared" / "data" / "meetings"


@pytest.fixture(scope="module")
def interrupted(converse):
    return converse(("ANA", 0, 9, 0.5), ("BO", 3, 2, 1.4), ("ANA", 2, 7, 4.8), seconds=8)


@pytest.fixture(scope="module")
def labelled(tiny, interrupted):
    return tiny.align(interrupted.mono, interrupted.labelled, language="en")


def test_a_remark_is_uncertain_and_timed_inside_the_turn(labelled, interrupted):
    errors, words = interrupted.errors(labelled)
    assert [word.status for word in words[9:11]] == ["uncertain"] * 2
    assert errors[9, 0] < 0.1
    assert errors[9:11].max() < 0.3
    assert errors[[word.status == "aligned" for word in words]].max() < 0.2
    assert (labelled.verdict, labelled.to_dict()["format_version"]) == ("partial", 2)


def test_a_remark_with_no_labels_reaches_every_output_whole(tiny, interrupted, labelled, tmp_path):
    result = tiny.align(interrupted.mono, "\n".join(text for _, text, _ in interrupted.turns), language="en")
    assert result.lines[1].start == pytest.approx(1.4, abs=0.1)
    for one in (result, labelled):
        grid, cues = one.render("textgrid"), one.render("srt", max_chars=80)
        assert 'name = "words (2)"' in grid
        for word in (word for word in one.words if word.start is not None):
            assert f'xmin = {word.start:g} \n            xmax = {word.end:g} \n            text = "{word.text}"' in grid
        assert all(text in cues for _, text, _ in interrupted.turns)
        one.save(tmp_path / "talk.json")
        assert aligner.Alignment.load(tmp_path / "talk.json") == one


@pytest.mark.parametrize("name", ["talk.TextGrid", "talk.eaf"])
def test_tiers_with_a_remark_read_back_whole(tiny, interrupted, labelled, tmp_path, name):
    labelled.save(tmp_path / name)
    again = tiny.align(interrupted.mono, tmp_path / name, language="en")
    assert [line.text for line in again.lines] == [line.text for line in labelled.lines]
    assert [word.start for word in again.words] == pytest.approx([word.start for word in labelled.words], abs=0.05)


def test_a_long_line_that_nobody_says_stays_unspoken_in_talk(tiny, converse):
    talk = converse(("ANA", 0, 9, 0.5), ("BO", 2, 7, 4.8), seconds=9)
    extra = "Purple elephants dance quietly beneath the frozen volcano tonight."
    result = tiny.align(talk.mono, f"{talk.labelled}ANA: {extra}", language="en")
    assert [word.text for word in result.words if word.status == "unspoken"] == extra.split()


@pytest.mark.parametrize("line", ["Chapter seven", "Applause", 0], ids=str)
def test_a_short_line_that_nobody_says_stays_unspoken_in_a_script(tiny, converse, line):
    talk = converse(("ANA", 0, 9, 0.5), ("ANA", 2, 7, 4.8), seconds=8)
    first, last = (text for _, text, _ in talk.turns)
    line = line or " ".join(first.split()[2:6])  # words of the turn itself, which attention finds at once
    result = tiny.align(talk.mono, f"{first}\n{line}\n{last}", language="en")
    assert {word.status for word in result.words[9:-7]} == {"unspoken"}


@pytest.mark.parametrize(
    ("text", "language", "wanted"),
    [
        ("So um we went.\nMm-hmm.", "en", True),
        ("Uh, yes. Uh-huh.", "en", True),
        ("Um acht Uhr ging es um alles.", "de", False),
        ("It is 5 mm by 8 mm.", "en", False),
        ("Hmm, she said. " + "The rain went on. " * 200 + "Hmm.", "en", False),
    ],
)
def test_hesitations_all_along_show_a_verbatim_text(text, language, wanted):
    assert is_verbatim(Transcript.plain(text), language) == wanted


@pytest.mark.skipif(not MEETINGS.exists(), reason="needs ../shared")
def test_every_line_of_a_real_meeting_is_timed(tiny):
    result = tiny.align(MEETINGS / "EN2005a-000.opus", MEETINGS / "EN2005a-000.txt")
    assert all(line.start is not None for line in result.lines)
    assert result.lines[1].start == pytest.approx(3.72, abs=0.3)
