import dataclasses
import pickle

import pytest

from aligner.records import quick_maker
from aligner.result import Word


def test_a_quickly_made_record_is_the_frozen_one():
    fields = ("word", 0.5, 1.0, 0.9, "aligned", 0, 4)
    word = quick_maker(Word)(*fields)
    assert type(word) is Word
    assert (word, hash(word), word.extra) == (Word(*fields), hash(Word(*fields)), None)
    assert pickle.loads(pickle.dumps(word)) == word
    with pytest.raises(dataclasses.FrozenInstanceError):
        word.start = 0
