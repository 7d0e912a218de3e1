import ipaddress
import pickle
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from aligner import AlignerError
from aligner.corpus.items import Item
from aligner.jobs.batch.cluster import AlignParcels, _Crew, _crew
from aligner.jobs.batch.store import Store


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def look_at(process):
    """The command line of each process of a run, and every address that they listen on or talk to."""
    titles, addresses = {}, set()
    for child in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.Error):
            titles[child] = " ".join(child.cmdline())
            addresses |= {end.ip for one in child.net_connections() for end in (one.laddr, one.raddr) if end}
    return titles, addresses


def holds_model(process):
    with suppress(psutil.Error):
        return any("libtorch" in part.path for part in process.memory_maps())


@pytest.mark.model
@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")
@pytest.mark.skipif(psutil.cpu_count() < 2, reason="two workers need two cores")
def test_a_local_ray_keeps_to_loopback_and_outlives_a_worker(start, unbroken, tmp_path):
    process = start(tmp_path, "--ray")
    while process.poll() is None and not any(tmp_path.rglob("*.json")):
        time.sleep(0.02)
    titles, addresses = look_at(process)
    workers = [child for child, title in titles.items() if title.startswith("ray::MapWorker")]
    assert len(workers) >= 2
    next(filter(holds_model, workers)).kill()
    assert len(list(tmp_path.rglob("*.json"))) < len(list(unbroken.rglob("*.json")))

    assert addresses
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses)
    assert not any("dashboard/dashboard.py" in title for title in titles.values())
    messages = process.communicate()[1]
    assert process.returncode == 0, messages
    assert contents(tmp_path) == contents(unbroken)


def test_an_item_that_keeps_killing_its_worker_is_given_up(settings, tmp_path):
    items = [Item(name, name, problem="looked at") for name in "abc"]
    for key in ("7", "7-1"):
        (tmp_path / key).write_bytes(b"..")
    reply = AlignParcels(settings, Store(str(tmp_path)), str(tmp_path))({"key": "7", "parcel": pickle.dumps(items)})
    errors = [outcome.error.partition(",")[0] for outcome in pickle.loads(reply["reply"]).outcomes]
    assert errors == ["a: looked at", "b: its worker kept dying", "c: looked at"]


def test_a_worker_must_share_the_output_folder(settings, tmp_path):
    reply = AlignParcels(settings, Store(str(tmp_path)), str(tmp_path / "absent"))({"key": "0", "parcel": b""})
    assert "does not see this folder" in str(pickle.loads(reply["reply"]).error)


def test_one_model_for_each_gpu_or_group_of_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert _crew({"CPU": 64, "GPU": 8}, "auto").n_workers == 8
    assert _crew({"CPU": 16, "GPU": 2}, "auto", 3) == _Crew(6, 2, 0.3333)
    assert _crew({"CPU": 64, "GPU": 8}, "cpu").n_workers == 16
    assert [_crew({"CPU": n}, "auto").n_workers for n in (1, 2, 8)] == [1, 2, 2]
    with pytest.raises(AlignerError, match="no GPU"):
        _crew({"CPU": 8}, "cuda")


@pytest.mark.parametrize(("share", "caps"), [(0.0, []), (0.25, [0.25]), (1.0, [])])
def test_a_worker_keeps_to_its_share_of_a_gpu(settings, tmp_path, monkeypatch, share, caps):
    found = []
    monkeypatch.setattr("torch.cuda.set_per_process_memory_fraction", found.append)
    AlignParcels(settings, Store(str(tmp_path)), str(tmp_path), share)
    assert found == caps
