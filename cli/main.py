"""The entry point of the `align` program. It imports next to nothing, so that it handles Ctrl-C from the start."""

import os
import signal
import sys
from types import FrameType


def main(args: list[str] | None = None) -> None:
    """With no `args`, this is the whole process."""
    if args is None:
        # PyTorch's oneDNN keeps a plan for each of 1,024 shapes. They lie all over the heap, and it grows for hours.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
        os.environ.setdefault("LRU_CACHE_CAPACITY", "64")
    if args is not None or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return _dispatch(args)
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
