"""`--results`, with the stand-in for the model of test_follow.py."""

import json
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aligner.errors import AlignerError
from aligner.formats.epub.package import open_epub
from aligner.formats.results.origin import find_recording
from aligner.jobs.book.from_result import from_result
from aligner.jobs.book.run import make_read_along
from aligner.jobs.book.script import Script
from aligner.result import Alignment, Word

from .test_follow import RATE, STEP, WORDS, align, words_of

PAGES = [range(0, 6), range(6, 12)]


def sentence(number):
    return " ".join(WORDS[word] for word in words_of(number)).capitalize() + "."


def record(path, sentences, lead=1):
    numbers = [0] * lead + [number for one in sentences for number in (*words_of(one), 0)]
    soundfile.write(path, np.repeat(np.array(numbers, np.int16) * 8, STEP), RATE)


@pytest.fixture
def build(make_epub, phrases_in, tmp_path, monkeypatch):
    """Gives the file and the start of each sentence, by its text. With no `audio`, loading the model fails."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.jobs.book.write._encode", lambda recording, file, advance: None)
    record("one.wav", PAGES[0])
    record("two.wav", PAGES[1])

    def run(*audio, pages=None, results="kept", by_word=False, is_new=None):
        book = make_epub(*(f"<p>{' '.join(page)}</p>" for page in pages or [map(sentence, page) for page in PAGES]))
        load = (lambda: align) if (bool(audio) if is_new is None else is_new) else partial(pytest.fail, "it was loaded")
        run.listing = "\n".join(make_read_along(str(book), audio, "out.epub", load, by_word, results).listing)
        return {text: (file[5:8], start) for page in phrases_in("out.epub").values() for text, file, start, _ in page}

    return run


def delay(path, line, by_s=0.2):
    """Moves the start of a line's first word, as the editor does. Gives where the sentence should then start."""
    stored = json.loads(Path(path).read_text())
    word = next(word for word in stored["words"] if word["char_start"] == stored["lines"][line]["char_start"])
    word |= {"start": word["start"] + by_s, "edited": True}
    Path(path).write_text(json.dumps(stored))
    return pytest.approx(word["start"] - 0.05)


@pytest.mark.parametrize("by_word", [False, True])
def test_results_give_the_same_book_and_need_no_model_again(build, by_word):
    record("spare.wav", [400, *PAGES[1][:4]])
    audio = ("one.wav", "two.wav", "spare.wav")
    direct = build(*audio, results=None, by_word=by_word)
    assert build(*audio, by_word=by_word) == direct == build(by_word=by_word)
    assert build(*audio, by_word=by_word, is_new=False) == direct
    verdicts = {path.name: Alignment.load(path).verdict for path in Path("kept").iterdir()}
    assert verdicts == {"one.json": "match", "two.json": "match", "spare.json": "mismatch"}


def test_a_correction_plays_also_after_the_files_have_moved_and_the_book_has_changed(build):
    first = build("one.wav", "two.wav")
    start = delay("kept/two.json", 2)
    assert build() == first | {sentence(8): ("002", start)}

    os.renames("two.wav", "audio/second.wav")
    with pytest.raises(AlignerError, match=r"two.json: its recording two.wav is not there"):
        build()
    pages = [[sentence(n) for n in page] for page in PAGES]
    pages[1][2] = mended = pages[1][2].replace(WORDS[67], "mended")
    pages[1][4] = re.sub(r" (\w+ \w+ \w+\.)", lambda found: f". {found[1].capitalize()}", pages[1][4])
    pages[1][:2] = ["A new opening.", "And more.", pages[1][1]]
    found = build("audio", pages=pages, is_new=False)
    assert found.pop(mended) == ("002", start)
    assert {text: found.pop(text) for text in first if text in found} == {
        sentence(n): first[sentence(n)] for n in (*PAGES[0], 7, 9, 11)
    }
    assert [at for _, at in found.values()] == pytest.approx(
        [first[sentence(10)][1] + 0.4 * n for n in (0, 5)], abs=0.06
    )
    assert find_recording(Alignment.load("kept/two.json")).endswith("second.wav")


def test_a_chapter_or_a_sentence_of_one_long_file_is_recorded_again(build, caplog):
    record("all.wav", [*PAGES[0], *PAGES[1]])
    first = build("all.wav")
    start = delay("kept/all.json", 1)
    record("again.wav", [6, 7, 9, 10, 11], lead=5)
    record("patch.wav", [3])
    build("again.wav")
    found = build("patch.wav")
    assert "".join(found.get(sentence(n), "-")[0][-1] for n in range(12)) == "11121133-333"
    assert found[sentence(1)][1] == start and found[sentence(4)] == first[sentence(4)]
    assert "all.json: it has edits and is kept, but a later recording replaces it for 7 sentences" in caplog.text
    for name in ("again", "patch"):
        os.remove(f"kept/{name}.json")
    assert build() == first | {sentence(1): ("001", start)}


def test_a_file_that_is_recorded_anew_is_followed_again_and_its_corrections_are_set_aside(build, caplog):
    first = build("one.wav", "two.wav")
    start = delay("kept/one.json", 1)
    delay("kept/two.json", 1)
    before = Path("kept/two.json").read_bytes()
    record("two.wav", PAGES[1], lead=6)
    found = build(is_new=True)
    assert found[sentence(1)][1] == start and found[sentence(7)][1] == pytest.approx(first[sentence(7)][1] + 2)
    assert Path("kept/two.json.bak").read_bytes() == before and "kept as kept/two.json.bak" in caplog.text


def test_a_file_that_is_only_saved_in_another_way_keeps_its_corrections(build):
    build("one.wav", "two.wav")
    start = delay("kept/one.json", 1)
    soundfile.write("one.flac", *soundfile.read("one.wav", dtype="int16"))
    os.remove("one.wav")
    soundfile.write("two.wav", *soundfile.read("two.wav"), "PCM_24")
    assert build("one.flac", "two.wav")[sentence(1)][1] == start == build()[sentence(1)][1]
    assert sorted(os.listdir("kept")) == ["one.json", "two.json"]


def test_a_corrected_copy_is_preferred_and_nothing_that_may_hold_edits_is_touched(build):
    os.mkdir("kept")
    Path("kept/one.json").write_text('{"mine": true}')
    build("one.wav", "two.wav")
    Path("kept/copy.json").write_bytes(Path("kept/two.json").read_bytes())
    start = delay("kept/two.json", 1)
    assert build()[sentence(7)][1] == start
    delay("kept/copy.json", 2)
    with pytest.raises(AlignerError, match="both have edits"):
        build()
    Path("kept/copy.json").write_bytes(Path("kept/two.json").read_bytes()[:-20])
    before = {path: path.read_bytes() for path in Path("kept").iterdir()}
    with pytest.raises(AlignerError, match=r"copy.json: is not a JSON result, or is cut short"):
        build("two.wav")
    assert {path: path.read_bytes() for path in Path("kept").iterdir()} == before
    assert before[Path("kept/one.json")] == b'{"mine": true}'
    os.remove("kept/copy.json")
    with pytest.raises(AlignerError, match=r"one~2.json: it was made from another book"):
        build(pages=[map(sentence, range(50, 56)), map(sentence, PAGES[1])])


def test_an_empty_result_never_costs_a_chapter_unnoticed(build, caplog):
    first = build("one.wav", "two.wav")
    Path("kept/two.json").write_text("")
    with pytest.raises(AlignerError, match=r"two.json: it is empty; give its recording"):
        build()
    assert (build("two.wav"), sorted(os.listdir("kept"))) == (first, ["one.json", "two.json"])
    replace(Alignment.load("kept/two.json"), text="", words=(), lines=()).save("kept/two.json")
    assert len(build()) == len(PAGES[0])
    assert "two.json: it times no sentence of the book, so two.wav is left out" in caplog.text


def test_a_sentence_that_was_missed_is_in_the_result_and_plays_once_it_is_timed(build):
    record("one.wav", [0, 1, 300, 3, 4, 5])
    assert sentence(2) not in build("one.wav")
    result = Alignment.load("kept/one.json")
    assert result.lines[2].text == sentence(2) and result.lines[2].start is None
    at = result.untranscribed[0].start
    words = list(result.words)
    words[16:24] = [replace(x, start=at + 0.4 * n, end=at + 0.4 * n + 0.4) for n, x in enumerate(words[16:24])]
    replace(result, words=tuple(words), untranscribed=()).save("kept/one.json")
    assert build()[sentence(2)][1] == pytest.approx(at - 0.05)


def test_a_line_that_a_person_adds_plays_only_if_the_book_has_it(build):
    first = build("one.wav")
    stored = json.loads(Path("kept/one.json").read_text())
    for number in (0, 3, 5):  # as if each had been removed and typed again, the last with other words
        del stored["lines"][number]["book"]
    for word in stored["words"][-8:]:
        stored["text"] = stored["text"].replace(word["text"], other := "z" * len(word["text"]))
        word["text"] = other
    Path("kept/one.json").write_text(json.dumps(stored))
    assert build() == {text: first[text] for text in map(sentence, range(5))}
    assert "zzzzzz zzzzzz" in build.listing.partition("Speech passed over")[2]


def test_another_chapter_under_the_same_name_takes_no_results_place(build):
    build("one.wav")
    os.replace("two.wav", "one.wav")
    with pytest.raises(AlignerError, match=r"one.json: its recording one.wav is not there, or is another now"):
        build("one.wav")
    assert Alignment.load("kept/one.json").lines[0].text == sentence(0)


@pytest.mark.parametrize("results", [None, "kept"])
def test_the_unread_half_of_a_long_sentence_is_listed_and_not_lit(build, results):
    page = [*map(sentence, PAGES[0])]
    page[2] = f"{page[2][:-1]}, {sentence(90).lower()}"
    assert set(build("one.wav", pages=[page], results=results)) == {*page[:2], f"{sentence(2)[:-1]},", *page[3:]}
    assert f"part of a sentence: {sentence(90).lower()!r}" in build.listing.replace('"', "'")


EDITS = st.lists(st.tuples(st.sampled_from(["respell", "remove", "double", "split"]), st.integers(0, 47)), max_size=12)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(EDITS)
def test_however_a_result_is_reworded_each_sentence_keeps_its_own_times(build, edits):
    if not os.path.exists("kept"):
        build("one.wav")
    result, kinds = Alignment.load("kept/one.json"), {at: kind for kind, at in edits}
    text, words, lines, spans = "", [], [], {}
    for number, line in enumerate(result.lines):
        lines.append(replace(line, char_start=len(text)))
        for at, word in enumerate(line.words, 8 * number):
            middle = (word.start + word.end) / 2
            if kinds.get(at) == "split":
                lines.append(replace(line, char_start=len(text)))
            parts = {
                "respell": [("other", word.start, word.end)],
                "remove": [],
                "double": [(word.text, word.start, middle), ("more", middle, word.end)],
            }
            for typed, start, end in parts.get(kinds.get(at), [(word.text, word.start, word.end)]):
                words.append(Word(typed, start, end, 1, "aligned", len(text), len(text) + len(typed)))
                text += f"{typed} "
                spans[number] = spans.get(number, [start])[0], end
    ends = [*(line.char_start for line in lines[1:]), len(text)]
    lines = [replace(line, char_end=end) for line, end in zip(lines, ends, strict=True)]
    with open_epub("book.epub", "book") as book:
        claims = from_result(replace(result, text=text, words=tuple(words), lines=tuple(lines)), Script.of(book))[
            0
        ].claims
    assert {claim.sentence: (claim.start, claim.end) for claim in claims} == spans
    assert all((np.diff(claim.words[:, 2:].ravel()) >= 0).all() for claim in claims)


def test_a_read_along_that_was_changed_by_hand_is_kept(build):
    build("one.wav")
    build("two.wav")
    assert not list(Path().glob("*.bak*"))
    Path("out.epub").write_bytes(polished := Path("out.epub").read_bytes() + b"by hand")
    build()
    assert Path("out.epub.bak").read_bytes() == polished
