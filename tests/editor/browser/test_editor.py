"""Editing and saving in the page."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selenium.webdriver import Keys

from aligner import writers
from aligner.cli.convert import convert
from aligner.editor.paths import without_paths
from aligner.result import Alignment, Untranscribed

from .helpers import check_consistent, choose, in_one_browser, times, tones

TEXT_FORMATS = [name for name in writers.FORMATS if name not in (*writers.WITH_SOUND, *writers.BINARY)]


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

    outputs = [tmp_path / f"out{writers.extension_of(name)}" for name in ("srt", "textgrid", "html")]
    shutil.copy(doubtful.audio, path.parent)  # the page knew only its name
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


@in_one_browser
def test_a_moved_passage_is_played_and_edited_beside_the_words_that_it_is_said_with(show, download, moved):
    page = show(moved)
    assert "said in another order" in page.text("#facts")
    assert page.get("review.outline.at(3.2).map((item) => item.text)") == ["five"]
    texts = "review.outline.items.map((item) => item.text).join(' ')"
    assert page.get(texts) == "One two. Three four. what five six. Seven. never said [laughs] Eight nine."
    choose(page, "Seven.")
    page.drag(page.point(5), page.point(5.1), page.point(5.2))
    choose(page, "four.")
    page.press("i", "more", Keys.ENTER)
    saved = Alignment.load(path := download())
    check_consistent(saved, may_have_moves=True)
    assert (json.loads(path.read_bytes())["format_version"], saved.verdict) == (3, "partial")
    assert times(saved, "Seven.")[1] == times(saved, "Three")[0] == pytest.approx(5.2, abs=0.02)
    assert 6 == times(saved, "more")[0] < times(saved, "more")[1] <= 7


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
@pytest.mark.parametrize("name", ["conversation", "doubtful", "moved"])
def test_any_edits_leave_a_consistent_result_that_reloads_and_undoes(show, request, tmp_path, name):
    page = show(before := request.getfixturevalue(name))

    @settings(max_examples=15)
    @given(st.lists(EDIT, min_size=8, max_size=14))
    def check(edits):
        found = page.run(EDITS, edits)
        (tmp_path / "edited.json").write_text(found["json"], "utf-8")
        check_consistent(result := Alignment.load(tmp_path / "edited.json"), name == "moved")
        assert json.loads(found["json"]) == json.loads(found["reloaded"]) == result.to_dict()
        assert json.loads(found["undone"]) == without_paths(before).to_dict()
        assert found["shown"] == found["fresh"]
        assert all(isinstance(result.render(format), str) for format in TEXT_FORMATS)

    check()


@in_one_browser
def test_the_verdict_follows_the_edits(show, make):
    page = show(make("one two three four", uncertain=("one", "two", "three", "four"), verdict="mismatch"))
    for keys, verdict in [("n", "The text is not"), (Keys.LEFT + Keys.RIGHT + "a", "Partial"), ("na", "Text matches")]:
        page.press(keys)
        assert page.text("#verdict").startswith(verdict)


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
def test_a_browser_that_stores_nothing_is_warned_of(show, doubtful):
    page = show(doubtful)
    page.run("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }")
    page.press("n", "a")
    assert "a reload would lose them" in page.text("#warning-text")
    page.press("z", holding=Keys.CONTROL)


@in_one_browser
def test_what_was_heard_is_shown_until_the_word_is_judged(show, download, doubtful):
    words = tuple(replace(word, heard="harbor") if word.status == "uncertain" else word for word in doubtful.words)
    page = show(replace(doubtful, words=words))
    page.press("n")
    page.wait_for("#status", "heard as “harbor”")
    page.press("a")
    assert not any(word.heard for word in Alignment.load(download()).words)
