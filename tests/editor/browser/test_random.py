"""A seeded run of random edits, undos, reloads and saves, on the served page."""

import json
import os
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import soundfile

from aligner.formats.results import native
from aligner.result import Alignment, words_by_line
from aligner.serve.review import review_router

from .helpers import check_records, in_one_browser

# Each step chooses some items and runs a command. Words carry an `id`, which the page keeps as it does any unknown key.
STEPS = """
const found = [];
for (const { place, more, phone, tab, command, shift, typed } of arguments[0]) {
  run(`show:${tab}`);
  const { items } = review.outline;
  const first = Math.floor(place * items.length);
  review.choose(items[first], items[Math.min(first + more, items.length - 1)]);
  if (tab === "phones" && review.chosen) review.choosePhone(items[first], phone);
  const chosen = editor.words.map((item) => item.record.id);
  const neighbours = editor.words.flatMap(({ at }) => [-1, 1].map((side) => {
    const { result } = editor;
    let own = at;
    do own = result.neighbour(own, side);
    while (own >= 0 && result.speakerOf(own) !== result.speakerOf(at));
    return [result.words[result.neighbour(at, side)]?.id, result.words[own]?.id];
  })).flat();
  const last = editor.steps.done.at(-1);
  if (command === "replaceAll") [byId("query").value, byId("replacement").value] = [items[first]?.text ?? "", "z"];
  if (command === "save") await saving.save();
  else run(command, shift);
  byId("typed").value = typed.replace("$", byId("typed").value);
  if (!byId("typing").hidden) byId("typing").requestSubmit();
  run("stopTyping");
  review.player.pause();
  review.draw();
  const shown = document.querySelectorAll("main span").length === review.outline.items.length;
  const isNew = editor.steps.done.at(-1) !== last;
  found.push({ chosen, neighbours, shown, isNew, json: toJson(editor.steps.current) });
}
return found;
"""
# What a command may do to times: nothing, move the chosen words', or also take time from the words beside them.
KEEP, OWN, BESIDE = range(3)
COMMANDS = {
    "words": dict.fromkeys(("accept", "takeHeard", "replaceAll", "finish"), KEEP)
    | {"remove": OWN}
    | dict.fromkeys(("correct", "add", "spoken", "startEarlier", "endLater", "startLater"), BESIDE),
    "speakers": dict.fromkeys(("speaker1", "speaker2", "speaker3", "nameSpeaker", "renameSpeaker"), KEEP),
    "cues": dict.fromkeys(("splitCue", "joinCues", "breakRow", "resetCue"), KEEP),
    "phones": dict.fromkeys(("correct", "splitPhone", "joinPhones", "remove"), KEEP)
    | dict.fromkeys(("startEarlier", "endLater"), BESIDE),
    "cut": {"strike": KEEP},
}
TYPED = [
    "x",
    "$s",
    "a $",
    "$ and more",
    "𝒳 y",
    "<i>&",
    "—",
    "[noise]",
    "今天天气很好",
    "Ben: $",
    "Cy:",
    "Ana",
    "Ben",
    "",
]
N_ROUNDS, N_STEPS = int(os.environ.get("ALIGN_TEST_ROUNDS", 6)), 20


def random_step(chance):
    tab = chance.choice([*COMMANDS, "words", "words"])
    command = chance.choice(["undo", "undo", "redo", "save"] if chance.random() < 0.25 else [*COMMANDS[tab]])
    place = {"place": chance.random(), "more": chance.choice([0, 0, 0, 1, 3]), "phone": chance.randrange(3)}
    shift = command != "undo" and (command == "finish" or chance.random() < 0.4)
    return place | {"tab": tab, "command": command, "shift": shift, "typed": chance.choice(TYPED)}


def check_valid(content):
    result = native.parse(content.encode(), "the page")
    assert json.loads(content) == result.to_dict()  # so its format_version is the one that Python finds
    check_records(result)
    own = zip(result.lines, words_by_line(result), strict=True)
    timed = [
        (line.speaker, result.words[k]) for line, indices in own for k in indices if result.words[k].start is not None
    ]
    for (speaker, a), (other, b) in combinations(timed, 2):
        assert speaker != other or a.end <= b.start or b.end <= a.start
    return result


def times_by_id(result):
    return {word.extra["id"]: (word.start, word.end) for word in result.words if "id" in (word.extra or {})}


@in_one_browser
@pytest.mark.parametrize("name", ["conversation", "doubtful", "moved"])
def test_any_run_gives_a_valid_result_and_leaves_other_words_alone(browser, serving, request, tmp_path, name):
    page, path, chance = browser, tmp_path / "a.json", random.Random(os.environ.get("ALIGN_TEST_SEED", "") + name)
    result = request.getfixturevalue(name)
    soundfile.write(tmp_path / "a.wav", np.zeros(round(result.duration * 8000)), 8000)
    words = [
        replace(word, extra={"id": k}, heard="other" if word.status == "uncertain" else None)
        for k, word in enumerate(result.words)
    ]
    replace(result, words=tuple(words), audio=str(tmp_path / "a.wav")).save(path)
    done = Counter()
    with serving(routers=lambda service: [review_router(service, tmp_path)]) as client:
        page.driver.get(f"{client.base_url}/review/edit?name=a.json")
        content = page.get("JSON.stringify(editor.steps.current)")
        for _ in range(N_ROUNDS):
            steps, saved = [random_step(chance) for _ in range(N_STEPS)], None
            for step, found in zip(steps, page.run(STEPS, steps), strict=True):
                before, result = check_valid(content), check_valid(content := found["json"])
                assert found["shown"], step
                done[step["tab"]] += found["isNew"] and step["command"] in COMMANDS[step["tab"]]
                saved = result if step["command"] == "save" else saved
                if step["command"] not in ("undo", "redo"):
                    reach = COMMANDS[step["tab"]].get(step["command"], KEEP)
                    free = [[], found["chosen"], found["chosen"] + found["neighbours"]][reach]
                    old, new = times_by_id(before), times_by_id(result)
                    assert {k for k in old if old[k] != new.get(k)} <= set(free), step
            assert saved is None or (Alignment.load(path).words, Alignment.load(path).lines) == (
                saved.words,
                saved.lines,
            )
            assert all(result.render(format) for format in ("ass", "ttml", "eaf"))
            for format in "srt", "vtt", "textgrid":
                assert page.get("formats().write(editor.steps.current, arguments[0])", format) == result.render(format)
            page.driver.refresh()
            assert json.loads(page.get("JSON.stringify(editor.steps.current)")) == json.loads(content)
    assert all(done[tab] for tab in COMMANDS), done
