"""A child process that holds a copy of an object and calls its methods. It ends with its parent, however that ends."""

import _thread
import logging
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from logging.handlers import QueueHandler
from typing import Any

from aligner.base.channel import receive, send

_log = logging.getLogger("aligner")
_PROGRAM = f"from {__name__} import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_GRACE_S = 2.0  # for a child to remove what it has half written
_NICER = 10  # than the parent, which has to feed a model while its children fill the cores
_BUFFER_BYTES = 4 << 20  # the system may grant less


class ChildDied(Exception):
    """The process crashed or was killed."""


class Child:
    """A new interpreter, which imports only what the object needs. Raises OSError if none can be started."""

    def __init__(self) -> None:
        self._end, theirs = socket.socketpair()
        with theirs:
            try:
                with suppress(OSError):
                    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
                self._end.settimeout(None)
                self._process = _start(theirs)
            except BaseException:
                self._end.close()
                raise

    def hold(self, target: object) -> None:
        """Give the child its object, and wait until it is ready. Raises ChildDied."""
        self._ask((target, _log.getEffectiveLevel()))

    def call(self, method: str, *arguments: object) -> Any:
        """Return what the method returns, or raise what it raises or ChildDied. What it logs is logged here."""
        value, error, records = self._ask((method, arguments))
        for record in records:
            _log.handle(record)
        if error:
            raise error
        return value

    def interrupt(self) -> None:
        """Have the child stop, and any call that waits for it raise ChildDied. Any thread may do this."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Stop the child, and wait until it has gone."""
        self.interrupt()
        self._end.close()
        try:
            self._process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _ask(self, question: object) -> Any:
        try:
            send(self._end, question)
            return receive(self._end)
        except OSError:
            raise ChildDied from None


def _start(end: socket.socket) -> subprocess.Popen[bytes]:
    """Start a child at that end. It is in a group of its own, so that Ctrl-C reaches only the parent."""
    if getattr(sys, "frozen", False) or "python" not in os.path.basename(sys.executable or "").lower():
        raise OSError("Python is embedded in another program")
    command = [sys.executable, "-P", "-c", _PROGRAM]
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    if sys.platform == "win32":
        # A socket is not inherited there. It is shared with the id that the child states, which a launcher's is not.
        pipe, group = subprocess.PIPE, subprocess.CREATE_NEW_PROCESS_GROUP
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, creationflags=group)
        assert process.stdin and process.stdout
        with process.stdin, process.stdout:
            if (stated := process.stdout.readline().strip()).isdigit():
                process.stdin.write(end.share(int(stated)))
        return process
    nowhere = subprocess.DEVNULL
    # Not `start_new_session`: Linux's autogroups share the cores equally between sessions, whatever their priority.
    process = subprocess.Popen(command, stdin=end.fileno(), stdout=nowhere, env=environment, process_group=0)
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICER)
    return process


def _own_end() -> socket.socket:
    if sys.platform == "win32":
        print(os.getpid(), flush=True)
        return socket.fromshare(sys.stdin.buffer.read())
    return socket.socket(fileno=sys.stdin.fileno())


def serve() -> None:
    """Be the child: answer the parent's calls until it hangs up."""
    try:
        sys.unraisablehook = lambda lost: None  # the interruption may land in a finaliser
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
        if hasattr(signal, "SIGTTOU"):  # a terminal may stop a group that writes to it from the background
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        end = _own_end()
        end.settimeout(None)
        target, level = receive(end)
        records, calls = queue.SimpleQueue[logging.LogRecord](), queue.SimpleQueue[Any]()
        _log.setLevel(level)
        _log.addHandler(QueueHandler(records))
        threading.Thread(target=_listen, args=(end, calls), daemon=True).start()
        send(end, None)
        while call := calls.get():
            value = error = None
            try:
                value = getattr(target, call[0])(*call[1])
            except Exception as raised:
                error = raised
            send(end, (value, error, [records.get() for _ in range(records.qsize())]))
    finally:
        os._exit(0)


def _listen(end: socket.socket, calls: queue.SimpleQueue[Any]) -> None:
    """Pass on the parent's calls. When it hangs up or dies, interrupt the one that is running."""
    try:
        with suppress(OSError):
            while True:
                calls.put(receive(end))
    finally:
        _thread.interrupt_main()
        calls.put(None)
    time.sleep(_GRACE_S)
    os._exit(1)
