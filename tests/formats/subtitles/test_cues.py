"""The rules for cutting and timing cues, seen through SRT."""

from dataclasses import replace
from itertools import pairwise

import pysubs2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.result import Word
from aligner.text.words import plain_words
from aligner.writers import Request, Subtitles, render


def cues(result, format="srt", **options):
    text = render(result, format, Request("a.srt", subtitles=Subtitles(**options)))
    return pysubs2.SSAFile.from_string(text, format).events


def texts(result, **options):
    return [cue.plaintext for cue in cues(result, **options)]


def test_a_line_that_fits_is_one_cue(make):
    assert texts(make("Yes.  No.\tPerhaps.\n* * *\nSo")) == ["Yes. No. Perhaps.", "So"]


def test_a_paragraph_breaks_at_sentences_and_clauses(sample):
    by_line = sample("lighthouse")
    assert texts(sample("lighthouse", by_line.text.replace("\n", " "))) == [
        "The old lighthouse stands\nat the end of the harbor.",
        "Every evening, the keeper climbs\nthe stairs and lights the lamp.",
        "Can the boats see it through the fog?\nThey always find their way home.",
    ]


def test_text_with_no_punctuation_breaks_at_its_pause(make):
    result = make("word " * 6 + "rest " + "word " * 12, pauses={"rest": 0.6})
    assert texts(result)[0].endswith("rest")


def test_no_word_is_left_alone(make):
    assert all(len(row.split()) > 1 for cue in texts(make("word " * 15 + "word, end.")) for row in cue.split("\n"))


def test_titles_labels_and_loose_punctuation_stay_with_their_words(make):
    assert texts(make("Ask young Dr. Miller today"), max_chars=16) == ["Ask young\nDr. Miller today"]
    assert texts(make("Vous dites ? « Bonjour »"), max_chars=16) == ["Vous dites ?\n« Bonjour »"]
    assert texts(make("Is it you? ANA: It is I"), max_chars=16) == ["Is it you?\nANA: It is I"]


def test_chinese_rows_are_narrow_and_gain_no_spaces(make):
    text = "灯塔守护海港已经很多年了，每天傍晚都会点亮那盏大灯。渔船远远看见灯光就能找到回家的路。"
    rows = [row for cue in texts(make(text, language="zh")) for row in cue.split("\n")]
    assert "".join(rows) == text
    assert [row[-1] for row in rows[:2]] == ["，", "。"]
    assert max(map(len, rows)) <= 16


def test_a_cue_stays_long_enough_to_read_and_one_that_cannot_is_reported(make, caplog):
    result = make("Incomprehensibilities\nIncomprehensibilities\nOh", [(1, 1.2), (5, 5.2), (5.5, 5.6)])
    assert [(cue.start, cue.end) for cue in cues(result)] == [(1000, 2050), (5000, 5500), (5500, 6334)]
    assert caplog.messages == ["a.srt: 1 cue too fast to read (over 20 characters a second), at 00:00:05.000"]


def test_unspoken_words_stay_in_their_cue_and_an_unspoken_line_is_named(make, caplog):
    result = make("so never there\nANA: never said\n[sighs]\nsaid never\nlast", unspoken=["never", "said"])
    assert texts(result) == ["so never there", "last"]
    assert caplog.messages == ['a.srt: left out, because never spoken: "ANA: never said", "[sighs]", "said never"']


@pytest.mark.parametrize("times", [[(2, 3), (8, 9)], [(0, 1), (1, 2)]], ids=["room", "no room"])
def test_notes_keep_their_place(make, times):
    shown = cues(make("[music]\none\n[door slams]\n♪\ntwo\n[end]", times))
    assert [cue.text for cue in shown] == ["[music]", "one", "[door slams]", "♪", "two", "[end]"]
    assert all(a.end <= b.start for a, b in pairwise(shown))
    assert min(cue.duration for cue in shown) >= (800 if times[0][0] else 200)


def test_word_cues_have_the_times_of_their_words(make, caplog):
    shown = cues(make("ANA: one never two !", unspoken=["never"], pauses={"one": 1}), word_cues=True)
    assert [(cue.start, cue.end, cue.text) for cue in shown] == [(1000, 1300, "ANA: one"), (2300, 2600, "never two !")]
    assert not caplog.messages


def test_ntsc_frames_do_not_drift_over_hours(make):
    (cue,) = cues(make("late", [(36_000.02, 36_001)]), fps=23.976)
    assert cue.start * 24 / 1001 == pytest.approx(round(cue.start * 24 / 1001), abs=0.02)


TOKENS = ["a", "the", "harbor,", "lights.", "never", "Dr.", "extraordinarily", "—", "[a long note]", "♪", "\n", "\n"]


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    tokens=st.lists(st.sampled_from(TOKENS), max_size=60),
    word_s=st.sampled_from([0.01, 0.3, 1.5]),
    pause_s=st.sampled_from([0, 0.4, 9]),
    max_chars=st.integers(24, 50),
    max_lines=st.integers(1, 3),
    max_seconds=st.sampled_from([2, 7]),
    fps=st.sampled_from([None, 25, 24_000 / 1001, 60]),
    word_cues=st.booleans(),
)
def test_any_text_gives_cues_within_the_rules(make, tokens, word_s, pause_s, **options):
    result = make("one " + " ".join(tokens), unspoken=["never"], word_s=word_s, pauses={"harbor,": pause_s})
    shown, fps = cues(result, **options), options["fps"]

    spoken = [word.text for word in result.words if word.start is not None]
    assert [token for cue in shown for token in cue.plaintext.split() if token in spoken] == spoken
    assert all(0 < cue.duration <= 1000 * options["max_seconds"] + 1 for cue in shown)
    assert all(b.start - a.end >= (2000 / fps - 1 if fps else 0) for a, b in pairwise(shown))
    if fps:
        assert all(abs(t - round(t * fps / 1000) * 1000 / fps) <= 0.51 for cue in shown for t in (cue.start, cue.end))
    if word_s > 0.01:
        assert shown[-1].end <= 1000 * result.duration + 1
    if not options["word_cues"]:
        for rows in (cue.plaintext.split("\n") for cue in shown):
            assert len(rows) <= options["max_lines"]
            assert all(len(row) <= options["max_chars"] or "— —" in row for row in rows)
    coarse = cues(result, "ass", **options)
    assert len(coarse) == len(shown)
    assert all(a.start < a.end <= b.start for a, b in pairwise(coarse))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[music]\nANA: So [coughs] it goes ♪\n♪ ♪\nBEN: [sighs] Yes", ["So it goes", "Yes"]),
        ("[a] [b] one [c] [d] two [e] [f]", ["one two"]),
        ("- [door slams]\n- ANA: Who is it?", ["- Who is it?"]),
        ("[only a note]", []),
    ],
)
def test_notes_can_be_dropped(make, text, shown):
    assert texts(make(text), drop_notes=True) == shown


def test_a_dropped_note_leaves_the_sentence_its_punctuation(make):
    result = make("Well [coughs], no. [sighs]. Never [laughs]!")
    notes = [replace(w, text=result.text[w.char_start : w.char_end + 1], char_end=w.char_end + 1) for w in result.words]
    words = [note if word.status == "note" else word for word, note in zip(result.words, notes, strict=True)]
    assert texts(replace(result, words=tuple(words)), drop_notes=True) == ["Well, no. Never!"]


@given(tokens=st.lists(st.sampled_from([*TOKENS, "ANA:"]), max_size=40), word_cues=st.booleans())
def test_dropping_notes_loses_no_spoken_word(make, tokens, word_cues):
    result = make(" ".join(tokens))
    shown = " ".join(texts(result, drop_notes=True, word_cues=word_cues)).replace("—", "").split()
    assert shown == [word.text for word in result.words if word.status != "note"]


@pytest.mark.parametrize(
    ("language", "rows"),
    [
        ("zh", ["几条主要道路", "都因周末车辆太多行驶缓慢"]),
        ("zh", ["我们打算明年春天以后", "在海边修建灯塔"]),
        ("zh", ["灯塔重新点亮日期定为", "12月3日傍晚六点"]),
        ("ja", ["港の古い灯台は", "毎晩遠くの船を照らします"]),
    ],
)
def test_unspaced_scripts_break_between_phrases(make, language, rows):
    text = (" " if rows[1].startswith("都") else "").join(rows)
    spans = [word[:2] for word in plain_words(text)]
    words = [Word(text[a:b], 1 + a / 10, 1 + b / 10, 0.9, "aligned", a, b) for a, b in spans]
    words = [replace(word, end=following.start) for word, following in pairwise(words)] + words[-1:]
    assert texts(replace(make(text), language=language, words=tuple(words))) == ["\n".join(rows)]


def test_a_pause_with_a_note_in_it_still_ends_a_cue(make):
    result = make("word " * 6 + "rest [sighs] " + "word " * 10, pauses={"rest": 1.5})
    assert texts(result)[0].endswith("rest")


def test_a_pause_ends_a_chinese_sentence_that_has_no_full_stop(make):
    result = make(
        "海上突然起了大雾渔船无法靠岸 挡住回家的路灯塔附近 每个港口都有船只等候", language="zh", pauses={"的路": 0.5}
    )
    assert texts(result) == ["海上突然起了大雾渔船无法靠岸\n挡住回家的路", "灯塔附近 每个港口都有船只等候"]
