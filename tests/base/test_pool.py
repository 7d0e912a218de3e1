"""Calls in threads and in child processes. The objects are the standard library's, which a child can import."""

import io
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from operator import call
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.channel import receive, send
from aligner.base.child import ChildDied
from aligner.base.pool import Pool

PARENT = """
import operator
from aligner.base.pool import Pool
work = '''
import os, time
try:
    os.write(2, b"working\\\\n")
    [time.sleep(0.01) for _ in range(6000)]
finally:
    os.write(2, b"tidied\\\\n")
'''
pool = Pool(operator.call, 1, True)
try:
    pool.submit("__call__", exec, work, {}).result()
except KeyboardInterrupt:
    pool.close()
"""


@given(st.lists(st.tuples(st.sampled_from(["u1", "i2", "f4", "f8"]), st.integers(0, 100_000)), max_size=4), st.text())
def test_values_arrive_as_they_were_sent(kinds, text):
    arrays = [np.arange(size).astype(kind) for kind, size in kinds]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        threading.Thread(target=send, args=(theirs, (text, arrays))).start()
        words, found = receive(ours)
    assert words == text
    assert [(one.dtype, one.tobytes()) for one in found] == [(one.dtype, one.tobytes()) for one in arrays]
    assert all(one.flags.carray for one in found)


@pytest.mark.parametrize("most_bytes", [None, 0, 100, 10**9])
def test_many_arrays_arrive_however_little_one_call_sends(most_bytes):
    """Windows has no `sendmsg`, and a signal may cut one short."""
    arrays = [np.arange(size) for size in range(700)]
    ours, theirs = socket.socketpair()
    end = SimpleNamespace(sendall=theirs.sendall)
    if most_bytes is not None:
        end.sendmsg = lambda parts: theirs.send(b"".join(parts)[:most_bytes])
    with ours, theirs:
        threading.Thread(target=send, args=(end, arrays)).start()
        assert [one.tolist() for one in receive(ours)] == [one.tolist() for one in arrays]


def test_a_child_answers_logs_and_is_replaced_when_it_dies(caplog):
    with closing(Pool(call, 1, in_children=True)) as pool:
        ask = partial(pool.submit, "__call__")
        first = ask(os.getpid).result()
        ask(logging.getLogger("aligner").warning, "%s is damaged", "a.wav").result()
        assert caplog.messages == ["a.wav is damaged"]
        assert isinstance(ask(int, "x").exception(), ValueError)
        assert isinstance(ask(os._exit, 1).exception(), ChildDied)
        second = ask(os.getpid).result()
    assert len({first, second, os.getpid()}) == 3
    assert not any(map(psutil.pid_exists, (first, second)))


@pytest.mark.parametrize("program", ["absent/python", "python", "editor"])
def test_the_threads_work_where_no_child_starts(program, tmp_path, monkeypatch):
    for name, line in {"python": "exit 1", "editor": "touch $0.opened"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / program))
    with closing(Pool(call, 1, in_children=True)) as pool:
        assert pool.submit("__call__", os.getpid).result() == os.getpid()
    assert not (tmp_path / "editor.opened").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX priorities")
def test_a_child_gives_way_to_its_parent_and_no_terminal_stops_it():
    with closing(Pool(call, 1, in_children=True)) as pool:
        ask = partial(pool.submit, "__call__")
        assert ask(os.nice, 0).result() == min(19, os.nice(0) + 10)
        assert ask(os.getsid, 0).result() == os.getsid(0)
        assert ask(os.getpgid, 0).result() != os.getpgid(0)
        assert ask(signal.getsignal, signal.SIGTTOU).result() == signal.SIG_IGN


def test_urgent_calls_go_first():
    gate, done = threading.Event(), io.StringIO()
    with closing(Pool(call, 1, in_children=False)) as pool:
        pool.submit("__call__", gate.wait, urgent=True)
        replies = [pool.submit("__call__", done.write, name, urgent=name.isupper()) for name in "aBcD"]
        gate.set()
        assert all(reply.result() for reply in replies)
    assert done.getvalue() == "BDac"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_child_tidies_up_and_ends_with_its_parent(stop):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", PARENT]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c, process_group=0
    ) as parent:
        assert parent.stderr.readline() == "working\n"
        os.killpg(parent.pid, getattr(signal, stop))  # as a terminal does
        assert parent.communicate(timeout=30)[1] == "tidied\n"  # the pipe ends only when the child has gone too


def test_an_object_that_cannot_be_sent_is_served_by_the_thread():
    with closing(Pool(lambda: os.getpid(), 1, True)) as pool:
        assert pool.submit("__call__").result(timeout=30) == os.getpid()
