import csv
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from aligner.cli.dispatch import dispatch
from aligner.result import Alignment, Word
from aligner.text.transcript import Transcript

RATE = 22_050
PAUSES_S = {".": 0.6, ",": 0.25}


@pytest.fixture(scope="session")
def speak():
    """A result and its samples: a tone of 0.4 s for each word, and a pause after a mark. Brackets are notes."""

    def make(text, **changes):
        words, at = [], 0.5
        for found in re.finditer(r"\S+-\n\S+|\S*\w\S*", text):
            if found[0].startswith("[") or found[0].endswith(":"):
                words.append(Word(found[0], None, None, None, "note", *found.span()))
                continue
            words.append(Word(found[0], round(at, 3), round(at + 0.4, 3), 0.99, "aligned", *found.span()))
            at += 0.4 + PAUSES_S.get(found[0][-1], 0)
        times = np.arange(round(RATE * (at + 0.5))) / RATE
        samples = np.random.default_rng(0).normal(0, 1e-4, len(times))
        for word in (word for word in words if word.start):
            inside = slice(round(RATE * word.start), round(RATE * word.end))
            samples[inside] += 0.3 * np.sin(2000 * times[inside])
        lines = Transcript.plain(text).lines
        return replace(
            Alignment(None, "en", len(times) / RATE, "match", {}, text, tuple(words), lines), **changes
        ), samples

    return make


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(result, samples, name="talk"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{name}.wav", samples, RATE)
        replace(result, audio=f"{name}.wav").save(f"{name}.json")

    return write


@pytest.fixture
def cut(capsys):
    """Runs the command into out/, and gives the rows of its report."""

    def run(arguments="talk.json", status=0):
        with pytest.raises(SystemExit) as stop:
            dispatch(["clips", "-o", "out", *arguments.split()])
        run.said = capsys.readouterr().err
        assert stop.value.code == status, run.said
        with open("out/report.tsv", encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return run
