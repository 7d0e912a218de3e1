import numpy as np
import pytest
import soundfile

from aligner.audio.read import open_audio
from aligner.formats.epub.package import open_epub
from aligner.jobs.book.claims import Aside, Claim
from aligner.jobs.book.headings import HeadingFinder
from aligner.jobs.book.numerals import split_numbers
from aligner.jobs.book.run import make_read_along
from aligner.jobs.book.script import Script
from aligner.jobs.evaluation.references import read_timed_words
from aligner.result import Alignment, Word

RATE = 16_000


@pytest.mark.parametrize(
    ("text", "language", "numbers", "letters"),
    [
        ("CHAPTER XIV.", "en", [14], "chapter"),
        ("Chapter twenty one", "en", [21], "chapter"),
        ("The 3rd Day", "en", [3], "theday"),
        ("Civil", "en", [], "civil"),
        ("Zweites Kapitel", "de", [2], "kapitel"),
        ("Глава вторая", "ru", [2], "glava"),
    ],
)
def test_a_number_is_known_in_any_form(text, language, numbers, letters):
    assert split_numbers(text.split(), language) == (numbers, letters)


@pytest.fixture
def find(make_epub):
    """Word n of `said` starts at second n, and the text after the last. Gives each heading's start, and the asides."""

    def run(headings, said, forced=None, confidence=1.0):
        body = "".join(f"<h2>{heading}</h2>" for heading in headings) + "<p>It rained.</p>"
        with open_epub(make_epub(body), "book") as book:
            script = Script.of(book)
        words = [Word(text, n, n + 0.9, confidence, "aligned", 0, 0) for n, text in enumerate(said.split())]
        result = Alignment(None, "en", 30, "match", {}, said, tuple(words), (), ())
        claims = [*filter(None, [forced]), Claim(len(headings), np.array([[0, 2, len(words) + 1, 30]]), 1, 1)]
        asides = [] if forced else [Aside(0, len(words), said)]
        claims, asides = HeadingFinder(script, lambda *_: result, 0, claims, asides).find()
        return {script.text(one.sentence): one.start for one in claims[:-1]}, [one.text for one in asides]

    return run


@pytest.mark.parametrize(
    ("headings", "said", "starts", "asides"),
    [
        (["II"], "Two.", {"II": 0}, []),
        (["IV"], "For,", {"IV": 0}, []),
        (["23"], "Chapter twenty three.", {"23": 0}, []),
        (["Sonnet I"], "1.", {"Sonnet I": 0}, []),
        (["Chapter Two"], "Read by Ann. Chapter 2 of The Rain.", {"Chapter Two": 3}, ["Read by Ann.", "of The Rain."]),
        (["Part III", "I", "The Storm"], "Part 3. One. A storm.", {"Part III": 0, "I": 2, "The Storm": 3}, []),
        (["II"], "End of chapter 1. Two.", {"II": 4}, ["End of chapter 1."]),
        (["Chapter Two"], "End of chapter one.", {}, ["End of chapter one."]),
        (["II"], "Three.", {}, ["Three."]),
        (["I"], "This is one of ours.", {}, ["This is one of ours."]),
        (["Home"], "Read by Ann.", {}, ["Read by Ann."]),
    ],
)
@pytest.mark.parametrize("confidence", [1.0, 0.02])
def test_a_heading_is_lit_where_it_is_said(find, headings, said, starts, asides, confidence):
    assert find(headings, said, confidence=confidence) == (starts, asides)


@pytest.mark.parametrize(("said", "weight"), [("End of chapter one.", 2), ("", 0)])
def test_a_heading_that_was_only_forced_is_not_lit(find, said, weight):
    forced = Claim(0, np.array([[0, 7, 0.0, 0.5], [8, 10, 0.5, 3.9 if said else 0.9]]), weight, 2)
    assert find(["Chapter II"], said, forced) == ({}, [said] if said else [])


def test_a_spoken_numeral_is_lit(make_epub, samples, tiny, tmp_path, phrases_in):
    sound = np.concatenate(list(open_audio(samples / "orchard.opus").blocks()))
    rows = read_timed_words(samples / "orchard.words.tsv")
    start, end, _ = next(row for row in rows if row[2] == "One")
    pause = np.zeros(RATE)
    parts = [pause, sound[round(RATE * start) : round(RATE * end)], pause, sound[: round(RATE * rows[13][0]) - 2000]]
    soundfile.write(audio := tmp_path / "a.wav", np.concatenate(parts), RATE)
    book = make_epub(f"<h2>I</h2><p>{' '.join(row[2] for row in rows[:13])}</p>")
    make_read_along(str(book), [str(audio)], str(tmp_path / "out.epub"), lambda: tiny.align, False)
    text, _, start, _ = phrases_in(tmp_path / "out.epub")["text/part 0.xhtml"][0]
    assert (text, start) == ("I", pytest.approx(1, abs=0.2))
