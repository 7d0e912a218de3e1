import json
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import Keys

from aligner import writers
from aligner.formats.read import read_transcript
from aligner.formats.results.columns import with_times
from aligner.result import Alignment, Filler, Phone, Untranscribed

from ...serve.conftest import serving  # noqa: F401, TID252
from . import driver
from .steps import edit, page  # noqa: F401

CUES = """WEBVTT

NOTE kept

intro
00:01.000 --> 00:03.000 line:0
<v Ana>😀 So <i>very 𝒷old</i>, R&amp;D
says so

00:03.000 --> 00:05.000
<v Ben>right <b>then</b> [laughs] 你好世界

00:05.000 --> 00:07.000
<v Ana>never said

00:07.000 --> 00:09.000
<v Ben>the end
"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def running(request, program, tmp_path_factory):
    with getattr(driver, request.param)(program, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(running):
    """Fails the test on any error in its page."""
    running.resize(900, 600)
    yield running
    assert running.get("(localStorage.clear(), sessionStorage.clear(), complaints)") == []


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's page. Its recording is silent, unless it has one."""

    def open_page(result, audio=None):
        silence = None if result.audio else np.zeros(round(16_000 * result.duration), np.float32)
        result.save(tmp_path / "page.html", audio=silence if audio is None else audio)
        browser.driver.get((tmp_path / "page.html").as_uri())
        return browser

    return open_page


@pytest.fixture
def download(browser, tmp_path):
    """Saves, and gives the file."""

    def save():
        browser.press("s", holding=Keys.CONTROL)
        found = driver.until(lambda: [x for x in browser.downloads.glob("*.json") if x.read_bytes().endswith(b"}\n")])
        return found[0].rename(tmp_path / found[0].name)

    return save


@pytest.fixture
def fetch(browser):
    """Downloads a format from the page's list, and gives the file."""

    def take(name):
        browser.click("#download")
        browser.click(f"#formats [value={name}]")
        return browser.downloaded("*" + writers.extension_of(name))

    return take


@pytest.fixture(scope="session")
def conversation(make, tmp_path_factory):
    """All that a result can hold: styled cues, speakers who overlap, phones, fillers, and keys that we do not know."""
    (path := tmp_path_factory.mktemp("cues") / "talk.vtt").write_text(CUES, "utf-8")
    ana = [(1.0, 1.3), (1.3, 1.6), (1.6, 2.0), (2.0, 2.4), (2.4, 2.7), (2.7, 3.0)]
    ben = [(2.5, 2.9), (2.9, 3.3), (3.8, 4.1), (4.1, 4.5), (7.0, 7.2), (7.2, 7.6)]
    made = make(read_transcript(path), ana + ben, unspoken=("never", "said"), uncertain=("then",), duration=8.0)

    def with_phones(word):
        middle = word.start and round((word.start + word.end) / 2, 3)
        return (Phone("a", word.start, middle), Phone("b", middle, word.end, "primary", "3", True)) if middle else ()

    result = replace(
        made,
        verdict="partial",
        made_with={"speakers": {"Ana": 1, "Ben": 1}},
        words=tuple(replace(word, phones=with_phones(word), extra={"mine": k}) for k, word in enumerate(made.words)),
        lines=tuple(replace(line, extra={"take": [k]}) for k, line in enumerate(made.lines)),
        untranscribed=(Untranscribed(5.0, 6.0, "what was heard"),),
        fillers=(Filler(3.4, 3.7, "Ben"),),
        extra={"id": 2**62 + 1, "__proto__": {"a": None}},
    )
    path.with_suffix(".json").write_text(json.dumps(result.to_dict()))
    return Alignment.load(path.with_suffix(".json"))


@pytest.fixture(scope="session")
def moved(make):
    """A sentence of the first line is said after the second."""
    text = "One two. Three four.\nfive six. Seven.\nnever said\n[laughs] Eight nine."
    spans = [(0.5, 1), (1, 1.5), (5, 5.5), (5.5, 6), (3, 3.5), (3.5, 4), (4.5, 5), (7, 7.5), (7.5, 8)]
    made = make(text, spans, unspoken=("never", "said"), duration=9.0, untranscribed=(Untranscribed(2, 2.6, "what"),))
    return replace(made, verdict="partial", lines=tuple(with_times(made.lines, made.words)))
