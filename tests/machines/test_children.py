"""How many threads or child processes a batch gets on each kind of machine, and how they start on Windows."""

import os
import socket
import subprocess
from contextlib import closing
from operator import call
from types import SimpleNamespace

import pytest

from aligner.base import child, machine
from aligner.jobs.batch.parcels import Plan

GIB = 1 << 30
AS_ON_WINDOWS = """
import os, socket, sys, types
from aligner.base import child
child.sys = types.SimpleNamespace(platform="win32", stdin=sys.stdin)
def fromshare(shared):
    process, descriptor = map(int, shared.split())
    assert process == os.getpid()
    return socket.socket(fileno=descriptor)
socket.fromshare = fromshare
child.serve()
"""


@pytest.mark.parametrize(
    ("device", "n_cores", "memory", "has_many_items", "plan"),
    [
        ("cuda", 16, 128 * GIB, True, (16, True, 223)),
        ("cuda:1", 16, 8 * GIB, False, (15, False, 27)),
        ("cuda", 2, 12 * GIB, True, (1, False, 32)),
        ("cpu", 16, 128 * GIB, True, (4, True, 4)),
        ("cpu", 2, 8 * GIB, True, (1, False, 1)),
    ],
)
def test_the_plan_suits_the_machine(device, n_cores, memory, has_many_items, plan, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(n_cores))
    monkeypatch.setattr(machine, "memory_bytes", lambda: memory)
    assert Plan.of(device, has_many_items) == Plan(*plan)


@pytest.mark.parametrize(("visible", "expected"), [("0", True), ("", False), ("-1", False)])
def test_a_driver_is_the_sign_of_a_gpu(visible, expected, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.may_use_gpu("auto") == expected


@pytest.mark.parametrize(
    ("own", "limit"), [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")]
)
def test_a_container_s_limit_counts(own, limit, tmp_path, monkeypatch):
    for name, content in {"own": own, limit: "1000\n", "memory.max": "max\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    assert machine.memory_bytes() == 1000


@pytest.mark.parametrize(("quota", "n_cores"), [("250000 100000", 3), ("max 100000", 64)])
def test_so_does_its_quota_of_cores(quota, n_cores, tmp_path, monkeypatch):
    (tmp_path / "own").write_text("0::/job")
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "os", SimpleNamespace(environ={}, cpu_count=lambda: 64))
    assert machine.n_cores() == n_cores


def test_a_system_that_states_neither_affinity_nor_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "none")
    monkeypatch.setattr(machine, "os", SimpleNamespace(environ={}, cpu_count=lambda: 6))
    assert (machine.n_cores(), machine.memory_bytes()) == (6, 8 * GIB)


def test_windows_shares_the_socket_with_the_child(monkeypatch):
    ours, theirs = socket.socketpair()

    def start(command, creationflags, **options):
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], **options)

    windows = {"Popen": start, "CREATE_NEW_PROCESS_GROUP": 512}
    monkeypatch.setattr(child, "subprocess", SimpleNamespace(**vars(subprocess) | windows))
    monkeypatch.setattr(child, "sys", SimpleNamespace(**vars(child.sys) | {"platform": "win32"}))
    monkeypatch.setattr(child, "_PROGRAM", AS_ON_WINDOWS)
    monkeypatch.setattr(socket, "socketpair", lambda: (ours, theirs))
    monkeypatch.setattr(socket.socket, "share", lambda end, pid: b"%d %d" % (pid, end.fileno()), raising=False)
    with closing(child.Child()) as started:
        started.hold(call)
        assert started.call("__call__", os.getppid) == os.getpid()
