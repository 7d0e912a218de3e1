"""The page under `align serve`."""

from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import Keys

from aligner.result import Alignment
from aligner.serve.review import review_router

from .driver import until
from .helpers import check_consistent, choose, in_one_browser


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
    found, true = ([word.start for word in result.words[-14:-6]] for result in (saved, sample("lighthouse")))
    assert np.abs(np.subtract(found, true)).mean() < 0.05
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


def open_doubtful(page, served):
    page.driver.get(served.replace("/?", "/review/edit?name=%3Cb%3Edoubtful.json&"))


def save(page):
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#status", "Saved.")


def test_typed_text_outlives_playing_and_other_tabs_and_is_saved(browser, served, tmp_path):
    page, path = browser, tmp_path / "<b>doubtful.json"
    open_doubtful(page, served)
    page.press("n", "e", "harbor.")
    choose(page, "marina.")
    choose(page, "old")
    # What another tab's edit and its save make the browser tell this one.
    tell = "dispatchEvent(new StorageEvent('storage', { key: saving.draft.key, newValue: arguments[0] }))"
    page.run(tell, "{}")
    page.run(f"window.isOld = true; setTimeout(() => {tell})", '{"superseded": true}')
    until(lambda: page.driver.execute_script("return !window.isOld && document.readyState === 'complete'"))
    assert page.get("[byId('typing').hidden, byId('typed').value]") == [False, "harbor."]

    page.run("window.working = fetch; window.fetch = () => Promise.reject()")
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#warning-text", "The server does not answer")
    page.run("window.fetch = working; editor.waiting = true")
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#warning-text", "That was not done")
    page.run("editor.waiting = false")
    save(page)
    assert page.get("byId('warning').hidden")
    assert "the end of the harbor." in Alignment.load(path).text


def test_edits_and_redo_are_offered_after_the_file_has_changed(browser, served, doubtful, tmp_path):
    page, path = browser, tmp_path / "<b>doubtful.json"
    open_doubtful(page, served)
    page.press("n", "e", "harbor.", Keys.ENTER, "n", Keys.DELETE)
    page.press("z", holding=Keys.CONTROL)
    until(lambda: page.get("saving.draft.original(saving.draft.version).then(Boolean)"))  # IndexedDB takes a moment
    replace(doubtful, words=doubtful.words[1:]).save(path)
    for _ in range(2):  # not answering loses nothing
        page.driver.refresh()
        until(lambda: page.get("byId('conflict').open"))
    page.press(Keys.ESCAPE)
    page.press("y", "s", holding=Keys.CONTROL)
    until(lambda: page.get("byId('conflict').open"))
    page.click("[data-do=overwrite]")
    page.wait_for("#status", "Saved.")
    check_consistent(saved := Alignment.load(path))
    assert saved.text == doubtful.text.replace("marina", "harbor").replace(" very carefully", "")


def test_a_result_is_downloaded_unsaved_and_then_marked_and_left_for_the_next(browser, served, fetch, tmp_path):
    page, path = browser, tmp_path / "<b>doubtful.json"
    open_doubtful(page, served)
    page.press("n", "e", "harbor.", Keys.ENTER, "w", "Ana", Keys.ENTER)
    files = {name: fetch(name).read_bytes().decode() for name in ("ttml", "csv")}
    assert "harbor" not in path.read_text("utf-8")
    page.press("m")
    until(lambda: "clean.json" in page.driver.current_url)
    saved = Alignment.load(path)
    assert (saved.reviewed, saved.made_with["diarized"]) == (True, "edited")
    assert files == {name: saved.render(name) for name in files} and "harbor" in files["ttml"]
    page.wait_for("#facts", "words")
    page.click("#reviewed")
    page.wait_for("#status", "None is left: 2 of 2 are reviewed.")


@in_one_browser
def test_a_result_that_could_not_be_saved_is_not_left(browser, served, doubtful, tmp_path):
    open_doubtful(browser, served)
    replace(doubtful, words=doubtful.words[1:]).save(tmp_path / "<b>doubtful.json")
    browser.press("m")
    until(lambda: browser.get("byId('conflict').open"))
    assert "doubtful" in browser.driver.current_url and not Alignment.load(tmp_path / "<b>doubtful.json").reviewed
