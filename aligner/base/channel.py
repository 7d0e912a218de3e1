"""Send Python values between two processes, over a pair of sockets.

Arrays travel beside the pickle, uncopied by Python, and a whole message arrives in one system call. So a busy receiver
seldom needs the interpreter's lock, and there is no shared memory to run out of or to leave behind.
"""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_HEADER = struct.Struct("<QQ")  # the bytes of the arrays, and of the pickle that follows them
_ALIGNMENT = 16


def send(end: socket.socket, value: object) -> None:
    """Send a value. Raises OSError if the other end is closed."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)
    views, spans, size = [buffer.raw() for buffer in buffers], [], 0
    parts: list[bytes | memoryview] = []
    for view in views:
        spans.append((size, size + len(view)))
        padding = bytes(-len(view) % _ALIGNMENT)
        parts += (view, padding)
        size += len(view) + len(padding)
    tail = pickle.dumps((spans, pickled))
    if not parts:
        return end.sendall(_HEADER.pack(0, len(tail)) + tail)
    for part in filter(len, (_HEADER.pack(size, len(tail)), *parts, tail)):
        end.sendall(part)


def receive(end: socket.socket) -> Any:
    """Wait for a value, whose arrays share one block of memory. Raises OSError if the other end is closed."""
    size, n_pickled = _HEADER.unpack(_read(end, _HEADER.size))
    block = _read(end, size + n_pickled)
    spans, pickled = pickle.loads(block[size:])
    return pickle.loads(pickled, buffers=[block[start:stop] for start, stop in spans])


def _read(end: socket.socket, size: int) -> memoryview:
    block, done = np.empty(size, np.uint8).data, 0  # a bytearray would be zeroed first, under the interpreter's lock
    while done < size:
        if not (n_read := end.recv_into(block[done:], 0, socket.MSG_WAITALL)):
            raise ConnectionResetError("the other process has closed its end")
        done += n_read
    return block
