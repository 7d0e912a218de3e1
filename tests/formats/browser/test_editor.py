"""The editor, in Chromium and in Firefox. It is one file, so that each browser starts once."""

import json
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selenium.webdriver import Keys

from aligner import formats
from aligner.cli.convert import convert
from aligner.result import Alignment, Untranscribed
from aligner.serve.review import review_router

from .driver import until

TEXT_FORMATS = [name for name in formats.FORMATS if name not in formats.WITH_SOUND]
# Logic that has nothing to do with a browser's own ways is tried in one of them.
in_one_browser = pytest.mark.parametrize("running", ["chromium"], indirect=True)


def tones(duration_s, *onsets):
    samples = np.zeros(16_000 * duration_s, np.float32)
    for onset in onsets:
        samples[round(16_000 * onset) :][:1600] = 0.6 * np.cos(np.arange(1600) * 0.3)
    return samples


def choose(page, text):
    page.actions().click(page.word(text)).perform()


def heard(page, act):
    """From when to when the page plays, on `act`."""
    page.run("""const { player } = review;
      player.play = (...given) => Object.getPrototypeOf(player).play.apply(player, (window.asked = given));""")
    act()
    return pytest.approx(page.get("asked.slice(0, 2)"))


def times(result, text):
    return next((word.start, word.end) for word in result.words if word.text == text)


def check_consistent(result):
    """What the aligner promises of its own results."""
    assert all(result.text[part.char_start : part.char_end] == part.text != "" for part in result.words)
    assert all(result.text[line.char_start : line.char_end] == line.text for line in result.lines)
    assert all(a.char_end <= b.char_start for parts in (result.words, result.lines) for a, b in pairwise(parts))
    reached, n_words = {}, 0
    for line in result.lines:
        own = [word for word in result.words if line.char_start <= word.char_start < line.char_end]
        timed = [word for word in own if word.start is not None]
        assert (line.start, line.end) == ((timed[0].start, timed[-1].end) if timed else (None, None))
        assert all(at + length <= len(line.text) for at, length, _ in (line.source or {}).get("markup", ()))
        n_words += len(own)
        for word in timed:
            track = line.speaker if "speakers" in result.made_with else None
            assert reached.get(track, 0) <= word.start < word.end <= result.duration
            reached[track] = word.end
            edges = [word.start, *(time for phone in word.phones for time in (phone.start, phone.end)), word.end]
            assert not word.phones or (edges[::2] == edges[1::2] and edges == sorted(edges))
    assert n_words == len(result.words)
    assert all((word.start is None) == (word.status in ("note", "unspoken")) for word in result.words)
    if result.untranscribed or any(word.status == "unspoken" for word in result.words):
        assert result.verdict != "match"


def test_edit_reload_save_and_convert(show, download, doubtful, tmp_path):
    page = show(doubtful)
    assert page.text(".key li") == "1 uncertain 2 unspoken 1 untranscribed"
    page.press("n", "e", "harbor.", Keys.ENTER, "n", Keys.DELETE, "n", "a")
    choose(page, "old")
    page.press("i", "white", Keys.ENTER, "a")
    choose(page, "stands")
    page.press("g", "g", "d", "u")
    page.press("z", holding=Keys.CONTROL)

    page.driver.refresh()
    assert page.text("#status") == "8 edits from your last visit are back."
    page.press("z", "z", "y", holding=Keys.CONTROL)
    assert page.get("performance.getEntriesByType('resource')") == []
    saved = Alignment.load(path := download())
    check_consistent(saved)
    assert path.name == "lighthouse.edited.json"
    assert saved.text == (
        "KEEPER: The old white lighthouse stands at the end of the harbor.\n"
        "Every evening, the keeper climbs the stairs and lights the lamp.\n"
        "Can the boats see it through the fog?\n"
        "They always find their way home.\n"
    )
    start, end = times(doubtful, "stands")
    assert times(saved, "stands") == pytest.approx((start, end + 0.02))
    assert times(saved, "harbor.") == times(doubtful, "marina.")
    assert " ".join(word.text for word in saved.words[:13] if word.edited) == "old white lighthouse stands at harbor."
    assert (saved.untranscribed, {word.status for word in saved.words[1:23]}) == ((), {"aligned"})

    outputs = [tmp_path / f"out{formats.extension_of(name)}" for name in ("srt", "textgrid", "html")]
    convert.main([str(path), *(f"-o{each}" for each in outputs)], standalone_mode=False)
    assert all("old white lighthouse" in each.read_text("utf-8") for each in outputs)


@pytest.mark.parametrize("pointer", ["mouse", "touch"])
def test_a_boundary_is_dragged(show, make, pointer):
    page = show(make("one two three", [(0.5, 1), (1, 1.5), (2, 2.5)], duration=3))
    spans = "editor.result.words.flatMap((word) => [word.start, word.end])"
    page.drag(page.point(1.25), by=pointer)
    page.drag(page.point(1), page.point(0.9), page.point(0.8), by=pointer)
    page.drag(page.point(1.5), page.point(1.8), page.point(2.9), by=pointer)
    assert page.get(spans) == pytest.approx([0.5, 0.8, 0.8, 2.49, 2.49, 2.5], abs=0.005)
    page.click("#linked")
    page.drag(page.point(0.8), page.point(1), page.point(1.1), by=pointer)
    assert page.get(spans)[:3] == pytest.approx([0.5, 0.8, 1.1], abs=0.008)


def test_a_saved_result_keeps_all_that_it_had(show, download, conversation):
    page = show(conversation)
    assert page.get("[...review.outline.lanes.keys()]") == ["Ana", "Ben", None]
    choose(page, "very")
    page.press("e", "truly very", Keys.ENTER, Keys.RIGHT, Keys.RIGHT, "e", Keys.END, Keys.LEFT, "er", Keys.ENTER)
    choose(page, "So")
    page.press(Keys.DELETE)
    choose(page, "so")
    page.press("g", holding=Keys.SHIFT)
    ben = page.get("review.wave.layOut()[1]")
    page.drag(*(page.point(time, ben["top"] + ben["words"] + 5) for time in (3.1, 3.15, 3.2)))
    choose(page, "…")
    page.press("e", Keys.ENTER)

    saved = Alignment.load(path := download())
    check_consistent(saved)
    cues = saved.render("vtt")
    assert "NOTE kept" in cues and "line:0\n<v Ana>😀 <i>truly very 𝒷older</i>, R&amp;D\nsays so\n" in cues
    assert "<v Ben>right <b>then</b> [laughs] uh 你好世界" in cues
    by_text = {word.text: word for word in saved.words}
    assert (by_text["𝒷older,"].phones, by_text["𝒷older,"].extra) == ((), {"mine": 2})
    assert [phone.end for phone in by_text["so"].phones] == [2.85, 3.05]
    assert [phone.end for phone in by_text["then"].phones] == pytest.approx([3.2, 3.3], abs=0.01)
    assert (times(saved, "uh"), saved.fillers, times(saved, "right")) == ((3.4, 3.7), (), (2.5, 2.9))
    stored, before = json.loads(path.read_bytes()), conversation.to_dict()
    changed = {key for key in before if stored.get(key) != before[key]}
    assert (changed, stored["format_version"]) == ({"text", "words", "lines", "fillers"}, 2)
    assert [line["take"] for line in stored["lines"]] == [[0], [1], [2], [3]]


EDITS = """
editor.result.stored = window.first ??= editor.result.stored;
saving.load({});
for (const [first, more, command, shift, typed] of arguments[0]) {
  const { items } = review.outline;
  if (first === null || !items.length) review.seek(more * 2.1);
  else review.choose(items[first % items.length], items[Math.min(first % items.length + more, items.length - 1)]);
  if (command === "saved") editor.steps.markSaved(toJson(editor.steps.current));
  else run(command, shift);
  byId("typed").value = typed.replace("$", byId("typed").value);
  if (!byId("typing").hidden) byId("typing").requestSubmit();
}
review.player.pause();
const text = (transcript) => [...transcript.main.children].map((line) => line.innerHTML.replace(/ (now|chosen)/g, ""));
const fresh = new Transcript(element("main", {}));
fresh.show(review.outline);
const edited = { json: toJson(editor.steps.current), shown: text(review.transcript), fresh: text(fresh) };
const reloaded = new Steps(new Result(editor.result.stored, data.limits));
reloaded.replay(parseExactly(JSON.stringify(editor.steps.journal)));
while (editor.steps.undo());
editor.update();
return { ...edited, reloaded: toJson(reloaded.current), undone: toJson(editor.result.toStored()) };
"""
COMMANDS = (
    "correct correct correct add add remove remove accept spoken startEarlier endLater startLater undo redo saved"
)
TYPED = ["x", "$s", "a $", "$ and more", "𝒳 y", "<i>&", "—", "[noise]", "今天天气很好", "Ben: hm", "Cy:", "one↵two", ""]
EDIT = st.tuples(
    st.none() | st.integers(0, 40),
    st.sampled_from([0, 0, 0, 1, 2, 3]),
    st.sampled_from(COMMANDS.split()),
    st.booleans(),
    st.sampled_from(TYPED),
)


@in_one_browser
@pytest.mark.parametrize("name", ["conversation", "doubtful"])
def test_any_edits_leave_a_consistent_result_that_reloads_and_undoes(show, request, tmp_path, name):
    page = show(before := request.getfixturevalue(name))

    @settings(max_examples=15)
    @given(st.lists(EDIT, min_size=8, max_size=14))
    def check(edits):
        found = page.run(EDITS, edits)
        (tmp_path / "edited.json").write_text(found["json"], "utf-8")
        check_consistent(result := Alignment.load(tmp_path / "edited.json"))
        assert json.loads(found["json"]) == json.loads(found["reloaded"]) == result.to_dict()
        assert json.loads(found["undone"]) == before.to_dict()
        assert found["shown"] == found["fresh"]
        assert all(isinstance(result.render(format), str) for format in TEXT_FORMATS)

    check()


@in_one_browser
def test_the_verdict_follows_the_edits(show, make):
    page = show(make("one two three four", uncertain=("one", "two", "three", "four"), verdict="mismatch"))
    for keys, verdict in [("n", "The text is not"), (Keys.LEFT + Keys.RIGHT + "a", "Partial"), ("na", "Text matches")]:
        page.press(keys)
        assert page.text("#verdict").startswith(verdict)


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
        assert (size, page.run(unreachable)) == (size, [])


def test_text_stays_text(show, download, hostile):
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
    page = show(result, tones(round(result.duration)))
    *plain, last = (line.text for line in hostile.lines)
    assert page.texts("main p") == [*plain, f"{attack} {last}", attack]
    assert json.loads(download().read_bytes()) == result.to_dict()
    page.press("n", "e", attack, Keys.ENTER)
    page.driver.refresh()
    assert page.texts("main p")[0] == attack + plain[0][1:]
    assert page.get("[document.title, document.images.length, window.hit]") == [attack, 0, None]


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


@in_one_browser
def test_a_browser_that_stores_nothing_is_warned_of(show, doubtful):
    page = show(doubtful)
    page.run("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }")
    page.press("n", "a")
    assert "a reload would lose them" in page.text("#warning-text")
    page.press("z", holding=Keys.CONTROL)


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
