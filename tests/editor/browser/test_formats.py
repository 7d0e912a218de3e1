"""Each browser has its own regular expressions and word lists. ../test_formats.py has many more cases, for Node."""

import json

from aligner.editor.build import asset
from aligner.editor.linking import link
from aligner.editor.rules import rules_for
from aligner.text.scripts import is_unspaced

from ..cases.results import KINDS, random_result  # noqa: TID252
from ..cases.words import TEXTS, words_of  # noqa: TID252

FORMATS = ("srt", "vtt", "textgrid")
ENTRY = """import { Formats } from "./formats/formats.js";
return JSON.stringify(JSON.parse(arguments[0]).map(([rules, calls]) => {
  const formats = new Formats(rules);
  return calls.map(([method, ...values]) => formats[method](...values));
}));"""


def answers(browser, cases):
    browser.driver.get("about:blank")
    script = link(["entry.js"], lambda path: ENTRY if path == "entry.js" else asset(path))
    return json.loads(browser.driver.execute_script(script, json.dumps(cases)))


def test_the_files_are_those_of_python(running):
    results = [random_result(kind, seed) for kind in KINDS for seed in range(3)]
    cases = [(rules_for(one), [("write", one.to_dict(), format) for format in FORMATS]) for one in results]
    assert answers(running, cases) == [[one.render(format) for format in FORMATS] for one in results]


def test_the_words_are_those_of_python(running, doubtful):
    (found,) = answers(running, [(rules_for(doubtful), [("words", text) for text in TEXTS])])
    for text, words in zip(TEXTS, found, strict=True):
        if is_unspaced(text) and running.driver.name == "firefox":  # whose ICU4X has other word lists than ICU
            assert covered(words) == covered(words_of(text))
        else:
            assert words == words_of(text)


def covered(words):
    return [(at, word["isNote"]) for word in words for at in range(word["start"], word["end"])]
