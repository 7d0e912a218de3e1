"""The page's cues, files and words are Python's. Its modules run under Node here, and in browser/test_formats.py."""

import json
import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.timestamps import format_time
from aligner.editor.rules import patterns, rules_for
from aligner.formats.results.native import from_stored
from aligner.result import Alignment, Filler, Phone

from .cases.results import KINDS, TAGS, random_result
from .cases.words import TEXTS, words_of

FORMATS = ("srt", "vtt", "textgrid")
LIMITS = {"maxChars": "max_chars", "maxRows": "max_lines", "maxSeconds": "max_seconds", "fps": "fps"}
TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def page(program):
    """Calls methods of the `Formats` that a result's page has, and gives their answers."""
    command = [program("node"), TESTS / "editor/cases/answer.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as node:

        def call(result, *calls):
            print(json.dumps([rules_for(result), calls]), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        yield call


def assert_same_files(page, result, **limits):
    stored, options = result.to_dict(), {LIMITS[name]: value for name, value in limits.items()}
    written = page(result, *(("write", stored, format, limits) for format in FORMATS))
    for format, text in zip(FORMATS, written, strict=True):
        assert text == result.render(format, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_random_results_give_the_same_files(page, kind):
    for seed in range(20):
        assert_same_files(page, random_result(kind, seed))


@pytest.mark.parametrize("kind", KINDS)
def test_other_limits_give_the_same_files(page, kind):
    for seed in range(100, 108):
        pick = random.Random(f"{kind} {seed}").choice
        limits = {"maxChars": pick([None, 10, 60]), "maxRows": pick([1, 2, 3]), "maxSeconds": pick([2.5, 7, 20])}
        assert_same_files(page, random_result(kind, seed), **limits, fps=pick([None, 25, 23.976, 12.5]))


def test_stored_results_and_examples_give_the_same_files(page, doubtful, hostile, make):
    paths = [*TESTS.glob("formats/result-v1*.json"), *TESTS.glob("compat/stored/**/*.json")]
    stored = [Alignment.load(path) for path in paths if b'"format_version"' in path.read_bytes()[:40]]
    assert len(stored) > 6
    odd = [make("", duration=0.0), make("never said", unspoken=("never", "said")), make("half a pair\udc80")]
    for result in [*stored, doubtful, hostile, *odd]:
        assert_same_files(page, result)


@pytest.mark.parametrize("kind", ["plain", "textgrid"])
def test_a_result_that_a_browser_saved_gives_the_same_textgrid(kind):
    for seed in range(8):
        result = random_result(kind, seed)
        saved = json.loads(json.dumps(result.to_dict()), parse_float=lambda x: json.loads(x.removesuffix(".0")))
        assert from_stored(saved, "saved.json").render("textgrid") == result.render("textgrid")


@pytest.mark.parametrize("own", ["ab", [None], [{"start": 2, "end": 1, "text": "a"}], [{"start": 1, "end": 2, "x": 1}]])
def test_values_of_the_users_own_under_our_keys_are_passed_over(page, make, own):
    result = make("one two", fillers=(Filler(0.1, 0.2),))
    stored = replace(
        result, words=tuple(replace(w, phones=(Phone("a", w.start, w.end),)) for w in result.words)
    ).to_dict()
    stored["fillers"] = stored["words"][1]["phones"] = stored["words"][1]["break"] = own
    assert_same_files(page, from_stored(stored, "own.json"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_cues_shown_are_those_of_the_srt(page, kind):
    def bare(text):
        return re.sub(r"</?\w+( \w+=[^>]+)?>|\{\\\w+\}|\s|\u2060", "", text)

    for seed in range(8):
        result = random_result(kind, seed)
        (layout,) = page(result, ("layout", result.to_dict()))
        srt = bare(result.render("srt").replace("\n", "¶"))
        assert layout["kept"] == (kind not in ("plain", "labelled", "wrapped", "textgrid"))
        for cue in layout["cues"]:
            times = "-->".join(format_time(cue[edge], point=",") for edge in ("start", "end"))
            rows = bare("¶".join(row["text"] for row in cue["rows"]))
            assert re.search(f"{times}[^¶]*¶+{re.escape(rows)}¶", srt)


def test_a_cue_has_its_words_length_and_speed(page, make):
    result = make("😀 One two three\nfour cafe\u0301\nSix seven", word_s=0.2)
    breaks = {"three": "row", "four": "none"}
    result = replace(result, words=tuple(replace(word, break_before=breaks.get(word.text)) for word in result.words))
    (layout,) = page(result, ("layout", result.to_dict()))
    first, second = layout.pop("cues")
    assert layout == {"kept": False, "maxChars": 42, "maxRows": 2, "maxSeconds": 7, "maxSpeed": 20}
    assert first["rows"] == [
        {"text": "😀 One two", "length": 9, "first": 0, "last": 1},
        {"text": "three four cafe\u0301", "length": 15, "first": 2, "last": 4},
    ]
    assert [first[key] for key in ("start", "end", "line", "first", "last", "length")] == [1, 2.5, 0, 0, 4, 25]
    assert (first["speed"], first["isTooFast"]) == (25 / 1.5, False)
    assert (second["line"], second["first"], second["last"]) == (2, 5, 6)


def test_the_cues_that_are_too_fast_are_those_that_python_warns_of(page, make, caplog):
    result = make("Incomprehensibilities notwithstanding\nSo it goes", word_s=0.2)
    result.render("srt")
    (layout,) = page(result, ("layout", result.to_dict()))
    assert [cue["isTooFast"] for cue in layout["cues"]] == [True, False]
    assert "1 cue too fast to read (over 20 characters a second), at 00:00:01.000" in caplog.text


@pytest.mark.parametrize("limits", [{"maxChars": 0}, {"maxRows": 1.5}, {"maxSeconds": -1}, {"fps": 0.5}])
def test_an_impossible_limit_is_refused(page, doubtful, limits):
    (answer,) = page(doubtful, ("layout", doubtful.to_dict(), limits))
    assert re.match(rf"RangeError: .* must be .*, not {next(iter(limits.values()))}\.", answer["error"])


def test_each_pattern_finds_what_it_does_in_python(page, doubtful):
    texts = [random_result(kind, seed).text for kind in ("labelled", "wrapped") for seed in range(12)]
    texts += [*TEXTS, "".join(tag.format("x") for own in TAGS.values() for tag in own), "<i></i><00:01.500>", "3, 1999"]
    for name, pattern in patterns().items():
        wanted = [[list(found.span()) for found in pattern.finditer(text)] for text in texts]
        assert any(wanted), name
        assert page(doubtful, *(("spans", name, text) for text in texts)) == wanted, name


def test_words_are_split_alike(page, doubtful):
    assert page(doubtful, *(("words", text) for text in TEXTS)) == [words_of(text) for text in TEXTS]


PIECES = [*"aZé1 \xa0\x1c—….,?'\"“«»&$%=ℹ😀𝒷\u0338\u200fש[]()<>*{}♪#-", "--", "...", "word", "0:01", "漢(かん)", "は"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=20, max_size=20))
def test_random_text_is_split_alike(page, doubtful, texts):
    texts = [f"so {text}" for text in texts]  # A label or a stamp could open the line, which the page is not to judge.
    assert page(doubtful, *(("words", text) for text in texts)) == [words_of(text) for text in texts]
