import numpy as np
import pytest
import soundfile
import soxr

RATE = 16_000


@pytest.fixture(scope="session")
def pair(sound, script, truth, tmp_path_factory):
    """The lighthouse with its second and fourth sentences in a deeper voice, a sample of each, and the turns."""
    folder, parts, turns, rows = tmp_path_factory.mktemp("pair"), [], [], list(truth)
    for number, line in enumerate(script.read_text("utf-8").splitlines()):
        own, rows = rows[: len(line.split())], rows[len(line.split()) :]
        part = sound[0][round(RATE * max(own[0][1] - 0.15, 0)) : round(RATE * (own[-1][2] + 0.15))]
        start = sum(map(len, parts)) / RATE
        parts.append(soxr.resample(part, RATE, 1.4 * RATE) if number % 2 else part)
        turns.append((start, start + len(parts[-1]) / RATE, "low" if number % 2 else "high"))
    for name, samples in {"pair": np.concatenate(parts), "high": parts[0], "low": parts[3]}.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)
    rttm = (f"SPEAKER pair 1 {start:.2f} {end - start:.2f} <NA> <NA> {who} <NA> <NA>\n" for start, end, who in turns)
    (folder / "pair.rttm").write_text("".join(rttm))
    (folder / "pair.txt").write_text(" ".join(script.read_text("utf-8").split()))
    return folder
