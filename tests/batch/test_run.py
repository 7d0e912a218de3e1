import errno
import json
import os
import random
import shutil
import signal
import time

import numpy as np
import pytest

from aligner import AlignerError, Alignment
from aligner.batch.run import Shard


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def identities(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*.json")}


def times(result):
    return np.array([(word.start, word.end) for word in result.words], float).ravel()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_where_it_was(start, unbroken, tmp_path, stop):
    # A shell's background job inherits SIGINT as ignored.
    process = start(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while process.poll() is None and not any(tmp_path.rglob("*.json")):
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    finished = identities(tmp_path)
    assert 0 < len(finished) < len(identities(unbroken))
    assert all(Alignment.load(path).words for path in finished)

    again = start(tmp_path)
    assert f"({len(finished)} done before)" in again.communicate()[1]
    assert again.returncode == 0
    assert identities(tmp_path).items() >= finished.items()
    assert contents(tmp_path) == contents(unbroken)


def test_results_equal_those_of_single_files_in_any_order(run, tiny, corpus, tmp_path):
    clips = random.Random(0).sample(sorted(corpus.rglob("*.wav")), 8)
    rows = [{"id": i, "audio": str(clip), "text": clip.with_suffix(".txt").read_text()} for i, clip in enumerate(clips)]
    (tmp_path / "list.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run(tmp_path / "list.jsonl", tmp_path)
    for row in rows:
        alone = tiny.align(row["audio"], row["text"])
        assert times(Alignment.load(tmp_path / f"{row['id']}.json")) == pytest.approx(times(alone), abs=0.0101)


def test_a_rerun_redoes_only_what_changed(run, corpus, tmp_path):
    folder = shutil.copytree(corpus / "0", tmp_path / "in")
    run(folder, folder)
    before = identities(folder)
    (folder / "0.txt").write_text("The old lighthouse stands at the end of the harbour.")
    shutil.copy(corpus / "1/1.wav", folder)
    os.utime(folder / "2.txt")
    assert run(folder, folder).n_reused == 2
    assert {path.name for path, _ in identities(folder).items() - before.items()} == {"0.json", "1.json"}


def test_shards_make_the_whole(run, corpus, tmp_path):
    for index in (1, 2):
        assert run(corpus / "0", tmp_path, shard=Shard(index, 2)).verdicts == {"match": 2}
    assert run(corpus / "0", tmp_path).n_reused == 4
    assert {path.name for path in tmp_path.glob("*.tsv")} == {"report-1-of-2.tsv", "report-2-of-2.tsv", "report.tsv"}


def test_a_full_disk_stops_the_run_and_leaves_no_part(run, corpus, tmp_path, monkeypatch):
    room = iter(range(2))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        with pytest.raises(AlignerError, match=r"2\.json: cannot be written: the disk is full"):
            run(corpus / "0", tmp_path)
    assert sorted(contents(tmp_path)) == ["0.json", "1.json"]
    assert run(corpus / "0", tmp_path).n_reused == 2


def test_a_fault_inside_the_pipeline_stays_with_its_item(run, corpus, tmp_path, monkeypatch):
    from aligner.pipeline import assemble

    def faulty(jobs, *rest):
        return 1 / 0 if any(job.recording.path.endswith("1.wav") for job in jobs) else assemble(jobs, *rest)

    monkeypatch.setattr("aligner.pipeline.assemble", faulty)
    assert run(corpus / "0", tmp_path).verdicts == {"match": 3, "failed": 1}
    assert "1.wav: internal error: ZeroDivisionError" in (tmp_path / "report.tsv").read_text()


def test_parts_of_a_recording_and_their_languages(run, samples, tmp_path):
    row = {"audio_filepath": str(samples / "lighthouse.flac"), "text": "Can the boats see it through the fog?"}
    words = [line.split("\t") for line in (samples / "lighthouse.words.tsv").read_text().splitlines()][21:29]
    row |= {"offset": float(words[0][0]) - 0.3, "duration": float(words[-1][1]) - float(words[0][0]) + 0.5}
    rows = [row | {"id": "a", "locale": "rw"}, row | {"id": "b", "language": "rw"}]
    (tmp_path / "list.json").write_text("\n".join(map(json.dumps, rows)))
    assert run(tmp_path / "list.json", tmp_path).verdicts == {"match": 1, "failed": 1}
    result = Alignment.load(tmp_path / "a.json")
    starts = [result.extra["batch"]["offset"] + word.start for word in result.words]
    assert starts == pytest.approx([float(word[0]) for word in words], abs=0.12)
    assert "list.json: line 2: unknown language 'rw'" in (tmp_path / "report.tsv").read_text()
