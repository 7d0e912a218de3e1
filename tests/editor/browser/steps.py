"""Fixtures that load one page, and put each case's own result into it."""

import json

import numpy as np
import pytest

from aligner.formats.results import native

# A step is a command, or a list: an item's text or index, the last item's if several, a command, what is typed, and
# whether Shift is down.
STEPS = """
const [stored, steps, answers] = arguments;
Object.assign(editor.result, new Result(stored, data.limits));
saving.load({});
run("show:words");
const model = Object.assign(new Server({}), { fetch: async (_, { body }) => {
  const words = JSON.parse(body).words.map((text) => answers[text] ?? { start: null, end: null, status: "unspoken" });
  return { json: () => ({ words }) };
} });
for (const step of steps) {
  const [first, last, command, typed, shift] = Array.isArray(step) ? step : [null, null, step];
  const { items } = review.outline;
  const find = (key) => items.find((item) => item.text === key) ?? items[key % items.length];
  if (first !== null) review.choose(...[find(first), find(last ?? first)].sort((a, b) => a.index - b.index));
  if (command === "realign") await model.realign(editor);
  else if (command === "reopen") {
    Object.assign(editor.result, new Result(JSON.parse(toJson(editor.steps.current)), data.limits));
    saving.load({});
  } else if (command) run(command, shift);
  if (typed !== undefined) {
    byId("typed").value = typed;
    byId("typing").requestSubmit();
  }
}
review.player.pause();
localStorage.clear();
sessionStorage.clear();
return toJson(editor.result.toStored());
"""


@pytest.fixture(scope="module")
def page(running, make, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    make("one", duration=12).save(path, audio=np.zeros(12 * 16_000, np.float32))
    running.resize(900, 600)
    running.driver.get(path.as_uri())
    yield running
    assert running.get("complaints") == []


@pytest.fixture(scope="module")
def edit(page):
    """Takes the steps on a result, and gives what would be saved. `model` has the answer to R for each word."""

    def take(result, *steps, model=None):
        answers = {text: {"confidence": 0.9, "status": "aligned", **found} for text, found in (model or {}).items()}
        content = page.run(STEPS, result.to_dict(), steps, answers)
        saved = native.parse(content.encode(), "the page")
        assert json.loads(content) == saved.to_dict()  # so its format_version is the one that Python finds
        assert not any(record.extra for record in (*saved.words, *saved.lines))
        return saved

    return take
