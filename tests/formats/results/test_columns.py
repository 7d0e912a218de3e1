"""Results whose words and lines are made when they are first read."""

import copy
import pickle
from dataclasses import asdict, replace

import pytest

from aligner import Alignment, Line, Word
from aligner.formats.results.columns import WordColumns, line_at
from aligner.formats.results.packed import pack, unpack
from aligner.result import deferred, is_deferred

KNOWN = {"audio": None, "language": "en", "duration": 2.0, "verdict": "partial", "made_with": {}, "text": "Hi you\nall"}
WORDS = (
    Word("Hi", 0.1, 0.3, 0.9, "aligned", 0, 2),
    Word("you", 0.4, 0.6, 0.1, "uncertain", 3, 6, heard="Lou"),
    Word("all", None, None, 0.0, "unspoken", 7, 10),
)
WHOLE = Alignment(words=WORDS, lines=(Line("Hi you", 0.1, 0.6, 0, 6, "ANA"), Line("all", None, None, 7, 10)), **KNOWN)


@pytest.fixture
def result():
    typed = [replace(line, start=None, end=None) for line in WHOLE.lines]
    columns = ([getattr(word, name) for word in WORDS] for name in WordColumns._fields[2:])
    return deferred(WordColumns(WHOLE.text, typed, *columns).words_and_lines, KNOWN)


@pytest.mark.parametrize("use", [lambda one: one, replace, asdict, repr, Alignment.to_dict])
def test_it_is_the_result_that_the_constructor_makes(result, use):
    assert use(result) == use(WHOLE)


def test_its_lines_know_its_words_and_those_their_speakers(result):
    assert result.lines[0].words[1] is result.words[1]
    assert [word.speaker for word in result.words] == ["ANA", "ANA", None]
    assert not is_deferred(result)


@pytest.mark.parametrize("move", [copy.copy, copy.deepcopy, lambda one: unpack(pickle.loads(pickle.dumps(pack(one))))])
def test_it_moves_without_making_them(result, move):
    moved = move(result)
    assert not hasattr(moved, "word")
    assert is_deferred(result) and is_deferred(moved)
    assert moved == WHOLE


def test_a_lines_times_are_known_without_making_the_words(result):
    assert [line_at(result, row) for row in range(2)] == list(WHOLE.lines)
    assert is_deferred(result)
    assert line_at(WHOLE, 0) is WHOLE.lines[0]
