import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from aligner import Alignment, Phone
from aligner.cli.score import score
from aligner.jobs.evaluation.phones import compare_phones, phone_figures

PLAIN = Alignment.load(Path(__file__).parents[2] / "formats/result-v1.json")
PHONES = {
    0.42: (Phone("HH", 0.42, 0.5), Phone("AH0", 0.5, 0.6), Phone("L", 0.6, 0.7), Phone("OW1", 0.7, 0.81)),
    0.9: (Phone("K", 0.9, 1.0), Phone("AE0", 1.0, 1.3)),
}
RESULT = replace(PLAIN, words=tuple(replace(word, phones=PHONES.get(word.start, ())) for word in PLAIN.words))


@pytest.fixture
def scored(tmp_path):
    """The result lacks the last two phones. Of its twelve boundaries, one is 180 ms late."""
    (tmp_path / "a.words.tsv").write_text("0.42\t0.81\thello\n0.9\t1.3\tcafé\n", "utf-8")
    rows = ".42 .5 h,.5 .6 ɛ,.6 .7 ɫ,.7 .81 oʊ,.81 .9 sil,.9 1 kʰ,1 1.12 æ,1.12 1.2 f,1.2 1.3 s"
    (tmp_path / "a.phones.tsv").write_text(rows.replace(" ", "\t").replace(",", "\n"), "utf-8")

    def scored(result, name, reference="a.words.tsv"):
        result.save(tmp_path / name)
        args = [str(tmp_path / reference), str(tmp_path / name), "--json"]
        return json.loads(CliRunner().invoke(score, args, catch_exceptions=False).stdout)

    return scored


@pytest.mark.parametrize("name", ["b.json", "b.TextGrid", "b.tsv", "b.csv", "b.ctm"])
def test_every_format_with_phones_scores_alike(scored, name):
    figures = scored(RESULT, name)
    assert (figures["spoken_words"], figures["mean_ms"]) == (2, 0)
    assert [figures["phones"][key] for key in ("phones", "paired_pct", "mean_ms")] == [8, 75, 15]


def test_errors_are_broken_down_by_the_references_phones(scored, tmp_path):
    rows = scored(RESULT, "b.json")["by_phone"]
    assert list(rows) == ["h", "ɛ", "ɫ", "oʊ", "kʰ", "æ", "f", "s"]
    assert [rows["æ"][key] for key in ("phones", "mean_ms", "start_offset_ms", "end_offset_ms")] == [1, 90, 0, 180]
    assert rows["f"] == {"phones": 1, "paired_pct": 0}
    printed = CliRunner().invoke(score, [str(tmp_path / "a.words.tsv"), str(tmp_path / "b.json")]).stdout
    assert [row.split() for row in printed.splitlines()][-3] == ["æ", "1", "100", "90", "50", "50", "50", "0", "180"]


def test_stress_does_not_divide_a_phones_row(scored, tmp_path):
    (tmp_path / "a.phones.tsv").write_text(".5\t.6\tAH0\n.7\t.81\tAH1\n")
    assert {symbol: row["phones"] for symbol, row in scored(RESULT, "b.json")["by_phone"].items()} == {"AH": 2}


@pytest.mark.parametrize("name", ["b.json", "b.TextGrid", "b.tsv", "b.ctm"])
def test_x_sampa_stress_and_spoken_noise_are_understood(scored, name):
    hello = (Phone("h", 0.42, 0.5), Phone("@", 0.5, 0.6), Phone("5", 0.6, 0.7), Phone("@U", 0.7, 0.81, "primary"))
    phones = {0.42: hello, 0.9: (Phone("spn", 0.9, 1.3),)}
    result = replace(PLAIN, words=tuple(replace(word, phones=phones.get(word.start, ())) for word in PLAIN.words))
    figures = scored(result, name)
    assert (figures["spoken_words"], figures["phones"]["paired_pct"], figures["phones"]["mean_ms"]) == (2, 50, 0)


def test_a_textgrid_is_a_reference_too(scored, tmp_path):
    RESULT.save(tmp_path / "c.TextGrid")
    assert scored(RESULT, "b.json", "c.TextGrid")["phones"]["paired_pct"] == 100


def test_results_without_phones_are_scored_as_ever(scored):
    assert "phones" not in scored(PLAIN, "b.json")


def test_a_long_sequence_is_paired_though_the_words_differ():
    wanted = [(i, i + 1, "ptksmnla"[i * i % 11 % 8]) for i in range(1500)]
    found = [phone for i, phone in enumerate(wanted) if i % 50]
    figures = phone_figures([compare_phones([wanted], [found[:7], found[7:]])])
    assert figures["paired_pct"] == 98 and figures["within_10_pct"] > 99
