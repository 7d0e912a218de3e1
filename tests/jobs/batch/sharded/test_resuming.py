"""Damage costs only itself, and a rerun gives every item once."""

import gzip
import io
import json
import os
import pickle
import tarfile
from pathlib import Path

import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aligner.audio.read import open_audio
from aligner.corpus.sound import HeldFile
from aligner.jobs.batch.parcels import Plan
from aligner.pipeline import Pipeline

pq = pytest.importorskip("pyarrow.parquet")
ALL = "in -o out --merge all.parquet"


def spoil(path, at, n=16):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[:at] + b"\xff" * n + content[at + n :])


def test_damaged_rows_groups_and_shards_cost_nothing_else(bench):
    bench.parquet("in/0.parquet", "abc", audio=[bench.sound, b"no sound \0", None])
    bench.parquet("in/1.parquet", "defghi", {"row_group_size": 2})
    spoil("in/1.parquet", pq.read_metadata("in/1.parquet").row_group(1).column(1).dictionary_page_offset)
    Path("in/2.parquet").write_bytes(Path("in/0.parquet").read_bytes()[:-20])
    bench.parquet("in/3.parquet", "j")
    assert bench.run(ALL) == 1
    assert list(bench.errors()) == ["b", "c", "f", "g", "2"]
    assert bench.errors()["f"].startswith("in/1.parquet: row 3: its row group is damaged")
    table = bench.table()
    assert table["id"] == list("abcdefghij")
    assert [one for one, words in zip(table["id"], table["words"], strict=True) if words] == list("adehij")

    bench.parquet("in/0.parquet", "abc", audio=[bench.sound] * 3)
    assert (bench.run(ALL), bench.aligned) == (1, ["Say b", "Say c"])


@pytest.mark.parametrize("damage", ["header", "cut in a file", "cut between files", "no tar"])
def test_a_damaged_tar_gives_what_it_can_and_says_so(bench, damage):
    os.mkdir("in")
    bench.tar("in/0.tar", "abc")
    bench.tar("in/1.tar", "d")
    with tarfile.open("in/0.tar") as archive:
        at = archive.getmember("b.flac").offset
    if damage == "header":
        spoil("in/0.tar", at)
    else:
        os.truncate("in/0.tar", {"cut in a file": at + 600, "cut between files": at, "no tar": 100}[damage])
    assert bench.run(ALL) == 1
    assert "".join(text[-1] for text in bench.aligned) == {"header": "acd", "no tar": "d"}.get(damage, "ad")
    assert "damaged" in bench.errors()["0"]


def test_a_damaged_line_of_cuts_costs_only_itself(bench):
    Path("a.flac").write_bytes(bench.sound)
    span = {"start": 0, "duration": 1, "channel": 0}
    recording = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "a.flac"}]}
    cut = {"id": "c", **span, "recording": recording, "type": "MonoCut"}
    cut["supervisions"] = [{"id": "a", "recording_id": "r", **span, "text": "One"}]
    lines = ['{"id": ', json.dumps(cut), json.dumps(cut | {"id": "m", "type": "MixedCut"}), '{"type": "MonoCut"}', ""]
    Path("cuts.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode())[:-4])
    assert (bench.run("cuts.jsonl.gz -o out --merge all.parquet"), bench.aligned) == (1, ["One"])
    assert list(bench.errors()) == ["cuts:1", "m", "cuts:4", "cuts"]


def test_a_finished_shard_is_not_read_again_and_a_changed_one_costs_its_changed_rows(bench, monkeypatch):
    for number, ids in enumerate(("ab", "cd")):
        bench.parquet(f"in/{number}.parquet", ids)
    bench.run("in -o in --merge in/all.parquet")
    first = Path("in/all.parquet").read_bytes()
    with monkeypatch.context() as patched:
        patched.setattr("aligner.corpus.shards.parquet._chunks", lambda *arguments: 1 / 0)
        assert bench.run("in -o in --merge in/all.parquet") == 0
    assert ("4 items (4 done before)" in bench.said, Path("in/all.parquet").read_bytes()) == (True, first)
    bench.parquet("in/1.parquet", "cd", text=["Say c", "Other"], note=[1, 2])
    assert (bench.run("in -o in --merge in/all.parquet"), bench.aligned) == (0, ["Other"])
    assert bench.table("in/all.parquet")["note"] == [None, None, 1, 2]
    assert (bench.run("in -o in --language de"), len(bench.aligned)) == (0, 4)


def test_a_listed_recording_that_changes_is_aligned_again(bench):
    for name in "ab":
        Path(f"{name}.flac").write_bytes(bench.sound)
    bench.lines("in/wav.scp", "a a.flac", "b b.flac")
    bench.lines("in/text", "a One", "b Two")
    bench.run(ALL)
    written = os.stat("out/in.aligned.parquet").st_ino
    assert (bench.run(ALL), bench.aligned, os.stat("out/in.aligned.parquet").st_ino) == (0, [], written)
    os.utime("b.flac", (1, 1))
    assert (bench.run(ALL), bench.aligned) == (0, ["Two"])


def test_a_stopped_run_keeps_the_rows_of_an_unfinished_shard(bench, monkeypatch):
    ids = [f"n{i}" for i in range(100)]
    bench.parquet("in/0.parquet", ids)
    run = Pipeline.run

    def stopping(*arguments):
        if len(bench.aligned) > 70:
            raise KeyboardInterrupt
        return run(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(Pipeline, "run", stopping)
        assert bench.run(ALL) == 1
    assert (bench.run(ALL), bench.table()["id"]) == (0, ids)
    assert len(bench.aligned) < 70
    assert sorted(os.listdir("out")) == [".align", "0.aligned.parquet", "report.tsv"]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(sizes=st.lists(st.integers(0, 7), min_size=2, max_size=3), n_jobs=st.integers(1, 4))
def test_jobs_share_the_pieces_and_a_last_run_gathers_them(bench, monkeypatch, sizes, n_jobs):
    """Each example changes the last one's corpus, whose pieces must not linger."""
    monkeypatch.setattr("aligner.corpus.shards.piece.PIECE_ITEMS", 3)
    ids = [[f"{number}-{i}" for i in range(size)] for number, size in enumerate([1, *sizes, 0][:4])]
    for number, own in enumerate(ids):
        kinds = {"audio": pa_binary([bench.sound] * len(own)), "text": pa_binary([b"Hi"] * len(own)).cast("string")}
        bench.parquet(f"in/{number}.parquet", own, {"row_group_size": 2}, **kinds)
    shares = []
    for job in range(n_jobs):
        assert bench.run(f"in -o out --shard {job}/{n_jobs}") == 0
        shares += bench.report(f"out/report-{job}-of-{n_jobs}.tsv" if n_jobs > 1 else "out/report.tsv")
    every = [one for own in ids for one in own]
    assert sorted(row["id"] for row in shares) == every
    assert (bench.run(ALL), bench.aligned, bench.table()["id"]) == (0, [], every)
    assert sum(pq.read_metadata(path).num_rows for path in Path("out").glob("*.parquet")) == len(every)


def pa_binary(values):
    import pyarrow as pa

    return pa.array(values, pa.binary())


def test_no_input_and_no_changed_result_is_replaced(bench):
    bench.parquet("in/0.parquet", "a")
    assert (bench.run("in -o out --merge in/0.parquet"), "would replace a part of the corpus" in bench.said) == (
        1,
        True,
    )
    assert (bench.run("in -o out --format srt"), "see --merge" in bench.said) == (1, True)
    bench.run("in -o out")
    pq.write_table(pq.read_table("out/0.aligned.parquet").append_column("mine", [[1]]), "out/0.aligned.parquet")
    assert (bench.run("in -o out --language de"), "so it stays" in bench.said) == (1, True)
    assert bench.table("out/0.aligned.parquet")["mine"] == [1]


@pytest.mark.parametrize("in_memory", [True, False])
def test_held_sound_is_read_after_a_move_and_leaves_nothing(bench, monkeypatch, tmp_path, in_memory):
    if not in_memory:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    elif not hasattr(os, "memfd_create"):
        pytest.skip("there are no files in memory here")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    file = HeldFile(bench.sound, "row 1")
    moved = pickle.loads(pickle.dumps(open_audio(file).portable()))
    file.release()
    assert sum(map(len, moved.blocks())) == 16_000
    assert len(os.listdir(tmp_path)) == (0 if in_memory else 1)
    del moved
    assert os.listdir(tmp_path) == []


def test_children_give_what_threads_do_also_for_sound_that_the_model_must_read_itself(bench, monkeypatch):
    """As on a machine with a GPU and many cores."""
    os.mkdir("in")
    stereo = io.BytesIO()
    soundfile.write(stereo, [[0.0, 0.5]] * 16_000, 16_000, format="FLAC")
    bench.tar("in/0.tar", "abc", flac=stereo.getvalue())
    assert bench.run("in -o threads --merge threads.parquet --speaker A=1") == 0
    monkeypatch.setattr("aligner.base.machine.may_use_gpu", lambda device: True)
    monkeypatch.setattr("aligner.jobs.batch.worker.Plan.of", lambda *arguments: Plan(1, True, 2))
    assert bench.run(f"{ALL} --speaker A=1") == 0
    assert bench.table() == bench.table("threads.parquet")


def test_a_merged_file_costs_no_other_file(bench):
    bench.parquet("in/0.parquet", "a")
    bench.parquet("in/1.parquet", "b")
    other = Path("in/1.parquet").read_bytes()
    assert (bench.run("in/0.parquet -o out --merge in/1.parquet"), "is kept as" in bench.said) == (0, True)
    assert Path("in/1.parquet.bak").read_bytes() == other
    for merge in ("all.parquet", "all.jsonl"):
        for language in ("en", "de"):
            assert bench.run(f"in -o out --merge {merge} --language {language}") == 0
    assert list(Path().glob("*.bak*")) == []
    assert (bench.run("in -o out --merge out/0.aligned.parquet"), "choose another" in bench.said) == (1, True)
    assert len(bench.table("out/0.aligned.parquet")["result"]) == 1


def test_a_run_in_which_items_fail_loses_none_of_their_results(bench):
    Path("a.flac").write_bytes(bench.sound)
    bench.parquet("in/0.parquet", "ab", audio=["a.flac"] * 2, text=["One", None])
    assert bench.run(f"{ALL} --transcribe") == 0
    first = bench.table()
    assert bench.run(ALL) == 1
    os.rename("a.flac", "away")
    assert (bench.run(ALL), bench.table("out/0.aligned.parquet")["result"]) == (1, [None, None])
    os.rename("away", "a.flac")
    assert (bench.run(f"{ALL} --transcribe"), bench.aligned, bench.table()) == (0, [], first)


def test_rows_that_are_added_removed_or_moved_cost_no_others(bench, monkeypatch):
    monkeypatch.setattr("aligner.corpus.shards.piece.CHUNK_ITEMS", 2)
    for ids, new in (("abcdde", "abcdde"), ("abxedd", "x"), ("bxeddyz", "yz"), ("bxeddyzw", "w")):
        bench.parquet("in/0.parquet", ids)
        assert (bench.run(ALL), bench.aligned) == (0, [f"Say {one}" for one in new])
        assert bench.table()["aligned_text"] == [f"Say {one}" for one in ids]
    assert (bench.run(f"{ALL} --id-column text"), bench.aligned) == (0, [])
