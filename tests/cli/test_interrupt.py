"""Ctrl-C while the program is still importing."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, time

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Interrupter:
    def find_spec(self, name, *rest):
        if name == module and how == "in a finaliser":
            Finaliser()
            for _ in range(3000):
                time.sleep(0.01)
            print("it went on")
        elif name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("half loaded") if how == "as another error" else error

module, how = sys.argv.pop(1), sys.argv.pop(1)
sys.meta_path.insert(0, Interrupter())
from aligner.cli.main import main
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["plainly", "as another error", "in a finaliser"])
@pytest.mark.parametrize("module", ["click", "aligner.writers", "numpy", "torch"])
def test_there_is_no_traceback(samples, module, how):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, module, how, samples / "lighthouse.flac", "--model", "tiny"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    )
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "\nAborted!\n")
