import os
import subprocess
import sys

import pytest
import soundfile

from aligner.jobs.batch.run import run_batch
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store


@pytest.fixture(scope="package")
def corpus(samples, tmp_path_factory):
    """Each sentence of the lighthouse as a clip, in six folders."""
    folder = tmp_path_factory.mktemp("corpus")
    sound, rate = soundfile.read(samples / "lighthouse.flac")
    rows = [row.split("\t") for row in (samples / "lighthouse.words.tsv").read_text().splitlines()]
    for i, line in enumerate((samples / "lighthouse.txt").read_text().splitlines()):
        own, rows = rows[: len(line.split())], rows[len(line.split()) :]
        for copy in range(6):
            first, last = (round(rate * t) for t in (float(own[0][0]) - 0.1 - 0.02 * copy, float(own[-1][1]) + 0.1))
            (folder / str(copy)).mkdir(exist_ok=True)
            soundfile.write(folder / f"{copy}/{i}.wav", sound[first:last], rate)
            (folder / f"{copy}/{i}.txt").write_text(line)
    return folder


@pytest.fixture(scope="package")
def settings():
    return Settings({"model": "tiny", "device": "cpu", "timing": "calibrated", "precision": "auto"}, {})


@pytest.fixture(scope="package")
def start(corpus):
    """Starts `align batch` on the corpus, as a process with one thread for each model."""
    started = []

    def start(output, *options, **popen):
        command = [sys.executable, "-c", "from aligner.cli.main import main; main()", "batch", corpus, "-o", output]
        command += ["--model", "tiny", "--device", "cpu", *options]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "RAY_ADDRESS": ""}
        started.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **popen))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


@pytest.fixture(scope="package")
def unbroken(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    process = start(folder)
    assert process.wait() == 0, process.stderr.read()
    return folder


@pytest.fixture
def run(settings, tiny, monkeypatch):
    """Runs a batch in this process, on the model that is already loaded."""
    monkeypatch.setattr("aligner.api.Aligner", lambda **options: tiny)
    return lambda source, output, **options: run_batch(str(source), Store(str(output)), settings, **options)
