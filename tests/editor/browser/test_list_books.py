"""A read-along, from its first run through the editor to the corrected EPUB."""

import numpy as np
import pytest
import soundfile
from selenium.webdriver import Keys

from aligner.cli.main import main
from aligner.result import Alignment
from aligner.serve.review import review_router

from ...jobs.book.conftest import make_epub, phrases_in  # noqa: F401, TID252
from .helpers import check_consistent, choose
from .test_list import open_row, wait_for_rows

VERSE = ["The old lighthouse stands", "at the end of the harbor.", "Every evening, the keeper climbs the stairs"]


def test_a_book_is_corrected_in_the_editor_and_built_again(
    browser, serving, tiny, samples, tmp_path, monkeypatch, request
):
    page, kept, out = browser, tmp_path / "kept", tmp_path / "out.epub"
    monkeypatch.setattr("aligner.api.Aligner", lambda **_: tiny)
    end_s = np.loadtxt(samples / "lighthouse.words.tsv", usecols=1)[16]
    soundfile.write(tmp_path / "poem.flac", *soundfile.read(samples / "lighthouse.flac", round(16_000 * end_s)))
    book = request.getfixturevalue("make_epub")(f"<p>{'<br/>'.join(VERSE)}</p>")

    def build(*audio):
        with pytest.raises(SystemExit, match="0"):
            main(["book", *map(str, (book, *audio, "-o", out, "--results", kept))])
        return {text: start for text, _, start, _ in request.getfixturevalue("phrases_in")(out)["text/part 0.xhtml"]}

    before = build(tmp_path / "poem.flac")
    assert list(before) == VERSE
    check_consistent(Alignment.load(kept / "poem.json"))
    with serving(routers=lambda service: [review_router(service, kept)]) as client:
        page.driver.get(str(client.base_url))
        wait_for_rows(page, "poem.json")
        open_row(page, "poem.json")
        choose(page, "Every")
        page.press("d", "d", "d", "d")
        choose(page, "old")
        page.press("e", "very old", Keys.ENTER)
        page.press("s", holding=Keys.CONTROL)
        page.wait_for("#status", "Saved.")
    assert build() == pytest.approx(before | {VERSE[2]: before[VERSE[2]] + 0.04}, abs=0.002)
