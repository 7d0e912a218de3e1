"""From turns and labels to lines and outputs, with no model."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import Alignment
from aligner.engine.diarization.lines import Spoken
from aligner.engine.diarization.stage import with_speakers
from aligner.engine.request import open_request
from aligner.errors import AlignerError
from aligner.formats.asr.retime import retime
from aligner.result import words_by_line
from aligner.text.speakers import speakers_of
from aligner.writers import FORMATS

from ...formats.conftest import make_result  # noqa: TID252

SOUND = np.zeros(16_000 * 60, np.float32)


def annotation(*turns):
    tracks = [(SimpleNamespace(start=start, end=end), "_", who) for start, end, who in turns]
    return SimpleNamespace(itertracks=lambda yield_label: iter(tracks))


def diarized(text, speakers, **options):
    """Word k lasts from k to k + 0.9 s, and lies in a turn of `speakers[k]`."""
    request = open_request(SOUND, text, turns=annotation(*((k, k + 1, who) for k, who in enumerate(speakers))))
    result = make_result(request.transcript, [(k, k + 0.9) for k in range(len(speakers))], **options)
    for line, who in zip(result.lines, speakers_of(result.lines, result.words), strict=True):
        object.__setattr__(line, "speaker", who)
    return with_speakers(result, request, request.diarization, None, {})


def said(result):
    return [(line.speaker, line.text) for line in result.lines]


def test_a_line_is_split_where_the_speaker_changes():
    result = diarized("Ready now? [nods] Yes, go. — Good.\nBye.", "AABBAA")
    assert said(result) == [("A", "Ready now?"), ("B", "[nods] Yes, go."), ("A", "— Good."), ("A", "Bye.")]
    assert [(line.start, line.end) for line in result.lines] == [(0, 1.9), (2, 3.9), (4, 4.9), (5, 5.9)]
    assert said(diarized("你好。再见。", "AB")) == [("A", "你好。"), ("B", "再见。")]


def test_a_moved_passage_is_heard_where_it_is_said():
    turns = annotation((0, 2, "A"), (2, 6, "B"), (6, 8, "C"))
    request = open_request(SOUND, "Said second. Said last.\nSaid first.", turns=turns)
    result = make_result(request.transcript, [(k, k + 1) for k in range(6)])
    starts = [3, 4, 6, 7, 0, 1]
    words = tuple(replace(word, start=k, end=k + 1) for word, k in zip(result.words, starts, strict=True))
    result = replace(result, words=words)
    assert Spoken.of(result, request.transcript).speech.pauses_s.tolist() == [np.inf, 0, 1, 0, 1, 0]
    lines = with_speakers(result, request, request.diarization, None, {}).lines
    assert [(line.speaker, line.start, line.end) for line in lines] == [("B", 3, 5), ("C", 6, 8), ("A", 0, 2)]


@given(
    st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from([" ", ". ", "\n", " [x] "])), min_size=1, max_size=20)
)
def test_every_word_is_in_one_line_and_has_the_speaker_of_its_turn(words):
    result = diarized("".join(f"word{after}" for _, after in words), [who for who, _ in words])
    lines = list(zip(result.lines, words_by_line(result), strict=True))
    assert [i for _, own in lines for i in own] == list(range(len(result.words)))
    timed = [line.speaker for line, own in lines for i in own if result.words[i].start is not None]
    assert timed == [who for who, _ in words]
    assert all(line.text == result.text[line.char_start : line.char_end] == line.text.strip() for line in result.lines)


def test_labels_spread_to_the_turns_that_have_none_and_outrank_the_turns():
    result = diarized("ANA: One two.\nThree.\nFour.\nBO: Five.\nSix.\nANA: Seven.\nEight.", "xxyxyyyz")
    assert [line.speaker for line in result.lines] == ["ANA", "BO", "ANA", "BO", "BO", "ANA", "z"]


def test_a_cue_stays_whole_and_is_in_doubt_if_two_speak_in_it():
    cues = "1\n00:00:00,000 --> 00:00:03,000\nOne two three\n\n2\n00:00:03,000 --> 00:00:04,000\nFour\n"
    result = diarized(cues, "AABB")
    assert [(line.speaker, line.speaker_uncertain) for line in result.lines] == [("A", True), ("B", False)]


def test_a_line_that_is_not_spoken_has_a_speaker_in_doubt():
    result = diarized("One.\nlost\nTwo.", "AB", unspoken=("lost",))
    assert [(line.speaker, line.speaker_uncertain) for line in result.lines] == [
        ("A", False),
        ("A", True),
        ("B", False),
    ]


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"ctm", "phone-ctm", "html", "png", "docx"}))
def test_speakers_reach_the_output_of_a_saved_result(format, tmp_path):
    diarized("One two three. Four.", ["Ana", "Ana", "Bo", "Bo"]).save(tmp_path / "a.json")
    written = Alignment.load(tmp_path / "a.json").render(format)
    assert "Ana" in written and "Bo" in written


def test_srt_names_each_turn_once_unless_notes_are_dropped_or_one_speaks():
    result = diarized("One.\nTwo.\nThree.", "AAB")
    assert result.render("srt").split("\n")[2::4] == ["A: One.", "Two.", "B: Three."]
    assert "<v A>One." in result.render("vtt")
    assert "A:" not in result.render("srt", drop_notes=True) + diarized("One.", "A").render("srt")


SEGMENTS = [{"text": " One two three.", "start": 0, "end": 1}, {"text": " Four.", "start": 1, "end": 2}]


def test_retime_gives_speakers_to_words_and_segments_and_keeps_the_segments():
    def align(segments, language):
        return diarized("\n".join(text for *_, text in segments), "ABBA")

    segments = retime({"segments": SEGMENTS}, align)["segments"]
    assert [(one["speaker"], [word["speaker"] for word in one["words"]]) for one in segments] == [
        ("B", ["A", "B", "B"]),
        ("A", ["A"]),
    ]
    chunks = retime({"text": "", "chunks": [{"text": one["text"], "timestamp": (0, 1)} for one in SEGMENTS]}, align)
    assert [chunk["speaker"] for chunk in chunks["chunks"]] == ["B", "A"]
    cpp = retime({"transcription": [{"text": one["text"], "offsets": {}} for one in SEGMENTS]}, align)
    assert all(segment["speaker"] in "AB" for segment in cpp["transcription"])


def test_a_saved_asr_result_goes_back_with_speakers():
    written = json.loads(diarized(json.dumps({"segments": SEGMENTS}), "ABBA").render("whisper"))
    assert [word["speaker"] for segment in written["segments"] for word in segment["words"]] == list("ABBA")


def test_turns_that_miss_the_words_get_a_warning():
    request = open_request(SOUND, "One two three.", turns=annotation((0, 1, "A")))
    result = make_result(request.transcript, [(0, 1), (5, 6), (7, 8)])
    (warning,) = with_speakers(result, request, request.diarization, None, {}).warnings
    assert "another recording" in warning and "33%" in warning


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"turns": annotation((0, 90, "A"))}, "run to 90.0 s.*another recording"),
        ({"turns": annotation()}, "no turns"),
        ({"turns": 3}, "RTTM file or a pyannote Annotation"),
        ({"turns": annotation((0, 1, "A")), "num_speakers": 2}, "says how many"),
        ({"num_speakers": 3}, "2 words cannot have 3 speakers"),
        ({"num_speakers": 0}, "whole number"),
        ({"num_speakers": 1, "max_speakers": 2}, "is exact"),
        ({"min_speakers": 2, "max_speakers": 1}, "is more than"),
        ({"diarize": True, "speaker": {"A": 1}}, "by their channels"),
        ({"voice": {"Ana": SOUND}}, "sample of .*Ana.* is silent"),
        ({"voice": {"Ana": np.arange(800) / 800}}, "lasts only 0.1 s"),
        ({"voice": {"Ana": "missing.wav"}}, "missing.wav: no such file"),
        ({"voice": "ana.wav"}, "names and their recordings"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, cause):
    with pytest.raises(AlignerError, match=cause):
        open_request(SOUND, "One two.", **options)
