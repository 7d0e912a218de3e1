"""A result with passages that are said elsewhere than where the text has them, and all that is written from one."""

import json
import re
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.formats.asr.retime import retime
from aligner.formats.read import read_transcript
from aligner.formats.results.columns import with_times
from aligner.formats.results.order import moved_passages, spoken_order, with_lines_as_spoken
from aligner.formats.results.summary import summarise
from aligner.result import Alignment, Untranscribed, Word
from aligner.text.transcript import Transcript

SENTENCES = ["Ant ants antler.", "Bee bees.", "Cat cats catnip catkin.", "Dog dogs dogma dogged doge.", "Eel eels."]


def said(transcript, order, **fields):
    """A result whose sentences, known by their first letters, are said in this order: 0.5 s a word, and 1 s apart."""
    transcript = Transcript.plain(transcript) if isinstance(transcript, str) else transcript
    found = list(re.finditer(r"\S+", transcript.text))
    times, now = {}, 1.0
    for letter in order:
        for token in found:
            if token[0][0].lower() == letter:
                times[token.start()] = now, now + 0.5
                now += 0.5
        now += 1.0
    words = [
        Word(token[0], *times[at], 1.0, "aligned", *token.span())
        if (at := token.start()) in times
        else Word(token[0], None, None, 0.0, "unspoken", *token.span())
        for token in found
    ]
    lines = tuple(with_times(transcript.lines, words))
    result = Alignment(None, "en", now, "partial", {}, transcript.text, tuple(words), lines, source=transcript.source)
    return replace(result, **fields)


def initials(text):
    return "".join(dict.fromkeys(re.findall("Ant|Bee|Cat|Dog|Eel", text))).lower()[::3]


@given(st.permutations("abcde"), st.sampled_from(["\n", " "]))
def test_the_order_spoken_is_read_off_the_times(order, joint):
    result = said(joint.join(SENTENCES), order)
    starts = [result.words[i].start for i in spoken_order(result)]
    assert starts == sorted(word.start for word in result.words)
    assert all(a.end <= b.start for a, b in pairwise(with_lines_as_spoken(result).lines))
    moved = {i for passage in moved_passages(result) for i in passage}
    kept = [word.start for i, word in enumerate(result.words) if i not in moved]
    assert kept == sorted(kept)
    assert result.to_dict()["format_version"] == (3 if moved else 1)
    assert bool(moved) == (order != list("abcde"))


@pytest.mark.parametrize("joint", ["\n", " "])
@pytest.mark.parametrize(
    "format", ["srt", "vtt", "ass", "lrc", "ttml", "whisper", "textgrid", "eaf", "ctm", "audacity", "table"]
)
def test_what_is_laid_out_in_time_comes_in_the_order_spoken(format, joint):
    written = said(joint.join(SENTENCES), "daceb").render(format)
    assert initials(written) == "daceb"
    assert all(word in written for word in " ".join(SENTENCES).split())


def test_a_cue_or_an_interval_never_spans_another_passage():
    result = said(" ".join(SENTENCES), "acbde")
    assert re.findall(r"00:00:(\S+) --> 00:00:(\S+)\n(\w+)", result.render("srt"))[:3] == [
        ("01,000", "02,500", "Ant"),
        ("03,500", "05,500", "Cat"),
        ("06,500", "07,500", "Bee"),
    ]
    assert 'xmin = 6.5 \n            xmax = 7.5 \n            text = "Bee bees."' in result.render("textgrid")
    assert [float(row.split()[3]) for row in result.render("rttm").splitlines()] == [1, 3.5, 6.5, 8.5, 12]


def test_the_summary_names_the_fewest_words_as_moved():
    result = said("\n".join(SENTENCES), "acdbe", untranscribed=(Untranscribed(11.1, 11.9, "Well."),))
    assert list(summarise(result)) == [
        "the audio: partial: 16 of 16 words timed, 1 passage moved, 0.8 s of speech not in the transcript",
        '  line 2: moved: said after line 4, 0:10.0-0:11.0: "Bee bees."',
        '  after line 2, 0:11.1-0:11.9: not in the transcript: "Well."',
    ]


def test_the_summary_puts_a_stumble_in_the_line_that_it_belongs_to():
    stumbles = Untranscribed(2.6, 2.9, "Bee", kind="repeat"), Untranscribed(3.0, 3.3, "B-", kind="false_start")
    assert list(summarise(said("\n".join(SENTENCES[:2]), "ab", untranscribed=stumbles)))[1:] == [
        '  line 2, 0:02.6-0:02.9: repeated: "Bee"',
        '  line 2, 0:03.0-0:03.3: broken off: "B-"',
    ]


def test_a_moved_cue_takes_its_comment_along_and_leaves_an_unspoken_one_behind():
    texts = [SENTENCES[0], SENTENCES[1], "SIGN", SENTENCES[2], SENTENCES[3]]
    cues = [f"00:0{2 * n}.000 --> 00:0{2 * n + 1}.000\n{text}" for n, text in enumerate(texts)]
    cues[1] = f"NOTE on the insect\n\n{cues[1]}"
    written = said(read_transcript("\n\n".join(["WEBVTT", *cues])), "acdb").render("vtt")
    assert re.findall("Ant|Bee|Cat|Dog|SIGN|NOTE", written) == ["Ant", "SIGN", "Cat", "Dog", "NOTE", "Bee"]


def test_an_uncertain_remark_inside_a_turn_is_an_overlap_and_no_move():
    result = said("\n".join(SENTENCES[:2]), "ab")
    remark = (
        replace(word, start=word.start - 2.4, end=word.end - 2.4, status="uncertain") for word in result.words[3:]
    )
    result = replace(result, words=(*result.words[:3], *remark))
    assert (moved_passages(result), result.to_dict()["format_version"]) == ([], 2)


def test_speakers_who_may_overlap_have_moved_only_if_one_of_them_goes_back():
    def version(order):
        result = said("\n".join(SENTENCES[:3]), order, made_with={"speakers": {}})
        lines = tuple(replace(line, speaker=who) for line, who in zip(result.lines, "XYX", strict=True))
        return replace(result, lines=lines).to_dict()["format_version"]

    assert [version(order) for order in ("abc", "bac", "cba")] == [1, 2, 3]


@given(st.permutations("abcde"), st.integers(2, 5))
def test_retimed_segments_keep_their_places_and_get_the_times_at_which_they_are_said(order, n_said):
    result = said("\n".join(SENTENCES), order[:n_said])
    segments = [{"text": text, "start": 3.0 * n, "end": 3.0 * n + 2} for n, text in enumerate(SENTENCES)]
    timed = retime(json.loads(json.dumps({"segments": segments})), lambda *_: result)["segments"]
    for segment, line in zip(timed, result.lines, strict=True):
        assert line.start is None or (segment["start"], segment["end"]) == (line.start, line.end)
    spans = sorted((segment["start"], segment["end"]) for segment in timed)
    assert all(a[0] <= a[1] <= b[0] for a, b in pairwise(spans))
