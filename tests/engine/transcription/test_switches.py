from pathlib import Path

import numpy as np
import pytest
import soundfile

from aligner.engine.model import load
from aligner.engine.transcription import mixed
from aligner.engine.transcription.switches import choose_by_phrase

GERMAN = Path(__file__).parents[4] / "shared/data/languages/de-005.opus"
HOME, PLAIN, LIKELY, UNCLEAR = [0, -9, -9], [-9, 0, -9], [-5, 0, -9], [-3, -1.5, -1]


@pytest.mark.parametrize(
    ("votes", "chosen"),
    [
        ([HOME, PLAIN, HOME], [0, 1, 0]),
        ([HOME, LIKELY, HOME], [0, 0, 0]),  # an accent
        ([HOME, LIKELY, UNCLEAR, LIKELY, HOME], [0, 1, 1, 1, 0]),
        ([PLAIN, HOME, LIKELY, HOME], [1, 0, 1, 0]),  # a language that is known to be spoken needs less
        ([UNCLEAR] * 9, [0] * 9),
    ],
)
def test_only_clear_sound_changes_the_language(votes, chosen):
    assert choose_by_phrase(np.array(votes, np.float32), np.full(len(votes), 40.0), 0).tolist() == chosen


def test_a_syllable_does_not():
    assert not choose_by_phrase(np.array([HOME, PLAIN, HOME], np.float32), np.array([40.0, 5, 40]), 0).any()


@pytest.mark.skipif(not GERMAN.exists(), reason="needs ../shared")
@pytest.mark.parametrize("as_turbo", [False, True])
def test_each_sentence_is_written_in_its_own_language(tiny, sound, as_turbo, monkeypatch):
    if as_turbo:  # whose phrases all sound English, unless each is encoded alone
        monkeypatch.setattr(load, "_DEEPEST_HEARD_IN_PARTS", 0)
        monkeypatch.setattr(mixed, "phrase_votes", None)
    english = sound[0][:52_800]
    both = np.concatenate([english, soundfile.read(GERMAN, dtype="float32")[0]])
    result, beside = tiny.align_many([(both, None), (english, "The old lighthouse stands at the end of the harbor.")])
    assert beside.verdict == "match"
    assert (result.language, result.lines[0].language, result.lines[-1].language) == ("de", "en", "de")
    assert len(result.lines) == 2 or as_turbo  # alone, the first German phrase is too short for tiny
    assert result.lines[0].text == "The old lighthouse stands at the end of the harbor."
    assert "zu bilden, die als" in result.lines[-1].text
    assert result.lines[0].end < 3.3 < result.lines[1].start


@pytest.mark.skipif(not GERMAN.exists(), reason="needs ../shared")
def test_a_phrase_whose_quick_vote_was_wrong_is_heard_again(tiny, sound, monkeypatch):
    def last_as_first(windows, phrases, plain=mixed.phrase_votes):
        votes = plain(windows, phrases)
        votes[-1] = votes[0]
        return votes

    monkeypatch.setattr(mixed, "phrase_votes", last_as_first)
    monkeypatch.setattr(mixed, "_MOST_UNEXPLAINED", 0)  # tiny spells out what larger models translate
    german = [soundfile.read(GERMAN.with_stem(name), dtype="float32")[0] for name in ("de-004", "de-005")]
    result = tiny.align(np.concatenate([sound[0][:110_000], *german]))
    assert (result.lines[0].language, result.lines[-1].language) == ("en", "de")
