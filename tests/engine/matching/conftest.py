import numpy as np
import pytest
import soundfile


class Sample:
    def __init__(self, audio):
        self.sound = soundfile.read(audio, dtype="float32")[0]
        self.lines = audio.with_suffix(".txt").read_text().splitlines()
        rows = iter(np.loadtxt(audio.with_suffix(".words.tsv"), usecols=(0, 1), encoding="utf-8"))
        self.times = [np.array([next(rows) for _ in line.split()]) for line in self.lines]

    def cut(self, line, words=slice(None), margin_s=0.15):
        """The sound of some words of a line, and their times in it."""
        times = self.times[line][words]
        start, end = (round(16_000 * s) for s in (times[0, 0] - margin_s, times[-1, 1] + margin_s))
        return self.sound[start:end], times - start / 16_000


@pytest.fixture(scope="session")
def short(samples):
    return Sample(samples / "lighthouse.flac")


@pytest.fixture(scope="session")
def long(samples):
    return Sample(samples / "orchard.opus")


@pytest.fixture(scope="session")
def written_forms(samples):
    return Sample(samples / "forms.opus")
