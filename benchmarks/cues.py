"""An hour's cues and files in the page, beside Python's: `python benchmarks/cues.py FOLDER [--hours H]`.

FOLDER holds clips with timed words, which are joined into one result. The page lays out all cues after each edit.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from readings import read_sentences, reference_result

from aligner.editor.build import asset
from aligner.editor.linking import link
from aligner.editor.rules import rules_for

sys.path.append(str(Path(__file__).parents[1] / "tests/editor/browser"))
import driver

FORMATS = ("srt", "vtt", "textgrid")
N_RUNS = 15
STOPWATCH = """import { Formats } from "./formats/formats.js";
const [rules, stored, names, nRuns] = JSON.parse(arguments[0]);
const formats = new Formats(rules);
const timed = (job) => Array.from({ length: nRuns }, () => {
  const start = performance.now();
  job();
  return performance.now() - start;
});
return [timed(() => formats.layout(stored)), ...names.map((name) => timed(() => formats.write(stored, name)))];"""


def report(who: str, names: tuple[str, ...], times_ms: list[list[float]]) -> None:
    pairs = zip(names, times_ms, strict=True)
    figures = (f"{name} {statistics.median(ms):.0f} ms (first {ms[0]:.0f}, best {min(ms):.0f})" for name, ms in pairs)
    print(f"{who}: {'; '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        result = reference_result(folder / "long.flac", read_sentences(args.folder), args.hours)
        print(f"{len(result.words):,} words", flush=True)
        seconds = (timeit.repeat(partial(result.render, name), number=1, repeat=N_RUNS) for name in FORMATS)
        report("python", FORMATS, [[1000 * each for each in own] for own in seconds])
        script = link(["entry.js"], lambda path: STOPWATCH if path == "entry.js" else asset(path))
        given = json.dumps([rules_for(result), result.to_dict(), FORMATS, N_RUNS])
        for start in (driver.chromium, driver.firefox):
            with start(lambda *names: next(filter(None, map(shutil.which, names))), folder) as browser:
                browser.driver.get("about:blank")
                report(start.__name__, ("layout", *FORMATS), browser.driver.execute_script(script, given))


if __name__ == "__main__":
    main()
