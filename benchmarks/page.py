"""An hour's page in the tests' two browsers: `python benchmarks/page.py FOLDER [--hours H]`.

FOLDER holds clips with timed words, which are joined into the recording. It reports the time from asking for the page
to its first drawn frame, and the time that the page's own code takes for each move while a boundary is dragged, and
for some commands. The last replaces every "the".
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from readings import read_sentences, reference_result

sys.path.append(str(Path(__file__).parents[1] / "tests/editor/browser"))
import driver

# Each task that the page does for a move: its handlers, and the frame that they ask for.
STOPWATCH = """window.spent = [];
  const request = requestAnimationFrame;
  let start = 0;
  addEventListener("pointermove", () => (start = performance.now()), true);
  addEventListener("pointermove", () => spent.push(performance.now() - start));
  window.requestAnimationFrame = (draw) => request((now) => {
    const before = performance.now();
    draw(now);
    if (spent.length) spent[spent.length - 1] += performance.now() - before;
  });"""
COMMANDS = ("endEarlier", "show:cues", "splitCue", "joinCues", "show:speakers", "strike", "replaceAll")
COMMAND = """[byId("query").value, byId("replacement").value] = ["the", "thee"];
  if (arguments[0] === "splitCue") review.choose(review.outline.paragraphs[300].items[2]);
  const before = performance.now();
  editor.ask(arguments[0]);
  return performance.now() - before;"""


def measure(browser: driver.Browser, page: Path) -> str:
    browser.resize(1280, 800)
    opened_ms = []
    for _ in range(5):
        browser.driver.get("about:blank")
        browser.driver.get(page.as_uri())
        opened_ms.append(browser.get("performance.now()"))
    browser.press("/", "30:00\n", "\ue00c", "\ue014", "+", "+")  # go to a time; Escape; the next word
    x, y = browser.point(browser.get("review.chosen.first.end"))
    browser.run(STOPWATCH)
    browser.drag(*((x - step % 20, y) for step in range(115)))
    spent_ms = browser.get("spent")
    assert browser.get("editor.steps.journal.length") == 1, "the drag moved nothing"
    opening = f"opens in {statistics.median(opened_ms):.0f} ms (slowest {max(opened_ms):.0f})"
    moving = f"a move takes {statistics.median(spent_ms):.1f} ms (slowest {max(spent_ms):.0f})"
    commands = ", ".join(f"{name} {browser.run(COMMAND, name):.0f}" for name in COMMANDS)
    return f"{opening}; {moving}; in ms: {commands}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        result = reference_result(folder / "long.flac", read_sentences(args.folder), args.hours)
        result.save(page := folder / "long.html")
        print(f"{len(result.words):,} words, {page.stat().st_size / 1e6:.1f} MB", flush=True)
        for start in (driver.chromium, driver.firefox):
            with start(lambda *names: next(filter(None, map(shutil.which, names))), folder) as browser:
                print(f"{start.__name__}: {measure(browser, page)}", flush=True)


if __name__ == "__main__":
    main()
