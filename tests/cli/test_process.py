"""What the program does to a process that is its own."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import atexit, gc, sys, threading
from aligner.base.collector import resume_collections
from aligner.cli import main

def command(args):
    starting = gc.get_threshold()
    resume_collections()
    assert usual < gc.get_threshold() < starting and gc.get_freeze_count()
    atexit.register(print, "handler")
    threading.Timer(0.05, print, ["thread"]).start()
    exec(sys.argv[1])

usual, main._dispatch = gc.get_threshold(), command
main.main()
"""


@pytest.mark.parametrize(
    ("end", "status", "said"),
    [("sys.exit(0)", 0, ""), ("sys.exit(3)", 3, ""), ("sys.exit('why')", 1, "why"), ("1 / 0", 1, "by zero")],
)
def test_threads_handlers_and_output_finish_before_it_ends(end, status, said):
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run([sys.executable, "-c", PROGRAM, end], capture_output=True, text=True, env=buffered)
    assert (done.returncode, done.stdout) == (status, "thread\nhandler\n")
    assert done.stderr.strip().endswith(said)


@pytest.mark.parametrize(("folder", "expected"), [(".", "1"), ("absent", "None")])
def test_pytorch_is_asked_for_huge_pages_only_where_the_system_has_them(folder, expected):
    program = f"""
import os
from aligner.cli import main
os.environ.pop("THP_MEM_ALLOC_ENABLE", None)
main._HUGE_PAGES, main._dispatch = {folder!r}, lambda args: print(os.environ.get("THP_MEM_ALLOC_ENABLE"))
main.main()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == expected
