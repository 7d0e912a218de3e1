"""What edits do to a result. One page is loaded, and each case puts its own result into it."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine.policy import Policy
from aligner.formats.results.order import has_moves
from aligner.formats.results.verdict import verdict_of
from aligner.result import Phone, Untranscribed

from .helpers import check_consistent, in_one_browser, times

pytestmark = pytest.mark.browser


def spans(result):
    return [(word.text, word.start, word.end) for word in result.words]


def said(**words):
    return {text: {"start": start, "end": end} for text, (start, end) in words.items()}


def with_phones(result):
    def halves(word):
        middle = round((word.start + word.end) / 2, 3)
        return replace(word, phones=(Phone("x", word.start, middle), Phone("y", middle, word.end)))

    return replace(result, words=tuple(map(halves, result.words)))


def test_a_word_keeps_its_phones_while_it_sounds_the_same(edit, make):
    before = with_phones(make("paris its straße 3.5 50% cat so well known"))
    saved = edit(before, [0, 8, "correct", "“Paris,” it\u2019s STRASSE 35 50 cut so well-known."])
    check_consistent(saved)
    assert [word.phones for word in saved.words[:3]] == [word.phones for word in before.words[:3]]
    assert [len(word.phones) for word in saved.words[3:]] == [0, 0, 0, 2, 4]


UNEVEN = [(1, 1.1), (1.1, 2), (2.5, 2.6), (2.6, 3.5), (3.5, 3.6), (4, 4.9), (4.9, 5)]


@pytest.mark.parametrize(
    ("text", "typed", "kept"),
    [
        ("we so the big the dog ran", "oh they so the big the dog has run", "so the big the dog"),
        ("we so the big the dog ran", "so the big the dog ran off", "so the big the dog ran"),
        ("we so the big the dog ran", "We sew The big, the hot dig ran", "We sew The big, the ran"),
        (
            "ANA: we so [a door] the big the dog ran",
            "BO: I do so [a door] the big the dog run",
            "so the big the dog run",
        ),
        ("今天天气很好我们去公园里散步", "明天早上天气很好我们去公园里跑一跑", "天气 很好 我们 去公 园里"),
    ],
)
def test_the_words_between_two_corrections_keep_their_times(edit, make, text, typed, kept):
    before = make(text, UNEVEN, duration=8)
    saved = edit(before, [0, len(before.words) - 1, "correct", typed])
    check_consistent(saved)
    assert saved.text == typed
    assert " ".join(word.text for word in saved.words if (word.start, word.end) in UNEVEN and word.confidence) == kept
    assert [word.status for word in saved.words if word.start is None] == ["note"] * 2 * ("[" in text)


@in_one_browser
@settings(max_examples=8)
@given(st.lists(st.sampled_from(["keep", "keep", "change", "split", "drop"]), min_size=7, max_size=7))
def test_any_corrections_of_a_line_leave_its_other_words_alone(edit, make, fates):
    before = make("a b c d e f g", UNEVEN, duration=8)
    forms = {"keep": "{0}", "change": "{0}x", "split": "{0}y {0}z", "drop": ""}
    typed = " ".join(forms[fate].format(word.text) for fate, word in zip(fates, before.words, strict=True))
    saved = edit(before, [0, 6, "correct", typed])
    check_consistent(saved)
    assert {span for span, fate in zip(spans(before), fates, strict=True) if fate == "keep"} <= set(spans(saved))


@pytest.mark.parametrize("reopen", [[], ["reopen"]])
def test_aligning_again_keeps_what_a_person_decided(edit, make, reopen):
    before = make("a b c d e", [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6)], uncertain=("d",), duration=8)
    model = said(a=(0.8, 2.3), b=(2.3, 3.3), c=(3.3, 4.3), d=(4.3, 5.3), e=(5.3, 6.3))
    steps = ["a", None, "endEarlier"], ["d", None, "accept"], ["e", None, "spoken"], *reopen, ["c", None, "realign"]
    saved = edit(before, *steps, model=model)
    start, end = (1, 3) if reopen else (0.8, 3.3)  # a file does not say which edge of a word was set
    assert spans(saved) == [("a", start, 1.99), ("b", 1.99, end), ("c", 3.3, 4), ("d", 4, 5), ("e", None, None)]
    assert [(word.confidence, word.edited) for word in saved.words[2:4]] == [(0.9, False), (1, True)]


def test_aligning_again_never_takes_the_time_of_a_typed_word(edit, make):
    before = make("a b c d", [(1, 2), (2, 2.4), (2.4, 4), (4, 5)], duration=8)
    steps = ["b", None, "correct", "p q r s t"], "realign"
    # The next word had taken most of their sound.
    model = said(a=(1, 2), p=(2, 2.3), q=(2.3, 2.6), r=(2.6, 2.9), s=(2.9, 3.3), t=(3.3, 3.7), c=(3.7, 4), d=(4, 5))
    assert spans(edit(before, *steps, model=model)) == [(text, *found.values()) for text, found in model.items()]
    del model["r"]
    check_consistent(saved := edit(before, *steps, model=model))
    assert all(word.start for word in saved.words)


@in_one_browser
@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from(["accept", "spoken", "startLater", "endEarlier"]))),
    st.lists(st.integers(1, 79), min_size=10, max_size=10, unique=True).map(sorted),
    st.sets(st.sampled_from("abcde"), max_size=2),
    st.sampled_from(["ae", "bc", "cd"]),
)
def test_whatever_the_model_finds_the_result_is_valid_and_accepted_words_stay(edit, make, edits, edges, lost, chosen):
    before = with_phones(make("a b c d e", [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6)], uncertain="bd", duration=8))
    steps = [[text, None, command] for text, command in edits]
    model = said(**{x: (edges[2 * k] / 10, edges[2 * k + 1] / 10) for k, x in enumerate("abcde") if x not in lost})
    by_hand, saved = (edit(before, *steps, *more, model=model) for more in ([], [[*chosen, "realign"]]))
    check_consistent(saved)
    accepted = {text for text, command in dict(edits).items() if command == "accept"}
    assert {span for span in spans(by_hand) if span[0] in accepted} <= set(spans(saved))


def test_aligning_again_gives_a_corrected_word_its_phones(edit, make):
    before = with_phones(make("a b", [(1, 2), (2, 3)], duration=8))
    model = said(a=(1, 2), new=(2, 3.5))
    model["new"]["phones"] = [{"text": "n", "start": 2, "end": 3.2}, {"text": "u", "start": 3.2, "end": 3.5}]
    corrected, realign = ["b", None, "correct", "new"], ["new", None, "realign"]
    assert edit(before, corrected, realign, model=model).words[1].phones == (Phone("n", 2, 3.2), Phone("u", 3.2, 3.5))
    accepted = edit(before, corrected, "accept", realign, model=model)
    assert accepted.words[1].phones == (Phone("n", 2, 2.8), Phone("u", 2.8, 3))


def test_the_speech_of_removed_words_is_untranscribed(edit, page, make):
    before = make("one two three\nfour five six\nseven", word_s=0.2)
    for steps in [["four", "six", "remove"]], [[text, None, "remove"] for text in ("five", "six", "four")]:
        saved = edit(before, *steps)
        assert (saved.verdict, saved.untranscribed) == ("partial", (Untranscribed(2.1, 2.7, "four five six"),))
    assert page.text("#verdict") == "Partial match"
    assert edit(before, ["two", None, "remove"]).verdict == "match"
    assert edit(before, ["one", "seven", "remove"]).verdict == "mismatch"
    limits = [Policy().shortest_heard_s, Policy().shortest_unheard_s, Policy().same_stretch_s]
    assert page.get("[SHORTEST_HEARD_S, SHORTEST_UNHEARD_S, SAME_STRETCH_S]") == limits


def test_silence_is_not_said_to_match_a_text(edit, page, make):
    for verdict in "match", "partial":
        edit(silence := replace(make("x"), text="", words=(), lines=(), verdict=verdict))
        assert page.text("#verdict") == "No speech was heard"
    assert edit(silence, [None, None, "add", "two words"]).verdict == "mismatch"
    assert edit(make("x", unspoken=("x",), verdict="mismatch"), ["x", None, "remove"]).verdict == "mismatch"


@in_one_browser
@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["aligned", "aligned", "uncertain", "unspoken"]), min_size=6, max_size=6),
    st.sampled_from([(1, 3, 5), (1, 5, 3), (1, 1.2, 5), (3, 3, 1)]),
    st.sampled_from([0, 0, 0.5, 40]),
    st.booleans(),
)
def test_the_page_and_the_aligner_reach_one_verdict(edit, make, statuses, starts, unheard_s, was_mismatch):
    texts = "abcdef"
    marks = {kind: [x for x, status in zip(texts, statuses, strict=True) if status == kind] for kind in statuses}
    marks.pop("aligned", None)
    places = [(start + k / 2, start + (k + 1) / 2) for start in starts for k in (0, 1)]
    timed = [place for place, status in zip(places, statuses, strict=True) if status != "unspoken"]
    gaps = (Untranscribed(7, 7 + unheard_s, "more"),) * bool(unheard_s)
    verdict = "mismatch" if was_mismatch else "partial"
    before = make("a b\nc d\ne f [laughs]", timed, untranscribed=gaps, duration=50, verdict=verdict, **marks)
    vouched = statuses.count("aligned") if was_mismatch else len(timed)
    wanted = verdict_of(before.words, gaps, vouched / max(len(timed) + 2 * unheard_s, 1))
    assert edit(before).verdict == ("partial" if wanted == "match" and has_moves(before) else wanted)


@pytest.fixture(scope="module")
def interrupted(make):
    """The second line is said under the first, and no label says that it is another speaker's."""
    turn, remark = list(pairwise([1, 1.5, 2, 2.5, 3, 3.5])), [(1.7, 1.9), (1.9, 2.2)]
    return make("a b c d e\nmm right\nf g", [*turn, *remark, (3.5, 4), (4, 5)], uncertain=("mm", "right"), duration=8)


@pytest.mark.parametrize(
    ("step", "moved"),
    [
        (["mm", None, "startEarlier"], [("mm", 1.69, 1.9)]),
        (["right", None, "endLater"], [("right", 1.9, 2.21)]),
        (["e", None, "endLater"], [("e", 3, 3.51), ("f", 3.51, 4)]),
        (["f", None, "startEarlier"], [("e", 3, 3.49), ("f", 3.49, 4)]),
        (["right", None, "add", "so"], [("so", 2.2, 2.4)]),
        (["mm", "right", "accept"], []),
        (["mm", "right", "remove"], []),
        (["mm", None, "realign"], [("mm", 1.6, 1.9)]),
    ],
)
@in_one_browser
def test_a_remark_under_another_line_is_edited_by_itself(edit, interrupted, step, moved):
    saved = edit(interrupted, step, model=said(mm=(1.6, 1.9), right=(1.9, 2.2)))
    assert [span for span in spans(saved) if span not in spans(interrupted)] == moved
    assert (has_moves(saved), saved.untranscribed) == (False, ())


@in_one_browser
def test_a_remark_and_the_line_over_it_are_both_shown_as_they_play(edit, page, interrupted):
    edit(interrupted)
    at = "[1.8, 2.1, 2.4].map((time) => review.outline.at(time).map((item) => item.text))"
    assert page.get(at) == [["b", "mm"], ["c", "right"], ["c"]]


def test_punctuation_on_its_own_is_chosen_corrected_and_removed(edit, page, make):
    before = make("« Tu viens ? » Oui\n***")
    edit(before)
    page.actions().click(page.word("?")).perform()
    assert page.texts(".chosen") == ["?"]
    for step, text in [
        (["?", None, "correct", "!"], "« Tu viens ! » Oui\n***"),
        (["?", None, "remove"], "« Tu viens » Oui\n***"),
        (["***", None, "remove"], "« Tu viens ? » Oui"),
        (["«", "?", "correct", "Tu viens\u00a0!"], "Tu viens\u00a0! » Oui\n***"),
    ]:
        check_consistent(saved := edit(before, step))
        assert (saved.text, spans(saved)) == (text, spans(before))
    assert times(edit(before, ["?", None, "correct", "aussi ?"]), "aussi")[0] < before.words[2].start


def test_right_to_left_text_keeps_its_order_and_is_found(edit, page, make):
    edit(make("ANA: ذَهَبَ إلى المدرسة ٣\nשָׁלוֹם is a word of Hebrew"), ["إلى", None, None])
    assert page.get("[...document.querySelectorAll('main p')].map((p) => getComputedStyle(p).direction)") == [
        "rtl",
        "ltr",
    ]
    left_of = """const text = byId("status").firstChild;
      return ["إ", "0:01.300", "0:01.600", "confidence"].map((part) => {
        const range = new Range();
        range.setStart(text, text.data.indexOf(part));
        range.setEnd(text, range.startOffset + 1);
        return range.getBoundingClientRect().left;
      });"""
    assert (lefts := page.run(left_of)) == sorted(lefts)
    found = "arguments[0].map((query) => findText(review.outline, query).map(({ first }) => first.index))"
    assert page.get(found, ["الى", "ذهب الي", "المـدرسه", "3", "שלום", "على"]) == [[2], [1], [3], [4], [5], []]
