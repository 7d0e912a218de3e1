"""In hard sound any text can be forced in. Only the one that is there may be vouched for."""

import numpy as np
import pytest

RATE = 16_000
RIGHT = "The old lighthouse stands at the end of the harbor.\n"
RIGHT += "Every evening, the keeper climbs the stairs and lights the lamp."
WRONG = "Quarterly revenue exceeded every forecast of the board.\nNobody had expected such a result before the spring."


def in_a_hall(samples, rng):
    tail = rng.standard_normal(2 * RATE) * np.exp(-3.5 * np.arange(2 * RATE) / RATE)
    tail *= 4 / np.linalg.norm(tail)
    tail[0] = 1
    size = len(samples) + len(tail)
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(tail, size))[: len(samples)]


def in_noise(samples, rng):
    return samples + rng.normal(0, 2 * samples.std(), len(samples))


@pytest.mark.parametrize("spoil", [in_a_hall, in_noise])
def test_another_text_is_a_mismatch_and_its_own_is_not(tiny, sound, truth, spoil):
    samples = spoil(sound[0][: 8 * RATE], np.random.default_rng(0))
    samples = (samples / np.abs(samples).max()).astype(np.float32)
    wrong, right = tiny.align_many([(samples, WRONG), (samples, RIGHT)], language="en")
    assert wrong.verdict == "mismatch"
    assert not any(word.status == "aligned" or word.heard for word in wrong.words)
    assert right.verdict != "mismatch"
    assert [word.start for word in right.words] == pytest.approx([start for _, start, _ in truth[:21]], abs=0.25)
