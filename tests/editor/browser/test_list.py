"""The list of results under `align serve`."""

import csv
import zipfile

import pytest
import soundfile
from selenium.webdriver import Keys

from aligner.cli.main import main
from aligner.serve.review import review_router

from .driver import until


@pytest.fixture
def many(serving, sample, tmp_path, monkeypatch):
    """A server with 45 results, at 20 to a page. Gives the list's address."""
    monkeypatch.setattr("aligner.serve.review.list_routes.ROWS_ON_A_PAGE", 20)
    content = sample("lighthouse", uncertain=("old",)).render("json")
    for n in range(44):
        (tmp_path / f"take {n}.json").write_text(content)
    sample("lighthouse", uncertain=("old", "lamp.")).save(tmp_path / "<b>worst.json")
    with serving(routers=lambda service: [review_router(service, tmp_path)], token="secret") as client:
        yield f"{client.base_url}/?token=secret"


def wait_for_rows(page, first):
    until(lambda: page.texts("li b")[:1] == [first], lambda: f"{first} in {page.texts('li b')}")


def open_row(page, name):
    script = """const row = [...document.querySelectorAll("li b")].find((x) => x.textContent === arguments[0]);
      row.scrollIntoView({ block: "center" });
      return [row, scrollY];"""
    row, top = page.run(script, name)
    row.click()
    wait_for_editor(page, name)
    return top


def go_home(page):
    page.click("#home")
    until(lambda: page.driver.find_elements("id", "rows"))


def wait_for_editor(page, name):
    until(lambda: page.driver.title == name and page.driver.execute_script("return document.readyState") == "complete")


def test_the_list_keeps_its_order_filter_and_place_and_shows_drafts(browser, many):
    page = browser
    page.driver.get(many)
    wait_for_rows(page, "<b>worst.json")
    page.driver.find_element("name", "order").send_keys("By name")
    page.driver.find_element("id", "named").send_keys("TAKE", Keys.ENTER)
    page.wait_for("#total", "0 of 44 reviewed")
    page.driver.find_element("id", "later").click()
    wait_for_rows(page, "take 20.json")

    top = open_row(page, "take 33.json")
    page.press("n", "a")
    page.driver.back()
    page.wait_for("li:nth-child(14)", "take 33.jsonUnsaved edits")
    assert top > 0 and until(lambda: page.get("scrollY") == pytest.approx(top, abs=2))

    open_row(page, "take 33.json")
    go_home(page)
    page.wait_for("li a:focus b", "take 33.json")
    assert page.get("['order', 'named'].map((name) => document.forms.view[name].value)") == ["name", "TAKE"]
    assert page.text("#shown") == "21–40 of 44"

    page.driver.find_element("css selector", "[value=drafts]").click()
    wait_for_rows(page, "take 33.json")
    page.driver.get(many)  # as on the next day
    wait_for_rows(page, "take 33.json")
    open_row(page, "take 33.json")
    page.press("s", holding=Keys.CONTROL)
    page.wait_for("#status", "Saved.")
    go_home(page)
    until(lambda: page.get("document.getElementById('nothing')?.hidden === false"))
    assert page.text("#count-drafts") == "0"


def test_a_batch_is_reviewed_from_the_list_to_its_report(browser, serving, tiny, samples, tmp_path, monkeypatch):
    page, out = browser, tmp_path / "out"
    monkeypatch.setattr("aligner.api.load_pipeline", lambda *args: tiny._pipeline)
    (tmp_path / "in").mkdir()
    for name in ("a1", "a2", "b"):
        soundfile.write(tmp_path / f"in/{name}.wav", *soundfile.read(samples / "lighthouse.flac", 52_800))
        (tmp_path / f"in/{name}.txt").write_text("The old lighthouse stands at the end of the harbor.")
    with pytest.raises(SystemExit, match="0"):
        main(["batch", str(tmp_path / "in"), "-o", str(out), "--model", "tiny"])
    with serving(routers=lambda service: [review_router(service, out)]) as client:
        page.driver.get(f"{client.base_url}/review/?order=name&named=a")
        page.wait_for("#total", "0 of 2 reviewed")
        page.click("#first")
        wait_for_editor(page, "a1.json")
        page.press("m")
        wait_for_editor(page, "a2.json")
        page.click("#download")
        page.driver.find_element("css selector", "#formats [value=docx]").click()
        until(lambda: zipfile.is_zipfile(page.downloads / "a2.docx"))
        with zipfile.ZipFile(page.downloads / "a2.docx") as document:
            assert b"lighthouse" in document.read("word/document.xml")
        page.press("m")
        page.wait_for("#status", "2 of 2 are reviewed")
        go_home(page)
        page.wait_for("#total", "2 of 2 reviewed")
        assert page.texts(".tag") == ["✓ Reviewed"] * 2
    with open(out / "report.tsv") as file:
        marks = {row["id"]: row["reviewed"] for row in csv.DictReader(file, delimiter="\t")}
    assert marks == {"a1": "yes", "a2": "yes", "b": ""}


def test_a_link_from_another_page_opens_the_list_and_faults_are_told_in_words(browser, many, tmp_path):
    page = browser
    page.driver.get(many)
    page.driver.delete_all_cookies()
    page.run("document.forms.view.dispatchEvent(new Event('input'))")
    page.wait_for("#trouble", "The token is missing or wrong.")
    page.driver.refresh()
    assert page.driver.title == "The token is missing or wrong"

    (notes := tmp_path / "notes.html").write_text(f'<a href="{many}">results</a>')
    page.driver.get(notes.as_uri())
    page.click("a")
    until(lambda: "/review/" in page.driver.current_url)
    wait_for_rows(page, "<b>worst.json")
    (tmp_path / "<b>worst.json").unlink()
    page.click("li a")
    until(lambda: page.driver.title == "Not Found")
    page.click("a")
    until(lambda: page.driver.title == tmp_path.name)
    wait_for_rows(page, "take 0.json")
