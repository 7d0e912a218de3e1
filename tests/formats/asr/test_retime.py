import json
from copy import deepcopy
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError, Alignment, result
from aligner.formats.asr.retime import retime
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


def test_whisper_gets_better_times_and_nothing_else_changes(tiny, lighthouse, plain, error_ms, monkeypatch):
    monkeypatch.setattr("aligner.engine.transcription.transcriber.transcribe", None)  # the segments make it needless
    before = deepcopy(plain)
    after = tiny.retime(lighthouse, plain)
    assert plain == before
    assert without(after, "start", "end") == without(plain, "start", "end")
    assert error_ms(triples(after["segments"])) < min(GOOD_MS, error_ms(triples(plain["segments"])) / 2)
    assert all((s["start"], s["end"]) == (s["words"][0]["start"], s["words"][-1]["end"]) for s in after["segments"])


def test_whisper_without_word_times_gets_words(tiny, lighthouse, plain, error_ms):
    after = json.loads(json.dumps(tiny.retime(lighthouse, without(plain, "words"))))
    assert all("".join(word["word"] for word in s["words"]) == s["text"] for s in after["segments"])
    assert after["segments"][0]["words"][0].keys() == {"word", "start", "end", "probability"}
    assert error_ms(triples(after["segments"])) < GOOD_MS


@pytest.fixture(scope="module")
def recogniser():
    import transformers

    return transformers.pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")


@pytest.mark.parametrize("timestamps", ["word", True, False])
def test_transformers(tiny, lighthouse, recogniser, error_ms, timestamps):
    lighthouse = lighthouse[: 8 * 16_000]
    decoding = {"language": "en", "num_beams": 1}
    before = recogniser(lighthouse.copy(), return_timestamps=timestamps, generate_kwargs=decoding)
    after = tiny.retime(lighthouse, before)
    if timestamps:
        assert without(after, "timestamp", "words") == without(before, "timestamp")
    words = [word for chunk in after["chunks"] for word in chunk["words"]] if timestamps is True else after["chunks"]
    assert "".join(word["text"] for word in words) == before["text"]
    assert all(type(word["timestamp"]) is tuple for word in words)
    assert error_ms([(word["text"], *word["timestamp"]) for word in words]) < GOOD_MS


@pytest.mark.parametrize(("segment", "word"), [(Segment, Word), (OldSegment, OldWord), (Segment, None)])
def test_faster_whisper(tiny, lighthouse, plain, error_ms, segment, word):
    segments = (
        segment(s["id"], s["start"], s["end"], s["text"], word and [word(**one) for one in s["words"]])
        for s in plain["segments"]
    )
    after, info = tiny.retime(lighthouse, (segments, given := SimpleNamespace(language="en")))
    assert info is given
    assert [(type(one), one.id) for one in after] == [(segment, s["id"]) for s in plain["segments"]]
    words = [one for s in after for one in s.words]
    assert all(type(one) is (word or Word) for one in words)
    assert error_ms([(one.word, one.start, one.end) for one in words]) < GOOD_MS


def test_whisperx_before_and_after_its_own_alignment(tiny, lighthouse, plain, error_ms):
    """The shapes are those of whisperx/schema.py in WhisperX 3.8.6."""
    segments = [{key: s[key] for key in ("start", "end", "text")} for s in plain["segments"]]
    aligned = tiny.retime(lighthouse, {"segments": segments, "language": "en"})
    assert aligned["word_segments"][0].keys() == {"word", "start", "end", "score"}
    assert [word["word"] for word in aligned["word_segments"]] == plain["text"].split()
    assert error_ms(triples(aligned["segments"])) < GOOD_MS

    theirs = without(aligned, "start", "end") | {"word_segments": []}
    for segment, old in zip(theirs["segments"], segments, strict=True):
        segment |= old | {"chars": [{"char": char, "start": 0.0, "end": 0.0} for char in old["text"]]}
        segment["words"][0]["speaker"] = "SPEAKER_00"
    after = tiny.retime(lighthouse, theirs)
    assert triples(after["segments"]) == triples(aligned["segments"])
    first = after["segments"][0]
    assert after["word_segments"][0] is first["words"][0]
    assert first["words"][0]["speaker"] == "SPEAKER_00"
    assert (first["chars"][1]["start"], first["chars"][3]["end"]) == triples([first])[0][1:]


def test_invented_text_keeps_its_place(tiny, lighthouse, plain):
    end = len(lighthouse) / 16_000
    invented = {"start": end - 0.1, "end": end + 20, "text": " Subtitles by the volunteers of our community."}
    *_, last, after = tiny.retime(lighthouse, plain | {"segments": [*plain["segments"], invented]})["segments"]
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
def test_an_empty_result_stays_as_it_is(tiny, lighthouse, silence):
    assert tiny.retime(lighthouse, silence) == silence


@pytest.mark.parametrize("other", ["Hello.", None, {"words": []}, ["Hello."], [{"text": "Hi", "chunks": []}]])
def test_other_things_are_refused(tiny, lighthouse, other):
    with pytest.raises(AlignerError, match="one recording's"):
        tiny.retime(lighthouse, other)


def test_a_deeply_nested_result_gets_one_line():
    nested = []
    for _ in range(2000):
        nested = [nested]
    with pytest.raises(AlignerError, match="nested too deeply"):
        retime({"text": "Go", "segments": [], "extra": nested}, timing_only(lambda i: True))


def api_result(plain):
    """As OpenAI's API gives it: the language by name, and bare words beside the segments."""
    words = [
        {"word": word.strip(" ,.?"), "start": start, "end": end} for word, start, end in triples(plain["segments"])
    ]
    return {"language": "english", "text": plain["text"].strip(), "words": words}


@pytest.mark.parametrize("with_segments", [True, False])
def test_openai_api(tiny, lighthouse, plain, error_ms, with_segments):
    before = api_result(plain) | {"segments": without(plain["segments"], "words") if with_segments else None}
    after = tiny.retime(lighthouse, before)
    assert without(after, "start", "end") == without(before, "start", "end")
    assert error_ms(triples([after])) < GOOD_MS
    if with_segments:
        assert after["segments"][-1]["end"] == after["words"][-1]["end"] != before["words"][-1]["end"]


@pytest.mark.parametrize("typed", [' "Well-made," he said.', " Well made, she said."], ids=["same", "edited"])
def test_the_words_of_the_api_find_their_segments(typed):
    words = [{"word": w, "start": 2 + k, "end": 3 + k} for k, w in enumerate(["Well", "made", "he", "said", "Go"])]
    segments = [{"start": 2, "end": 6, "text": typed}, {"start": 6, "end": 7, "text": " Go!"}]
    after = retime({"text": "", "words": words, "segments": segments}, timing_only(lambda i: True))
    starts = [0, 0.45, 1, 2, 3] if "-" in typed else [0, 1, 2, 3, 4]
    assert [word["start"] for word in after["words"]] == starts
    assert [segment["start"] for segment in after["segments"]] == [0, starts[-1]]


@dataclass
class TranscriptionWord:
    word: str
    start: float
    end: float


@dataclass
class TranscriptionVerbose:
    text: str
    segments: list | None
    words: list | None


def test_an_object_of_the_api_gets_its_words_at_the_top():
    before = TranscriptionVerbose("Go, now.", [SimpleNamespace(start=3, end=4, text=" Go, now.")], None)
    after = retime(before, timing_only(lambda i: True))
    assert after.segments == [SimpleNamespace(start=0, end=1.9, text=" Go, now.")]
    assert after.words == [TranscriptionWord("Go", 0, 0.9), TranscriptionWord("now", 1, 1.9)]


def test_words_in_both_places_get_the_same_times():
    words = [{"word": " Go", "start": 5, "end": 6}, {"word": " now", "start": 6, "end": 7}]
    before = {"text": " Go now", "words": words, "segments": [{"text": " Go now", "words": deepcopy(words)}]}
    after = retime(before, timing_only(lambda i: True))
    assert triples([after]) == triples(after["segments"]) == [(" Go", 0, 0.9), (" now", 1, 1.9)]


def test_whisper_timestamped(tiny, lighthouse, plain, error_ms):
    before = deepcopy(plain)
    for segment in before["segments"]:
        segment["words"] = [
            {"text": w.strip(), "start": a, "end": b, "confidence": 0.5} for w, a, b in triples([segment])
        ]
    before["segments"][0]["words"].insert(1, {"text": "[*]", "start": 0.5, "end": 0.6, "confidence": 0.0})
    del before["segments"][-1]["words"]
    after = tiny.retime(lighthouse, before)
    assert without(after["segments"][:-1], "start", "end") == without(before["segments"][:-1], "start", "end")
    words = [word for segment in after["segments"] for word in segment["words"]]
    assert all(word.keys() == {"text", "start", "end", "confidence"} for word in words)
    assert error_ms([(w["text"], w["start"], w["end"]) for w in words if w["text"] != "[*]"]) < GOOD_MS


class StableSegment:
    """As in stable-ts 2.19, its text and times are those of its words."""

    def __init__(self, words):
        self.words, self.result = words, None

    text = property(lambda self: "".join(word.word for word in self.words))
    start = property(lambda self: self.words[0].start)
    end = property(lambda self: self.words[-1].end)


class StableResult:
    def __init__(self, segments):
        self.segments, self.language = segments, "en"
        self.reassign_ids()

    def reassign_ids(self):
        for segment in self.segments:
            segment.result = self


def test_stable_ts():
    before = StableResult([StableSegment([Word(5, 6, " Go", 0.5), Word(6, 7, " now.", 0.25)])])
    after = retime(before, timing_only(lambda i: True))
    (segment,) = after.segments
    assert (type(after), segment.result, before.segments[0].start) == (StableResult, after, 5)
    assert segment.words == [Word(0, 0.9, " Go", 0.5), Word(1, 1.9, " now.", 0.25)]


def cpp_record(text, start=0.0, end=0.0, **more):
    offsets = {"from": round(1000 * start), "to": round(1000 * end)}
    return {"timestamps": {"from": "", "to": ""}, "offsets": offsets, "text": text, **more}


def offsets(records):
    return [tuple(record["offsets"].values()) for record in records]


def test_whisper_cpp(tiny, lighthouse, plain, error_ms):
    segments = [
        cpp_record(
            s["text"], s["start"], s["end"], tokens=[cpp_record(*t, id=1) for t in [("[_BEG_]",), *triples([s])]]
        )
        for s in plain["segments"]
    ]
    before = {"result": {"language": "en"}, "transcription": segments}
    after = tiny.retime(lighthouse, before)
    assert without(after, "from", "to") == without(before, "from", "to")
    tokens = [token for segment in after["transcription"] for token in segment["tokens"][1:]]
    times = offsets(tokens)
    assert error_ms([(t["text"], a / 1000, b / 1000) for t, (a, b) in zip(tokens, times, strict=True)]) < GOOD_MS
    assert after["transcription"][0]["timestamps"]["from"] == f"00:00:00,{times[0][0]:03}"


def test_the_segments_of_whisper_cpp_may_be_parts_of_words():
    segments = [cpp_record(text, 6 * k, 6 * k + 1) for k, text in enumerate(["", " ма", "як", ".", " Да"])]
    after = retime({"transcription": segments}, timing_only(lambda i: True))
    assert offsets(after["transcription"]) == [(0, 0), (0, 450), (450, 900), (1000, 1000), (1000, 1900)]


def test_a_token_of_whisper_cpp_may_be_part_of_a_character():
    tokens = [cpp_record(text) for text in ["[_BEG_]", "\ufffd", "\ufffd", "京", "[_TT_50]"]]
    (after,) = retime([cpp_record("北京", 0, 1, tokens=tokens)], timing_only(lambda i: True))
    assert offsets([after, *after["tokens"]]) == [(0, 900), (0, 0), (0, 450), (450, 450), (450, 900), (900, 900)]


def test_pywhispercpp_counts_hundredths():
    after = retime([SimpleNamespace(t0=500, t1=600, text=text) for text in ("Go", "now")], timing_only(lambda i: True))
    assert after == [SimpleNamespace(t0=0, t1=90, text="Go"), SimpleNamespace(t0=100, t1=190, text="now")]


@given(st.lists(st.tuples(_TIME, _TIME, _PIECES), max_size=4), _PIECES, st.sets(st.integers(0, 20)))
def test_any_result_of_the_api_or_of_whisper_cpp_keeps_its_shape_and_order(drawn, others, untimed):
    drawn, align = [*drawn, (None, None, [" end"])], timing_only(lambda i: i not in untimed)
    segments = [{"start": start, "end": end, "text": "".join(pieces)} for start, end, pieces in drawn]
    words = [{"word": piece.strip(" ,"), "start": a, "end": b} for a, b, own in drawn for piece in own]
    words += [{"word": piece, "start": None, "end": None} for piece in others]
    for api in ({"words": words, "segments": segments}, {"words": words, "text": "".join(s["text"] for s in segments)}):
        after = retime(api, align)
        assert without(after, "start", "end") == without(api, "start", "end")
        edges = [time for _, *times in triples([after]) for time in times]
        assert edges == sorted(edges)
    cpp = [cpp_record("".join(own), tokens=[cpp_record(piece) for piece in own + others]) for *_, own in drawn]
    after = retime(cpp, align)
    assert without(after, "from", "to") == without(cpp, "from", "to")
    edges = [time for pair in offsets(t for s in after for t in s["tokens"] or [s]) for time in pair]
    assert edges == sorted(edges)
