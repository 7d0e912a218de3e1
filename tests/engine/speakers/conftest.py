from dataclasses import dataclass

import numpy as np
import pytest
import soundfile
import soxr

RATE = 16_000


@dataclass
class Dialogue:
    """Turns are (speaker, text, word times). ANA is on the first channel of `voices`, and BO on the second."""

    voices: np.ndarray
    turns: list

    @property
    def stereo(self):
        return self.voices + self.voices[:, ::-1] / 8

    @property
    def mono(self):
        return self.voices.sum(1)

    @property
    def labelled(self):
        return "".join(f"{who}: {text}\n" for who, text, _ in self.turns)

    def textgrid(self, shift_s=lambda turn: 0):
        end = len(self.voices) / RATE + 30
        out = ['File type = "ooTextFile"', 'Object class = "TextGrid"', 0, end, "<exists>", 2]
        for name in ("ANA", "BO"):
            own = [(times + shift_s(i), text) for i, (who, text, times) in enumerate(self.turns) if who == name]
            out += ['"IntervalTier"', f'"{name}"', 0, end, len(own)]
            for times, text in own:
                out += [round(times[0, 0] - 0.05, 3), round(times[-1, 1] + 0.05, 3), f'"{text}"']
        return "\n".join(map(str, out))

    def errors(self, result):
        """[words, 2] in seconds, and the words, in the order of the turns."""
        lines = {line.text.removeprefix(f"{line.speaker}: "): line for line in result.lines}
        assert [lines[text].speaker for _, text, _ in self.turns] == [who for who, *_ in self.turns]
        spans = [range(lines[text].char_start, lines[text].char_end) for _, text, _ in self.turns]
        words = [word for span in spans for word in result.words if word.char_start in span and word.status != "note"]
        found = np.array([(word.start, word.end) for word in words], float)
        return abs(found - np.concatenate([times for *_, times in self.turns])), words


@pytest.fixture(scope="session")
def converse(samples):
    """From (speaker, line of the sample, number of words, start). BO is the sample's voice, slowed and deepened."""
    sound = soundfile.read(samples / "orchard.opus", dtype="float32")[0]
    lines = [line.split() for line in (samples / "orchard.txt").read_text().splitlines()]
    rows = np.loadtxt(samples / "orchard.words.tsv", usecols=(0, 1), encoding="utf-8")
    rows = np.split(rows, np.cumsum([len(line) for line in lines]))

    def converse(*plan, seconds):
        voices, turns = np.random.default_rng(0).normal(0, 3e-4, (RATE * seconds, 2)).astype(np.float32), []
        for who, line, n_words, start in plan:
            times, stretch = rows[line][:n_words], 1.2 if who == "BO" else 1
            piece = soxr.resample(sound[int(RATE * times[0, 0]) : int(RATE * times[-1, 1])], 1, stretch)
            voices[int(RATE * start) :][: len(piece), int(who == "BO")] += piece
            turns.append((who, " ".join(lines[line][:n_words]), (times - times[0, 0]) * stretch + start))
        return Dialogue(voices, turns)

    return converse


@pytest.fixture(scope="session")
def talk(converse):
    """BO makes a remark inside the first turn, and later starts before ANA has finished."""
    return converse(("ANA", 0, 9, 0.5), ("BO", 5, 3, 1.4), ("ANA", 2, 7, 4.8), ("BO", 3, 7, 6.6), seconds=11)
