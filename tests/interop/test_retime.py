import json
from copy import deepcopy
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError, Alignment, result
from aligner.interop.retime import retime
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

GOOD_MS = 45


# The fields of faster-whisper 1.2.1's records that matter here. Its earlier releases used named tuples.
@dataclass
class Word:
    start: float
    end: float
    word: str
    probability: float


@dataclass
class Segment:
    id: int
    start: float
    end: float
    text: str
    words: list[Word] | None


OldWord = NamedTuple("OldWord", list(Word.__annotations__.items()))
OldSegment = NamedTuple("OldSegment", list(Segment.__annotations__.items()))


def triples(segments):
    return [(word["word"], word["start"], word["end"]) for segment in segments for word in segment["words"]]


def without(value, *keys):
    if isinstance(value, dict):
        return {key: without(inner, *keys) for key, inner in value.items() if key not in keys}
    return [without(inner, *keys) for inner in value] if isinstance(value, list) else value


def test_whisper_gets_better_times_and_nothing_else_changes(tiny, sound, plain, error_ms, monkeypatch):
    monkeypatch.setattr("aligner.stages.listen", None)  # the segments stand in for the first pass
    before = deepcopy(plain)
    after = tiny.retime(sound, plain)
    assert plain == before
    assert without(after, "start", "end") == without(plain, "start", "end")
    assert error_ms(triples(after["segments"])) < min(GOOD_MS, error_ms(triples(plain["segments"])) / 2)
    assert all((s["start"], s["end"]) == (s["words"][0]["start"], s["words"][-1]["end"]) for s in after["segments"])


def test_whisper_without_word_times_gets_words(tiny, sound, plain, error_ms):
    after = json.loads(json.dumps(tiny.retime(sound, without(plain, "words"))))
    assert all("".join(word["word"] for word in s["words"]) == s["text"] for s in after["segments"])
    assert after["segments"][0]["words"][0].keys() == {"word", "start", "end", "probability"}
    assert error_ms(triples(after["segments"])) < GOOD_MS


@pytest.fixture(scope="module")
def pipeline():
    import transformers

    return transformers.pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")


@pytest.mark.parametrize("timestamps", ["word", True, False])
def test_transformers(tiny, sound, pipeline, error_ms, timestamps):
    sound = sound[: 8 * 16_000]
    decoding = {"language": "en", "num_beams": 1}
    before = pipeline(sound.copy(), return_timestamps=timestamps, generate_kwargs=decoding)
    after = tiny.retime(sound, before)
    if timestamps:
        assert without(after, "timestamp", "words") == without(before, "timestamp")
    words = [word for chunk in after["chunks"] for word in chunk["words"]] if timestamps is True else after["chunks"]
    assert "".join(word["text"] for word in words) == before["text"]
    assert all(type(word["timestamp"]) is tuple for word in words)
    assert error_ms([(word["text"], *word["timestamp"]) for word in words]) < GOOD_MS


@pytest.mark.parametrize(("segment", "word"), [(Segment, Word), (OldSegment, OldWord), (Segment, None)])
def test_faster_whisper(tiny, sound, plain, error_ms, segment, word):
    segments = (
        segment(s["id"], s["start"], s["end"], s["text"], word and [word(**one) for one in s["words"]])
        for s in plain["segments"]
    )
    after, info = tiny.retime(sound, (segments, given := SimpleNamespace(language="en")))
    assert info is given
    assert [(type(one), one.id) for one in after] == [(segment, s["id"]) for s in plain["segments"]]
    words = [one for s in after for one in s.words]
    assert all(type(one) is (word or Word) for one in words)
    assert error_ms([(one.word, one.start, one.end) for one in words]) < GOOD_MS


def test_whisperx_before_and_after_its_own_alignment(tiny, sound, plain, error_ms):
    """The shapes are those of whisperx/schema.py in WhisperX 3.8.6."""
    segments = [{key: s[key] for key in ("start", "end", "text")} for s in plain["segments"]]
    aligned = tiny.retime(sound, {"segments": segments, "language": "en"})
    assert aligned["word_segments"][0].keys() == {"word", "start", "end", "score"}
    assert [word["word"] for word in aligned["word_segments"]] == plain["text"].split()
    assert error_ms(triples(aligned["segments"])) < GOOD_MS

    theirs = without(aligned, "start", "end") | {"word_segments": []}
    for segment, old in zip(theirs["segments"], segments, strict=True):
        segment |= old | {"chars": [{"char": char, "start": 0.0, "end": 0.0} for char in old["text"]]}
        segment["words"][0]["speaker"] = "SPEAKER_00"
    after = tiny.retime(sound, theirs)
    assert triples(after["segments"]) == triples(aligned["segments"])
    first = after["segments"][0]
    assert after["word_segments"][0] is first["words"][0]
    assert first["words"][0]["speaker"] == "SPEAKER_00"
    assert (first["chars"][1]["start"], first["chars"][3]["end"]) == triples([first])[0][1:]


def test_invented_text_keeps_its_place(tiny, sound, plain):
    end = len(sound) / 16_000
    invented = {"start": end - 0.1, "end": end + 20, "text": " Subtitles by the volunteers of our community."}
    *_, last, after = tiny.retime(sound, plain | {"segments": [*plain["segments"], invented]})["segments"]
    assert after["text"] == invented["text"]
    assert last["end"] <= after["start"] <= after["end"] <= end + 0.001


def timing_only(timed):
    """Stands in for the pipeline where a test must decide which words get a time. Word i takes second i."""

    def align_segments(segments, language):
        assert not any("\n" in text for *_, text in segments)
        transcript = Transcript.plain("\n".join(text for *_, text in segments))
        words = [
            result.Word(transcript.text[a:b], *((i, i + 0.9) if timed(i) else (None, None)), 1.0, "", a, b)
            for i, (a, b, _) in enumerate(plain_words(transcript.text))
        ]
        return Alignment(None, "en", len(words), "match", {}, transcript.text, tuple(words), transcript.lines)

    return align_segments


_TIME = st.none() | st.floats(-5, 50) | st.just(float("nan"))
_PIECES = st.lists(st.sampled_from([" a", " word,", "-like", " —", "你", "好。", " ", "\n", "", " $5", "\ufeff", " ♪"]))


@given(st.lists(st.tuples(_TIME, _TIME, _PIECES, st.booleans()), max_size=5), st.sets(st.integers(0, 20)))
def test_any_result_comes_back_whole_and_in_order(drawn, untimed):
    segments = [
        {"start": start, "end": end, "text": "".join(pieces)}
        | ({"words": [{"word": piece, "start": start, "end": end} for piece in pieces]} if has_words else {})
        for start, end, pieces, has_words in [*drawn, (None, None, [" end"], False)]
    ]
    after = retime({"text": "", "segments": segments}, timing_only(lambda i: i not in untimed))["segments"]
    edges = []
    for old, new in zip(segments, after, strict=True):
        assert new["text"] == old["text"]
        assert not new["words"] or "".join(word["word"] for word in new["words"]) == old["text"]
        edges += [new["start"], *(t for _, *times in triples([new]) for t in times), new["end"]]
    assert edges == sorted(edges)
    assert edges[0] >= 0


def test_units_shorter_than_our_words_share_their_time():
    segment = Segment(0, 0, 9, " well-made, yes", [Word(0, 0, word, 0.5) for word in (" well", "-made", ",", " yes")])
    (after,) = retime([segment], timing_only(lambda i: True))
    assert triples([asdict(after)]) == [(" well", 0, 0.45), ("-made", 0.45, 0.9), (",", 0.9, 0.9), (" yes", 1, 1.9)]


def test_the_chunks_of_a_ctc_model_have_no_spaces():
    chunks = [{"text": "GO", "timestamp": (0.1, 0.2)}, {"text": "HOME", "timestamp": (7.0, None)}]
    after = retime({"text": "GO HOME", "chunks": chunks}, timing_only(lambda i: True))
    assert after["chunks"] == [{"text": "GO", "timestamp": (0, 0.9)}, {"text": "HOME", "timestamp": (1, 1.9)}]


@pytest.mark.parametrize("silence", [{"text": "", "segments": [], "language": "en"}, {"text": "", "chunks": []}, []])
def test_an_empty_result_stays_as_it_is(tiny, sound, silence):
    assert tiny.retime(sound, silence) == silence


@pytest.mark.parametrize("other", ["Hello.", None, {"words": []}, ["Hello."], [{"text": "Hi", "chunks": []}]])
def test_other_things_are_refused(tiny, sound, other):
    with pytest.raises(AlignerError, match="one recording's"):
        tiny.retime(sound, other)
