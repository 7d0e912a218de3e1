"""The page under `align serve`."""

import shutil
from dataclasses import replace

import pytest
from selenium.webdriver import Keys

from aligner.result import Alignment
from aligner.serve.review import review_router

from .driver import until
from .helpers import check_consistent, in_one_browser, times


@pytest.fixture
def served(serving, doubtful, sample, tmp_path):
    sample("lighthouse").save(tmp_path / "clean.json")
    doubtful.save(tmp_path / "<b>doubtful.json")
    with serving(routers=lambda service: [review_router(service, tmp_path)], token="secret") as client:
        yield f"{client.base_url}/?token=secret"


def test_served_results_are_listed_aligned_again_and_saved_in_place(browser, served, doubtful, sample, tmp_path):
    page, path = browser, tmp_path / "<b>doubtful.json"
    page.driver.get(served)
    assert until(lambda: page.texts("li b")) == [path.name, "clean.json"]
    page.click("li a")
    until(lambda: "edit" in page.driver.current_url)
    page.wait_for("#facts", "words")
    page.press("p", "a", "r")
    page.wait_for("#status", "Aligned again.")
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#status", "Saved.")
    check_consistent(saved := Alignment.load(path))
    assert times(saved, "boats") == pytest.approx(times(sample("lighthouse"), "boats"), abs=0.06)
    assert page.get("review.overview.levels.length > 1 && clips.get(0).buffer.duration > 10")

    # An undo past the save is an edit like any other.
    page.press("z", "z", holding=Keys.CONTROL)
    page.driver.refresh()
    theirs = replace(saved, extra={"by": "another program"})
    theirs.save(path)
    page.press("s", holding=Keys.CONTROL)
    until(lambda: page.get("byId('conflict').open"))
    assert Alignment.load(path).extra == theirs.extra
    page.click("[data-do=overwrite]")
    page.wait_for("#status", "Saved.")
    assert Alignment.load(path) == doubtful


@in_one_browser
def test_two_tabs_follow_each_other(browser, served, tmp_path):
    page, first = browser, browser.driver.current_window_handle
    page.driver.get(served)
    page.driver.get(address := until(lambda: page.get("document.querySelector('li a')?.href")))
    page.press("n", "a")
    page.driver.switch_to.new_window("tab")
    page.driver.get(address)
    page.press("n", Keys.DELETE)
    page.driver.close()
    page.driver.switch_to.window(first)
    page.wait_for(".key li", "0 uncertain 0 unspoken")
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#status", "Saved.")
    assert {word.status for word in Alignment.load(tmp_path / "<b>doubtful.json").words} == {"note", "aligned"}


def test_a_dropped_recording_and_transcript_open_in_the_editor(browser, served, samples, tmp_path):
    page = browser
    page.driver.get(served)
    picker = {"id": "picker", "type": "file", "multiple": True}
    page.run("document.body.append(Object.assign(document.createElement('input'), arguments[0]))", picker)
    given = [shutil.copy(samples / f"lighthouse.{kind}", tmp_path) for kind in ("txt", "flac")]
    page.driver.find_element("id", "picker").send_keys("\n".join(given))
    page.run("""const dataTransfer = { files: document.getElementById("picker").files };
      dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));""")
    until(lambda: "edit" in page.driver.current_url)
    page.wait_for("#verdict", "Text matches the audio")
    assert sorted(path.name for path in (tmp_path / "dropped").iterdir()) == ["lighthouse.flac", "lighthouse.json"]
