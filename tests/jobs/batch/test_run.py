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
from aligner.jobs.batch.run import Shard
from aligner.jobs.batch.store import Store


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def identities(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*.json")}


def times(result):
    return np.array([(word.start, word.end) for word in result.words], float).ravel()


@pytest.mark.model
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

    def faulty(requests, *rest):
        return 1 / 0 if any(one.recording.path.endswith("1.wav") for one in requests) else assemble(requests, *rest)

    monkeypatch.setattr("aligner.pipeline.assemble", faulty)
    assert run(corpus / "0", tmp_path).verdicts == {"match": 3, "failed": 1}
    assert "1.wav: internal error: ZeroDivisionError" in (tmp_path / "report.tsv").read_text()


@pytest.mark.parametrize("step", ["load", "save"])
def test_a_fault_in_loading_or_saving_stays_with_its_item(run, corpus, tmp_path, monkeypatch, step):
    sound = getattr(Store, step)
    monkeypatch.setattr(Store, step, lambda self, item, *rest: 1 / 0 if item.name == "1" else sound(self, item, *rest))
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


@pytest.mark.parametrize("changed", ["0.txt", "0.wav"])
@pytest.mark.parametrize("undone", [False, True])
def test_an_input_that_changes_during_its_alignment_is_done_again(
    run, tiny, corpus, tmp_path, monkeypatch, caplog, changed, undone
):
    """The change keeps the file's size and time, as `cp -p` of a silenced copy would."""
    folder = shutil.copytree(corpus / "0", tmp_path / "in", ignore=shutil.ignore_patterns("[23].*"))
    path, align = folder / changed, tiny.run
    first, status = path.read_bytes(), path.stat()

    def put(content):
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def meddling(requests):
        put(first.upper() if changed == "0.txt" else first[:-20_000] + bytes(20_000))
        results = align(requests)
        if undone:
            put(first)
        return results

    with monkeypatch.context() as patched:
        patched.setattr(tiny, "run", meddling)
        run(folder, tmp_path / "out")
    assert f"{changed} changed while it was being aligned" in caplog.text
    assert run(folder, tmp_path / "out").n_reused == 1
    assert Alignment.load(tmp_path / "out/0.json").text == (folder / "0.txt").read_text()
    assert run(folder, tmp_path / "out").n_reused == 2


@pytest.mark.parametrize("depth", [950, 1000, 100_000])
def test_a_deeply_nested_result_or_other_json_stays(run, corpus, tmp_path, depth):
    folder = shutil.copytree(corpus / "0", tmp_path / "in", ignore=shutil.ignore_patterns("[23].*"))
    run(folder, out := tmp_path / "out")
    nested = "[" * depth + "]" * depth
    whole = (out / "0.json").read_text().replace('"stamp"', f'"outputs": {nested}, "stamp"')
    (out / "0.json").write_text(whole)
    (out / "1.json").write_text(nested)
    assert run(folder, out).verdicts == {"failed": 2}
    assert ((out / "0.json").read_text(), (out / "1.json").read_text()) == (whole, nested)


def test_a_corpus_in_lj_speech_s_layout(run, corpus, tmp_path):
    wavs = shutil.copytree(corpus / "0", tmp_path / "voice/wavs", ignore=shutil.ignore_patterns("[23].*", "*.txt"))
    texts = [(corpus / f"0/{i}.txt").read_text() for i in range(2)]
    (wavs.parent / "metadata.csv").write_text("".join(f"{i}|as printed|{text}\n" for i, text in enumerate(texts)))
    assert run(wavs.parent / "metadata.csv", tmp_path / "out").verdicts == {"match": 2}
    assert [Alignment.load(tmp_path / f"out/{i}.json").text for i in range(2)] == texts
    assert run(wavs.parent, tmp_path / "out").n_reused == 2
    shutil.copy(corpus / "0/0.txt", wavs)
    assert run(wavs.parent, tmp_path / "out").verdicts == {"match": 1, "failed": 1}


def test_a_bad_first_item_does_not_load_the_model_for_a_finished_batch(corpus, run, tmp_path, monkeypatch):
    folder = shutil.copytree(corpus / "0", tmp_path / "in", ignore=shutil.ignore_patterns("[123].*"))
    (folder / "!.wav").touch()
    (folder / "!.txt").write_text("Nothing.")
    run(folder, tmp_path / "out")
    monkeypatch.setattr("aligner.api.Aligner", None)
    assert run(folder, tmp_path / "out").verdicts == {"failed": 1, "match": 1}
