"""Each browser has its own regular expressions and word lists. ../test_formats.py has many more cases, for Node."""

import json
from dataclasses import replace

from aligner.editor.build import asset
from aligner.editor.linking import link
from aligner.editor.rules import rules_for
from aligner.formats.results.order import has_moves
from aligner.formats.results.verdict import verdict_of
from aligner.result import MATCH_MAX_UNCERTAIN_SHARE, MISMATCH_MAX_SPEECH_SHARE
from aligner.text.scripts import is_unspaced

from ..cases.results import KINDS, random_result  # noqa: TID252
from ..cases.words import TEXTS, words_of  # noqa: TID252

FORMATS = ("srt", "vtt", "textgrid")
ENTRY = """import { Formats } from "./formats/formats.js";
return JSON.stringify(JSON.parse(arguments[0]).map(([rules, calls]) => {
  const formats = new Formats(rules);
  return calls.map(([method, ...values]) => formats[method](...values));
}));"""


VERDICTS = """const [results, limits] = JSON.parse(arguments[0]);
const saved = results.map((stored) => new Result(stored, limits).toStored());
return JSON.stringify(saved.map((stored) => [stored.verdict, stored.format_version]));"""


def answers(browser, cases, entry=ENTRY, after=()):
    browser.driver.get("about:blank")
    script = link([*after, "entry.js"], lambda path: entry if path == "entry.js" else asset(path))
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


def test_the_verdict_and_the_format_version_are_those_of_python(running):
    results = [replace(random_result(kind, seed), verdict="partial") for kind in KINDS[:3] for seed in range(20)]
    stored = [one.to_dict() for one in results]
    limits = {"hardlyAny": MISMATCH_MAX_SPEECH_SHARE, "manyDoubts": MATCH_MAX_UNCERTAIN_SHARE}
    wanted = [[verdict_for(one), own["format_version"]] for one, own in zip(results, stored, strict=True)]
    assert [len(set(column)) for column in zip(*wanted, strict=True)] == [3, 3]
    assert answers(running, [stored, limits], VERDICTS, after=("result.js", "verdict.js")) == wanted


def verdict_for(result):
    """What the aligner says if the sound bears out every timed word."""
    said, unheard = (sum(x.end - x.start for x in own if x.end) for own in (result.words, result.untranscribed))
    verdict = verdict_of(result.words, result.untranscribed, said and said / (said + unheard))
    return "partial" if verdict == "match" and has_moves(result) else verdict


def covered(words):
    return [(at, word["isNote"]) for word in words for at in range(word["start"], word["end"])]
