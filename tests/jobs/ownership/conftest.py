"""Commands in an empty folder. A stand-in for the model times the words, since only the files matter here."""

import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aligner.cli.main import main
from aligner.formats.results.columns import with_times
from aligner.pipeline import Pipeline
from aligner.result import Alignment, Phone, Word
from aligner.serve.review.folder import Folder

RATE = 8000
TEXT = "The old lighthouse stands here.\nEvery evening the keeper climbs.\n"


def span_of(number):
    """Five words make a sentence, with a pause after it."""
    start = 0.5 + 0.4 * number + 0.6 * (number // 5)
    return round(start, 3), round(start + 0.4, 3)


def evenly(request):
    text, words = request.transcript.text, []
    for number, found in enumerate(re.finditer(r"\S+", text)):
        phones = (Phone("ə", *span_of(number)),) if request.lexicon else ()
        words.append(Word(found[0], *span_of(number), 0.99, "aligned", *found.span(), phones=phones))
    lines, recording = tuple(with_times(request.transcript.lines, words)), request.recording
    language, source = request.language or "en", request.transcript.source
    return Alignment(
        recording.path, language, recording.duration_hint, "match", {}, text, tuple(words), lines, (), source
    )


class Desk:
    """What a user does. `said` is what the last command wrote to standard error."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(arguments.split())
        self.said = self._capsys.readouterr().err
        assert status in (stopped.value.code, None), self.said

    def record(self, stem, pitch=2000, seconds=6):
        Path(stem).parent.mkdir(parents=True, exist_ok=True)
        samples = np.random.default_rng(0).normal(0, 1e-4, RATE * seconds)
        for start, end in map(span_of, range(10)):
            samples[round(RATE * start) : round(RATE * end)] += 0.3 * np.sin(pitch * np.arange(3200) / RATE)
        soundfile.write(f"{stem}.wav", samples, RATE)
        Path(f"{stem}.txt").write_text(TEXT)

    def touch(self, path):
        os.utime(path, ns=(0, os.stat(path).st_mtime_ns + 10**9))

    def reworded(self, path, word, flagged=True):
        """The result with another first word, of the same length."""
        stored = json.loads(Path(path).read_text("utf-8"))
        stored["words"][0] |= {"text": word} | ({"edited": True} if flagged else {})
        for record in (stored, stored["lines"][0]):
            record["text"] = word + record["text"][3:]
        return json.dumps(stored)

    def edit_in_editor(self, path, word):
        folder, name = Folder(Path(path).parent), Path(path).name
        folder.save(name, self.reworded(path, word).encode(), folder.open(name).version)

    def edit_by_hand(self, path, word):
        Path(path).write_text(self.reworded(path, word, flagged=False))

    def append(self, path, text):
        Path(path).write_bytes(Path(path).read_bytes() + text.encode() if Path(path).exists() else text.encode())

    def report(self, path="out/report.tsv"):
        with open(path, encoding="utf-8") as file:
            return {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys, pipeline):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.api.load_pipeline", lambda *args: pipeline)
    monkeypatch.setattr("aligner.api._latest", lambda *args: pipeline)
    monkeypatch.setattr(Pipeline, "run", lambda self, items: [evenly(one) for one in items])
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    desk = Desk(capsys)
    desk.record("in/a")
    return desk
