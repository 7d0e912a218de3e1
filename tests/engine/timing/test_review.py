import numpy as np
import pytest

from aligner.engine.policy import Policy
from aligner.engine.timing.review import with_whole_sentences
from aligner.engine.timing.tables import PlacedWords, TimedWords
from aligner.engine.words import Words
from aligner.text.transcript import Transcript


@pytest.mark.parametrize(
    ("text", "times", "mended"),
    [
        ("Yes. Do you want", [0, 1, 1, 1.04, 1.04, 1.06, 5, 5.4], [0, 1, 4.94, 4.98, 4.98, 5, 5, 5.4]),
        ("I want it. Yes", [0, 0.2, 0.2, 1, 5, 5.02, 5.02, 5.4], [0, 0.2, 0.2, 1, 1, 1.02, 5.02, 5.4]),
        ("Yes. Do you want", [0, 1, 1, 1.2, 1.2, 1.4, 5, 5.4], None),  # said, and then a pause
        ("Yes, I do. Good", [0, 1, 1, 1.02, 1.02, 1.04, 5, 5.4], None),  # the pause is between sentences
    ],
)
def test_squeezed_words_join_their_sentence_across_a_pause(text, times, mended):
    words, rows = Words.of([Transcript.plain(text)]), np.arange(4)
    placed = vars(PlacedWords.unguided(rows * 0, words.spelling, words.spelling)) | {"word": rows}
    timed = TimedWords(
        **placed,
        times=np.reshape(times, (-1, 2)),
        confidence=np.ones(4),
        by_decoder=np.ones(4),
        heard=np.full(4, None),
        scores={},
    )
    found = with_whole_sentences(timed, words, Policy())
    assert found.times.ravel() == pytest.approx(mended or times)
    assert (found.confidence == 1).tolist() == (found.times == timed.times).all(1).tolist()
