import csv
from dataclasses import replace

import pytest

from aligner import Alignment, Line, Phone, Word
from aligner.engine.speakers.revise import placed
from aligner.formats.tiers.textgrid_reader import parse_textgrid, read_textgrid

PHONES = (
    Phone("m", 0.0, 0.1),
    Phone("a", 0.1, 0.3, "primary", "1"),
    Phone("n", 0.3, 0.4),
    Phone("i", 0.4, 0.6, None, "4", True),
)
WORDS = (Word("mani", 0.0, 0.6, 0.9, "aligned", 0, 4, phones=PHONES, guessed=True),)
RESULT = Alignment(None, "zh", 1.0, "match", {}, "mani", WORDS, (Line("mani", 0.0, 0.6, 0, 4, "ANA"),))


def tiers(result, **options):
    return {tier.name: tier.spoken for tier in parse_textgrid(result.render("textgrid", **options), "a").tiers}


def test_stress_tones_and_syllables_follow_the_other_tiers():
    found = tiers(RESULT, syllables=True)
    assert list(found) == [*tiers(RESULT), "syllables"] == ["words", "phones", "lines", "stress", "tones", "syllables"]
    assert found["stress"] == [(0.1, 0.3, "primary")]
    assert found["tones"] == [(0.1, 0.3, "1"), (0.4, 0.6, "4")]
    assert found["syllables"] == [(0.0, 0.4, "man"), (0.4, 0.6, "i")]
    assert 'TIER_ID="syllables"' in RESULT.render("eaf", syllables=True)


def test_each_speaker_has_them():
    found = tiers(replace(RESULT, made_with={"speakers": {}}), syllables=True)
    assert list(found)[3:] == ["ANA - stress", "ANA - tones", "ANA - syllables"]


def test_our_textgrid_is_still_a_transcript():
    assert read_textgrid(RESULT.render("textgrid", syllables=True), "a", None).source["tier"] == "lines"


def test_syllables_without_phones_are_warned_of(caplog):
    assert list(tiers(replace(RESULT, words=(replace(WORDS[0], phones=()),)), syllables=True)) == ["words", "lines"]
    assert "no phones, and so no syllables" in caplog.text


@pytest.mark.parametrize(("format", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_tables_have_columns_for_stress_and_tone(format, delimiter):
    rows = list(csv.reader(RESULT.render(format).splitlines(), delimiter=delimiter))
    assert [row[7:] for row in rows[:4]] == [
        ["phone", "stress", "tone"],
        [""] * 3,
        ["m", "", ""],
        ["a", "primary", "1"],
    ]
    assert "a  (primary stress)  (tone 1)" in RESULT.render("table")


def test_the_marks_outlive_saving_and_moving(tmp_path):
    RESULT.save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json") == RESULT
    assert placed(WORDS[0], 0.0, 0.6) == WORDS[0]
