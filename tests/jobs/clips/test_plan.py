from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.audio.levels import measure_levels
from aligner.jobs.clips.plan import Limits, plan_clips
from aligner.jobs.clips.reading import reading_of
from aligner.jobs.clips.wording import Wording
from aligner.result import Filler, Untranscribed

RATE = 22_050
THREE = "One two three. Four five, six seven. Eight nine ten."


def plan(result, samples, **limits):
    reading = reading_of(replace(result, words=()), result.words)
    levels = measure_levels((samples[at : at + RATE] for at in range(0, len(samples), RATE)), RATE)
    wording = Wording(reading)
    return [
        (wording.spoken(clip.words), clip) for clip in plan_clips(reading, wording, lambda _: levels, Limits(**limits))
    ]


def kept(result, samples, **limits):
    return [text for text, clip in plan(result, samples, **limits) if clip.kept]


def with_word(result, number, **changes):
    return replace(result, words=tuple(replace(w, **changes) if n == number else w for n, w in enumerate(result.words)))


@pytest.mark.parametrize(
    ("text", "limits", "clips"),
    [
        (THREE, {}, ["One two three.", "Four five, six seven.", "Eight nine ten."]),
        (THREE, {"max_seconds": 2}, ["One two three.", "Four five,", "six seven.", "Eight nine ten."]),
        (THREE, {"min_seconds": 5}, [THREE]),
        ("Yes. Mr. Roe went home.", {}, ["Yes. Mr. Roe went home."]),
        ("One two three four five six.", {"max_seconds": 2}, []),
        ("ADA: We climbed the moun-\ntain [sic] and came\nback. « Oh well then. »", {}, None),
    ],
)
def test_clips_end_with_sentences_where_they_can(speak, text, limits, clips):
    wrapped = ["We climbed the mountain and came back.", "« Oh well then. »"]
    assert kept(*speak(text), **limits) == (wrapped if clips is None else clips)


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("uncertain word", lambda result: with_word(result, 5, status="uncertain")),
        ("unspoken word", lambda result: with_word(result, 5, status="unspoken", start=None, end=None)),
        ("untranscribed speech", lambda result: replace(result, untranscribed=(Untranscribed(3.12, 3.3, "so"),))),
        ("hesitation", lambda result: replace(result, fillers=(Filler(2.1, 2.3),))),
        ("stray sound", lambda result: with_word(result, 4, end=2.75)),
    ],
)
def test_a_doubt_costs_its_sentence_and_no_more(speak, reason, spoil):
    result, samples = speak(THREE)
    if reason == "unspoken word":
        samples[round(3.35 * RATE) : round(3.75 * RATE)] = 0
    assert kept(spoil(result), samples) == ["One two three.", "Eight nine ten."]
    assert {clip.reason for _, clip in plan(spoil(result), samples) if not clip.kept} == {reason}
    assert any(clip.kept and clip.reason for _, clip in plan(spoil(result), samples, keep_doubtful=True, min_seconds=0))


def test_speech_between_sentences_is_cut_around(speak):
    result, samples = speak("One two three. Aside. Four five six.")
    aside = result.words[3]
    result = with_word(result, 3, status="unspoken", start=None, end=None)
    clips = plan(
        replace(result, untranscribed=(Untranscribed(aside.start, aside.end, "hm"),)), samples, min_seconds=0.5
    )
    assert [text for text, clip in clips if clip.kept] == ["One two three.", "Four five six."]
    assert clips[0][1].end_ms < 1000 * aside.start < 1000 * aside.end < clips[1][1].start_ms


def test_speakers_stay_apart_and_an_overlap_is_left_out(speak):
    result, samples = speak("One two three.\nFour five six.\nSeven eight nine.\nYes.")
    result = replace(result, lines=tuple(replace(one, speaker=s) for one, s in zip(result.lines, "ABAB", strict=True)))
    clips = plan(with_word(result, 9, start=4.5, end=4.9), samples)
    assert [(clip.speaker, clip.reason) for _, clip in clips] == [
        ("A", ""),
        ("B", ""),
        ("A", "second voice"),
        ("B", "second voice"),
    ]


def test_a_cut_finds_the_quiet_when_a_word_is_timed_short(speak):
    result, samples = speak("One two three, four five six.")
    first, second = plan(with_word(result, 2, end=1.6), samples, max_seconds=2)
    assert 1700 <= first[1].end_ms <= second[1].start_ms <= 1950


def test_a_text_with_no_marks_loses_only_the_words_near_a_doubt(speak):
    result, samples = speak("one two three four five six seven eight, " * 12)
    assert len(" ".join(kept(with_word(result, 44, status="uncertain"), samples)).split()) == 88


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["so", "so", "so,", "So.", "Hm"]), min_size=1, max_size=25), st.integers(0, 3))
def test_clips_hold_each_word_once_and_cut_into_none(speak, words, shortest_s):
    result, samples = speak(" ".join(words))
    result = replace(result, words=tuple(replace(w, status="uncertain") if w.text == "Hm" else w for w in result.words))
    clips = plan(result, samples, min_seconds=shortest_s, max_seconds=4)
    assert [word for _, clip in clips for word in clip.words] == list(range(len(words)))
    assert all(a.end_ms <= b.start_ms for (_, a), (_, b) in pairwise(clips))
    for text, clip in clips:
        first, last = result.words[clip.words[0]], result.words[clip.words[-1]]
        assert clip.start_ms < 1000 * first.start < 1000 * last.end < clip.end_ms
        assert not clip.kept or ("Hm" not in text and 1000 * shortest_s <= clip.end_ms - clip.start_ms <= 4000)


@pytest.mark.parametrize("limits", [{}, {"min_seconds": 5}])
def test_the_clips_of_a_moved_sentence_hold_what_is_said_in_them(speak, limits):
    result, samples = speak(THREE)
    typed, _ = speak("Eight nine ten. One two three. Four five, six seven.")
    said = result.words[7:] + result.words[:7]
    words = tuple(replace(word, start=one.start, end=one.end) for word, one in zip(typed.words, said, strict=True))
    found, wanted = (plan(one, samples, **limits) for one in (replace(typed, words=words), result))
    assert [(text, clip.start_ms, clip.end_ms, clip.kept) for text, clip in found] == [
        (text, clip.start_ms, clip.end_ms, True) for text, clip in wanted
    ]


def test_a_remark_with_no_label_is_a_second_voice_and_not_part_of_the_turn(speak):
    result, samples = speak(THREE)
    host = result.words[3:7]
    remark = [replace(word, start=one.start, end=one.end) for word, one in zip(result.words[7:], host, strict=False)]
    found = plan(replace(result, words=(*result.words[:7], *remark)), samples, min_seconds=0.1, max_seconds=60)
    assert {text: clip.reason for text, clip in found} == {
        "One two three.": "",
        "Four five, six seven.": "second voice",
        "Eight nine ten.": "second voice",
    }


def test_in_a_text_with_no_sentence_marks_a_doubt_costs_only_the_words_around_it(speak):
    result, samples = speak("one two three four, five six seven eight nine, ten eleven twelve thirteen")
    assert kept(with_word(result, 6, status="uncertain"), samples) == [
        "one two three four,",
        "ten eleven twelve thirteen",
    ]
