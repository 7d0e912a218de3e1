import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.jobs.clips.numerals import NUMERAL, readings_of


@pytest.mark.parametrize(
    ("typed", "language", "said"),
    [
        ("1984", "en", "nineteen eighty-four"),
        ("105", "en", "a hundred and five"),
        ("the 21st", "en", "twenty-first"),
        ("1990s", "en", "nineteen nineties"),
        ("$3.50", "en", "three dollars and fifty cents"),
        ("1,200", "en", "twelve hundred"),
        ("007", "en", "oh oh seven"),
        ("am 3. Mai", "de", "dritten"),
        ("2,5 %", "de", "zwei Komma fünf Prozent"),
        ("50%", "zh", "百分之五十"),
    ],
)
def test_what_people_say_is_among_the_readings(typed, language, said):
    assert said in readings_of(NUMERAL.search(typed), language)


@given(st.from_regex(NUMERAL, fullmatch=True), st.sampled_from(["en", "de", "fr", "zh", "ar", "yo"]))
def test_no_reading_has_a_digit(typed, language):
    assert not any(character.isdecimal() for way in readings_of(NUMERAL.match(typed), language) for character in way)


def test_a_numeral_is_spelt_as_it_was_said_or_its_clip_is_left_out(tiny, samples, cut, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.api.Aligner", lambda **options: tiny)
    rows = [row.split("\t") for row in (samples / "forms.words.tsv").read_text().splitlines()]
    lines = (samples / "forms.txt").read_text().splitlines()[:2]
    duration_s = float(rows[len(" ".join(lines).split()) - 1][1]) + 0.3
    result = tiny.align(samples / "forms.opus", "\n".join(lines), duration=duration_s)
    words = tuple(replace(word, status="aligned", text=word.text.replace("342", "795")) for word in result.words)
    replace(result, text=result.text.replace("342", "795"), words=words, extra={"batch": {}}).save("talk.json")
    assert [(row["reason"], row["at"]) for row in cut("talk.json --spell-numerals")] == [
        ("unclear numeral", "795"),
        ("", ""),
    ]
    _, typed, spelt = Path("out/metadata.csv").read_text().strip().split("|")
    assert (typed, spelt) == (lines[1], lines[1].replace("1987", "nineteen eighty-seven"))
    timed = json.loads(Path("out/clips.jsonl").read_text())["words"]
    assert [word["text"] for word in timed] == spelt.split()
    assert all(one["start"] < one["end"] <= after["start"] for one, after in pairwise(timed))
