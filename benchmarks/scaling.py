"""Time and peak memory of the whole command against the length of the audio.

    python benchmarks/scaling.py SHORT.flac LONG.flac [options of align]

Each recording has a .txt beside it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
from common import print_machine

print_machine()
for audio in map(Path, sys.argv[1:3]):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = ["align", audio, audio.with_suffix(".txt"), "-o", f"{folder}/result.json", *sys.argv[3:]]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    seconds, minutes = time.perf_counter() - start, soundfile.info(audio).duration / 60
    print(f"{minutes:.1f} min: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU),", end=" ")
    print(f"{usage.ru_maxrss / 1024:.0f} MB at the peak, exit status {os.waitstatus_to_exitcode(status)}", flush=True)
