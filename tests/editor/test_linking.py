"""Joining ES modules into the page's one script."""

import subprocess

import pytest

from aligner.editor.linking import link

SOURCES = {
    "a/count.js": "let n = 0;\nexport function next() {\n  return ++n;\n}\n",
    "b/twice.js": 'import { next } from "../a/count.js";\nconst n = 2;\nexport const first = n * next();\n',
    "main.js": 'import {\n  next as step,\n} from "./a/count.js";\nimport { first } from "./b/twice.js";\n'
    "console.log(first, step(), typeof n);",
}


def test_a_module_runs_once_in_a_scope_of_its_own(program):
    script = link(["main.js"], SOURCES.__getitem__)
    assert subprocess.run([program("node")], input=script, capture_output=True, text=True).stdout == "2 2 undefined\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("export default 1;", "a/count.js: cannot link `export default 1;`"),
        ('import * as all from "./x.js";', "cannot link"),
        ('import { first } from "../b/twice.js";', "a/count.js imports itself, through b/twice.js"),
    ],
)
def test_what_cannot_be_linked_is_named(source, message):
    with pytest.raises(ValueError, match=message):
        link(["main.js"], (SOURCES | {"a/count.js": source}).__getitem__)
