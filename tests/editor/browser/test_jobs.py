"""Each job, by keys and clicks, from opening the page to the file that results."""

import json
from dataclasses import replace

import pytest
import soundfile
from selenium.webdriver import Keys

from aligner.cli.cut import cut
from aligner.result import Alignment, Phone

from .driver import until
from .helpers import LONG, check_consistent, choose, cues_of, spans, times, tones


def test_cues_are_shaped_and_downloaded_as_convert_writes_them(show, download, fetch, make):
    page = show(before := make(LONG, word_s=0.35))
    page.click("[data-do='show:cues']")
    assert page.texts(".cue p") == cues_of(before.render("srt"))
    assert page.texts(".cue small")[-2:] == ["9 chars", "0.8 s · 11 cps"]
    choose(page, "a")
    page.press("c")
    choose(page, "Nobody")
    page.press("j")
    choose(page, "waved.")
    page.press("b")
    assert page.texts("#caption span") == ["Nobody minded. We", "waved."]
    page.driver.refresh()
    shown = page.texts(".cue p")
    assert (shown[0], shown[-1]) == ("When spring arrived,", "Nobody minded. We\nwaved.")
    assert shown[2] == cues_of(before.render("srt"))[1]

    files = {name: fetch(name).read_bytes().decode() for name in ("srt", "vtt", "textgrid")}
    saved = Alignment.load(download())
    assert files == {name: saved.render(name) for name in files}
    assert cues_of(files["srt"]) == shown
    assert spans(saved) == spans(before) and not any(word.edited for word in saved.words)


def test_the_limits_shape_the_cues_and_the_file(show, fetch, make):
    page = show(result := make(LONG, word_s=0.1))
    page.press("q")
    page.wait_for("#cue-facts", "to check")
    assert "too fast" in page.text(".faulty:has(.chosen) .aside")
    page.click("[role=tabpanel] [data-do=limits]")
    page.press("20", Keys.TAB, "1", Keys.TAB, Keys.TAB, "25", Keys.TAB, Keys.ESCAPE)
    wanted = result.render("srt", max_chars=20, max_lines=1, fps=25)
    assert page.texts(".cue p") == cues_of(wanted)
    assert fetch("srt").read_text("utf-8") == wanted


def test_cues_are_shown_over_a_video_that_follows_the_sound(show, make, ffmpeg, tmp_path):
    source = ["-f", "lavfi", "-i", "testsrc=size=64x36:rate=5:duration=6", "-pix_fmt", "yuv420p"]
    ffmpeg(*source, tmp_path / "a.webm")
    page = show(make("one two\nthree four", [(1, 1.5), (1.5, 2), (4, 4.5), (4.5, 5)]))
    page.press("tt")
    page.driver.find_element("id", "video-file").send_keys(str(tmp_path / "a.webm"))
    until(lambda: page.get("!byId('video').hidden"))
    page.press("/", "0:04.2", Keys.ENTER)
    until(lambda: page.get("byId('video').currentTime") == pytest.approx(4.2, abs=0.01))
    assert page.text("#caption") == "three four"


def test_words_are_given_to_speakers_who_are_renamed_merged_and_overlap(show, download, fetch, make):
    before = make("ANA: so it was late yes it was\nBEN: and then\nCY: we left", duration=7)
    lines = (replace(line, speaker=line.text.partition(":")[0]) for line in before.lines)
    page = show(before := replace(before, lines=tuple(lines)))
    choose(page, "yes")
    page.press("o", holding=Keys.SHIFT)
    page.press("2")
    choose(page, "then")
    page.press("w", "Dee", Keys.ENTER)
    choose(page, "so")
    page.press("w", holding=Keys.SHIFT)
    page.press("Ana Ruiz", Keys.ENTER)
    choose(page, "we")
    page.click("[data-do=renameSpeaker]")
    page.press("dee", Keys.ENTER)
    assert page.texts("#speakers bdi") == ["Ana Ruiz", "BEN", "Dee"]
    choose(page, "yes")
    lane = page.get("review.wave.layOut()[1].top") + 8
    page.drag(*(page.point(time, lane) for time in (2.2, 2.1, 2.0)))

    grid, saved = fetch("textgrid").read_text("utf-8"), Alignment.load(path := download())
    assert [(line.speaker, line.text) for line in saved.lines] == [
        ("Ana Ruiz", "Ana Ruiz: so it was late"),
        ("BEN", "yes it was"),
        ("BEN", "BEN: and"),
        ("Dee", "then"),
        ("Dee", "Dee: we left"),
    ]
    assert (times(saved, "late"), times(saved, "yes")) == ((1.9, 2.2), pytest.approx((2.0, 2.5), abs=0.01))
    assert [a == b for a, b in zip(spans(saved), spans(before), strict=True)].count(False) == 1
    assert (json.loads(path.read_bytes())["format_version"], saved.verdict) == (2, "match")
    assert grid == saved.render("textgrid") and '"Dee - words"' in grid
    assert "<v BEN>yes it was" in saved.render("vtt")


def test_phones_are_moved_relabelled_split_and_joined(show, download, fetch, make):
    before = make("cat sat", [(1, 1.3), (1.3, 1.6)])
    phones = (Phone("k", 1, 1.1), Phone("æ", 1.1, 1.2, "primary"), Phone("t", 1.2, 1.3))
    page = show(replace(before, words=(replace(before.words[0], phones=phones), before.words[1])))
    choose(page, "cat")
    page.click("[data-do='show:phones']")
    assert page.texts("#phone-times button") == ["k1.000\n100 ms", "ˈæ1.100\n100 ms", "t1.200\n100 ms"]
    assert page.get("byId('spectrogram').ariaPressed") == "true"
    page.press(Keys.RIGHT, Keys.RIGHT)
    until(lambda: page.get("played.at(-1)?.length") == pytest.approx(0.1))
    page.press("dd")
    page.press("g", holding=Keys.SHIFT)
    assert "[æ] in “cat” · 0:01.110 to 0:01.201 · 91 ms" in page.text("#status")
    page.press("e", "ˈa")
    page.driver.refresh()
    page.press(Keys.ENTER, Keys.LEFT, "c", "e", "ʰ", Keys.ENTER)
    page.press("j", holding=Keys.SHIFT)
    page.press(Keys.RIGHT * 3, "e", "s a t", Keys.ENTER, Keys.DELETE)

    grid, saved = fetch("textgrid").read_text("utf-8"), Alignment.load(download())
    check_consistent(saved)
    assert saved.words[0].phones == (Phone("kʰ", 1, 1.11), Phone("a", 1.11, 1.201, "primary"), Phone("t", 1.201, 1.3))
    assert saved.words[1].phones == (Phone("a", 1.3, 1.5), Phone("t", 1.5, 1.6))
    assert grid == saved.render("textgrid") and '"kʰ"' in grid


def test_struck_words_are_skipped_in_play_and_cut_from_the_recording(show, download, make, tmp_path):
    said = [(0.1, 0.3), (0.4, 0.6), (0.6, 0.8), (0.9, 1.1), (1.1, 1.3), (1.3, 1.5), (1.6, 1.8)]
    soundfile.write(sound := tmp_path / "talk.wav", tones(2, 0.4, 0.9), 16_000)
    page = show(before := make("well I mean yes\nforget it\nbye", said, duration=2, audio=str(sound)))
    choose(page, "forget")
    page.press("ok")
    first, last = page.word("I"), page.word("mean")
    page.actions().move_to_element_with_offset(first, -1, 0).click_and_hold().move_to_element(last).move_by_offset(
        4, 0
    ).release().perform()
    page.press(Keys.DELETE)
    assert page.texts(".struck") == ["I", "mean", "forget", "it"]
    assert page.text("#cut-facts") == "4 words struck: 0:02.0 becomes about 0:01.1"
    page.run("review.seek(0); played.length = 0")
    page.press(" ")
    until(lambda: page.get("played.length === 3 && !review.player.playing"))
    played = page.get("played")
    assert [part["length"] for part in played] == pytest.approx([0.35, 0.25, 0.5], abs=0.001)
    assert [part["when"] - played[0]["when"] for part in played] == pytest.approx([0, 0.35, 0.6], abs=0.001)
    assert played[0]["onset"] < 0 and played[1]["onset"] == pytest.approx(0.05, abs=0.01)

    page.click("[data-do=downloadText]")
    text = page.downloaded("*.cut.txt")
    assert text.read_text("utf-8") == "well yes\nbye"
    saved = Alignment.load(path := download())
    before.save(original := tmp_path / "original.json")
    for name, given in {"text": [original, "--text", text], "struck": [path]}.items():
        short = tmp_path / f"{name}.json"
        cut.main([*map(str, [*given, "--audio", sound, "-o", short])], standalone_mode=False)
        assert [word.text for word in Alignment.load(short).words] == ["well", "yes", "bye"]
        assert Alignment.load(short).duration == pytest.approx(1.1, abs=0.1)
    assert (saved.text, spans(saved)) == (before.text, spans(before))
    assert [word.text for word in saved.words if word.extra == {"struck": True}] == ["I", "mean", "forget", "it"]


def test_what_was_heard_is_taken_a_word_is_replaced_and_the_result_is_marked(show, make):
    before = make("Colour, colours and COLOUR.\nThe colour of (Marina), then", uncertain=("(Marina),",))
    words = tuple(replace(word, heard="harbor" if word.status == "uncertain" else None) for word in before.words)
    page = show(replace(before, words=words))
    page.press("n")
    page.wait_for("#heard", "harbor")
    page.press("h")
    choose(page, "colour")
    page.press("h", holding=Keys.CONTROL)
    assert page.text("#matches") == "3 found"
    page.click("#query")
    page.press(Keys.TAB, "color", Keys.ENTER)
    page.wait_for("#status", "Replaced in 3 places.")
    page.press("m")
    saved = Alignment.load(page.downloaded("*.json"))
    assert (saved.text, saved.reviewed) == ("Color, colours and COLOR.\nThe color of (Harbor), then", True)
    assert spans(saved) == spans(before) and {word.status for word in saved.words} == {"aligned"}
    page.press("z", "z", holding=Keys.CONTROL)
    assert (page.texts("main p")[0], page.text("#reviewed")) == (before.lines[0].text, "Finish")

    choose(page, "then")
    page.press("e", "now")
    page.press("e", holding=Keys.CONTROL)
    page.click("#formats [value=srt]")
    assert "(Harbor), now" in page.downloaded("*.srt").read_text("utf-8")
