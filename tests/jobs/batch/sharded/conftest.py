import csv
import io
import json
import os
import tarfile
from pathlib import Path

import pytest
import soundfile

from aligner.errors import AlignerError
from aligner.pipeline import Pipeline
from aligner.result import Alignment, Line, Word


@pytest.fixture(scope="package")
def clips(corpus):
    """The path and text of four sentences."""
    return [(path, path.with_suffix(".txt").read_text()) for path in sorted((corpus / "0").glob("*.wav"))]


class Bench:
    """Runs `align batch` in an empty folder, and writes small corpora there. `aligned` has the texts of each run."""

    def __init__(self, command):
        self._command, self.aligned, self.said = command, [], ""
        file = io.BytesIO()
        soundfile.write(file, [0.0, 0.5] * 8000, 16_000, format="FLAC")
        self.sound = file.getvalue()

    def run(self, arguments, program="batch"):
        self.aligned.clear()
        model = ["--model", "tiny", "--device", "cpu"] * (program == "batch")
        status, _, self.said = self._command(program, *arguments.split(), *model)
        return status

    def report(self, path="out/report.tsv"):
        with open(path, encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def errors(self):
        return {row["id"]: row["error"] for row in self.report() if row["error"]}

    def table(self, path="all.parquet"):
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pydict()

    def parquet(self, path, ids, options=None, **columns):
        pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        usual = {"id": list(ids), "audio": [{"bytes": self.sound, "path": None}] * len(ids)}
        usual["text"] = [f"Say {one}" for one in ids]
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        table = pa.table({name: cells for name, cells in (usual | columns).items() if cells is not None})
        pq.write_table(table, path, **options or {})

    def tar(self, path, ids, **more):
        with tarfile.open(path, "w") as archive:
            for one in ids:
                for extension, content in ({"flac": self.sound, "txt": f"Say {one}".encode()} | more).items():
                    header = tarfile.TarInfo(f"{one}.{extension}")
                    header.size = len(content)
                    archive.addfile(header, io.BytesIO(content))

    def lines(self, path, *rows):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        Path(path).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))


@pytest.fixture
def real(command, tiny, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr("aligner.api.Aligner", lambda **options: tiny)
    return Bench(command)


@pytest.fixture
def bench(real, monkeypatch):
    """As `real`, but the model reads each recording and only spreads its words evenly."""

    def evenly(request):
        try:
            duration_s = sum(len(samples) for _, samples in request.parts()) / 16_000
        except AlignerError as error:
            return error
        text = request.transcript.text if request.transcript else "Heard"
        real.aligned.append(text)
        step_s, words = duration_s / len(text.split()), []
        for i, word in enumerate(text.split()):
            at = text.index(word, words[-1].char_end if words else 0)
            words.append(Word(word, i * step_s, (i + 1) * step_s, 0.99, "aligned", at, at + len(word)))
        line = Line(text, 0.0, duration_s, 0, len(text))
        made_with = request.choices.made_with()
        return Alignment(request.recording.path, "en", duration_s, "match", made_with, text, tuple(words), (line,))

    def run(self, items):
        return [one if isinstance(one, AlignerError) else evenly(one) for one in items]

    monkeypatch.setattr(Pipeline, "run", run)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return real
