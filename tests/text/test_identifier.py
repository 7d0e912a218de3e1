"""The language identifier is slow to load, so that happens early or not at all."""

import subprocess
import sys

import pytest

from aligner.text.language import may_need_identifier
from aligner.text.transcript import Transcript

FORK = """
import os
from aligner.text.language import load_identifier_ahead, text_scores
import logging  # whose own lock a fork takes too
load_identifier_ahead()
if not os.fork():
    print(text_scores(["en", "de"], "Das ist ein schöner Garten.").argmax(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize(
    ("second", "is_needed"),
    [("Ships would pass by quickly.", False), ("Ja.", False), ("Die Schiffe fahren vorbei.", True)],
)
def test_only_a_line_that_may_be_foreign_needs_it(second, is_needed):
    assert may_need_identifier(Transcript.plain(f"The old lighthouse stands.\n{second}").lines) == is_needed


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_child_that_is_forked_while_it_loads_can_use_it():
    assert subprocess.check_output([sys.executable, "-c", FORK], text=True, timeout=60) == "1\n"
