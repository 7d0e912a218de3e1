"""Recordings on which a transcription skips or loops, cut from our samples, with real whisper-tiny."""

import numpy as np
import pytest

RATE = 16_000


def sound(samples):
    return samples.astype(np.float32), np.zeros((0, 2))


def hush(seconds, level=3e-4):
    return sound(np.random.default_rng(0).normal(0, level, round(seconds * RATE)))


def joined(parts):
    """The parts' samples end to end, and their words' times there."""
    starts = np.cumsum([0, *(len(samples) for samples, _ in parts[:-1])]) / RATE
    times = [own + start for (_, own), start in zip(parts, starts, strict=True)]
    return np.concatenate([samples for samples, _ in parts]), np.concatenate(times)


def check(result, wanted):
    """97% of the words have both ends within 200 ms, and no aligned word is over 500 ms off."""
    off_s = np.abs(np.array([(word.start, word.end) for word in result.words], float) - wanted).max(1)
    assert np.mean(off_s <= 0.2) >= 0.97, off_s.round(2)
    assert not [word for word, off in zip(result.words, off_s, strict=True) if word.status == "aligned" and off > 0.5]


def test_a_line_said_15_times(tiny, short):
    samples, wanted = joined([short.cut(2)] * 15)
    result = tiny.align(samples, "\n".join([short.lines[2]] * 15))
    check(result, wanted)
    assert result.verdict == "match"


def test_one_word_16_times_at_uneven_gaps(tiny, short):
    word, gaps_s = short.cut(0, slice(2, 3), 0), np.random.default_rng(0).uniform(0.1, 0.9, 16)
    samples, wanted = joined([part for gap_s in gaps_s for part in (word, hush(gap_s))])
    check(tiny.align(samples, "lighthouse " * 16), wanted)


def test_a_line_that_is_broken_off_and_said_again_is_its_second_take(tiny, short):
    first, (abandoned, _) = short.cut(0), short.cut(1, slice(5), 0)
    samples, wanted = joined([first, hush(0.3), sound(abandoned), hush(0.6), short.cut(1), short.cut(2)])
    result = tiny.align(samples, "\n".join(short.lines[:3]))
    check(result, wanted)
    start = len(first[0]) / RATE + 0.3
    found = [(part.start, part.end) for part in result.untranscribed]
    np.testing.assert_allclose(found, [(start, start + len(abandoned) / RATE)], atol=0.2)


def test_very_quiet_speech_after_a_thump(tiny, short):
    t, speech = np.arange(RATE // 3) / RATE, 1e-3 * short.sound / np.abs(short.sound).max()
    thump = np.tanh(
        3 * (np.sin(2 * np.pi * 70 * t) + np.random.default_rng(0).normal(0, 0.3, len(t))) * np.exp(-15 * t)
    )
    samples, wanted = joined([sound(thump), hush(0.3, 1e-6), (speech, np.concatenate(short.times))])
    result = tiny.align(samples, "\n".join(short.lines))
    check(result, wanted)
    assert result.verdict == "match"


@pytest.mark.parametrize("language", ["fr", "ja"])
def test_lines_that_are_not_in_the_recordings_language_are_timed(tiny, short, language):
    check(tiny.align(short.sound, "\n".join(short.lines), language=language), np.concatenate(short.times))


def test_a_line_in_another_script_is_timed(tiny, short):
    lines = [*short.lines[:2], "Кэн зе боутс си ит сру зе фог?", short.lines[3]]
    check(tiny.align(short.sound, "\n".join(lines)), np.concatenate(short.times))


def test_a_second_voice_over_a_line_lowers_its_confidence(tiny, short, long):
    start, end = (round(RATE * s) for s in (short.times[1][0, 0], short.times[1][-1, 1]))
    other, mixed = long.cut(5)[0], short.sound.copy()
    mixed[start:end] += np.interp(0.8 * np.arange(end - start), np.arange(len(other)), other)  # a deeper voice
    under = np.repeat(np.arange(len(short.lines)) == 1, [len(times) for times in short.times])
    clean, overlaid = (
        np.array([word.confidence for word in tiny.align(samples, "\n".join(short.lines)).words])
        for samples in (short.sound, mixed)
    )
    assert 1 - overlaid[under].mean() > 10 * (1 - clean[under].mean())
    assert overlaid[under].mean() < overlaid[~under].mean()
    assert overlaid[~under].mean() > clean[~under].mean() - 0.05
