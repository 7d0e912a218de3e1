"""Listening, looking and moving about in the page."""

from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import Keys

from .driver import until
from .helpers import choose, in_one_browser, tones


def heard(page, act):
    """From when to when the page plays, on `act`."""
    page.run("""const { player } = review;
      player.play = (...given) => Object.getPrototypeOf(player).play.apply(player, (window.asked = given));""")
    act()
    return pytest.approx(page.get("asked.slice(0, 2)"))


def test_the_sound_is_on_the_clock_of_the_words_across_clips_and_slowly(show, make):
    page = show(make("first across", [(5, 5.3), (19.9, 20.3)], duration=21), tones(21, 5.05, 20.1))
    for n_played, act in enumerate([lambda: choose(page, "first"), lambda: page.press("xx", Keys.ENTER)], 1):
        act()
        until(lambda: page.get("played.length === arguments[0] && !review.player.playing", n_played))  # noqa: B023
    slow = np.array(page.get("[...samples]"))
    page.press("x", Keys.RIGHT)
    until(lambda: page.get("played.length === 4 && review.player.time === 19.9"))
    first, slowly, before, after = page.get("played")
    assert [first["length"], first["onset"], after["onset"]] == pytest.approx([0.3, 0.05, 0.1], abs=0.002)
    assert [before["length"], after["length"], after["when"] - before["when"]] == pytest.approx([0.1, 0.3, 0.1])
    assert [slowly["length"], slowly["onset"]] == pytest.approx([0.6, 0.1], abs=0.02)
    assert np.abs(np.fft.rfft(slow)).argmax() * 2 * np.pi / len(slow) == pytest.approx(0.3, rel=0.02)  # its pitch


def test_the_spectrogram_shows_a_tone_at_its_time_and_pitch(show, make):
    page = show(make("one", [(0.1, 0.2)], duration=2), tones(2, 1))
    page.press("v")
    ink = """const { wave } = review;
      const { data } = wave.pen.getImageData(wave.x(arguments[0]), 20, 1, wave.floor - 20);
      return [...data.filter((_, k) => k % 4 === 3)].reverse();"""
    until(lambda: max(page.run(ink, 1.05)))
    column = np.array(page.run(ink, 1.05)) ** 4.0
    assert np.average(np.linspace(0, 8000, len(column)), weights=column) == pytest.approx(764, abs=120)
    assert max(page.run(ink, 0.95) + page.run(ink, 1.16)) < 60


def test_search_finds_phrases_whatever_their_case_and_goes_to_a_time(show, doubtful):
    page = show(doubtful)
    page.press("/", "EVENING the")
    assert (page.text(".chosen"), page.text("#matches")) == ("evening, the", "1 of 1")
    page.press(Keys.ESCAPE, "/", "light", Keys.ENTER)
    assert (page.texts(".found"), page.text(".chosen")) == (["lighthouse", "lights"], "lighthouse")
    page.press(Keys.ESCAPE, "/", "0:07", Keys.ENTER)
    assert (page.text("#time"), page.texts(".found")) == ("0:07.00", [])


def test_the_chosen_word_stays_in_view_when_zoomed_in(show, make):
    page = show(make("a b c d e f", [(0.2, 0.3), (0.3, 0.54), (0.54, 0.6), (0.6, 1), (1.5, 1.72), (1.72, 1.8)]))
    page.press("+" * 8)
    page.run("""const { wave } = review;
      const draw = wave.draw.bind(wave);
      window.inView = [];
      wave.draw = (time, chosen, now) => {
        if (chosen) inView.push(wave.x(chosen.first.start) >= 0 && wave.x(chosen.last.end) <= wave.width);
        draw(time, chosen, now);
      };""")
    for _ in range(6):
        page.press(Keys.RIGHT)
        until(lambda: not page.get("review.player.playing"))
    assert (set(page.get("inView")), page.text(".chosen"), page.get("review.wave.span")) == ({True}, "f", 0.25)


def test_a_doubt_plays_whole_with_the_speech_around_it_and_the_status_follows(show, make):
    spans = [(0, 1), (1, 2), (2, 3), (3, 3.5), (3.5, 4), (4, 5.5), (5.5, 6), (8, 9.5), (9.5, 10)]
    page = show(make("a b c odd pair d e lost f g", spans, uncertain=("odd", "pair"), unspoken=("lost",)))
    for key in ("n", Keys.ENTER):
        assert heard(page, lambda: page.press(key)) == [2, 5.5]  # noqa: B023
        assert page.text("#status") == "Doubt 1 of 2: “odd pair” · uncertain · 0:03.000 to 0:04.000"
    assert heard(page, lambda: page.press(Keys.ENTER, holding=Keys.SHIFT)) == [3, 4]
    assert heard(page, lambda: page.press("n")) == [4, 9.5]
    assert page.text("#status") == "Doubt 2 of 2: “lost” · unspoken"
    assert heard(page, lambda: choose(page, "b")) == [1, 2]
    assert page.text("#status") == "“b” · 0:01.000 to 0:02.000 · confidence 97%"
    page.click("#overview")
    assert page.text("#status") == "Click a word to hear it."
    page.press(" ")
    assert page.text("#status") == "Playing."
    until(lambda: page.texts(".now"))


def test_shortcuts_work_under_a_cyrillic_layout(show, doubtful):
    page = show(doubtful)
    for key, code, control, expected in [
        ("т", "KeyN", False, "Doubt 1 of 3"),
        ("ф", "KeyA", False, "Accepted."),
        ("я", "KeyZ", True, "Undone"),
        ("p", "KeyR", False, "Doubt 3 of 3"),  # Dvorak has its own Latin letters
    ]:
        event = {"key": key, "code": code, "ctrlKey": control, "bubbles": True}
        page.run("document.body.dispatchEvent(new KeyboardEvent('keydown', arguments[0]))", event)
        assert page.text("#status").startswith(expected)


def test_it_fits_a_phone_either_way_up(show, conversation):
    page = show(conversation)
    page.run("byId('realign').hidden = byId('home').hidden = false")  # as under align serve
    unreachable = """return [...document.querySelectorAll("header button, .deck button, canvas, main")]
    .filter((part) => {
      const { left, right, top, bottom, width, height } = part.getBoundingClientRect();
      const isAt = (x, y) => part.contains(document.elementFromPoint(x, y));
      const corners = [left + 8, right - 8].every((x) => [top + 8, bottom - 8].every((y) => isAt(x, y)));
      const least = { wave: 90, transcript: 90, overview: 18 }[part.id] ?? 32;
      return part.checkVisibility() && !(corners && right <= innerWidth && bottom <= innerHeight && height >= least);
    }).map((part) => part.outerHTML.slice(0, 60));"""
    for size in (844, 340), (568, 300), (320, 568):
        page.resize(*size)
        for tab in "words", "speakers", "cues", "phones", "cut":
            page.click(f"[data-do='show:{tab}']")
            assert (size, tab, page.run(unreachable)) == (size, tab, [])


@in_one_browser
def test_a_long_recording_is_decoded_and_laid_out_only_where_it_is_in_view(show, make):
    result = make("One long line of words. " * 600 + "odd end", uncertain=["odd"], word_s=0.05)
    page = show(result)
    page.press("n", "g")
    in_view = "document.querySelector('.chosen').getBoundingClientRect().bottom < innerHeight"
    until(lambda: page.get(in_view))
    laid_out = (
        "[...document.querySelectorAll('main p')].filter((p) => p.checkVisibility({ contentVisibilityAuto: true }))"
    )
    assert page.get(f"{laid_out}.length") < 15 < len(page.texts("main p"))
    assert page.get("clips.cache.size") <= 3


def test_a_doubtful_speaker_is_shown_and_visited_until_the_line_is_accepted(show, make):
    result = make("one two\nthree four")
    first, second = (replace(line, speaker=who) for line, who in zip(result.lines, ("Ana", "Bo"), strict=True))
    page = show(replace(result, lines=(first, replace(second, speaker_uncertain=True))))
    assert page.texts(".speaker.unsure") == ["Bo"]
    page.press("n")
    assert page.text("#status").startswith("Doubt 1 of 1: “three four” · Bo · may be another speaker")
    page.press("a")
    assert (page.texts(".speaker.unsure"), page.get("review.outline.doubts.length")) == ([], 0)
