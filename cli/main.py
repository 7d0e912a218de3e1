"""The entry point of the `align` program. It imports next to nothing, so that it handles Ctrl-C from the start."""

import atexit
import gc
import os
import signal
import sys
from types import FrameType

from aligner.base.collector import defer_collections

_HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage"  # PyTorch warns if it asks for them where there are none


def main(args: list[str] | None = None) -> None:
    """Run a command. With no `args`, this is the whole process, which will end with the command's status."""
    if args is not None:
        return _dispatch(args)
    # PyTorch's oneDNN keeps a plan for each of 1,024 shapes. They lie all over the heap, and it grows for hours.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "64")
    if os.path.isdir(_HUGE_PAGES):  # a large tensor then takes a few page faults, and not thousands
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    defer_collections()
    status: list[int] = []
    atexit.register(_leave, status)  # before any library's handler, so that it runs after them
    try:
        _dispatch_until_interrupted()
    except SystemExit as stop:
        if isinstance(stop.code, int):
            status.append(stop.code)
        raise


def _leave(status: list[int]) -> None:
    """End the process, if its status is known, without the half a second that Python takes to free PyTorch."""
    gc.unfreeze()  # should Python clear up after all, Triton would report frozen objects as leaks
    if not status:
        return
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):  # Python knows what to say of a stream that is full or closed
        return
    os._exit(status[0])


def _dispatch_until_interrupted() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return _dispatch(None)
    interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def pass_on(lost: "sys.UnraisableHookArgs") -> None:
        """Python prints what a finaliser or a callback from C raises, and goes on."""
        if not interrupted:
            sys.__unraisablehook__(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt):
            _interrupt_again()

    try:
        try:
            signal.signal(signal.SIGINT, interrupt)
            sys.unraisablehook = pass_on
            _dispatch(None)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # what is left is Python's own clearing up
    except SystemExit:
        raise
    except BaseException as error:
        # A library that is interrupted while it loads may raise any error.
        if not (interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        print("\nAborted!", file=sys.stderr)  # as click says it
        sys.exit(1)


def _dispatch(args: list[str] | None) -> None:
    from aligner.cli.dispatch import dispatch

    dispatch(args)


def _interrupt_again() -> None:
    import _thread
    import threading

    timer = threading.Timer(0.01, _thread.interrupt_main)
    timer.daemon = True
    timer.start()
