import numpy as np
import pytest

from aligner.engine.model.script import MAX_TOKENS
from aligner.engine.model.vocabulary import vocabulary_of
from aligner.engine.transcription.decoded import Decoded
from aligner.engine.transcription.decoded_words import DecodedWords


def words_of(texts, kept, n_frames):
    decoded = [Decoded(text, -np.arange(len(text), dtype=np.float32), 0.0) for text in texts]
    return DecodedWords.of(decoded, np.array(kept, int), np.array(n_frames), vocabulary_of(51_865))


def test_a_word_keeps_the_signs_before_it_and_its_mark_counts_only_in_the_mean():
    words = words_of([" Yes,  - no.", " skipped", "你好"], [0, 2], [50, 50, 50])
    assert words.window.tolist() == [0, 0, 2]
    assert words.typed.tolist() == [" Yes,", "  - no.", "你好"]
    assert words.log_prob.tolist() == pytest.approx([-2.5, -10, -0.5])
    assert words.least_log_prob.tolist() == [-3, -10, -1]


def test_each_window_keeps_as_many_words_as_it_has_frames_and_room_for_tokens():
    words = words_of([" a" * 500, " a b c", " a b c"], [0, 1, 2], [1500, 2, 1500])
    assert np.bincount(words.window).tolist() == [MAX_TOKENS, 2, 3]


def test_no_window_gives_no_words():
    assert not len(words_of([" a"], [], [50]))
