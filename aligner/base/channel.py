"""Send Python values between two processes, over a pair of sockets.

Arrays travel beside the pickle, uncopied by Python, and a whole message takes one system call. So a busy process
seldom needs the interpreter's lock, and there is no shared memory to run out of or to leave behind.
"""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_HEADER = struct.Struct("<QQ")  # the number of sizes and of bytes that follow: the sizes, the pickle, and its arrays
_PADDING = memoryview(bytes(16))  # each of those starts at a multiple of its length
_MOST_PARTS = 512  # of one call; Linux and macOS take 1,024


def send(end: socket.socket, value: object) -> None:
    """Send a value. Raises OSError if the other end is closed."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)
    views = [memoryview(pickled), *(buffer.raw() for buffer in buffers)]
    sizes = np.array([len(view) for view in views], np.int64)
    parts = [part for view in (memoryview(sizes.tobytes()), *views) for part in (view, _PADDING[: _slack(len(view))])]
    _write(end, [memoryview(_HEADER.pack(len(views), sum(map(len, parts)))), *filter(len, parts)])


def receive(end: socket.socket) -> Any:
    """Wait for a value, whose arrays share one block of memory. Raises OSError if the other end is closed."""
    n_views, n_bytes = _HEADER.unpack(_read(end, _HEADER.size))
    block, views, start = _read(end, n_bytes), [], 0
    for size in (8 * n_views, *np.frombuffer(block, np.int64, n_views).tolist()):
        views.append(block[start : start + size])
        start += size + _slack(size)
    return pickle.loads(views[1], buffers=views[2:])


def _slack(size: int) -> int:
    return -size % len(_PADDING)


def _write(end: socket.socket, parts: list[memoryview]) -> None:
    """Write the parts in as few calls as the system allows. Windows takes one at a time."""
    for first in range(0, len(parts), _MOST_PARTS):
        some = parts[first : first + _MOST_PARTS]
        n_sent = end.sendmsg(some) if hasattr(end, "sendmsg") else 0
        for part in some:
            if n_sent < len(part):
                end.sendall(part[n_sent:])
            n_sent = max(0, n_sent - len(part))


def _read(end: socket.socket, size: int) -> memoryview:
    block, done = np.empty(size, np.uint8).data, 0  # a bytearray would be zeroed first, under the interpreter's lock
    while done < size:
        if not (n_read := end.recv_into(block[done:], 0, socket.MSG_WAITALL)):
            raise ConnectionResetError("the other process has closed its end")
        done += n_read
    return block
