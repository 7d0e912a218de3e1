import os
import pickle
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from aligner.corpus.columns import Columns
from aligner.corpus.shards.find import find_shards
from aligner.corpus.shards.piece import pieces_of
from aligner.jobs.batch.cluster import AlignPieces
from aligner.jobs.batch.store import Store

IS_AT_LEISURE = find_spec("ray") and (Path(__file__).parents[5] / "shared").is_dir()
ON_RAY = pytest.param("--ray", marks=pytest.mark.skipif(not IS_AT_LEISURE, reason="it starts Ray twice, which is slow"))
LONGEST_S = 200
MAIN = "from aligner.cli.main import main; raise SystemExit(main())"
IN_PAIRS = "import aligner.engine.groups as groups; groups.limits_on = lambda device: (240, 2); "


@contextmanager
def running(option):
    """Run the batch, and kill it with its children at the end. It talks to a file, since a full pipe would stall it."""
    command = [sys.executable, "-c", MAIN if option else IN_PAIRS + MAIN, "batch", "in", "-o", "out"]
    command += ["--merge", "all.parquet", "--model", "tiny", "--device", "cpu", *option.split()]
    with open("said", "w") as said:
        run = psutil.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1", "RAY_ADDRESS": ""}, stderr=said)
    try:
        yield run
    finally:
        with suppress(psutil.Error):
            run.suspend()  # so that it starts no more children
            for child in run.children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
            run.kill()
        run.wait(LONGEST_S)
        print(Path("said").read_text())


@pytest.mark.parametrize("option", ["", ON_RAY])
def test_after_a_kill_a_rerun_gives_every_item_once(real, clips, option):
    ids = [f"{shard}-{row}" for shard in range(8) for row in range(2)]
    sounds, texts = zip(*[(path.read_bytes(), text) for path, text in clips[:2]], strict=True)
    for shard in range(8):
        real.parquet(f"in/{shard}.parquet", ids[2 * shard : 2 * shard + 2], audio=sounds, text=texts)
    with running(option) as run:
        deadline = time.monotonic() + LONGEST_S
        while not (done := {path: path.stat().st_ino for path in Path("out").glob("*.parquet")}):
            assert run.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert not os.path.exists("all.parquet")
    if option:
        with running(option) as run:
            assert run.wait(LONGEST_S) == 0
    else:
        assert real.run("in -o out --merge all.parquet") == 0
    assert real.table()["id"] == [row["id"] for row in real.report()] == ids
    assert all(path.stat().st_ino == inode for path, inode in done.items())
    assert sorted(os.listdir("out")) == [".align", *(f"{shard}.aligned.parquet" for shard in range(8)), "report.tsv"]


def test_on_ray_an_item_that_keeps_killing_its_worker_fails_alone(bench, settings, tmp_path):
    bench.parquet("in/0.parquet", "abc")
    (piece,) = pieces_of(*find_shards("in", Columns()))
    Path("7.piece").write_bytes(pickle.dumps(piece))
    for key in ("7", "7-1"):
        Path(key).write_text("..")
    AlignPieces(settings, Store(str(tmp_path / "out")), str(tmp_path))({"key": "7"})
    assert bench.table("out/0.aligned.parquet")["verdict"] == ["match", "failed", "match"]
