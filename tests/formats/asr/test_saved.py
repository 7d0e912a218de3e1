"""An engine's saved result, through the command."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError, Alignment
from aligner.cli.main import main
from aligner.formats.asr.units import places_in
from aligner.jobs.evaluation.references import read_timed_words


@pytest.fixture(scope="module")
def segments(samples):
    """As WhisperX gives them, a third of a second late."""
    rows, found = iter(read_timed_words(samples / "lighthouse.words.tsv")), []
    for number, line in enumerate((samples / "lighthouse.txt").read_text().splitlines()):
        who = {"speaker": f"SPEAKER_0{number % 2}"}
        words = [
            {"word": word, "start": a + 0.3, "end": b + 0.3, "score": 0.5, **who}
            for _, (a, b, word) in zip(line.split(), rows, strict=False)
        ]
        found.append(
            {
                "start": words[0]["start"],
                "end": words[-1]["end"],
                "text": f" {line}",
                "words": words,
                "own": [number],
                **who,
            }
        )
    return found


def documents(segments):
    text, words = "".join(one["text"] for one in segments), [word for one in segments for word in one["words"]]
    bare = [{key: value for key, value in one.items() if key != "words"} for one in segments]
    return {
        "WhisperX": {"segments": segments, "word_segments": words, "language": "en", "text": text},
        "no words": {"text": text, "segments": bare, "language": "en", "model": "x"},
        "a list": segments,
        "API": {
            "text": text,
            "segments": bare,
            "language": "english",
            "words": [w | {"word": w["word"].strip(".,?")} for w in words],
        },
        "transformers": {
            "text": text,
            "chunks": [{"text": one["text"], "timestamp": [one["start"], one["end"]]} for one in bare],
        },
        "whisper.cpp": {"transcription": [{"text": f" {w['word']}", "offsets": {"from": 0, "to": 1}} for w in words]},
    }


KINDS = ("WhisperX", "no words", "a list", "API", "transformers", "whisper.cpp")


def run(arguments):
    with pytest.raises(SystemExit) as stopped:
        main([*arguments.split(), "--model", "tiny", "--device", "cpu"])
    assert stopped.value.code == 0


def numbers_near(text):
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=0.03))


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_keeps_all_that_retime_keeps_and_passes_corrections_on(
    kind, segments, samples, tiny, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("aligner.api.Aligner", lambda **options: tiny)
    Path("in").mkdir()
    shutil.copy(samples / "lighthouse.flac", "in/a.flac")
    Path("in/a.json").write_text(json.dumps(document := documents(segments)[kind]))
    run("batch in -o out --format whisper")
    written = Path("out/a.whisper.json").read_text()
    if kind != "whisper.cpp":  # whose times are whole numbers
        assert json.loads(written) == numbers_near(json.dumps(tiny.retime("in/a.flac", document)))
    assert Alignment.load("out/a.json").render("whisper") == written

    Path("out/a.json").write_text(Path("out/a.json").read_text().replace("boats", "goats"))
    run("batch in -o out --format whisper")
    assert Path("out/a.whisper.json").read_text() == written.replace("boats", "goats")


def test_plain_text_with_speakers_keeps_them(tiny, samples):
    result = tiny.align(samples / "lighthouse.flac", "ANA: " + (samples / "lighthouse.txt").read_text())
    assert {one["speaker"] for one in json.loads(result.render("whisper"))["segments"]} == {"ANA"}


def scaled(segments, factor):
    return json.loads(
        json.dumps(segments), object_hook=lambda one: one | {key: round(one[key] * factor) for key in ("start", "end")}
    )


def test_milliseconds_stay_milliseconds_and_other_units_are_refused(tiny, lighthouse, segments):
    assert tiny.retime(lighthouse, scaled(segments, 1000)) == scaled(tiny.retime(lighthouse, segments), 1000)
    for factor in (100, 16_000):
        with pytest.raises(AlignerError, match="neither seconds nor milliseconds"):
            tiny.retime(lighthouse, scaled(segments, factor))


WORDS = st.lists(st.sampled_from(["a", "b,", "cd", "E", "&", "港"]), min_size=1, max_size=5).map(" ".join)


@given(st.lists(WORDS, min_size=1, max_size=4), st.lists(WORDS, min_size=1, max_size=4).map("\n".join))
def test_the_pieces_share_all_of_a_corrected_text_in_order(pieces, text):
    assert [word for a, b in places_in(text, pieces) for word in text[a:b].split()] == text.split()


def test_an_added_word_stays_in_its_line():
    text = "one two more\nand three"
    assert [text[a:b] for a, b in places_in(text, ["one two", "gone", "three"])][::2] == ["one two", "three"]
    text = "one two\nand three four too"
    assert [text[a:b] for a, b in places_in(text, ["one two", "three four"])] == ["one two", "and three four too"]
