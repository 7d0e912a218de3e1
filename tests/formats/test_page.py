"""The review page, in a real browser."""

import os
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from playwright.sync_api import expect, sync_playwright

from aligner.audio.read import open_audio
from aligner.errors import AudioError, OutputError
from aligner.formats.page import clips
from aligner.result import Untranscribed

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# Notes what is sent to the loudspeaker: when, for how long, and how far in the first loud sample is.
LISTEN = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, length) {
  const samples = this.buffer.getChannelData(0).subarray(Math.round(offset * this.buffer.sampleRate));
  played.push({ when, length, onset: samples.findIndex((x) => Math.abs(x) > 0.25) / this.buffer.sampleRate });
  start.call(this, when, offset, length);
};
"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        arguments = [*FLAGS.split(), "--disable-sync"]
        yield playwright.chromium.launch(executable_path=path, args=arguments, chromium_sandbox=not as_root)


@pytest.fixture
def show(browser, written):
    """Opens a result's page, and fails the test on any error in it or any request but for the file itself."""
    page, complaints = browser.new_page(viewport={"width": 1200, "height": 720}), []
    page.add_init_script(LISTEN)
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("request", lambda request: request.url.endswith("/page.html") or complaints.append(request.url))

    def open_page(result, **options):
        page.goto(written(result, "page.html", **options).as_uri())
        return page

    yield open_page
    page.close()
    assert not complaints


def word(page, text):
    return page.locator("main").get_by_text(text, exact=True).first


def rests_at(page, seconds):
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", f"{seconds:.3f}")


def tones(duration_s, *onsets):
    samples = np.zeros(16_000 * duration_s, np.float32)
    for onset in onsets:
        samples[round(16_000 * onset) :][:1600] = 0.6 * np.cos(np.arange(1600) * 0.3)
    return samples


def test_a_click_plays_that_word_and_no_more(show, doubtful):
    page = show(doubtful)
    word(page, "lighthouse").click()
    rests_at(page, 0.832)
    assert [part["length"] for part in page.evaluate("played")] == pytest.approx([1.303 - 0.832])
    expect(page.locator(".now")).to_have_text("lighthouse")
    expect(page.get_by_role("status")).to_have_text("“lighthouse” · 0:00.83 to 0:01.30 · confidence 97%")
    page.keyboard.press("ArrowRight")
    rests_at(page, 1.303)

    x = page.evaluate("wave.x(0.7)")
    page.locator("#wave").click(position={"x": x, "y": 80})
    expect(page.locator(".chosen")).to_have_text("old")


def test_the_text_lights_up_as_it_plays_and_stops_at_the_end(show, make):
    page = show(make("one two", [(0, 0.2), (0.2, 1)], duration=1), audio=open_audio(tones(1)))
    page.evaluate("""() => {
      window.lit = new Set();
      const note = () => lit.add(document.querySelector(".now")?.textContent);
      new MutationObserver(note).observe(document.querySelector("main"), { subtree: true, attributes: true });
    }""")
    page.keyboard.press("Space")
    rests_at(page, 1)
    assert "two" in page.evaluate("[...lit]")


def test_the_sound_is_on_the_clock_of_the_words_across_clips(show, make):
    page = show(make("first across", [(5, 5.3), (19.9, 20.3)], duration=21), audio=open_audio(tones(21, 5.05, 20.1)))
    for text, start in ("first", 5), ("across", 19.9):
        word(page, text).click()
        rests_at(page, start)
    first, before, after = page.evaluate("played")
    assert [first["onset"], after["onset"]] == pytest.approx([0.05, 0.1], abs=0.002)
    assert [before["length"], after["length"], after["when"] - before["when"]] == pytest.approx([0.1, 0.3, 0.1])


def test_doubts_are_marked_and_a_key_visits_each(show, doubtful):
    page = show(doubtful)
    expect(page.locator(".key")).to_have_text("1 uncertain 2 unspoken 1 untranscribed")
    expect(word(page, "marina.")).to_have_css("text-decoration-style", "wavy")
    expect(word(page, "very")).to_have_css("text-decoration-line", "line-through")
    expect(page.locator("main .untranscribed")).to_have_css("border-style", "dashed")
    for key, said in [
        ("n", "1 of 3: “marina.” · uncertain"),
        ("n", "2 of 3: “very carefully” · unspoken"),
        ("n", "3 of 3: “Can the boats see it through the fog?” · untranscribed"),
        ("n", "1 of 3"),
        ("p", "3 of 3"),
    ]:
        page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text(said)


def test_text_stays_text(show, hostile):
    attack = '"><img src=x onerror=window.hit=1><!--$script'
    result = replace(
        hostile,
        audio=attack,
        language=attack,
        verdict=attack,
        words=(replace(hostile.words[0], status=attack), *hostile.words[1:]),
        lines=(*hostile.lines[:-1], replace(hostile.lines[-1], speaker=attack)),
        untranscribed=(Untranscribed(18, 19, attack),),
    )
    page = show(result, audio=open_audio(tones(19)))
    *plain, last = (line.text for line in hostile.lines)
    assert page.locator("main p").all_text_contents() == [*plain, f"{attack} {last}", attack]
    assert (page.title(), page.locator("img").count(), page.evaluate("window.hit")) == (attack, 0, None)


def test_it_fits_a_phone(show, doubtful):
    page = show(doubtful)
    page.set_viewport_size({"width": 320, "height": 568})
    for part in [*page.get_by_role("button").all(), word(page, "lighthouse")]:
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_an_hour_decodes_and_lays_out_only_what_is_in_view(show, make, monkeypatch):
    encode = cache(lambda raw, opus=clips._opus: opus(np.frombuffer(raw, np.float32)))
    monkeypatch.setattr(clips, "_opus", lambda samples: encode(samples.tobytes()))  # the clips are all alike
    result = make("One long line of words. " * 2398 + "odd end", uncertain=["odd"], duration=3600)
    page = show(result, audio=open_audio(np.tile((tones(20, 5) * 32767).astype(np.int16), 180)))
    laid_out = """[...document.querySelectorAll("main p")].filter(
      (p) => p.checkVisibility({ contentVisibilityAuto: true })).length"""
    page.keyboard.press("n")
    rests_at(page, result.words[-2].start)
    expect(word(page, "odd")).to_be_in_viewport()
    assert page.evaluate(laid_out) < 25
    assert page.evaluate("clips.cache.size") <= 3

    page.get_by_role("slider").click()
    assert float(page.get_by_role("slider").evaluate("() => player.time")) == pytest.approx(1800, abs=5)
    expect(page.locator(".now")).to_be_in_viewport()


def test_another_recording_is_warned_of(doubtful, written, caplog):
    written(doubtful, "page.html", audio=open_audio(tones(1)))
    assert "is it the same recording?" in caplog.text


@pytest.mark.parametrize("name", ["page.html", "picture.png"])
def test_the_recording_may_be_samples_at_any_rate(doubtful, written, caplog, name):
    samples = np.sin(np.arange(round(doubtful.duration * 8000), dtype=np.float32))
    for audio in (samples, torch.from_numpy(samples)):
        assert written(doubtful, name, audio=audio, sample_rate=8000).stat().st_size
    assert "is it the same recording?" not in caplog.text
    written(doubtful, name, audio=samples)
    assert "is it the same recording?" in caplog.text
    with pytest.raises(AudioError):
        written(doubtful, name, audio=object())


def test_a_page_too_large_to_open_is_refused(doubtful, written):
    with pytest.raises(OutputError, match="at most 24 hours"):
        written(replace(doubtful, duration=25 * 3600), "page.html")
