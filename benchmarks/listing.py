"""The list of many results: `python benchmarks/listing.py FOLDER [--results N] [--seconds S]`.

FOLDER holds clips with timed words, which are joined into results of S seconds, with doubts at random. For each of
the tests' browsers, the list is asked for as soon as a new server starts. It reports the time to its first rows and to
the whole list, then and later, beside the time that `Alignment.load` takes for the same files.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from readings import read_sentences, reference_result

from aligner.api import Aligner
from aligner.result import Alignment
from aligner.serve.app import create_app
from aligner.serve.listen import open_socket, server_of, url_of
from aligner.serve.review import review_router
from aligner.serve.service import Service
from aligner.serve.settings import Settings

sys.path.append(str(Path(__file__).parents[1] / "tests/editor/browser"))
import driver

# The page's clock when a drawn frame first has rows, and when it has all.
WAIT = """let first;
  for (;;) {
    const total = document.getElementById("total").textContent;
    if (total) first ??= performance.now();
    if (total.endsWith("reviewed")) return [first, performance.now(), total];
    await new Promise(requestAnimationFrame);
  }"""


def write_results(folder: Path, result: Alignment, n_results: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(n_results):
        if number < 100:
            words = (replace(word, status="uncertain") if rng.random() < 0.05 else word for word in result.words)
            content = replace(result, words=tuple(words)).render("json")
        (own := folder / f"speaker{number // 100}").mkdir(parents=True, exist_ok=True)
        path = own / f"clip{number % 100}.json"
        path.write_text(content if number < 100 else (folder / "speaker0" / path.name).read_text("utf-8"), "utf-8")


@contextmanager
def serving(model: Aligner, folder: Path) -> Iterator[str]:
    with open_socket(Settings(port=0)) as listener:
        service = Service(model, Settings(port=listener.getsockname()[1]))
        server = server_of(create_app(service, [review_router(service, folder)]))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(service.settings)
        finally:
            server.should_exit = True
            thread.join()


def opening(browser: driver.Browser, address: str, n_results: int) -> tuple[float, float, float]:
    """Seconds until the first rows and until the whole list, and those of the server's processor."""
    browser.driver.get("about:blank")
    before_s = time.process_time()
    browser.driver.get(address)
    first_ms, whole_ms, total = browser.run(WAIT)
    assert total == f"0 of {n_results:,} reviewed", total
    return first_ms / 1000, whole_ms / 1000, time.process_time() - before_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=15)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results, model = Path(scratch, "results"), Aligner("tiny")
        result = reference_result(Path(scratch, "clip.flac"), read_sentences(args.folder), args.seconds / 3600)
        Path(scratch, "none").mkdir()
        write_results(results, result, args.results)
        before_s = time.process_time()
        for path in (some := list(results.glob("speaker0/*.json"))):
            Alignment.load(path)
        loading_s = (time.process_time() - before_s) * args.results / len(some)
        print(f"{args.results:,} results of {len(result.words):,} words; loading them takes {loading_s:.1f} s of CPU")
        for start in (driver.chromium, driver.firefox):
            with start(lambda *names: next(filter(None, map(shutil.which, names))), Path(scratch)) as browser:
                browser.driver.set_script_timeout(600)
                with serving(model, Path(scratch, "none")) as address:  # so that the browser has finished starting
                    opening(browser, address, 0)
                with serving(model, results) as address:
                    first, *later = (opening(browser, address, args.results) for _ in range(6))
            for name, (rows_s, whole_s, cpu_s) in {
                "first": first,
                "later": map(statistics.median, zip(*later, strict=True)),
            }.items():
                times = f"rows in {rows_s:.2f} s, whole in {whole_s:.2f} s ({cpu_s:.2f} s of the server's CPU)"
                print(f"{start.__name__}, {name}: {times}", flush=True)


if __name__ == "__main__":
    main()
