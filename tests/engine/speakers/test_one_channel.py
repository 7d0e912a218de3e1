from pathlib import Path

import numpy as np
import pytest
import soundfile

SHARED = Path(__file__).parents[4] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")


def test_tiers_time_both_voices_and_no_sure_word_is_wrong(tiny, talk):
    result = tiny.align(talk.mono, talk.textgrid())
    errors, words = talk.errors(result)
    assert (errors < 0.1).mean() > 0.85
    assert errors[[word.status == "aligned" for word in words]].max() < 0.2
    assert "unspoken" not in {word.status for word in words}
    assert not result.untranscribed


def test_an_interval_picks_its_take(tiny, converse):
    takes = converse(("ANA", 0, 5, 0.5), ("ANA", 0, 5, 3.5), ("BO", 3, 5, 6.5), seconds=9)
    for take in (0, 1):
        talk = type(takes)(takes.voices, [takes.turns[take], takes.turns[2]])
        result = tiny.align(takes.mono, talk.textgrid(), language="en")
        assert talk.errors(result)[0].max() < 0.2
        assert [round(gap.start) in (0, 1) for gap in result.untranscribed] == [take == 1]


@pytest.mark.parametrize(
    ("shift_s", "warning"),
    [(lambda turn: 2.6, "do not fit the recording"), (lambda turn: 20 * (turn == 2), "the times of 1 utterance")],
    ids=["all", "one"],
)
def test_wrong_times_are_ignored_with_a_warning(tiny, converse, caplog, shift_s, warning):
    talk = converse(("ANA", 0, 6, 0.5), ("BO", 3, 5, 3.2), ("ANA", 2, 6, 5.8), seconds=9)
    result = tiny.align(talk.mono, talk.textgrid(shift_s), language="en")
    assert warning in caplog.text
    assert talk.errors(result)[0].max() < 0.2


def test_a_result_does_not_depend_on_its_batch(tiny, talk, samples):
    items = [
        (talk.mono, talk.textgrid()),
        ("missing.wav", "a\nb"),
        (samples / "lighthouse.flac", samples / "lighthouse.txt"),
    ]
    first, error, last = tiny.align_many(items, on_error="yield", language="en")
    assert first == tiny.align(*items[0], language="en")
    assert "missing.wav" in str(error)
    assert (last.verdict, last.fillers, {line.language for line in last.lines}) == ("match", (), {None})


def held(vowel, n_samples):
    """The vowel drawn out, by overlapping grains that each continue the last one's waveform."""
    out, size, at = np.zeros(n_samples, np.float32), 400, 0
    for start in range(0, n_samples - size, size // 2):
        out[start : start + size] += vowel[at : at + size] * np.hanning(size)
        near = start * (len(vowel) - 2 * size) // n_samples
        at = near + np.correlate(vowel[near : near + size + 160], vowel[at + size // 2 :][:size], "valid").argmax()
    return out


def test_a_hesitation_is_reported_and_stays_out_of_the_words(tiny, converse):
    talk = converse(("ANA", 0, 9, 0.3), ("ANA", 2, 7, 4.6), seconds=8)
    sound = talk.mono
    sound[65_600:72_800] += 0.6 * held(sound[91_200:92_800], 7200)  # from "young"
    result = tiny.align(sound, talk.labelled, language="en")
    assert [(one.start, one.end) for one in result.fillers] == [pytest.approx((4.1, 4.55), abs=0.1)]
    assert talk.errors(result)[0].max() < 0.2
    assert result.verdict == "match"


@needs_shared
def test_real_hesitations(tiny):
    text = (SHARED / "real/spontaneous.txt").read_text().replace(" um ", " ").replace(" uh ", " ")
    result = tiny.align(SHARED / "real/spontaneous.opus", text)
    assert [one.start for one in result.fillers] == pytest.approx([8.05, 14.5, 22.9], abs=0.3)


@needs_shared
def test_each_line_has_its_language(tiny, samples):
    other = sorted((SHARED / "languages").glob("de*.txt"))[0]
    paths = samples / "lighthouse.flac", next(path for path in other.parent.glob(f"{other.stem}.*") if path != other)
    sound = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    result = tiny.align(sound, (samples / "lighthouse.txt").read_text() + other.read_text(), language="en")
    assert [line.language for line in result.lines] == ["en"] * 4 + ["de"]
