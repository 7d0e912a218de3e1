"""Dropping a recording on the list."""

import threading
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pytest

from aligner.api import Aligner
from aligner.engine.batching import Abandoned, is_wanted
from aligner.result import Alignment
from aligner.serve.review import note_progress, review_router

from ...serve.conftest import clip  # noqa: F401, TID252
from .driver import until
from .helpers import in_one_browser
from .test_list import wait_for_editor

DOCUMENT = """<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<body><p><r><t>{}</t></r></p></body></document>"""


@pytest.fixture
def desk(browser, serving, tiny, clip, tmp_path):  # noqa: F811
    """The list of an empty folder. The model waits in its stage Encoding until `going_on` is set."""
    desk = SimpleNamespace(going_on=threading.Event(), abandoned=threading.Event(), requests=[])

    def hook(stage, done, total):
        note_progress(stage, done, total)
        while stage == "Encoding" and not desk.going_on.wait(0.02):
            if not is_wanted.get()():
                desk.abandoned.set()
                raise Abandoned

    model = Aligner.of(replace(tiny._pipeline, progress=hook))
    run = model.run
    model.run = lambda requests: desk.requests.extend(requests) or run(requests)
    (tmp_path / "talk.wav").write_bytes(clip.wav)
    with serving(model, routers=lambda service: [review_router(service, tmp_path)]) as client:
        browser.driver.get(str(client.base_url))
        until(lambda: browser.get("document.getElementById('adding').open"))
        yield desk
        desk.going_on.set()


def drop(page, *paths):
    picker = {"id": "picker", "type": "file", "multiple": True}
    page.run("document.body.append(Object.assign(document.createElement('input'), arguments[0]))", picker)
    page.driver.find_element("id", "picker").send_keys("\n".join(map(str, paths)))
    page.run("""const picker = document.getElementById("picker");
      dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { files: picker.files } }));
      picker.remove();""")


def test_a_dropped_document_is_aligned_with_speakers_and_phones(browser, desk, clip, tmp_path):  # noqa: F811
    page = browser
    with zipfile.ZipFile(tmp_path / "talk.docx", "w") as archive:
        archive.writestr("word/document.xml", DOCUMENT.format(clip.text))
    (tmp_path / "mine.dict").write_text("".join(f"{word} AH0 B\n" for word in clip.text.strip(".").split()))
    page.click("#diarize")
    page.click("#phones")
    page.driver.find_element("id", "num_speakers").send_keys("1")
    page.driver.find_element("id", "dictionary").send_keys(str(tmp_path / "mine.dict"))
    drop(page, tmp_path / "talk.docx", tmp_path / "talk.wav")
    page.wait_for("#progress", "talk.wav: encoding")
    assert page.get("document.getElementById('bar').position") == 0
    desk.going_on.set()
    wait_for_editor(page, "dropped/talk.json")
    made = Alignment.load(tmp_path / "dropped/talk.json")
    assert (made.text.strip(), made.verdict) == (clip.text, "match") and made.lines[0].speaker
    assert [phone.text for phone in made.words[1].phones] == ["AH0", "B"]


def test_a_transcription_takes_a_vocabulary_and_can_be_cancelled(browser, desk, tmp_path):
    page = browser
    page.driver.find_element("id", "vocabulary").send_keys("LightHouse\nZoë")
    page.driver.find_element("name", "language").send_keys("Elvish")
    drop(page, tmp_path / "talk.wav")
    page.wait_for("#progress", "or press Transcribe")
    page.driver.find_element("id", "align").click()
    page.wait_for("#progress.failed", "Elvish")
    page.driver.find_element("name", "language").clear()
    page.driver.find_element("id", "align").click()
    page.wait_for("#progress", "talk.wav: encoding")
    page.driver.find_element("id", "cancel").click()
    assert desk.abandoned.wait(60) and not (tmp_path / "dropped").exists()
    desk.going_on.set()
    page.driver.find_element("id", "align").click()
    wait_for_editor(page, "dropped/talk.json")
    assert desk.requests[-1].hints.terms == ("LightHouse", "Zoë")
    assert "LightHouse" in Alignment.load(tmp_path / "dropped/talk.json").text


@in_one_browser
def test_a_warning_is_shown_before_the_result_is_opened(browser, desk, clip, tmp_path):  # noqa: F811
    page = browser
    (tmp_path / "talk.txt").write_text(clip.text)
    (tmp_path / "mine.dict").write_text("the DH AH0\nold OW1 L D\n")
    page.click("#phones")
    page.driver.find_element("id", "dictionary").send_keys(str(tmp_path / "mine.dict"))
    desk.going_on.set()
    drop(page, tmp_path / "talk.wav", tmp_path / "talk.txt")
    page.wait_for("#progress .partial", "no pronunciation for 6 words")
    page.wait_for("li b", "dropped/talk.json")
    page.click("#progress a")
    wait_for_editor(page, "dropped/talk.json")


@in_one_browser
def test_a_document_is_never_taken_for_a_recording(browser, desk):
    script = """const form = document.getElementById("drop");
      form.requestSubmit = () => {};
      return arguments[0].map((names) => {
        form.reset();
        dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { files: names.map((x) => new File([], x)) } }));
        return [form.audio, form.transcript].map((field) => field.files[0]?.name ?? "");
      });"""
    texts = [f"a.{kind}" for kind in ("docx", "PDF", "rtf", "odt", "epub", "ttml", "TextGrid", "doc")]
    pairs = [*(["", text] for text in texts), ["a.ts", ""], ["a.mp3", "notes"], ["take", "a.docx"]]
    assert browser.run(script, [[name for name in pair if name] for pair in pairs]) == pairs
