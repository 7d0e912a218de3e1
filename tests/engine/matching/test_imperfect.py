"""Transcripts that differ from their audio, on our samples, with real whisper-tiny."""

import numpy as np
import pytest
import torch

import aligner
from aligner.engine.networks.calibration import SHIPPED
from aligner.engine.transcription.greedy import transcribe
from aligner.formats.results.summary import summarise
from aligner.jobs.training.sounds import music

UNSPOKEN = "Quarterly invoices must be countersigned by the regional auditor."


def timed(result):
    return np.array([(word.start, word.end) for word in result.words if word.start is not None])


def having(result, status):
    return [word.text for word in result.words if word.status == status]


def test_unspoken_and_untranscribed_lines_are_reported_and_move_nothing(tiny, long):
    kept = [i for i in range(len(long.lines)) if i not in (0, 9, 10)]
    lines = [long.lines[i] for i in kept]
    result = tiny.align(long.sound, "\n".join([*lines[:3], UNSPOKEN, *lines[3:]]))
    assert result.verdict == "partial"
    assert having(result, "unspoken") == UNSPOKEN.split()
    np.testing.assert_allclose(timed(result), np.concatenate([long.times[i] for i in kept]), atol=0.3)
    wanted = [(long.times[0][0, 0], long.times[0][-1, 1]), (long.times[9][0, 0], long.times[10][-1, 1])]
    np.testing.assert_allclose([(part.start, part.end) for part in result.untranscribed], wanted, atol=0.2)
    summary = "\n".join(summarise(result))
    assert "line 4: not spoken" in summary
    assert "after line 9" in summary


@pytest.mark.parametrize("line", range(3))
def test_a_short_clip_that_leaves_out_a_line(tiny, short, line):
    result = tiny.align(short.sound, "\n".join(short.lines[:line] + short.lines[line + 1 :]))
    np.testing.assert_allclose(timed(result), np.concatenate(short.times[:line] + short.times[line + 1 :]), atol=0.2)
    assert [part.start for part in result.untranscribed] == pytest.approx([short.times[line][0, 0]], abs=0.2)


@pytest.mark.parametrize("text", [None, "Quarterly revenue exceeded projections despite rising fuel prices."])
def test_another_recordings_text_is_a_mismatch(tiny, short, long, text):
    result = tiny.align(short.sound, text or "\n".join(long.lines[:4]))
    assert (result.verdict, len(timed(result))) == ("mismatch", 0)
    assert "lighthouse" in result.untranscribed[0].text


def test_a_replaced_word_keeps_its_slot_and_is_uncertain(tiny, short):
    result = tiny.align(short.sound, "\n".join(short.lines).replace("stands", "carpet"))
    assert having(result, "uncertain") == ["carpet"]
    np.testing.assert_allclose(timed(result), np.concatenate(short.times), atol=0.25)


def test_the_word_beside_one_that_the_text_leaves_out_is_uncertain(tiny, short):
    result = tiny.align(short.sound, "\n".join(short.lines).replace("end of the", "end the"))
    assert [word.text for word in result.words[6:9] if word.status == "uncertain"] == ["the"]


def test_notes_take_no_audio_and_leave_the_verdict_alone(tiny, short, tmp_path):
    text = "HOST: {} [laughs]\n♪ (music) ♪\n{} 🙂 —\n".format(*short.lines) + "\n".join(short.lines[2:])
    result = tiny.align(short.sound, text)
    assert having(result, "note") == ["HOST:", "[laughs]", "♪", "(music)", "♪"]
    result.save(tmp_path / "notes.vtt")
    first_cue = (tmp_path / "notes.vtt").read_text("utf-8").split("\n\n")[1]
    assert first_cue.count("HOST") == 1
    assert (result.verdict, result.lines[0].speaker, result.lines[1].start) == ("match", "HOST", None)
    np.testing.assert_allclose(timed(result), np.concatenate(short.times), atol=0.2)


def test_a_special_token_is_only_text(tiny, short):
    result = tiny.align(short.sound, "\n".join([short.lines[0], "<|endoftext|>", *short.lines[1:]]))
    assert having(result, "unspoken") == ["<|endoftext|>"]
    np.testing.assert_allclose(timed(result), np.concatenate(short.times), atol=0.2)


def test_music_silence_and_a_repeat_cause_no_drift(tiny, short):
    tune, hush = music(35 * 16_000, np.random.default_rng(1)) / 20, np.zeros(40 * 16_000, np.float32)
    result = tiny.align(np.concatenate([tune, short.sound, short.sound, hush, short.sound]), "\n".join(short.lines * 3))
    length_s = len(short.sound) / 16_000
    wanted = [np.concatenate(short.times) + start for start in (35, 35 + length_s, 75 + 2 * length_s)]
    assert (result.verdict, result.language) == ("match", "en")
    np.testing.assert_allclose(timed(result), np.concatenate(wanted), atol=0.25)


def test_a_false_start_stays_out_of_the_words(tiny, short):
    stumble = np.concatenate([short.sound[: int(short.times[0][2, 1] * 16_000)], np.zeros(8000, np.float32)])
    result = tiny.align(np.concatenate([stumble, short.sound]), "\n".join(short.lines))
    np.testing.assert_allclose(timed(result), np.concatenate(short.times) + len(stumble) / 16_000, atol=0.25)


def test_text_is_still_placed_when_whisper_transcribes_nothing(edited_tiny, long):
    def ending_at_once(weights):
        end_of_text = weights["decoder.token_embedding.weight"][50_257]
        others = weights["decoder.token_embedding.weight"].float().mean(0)
        return {"decoder.ln.weight": torch.zeros_like(end_of_text), "decoder.ln.bias": end_of_text - others}

    model = aligner.Aligner(edited_tiny(ending_at_once), device="cpu", calibration=SHIPPED["tiny"])
    result = model.align(long.sound, "\n".join(long.lines[1:]), language="en")
    assert [part.text for part in result.untranscribed] == [""]
    np.testing.assert_allclose(timed(result), np.concatenate(long.times[1:]), atol=0.3)


@pytest.mark.parametrize("read_aloud", [False, True])
def test_a_label_is_timed_only_if_it_is_read_aloud(tiny, short, read_aloud):
    (label, label_times), (line, times) = short.cut(0, slice(2, 3), 0), short.cut(2)
    before = np.concatenate([np.zeros(8000, np.float32), label * read_aloud, np.zeros(4000, np.float32)])
    result = tiny.align(np.concatenate([before, line]), f"LIGHTHOUSE: {short.lines[2]}")
    assert (result.verdict, having(result, "note")) == ("match", [] if read_aloud else ["LIGHTHOUSE:"])
    wanted = [label_times + 0.5] * read_aloud + [times + len(before) / 16_000]
    np.testing.assert_allclose(timed(result), np.concatenate(wanted), atol=0.2)


def test_a_chapter_is_found_inside_a_long_book(tiny, long):
    """The rest of the book is made of the chapter's own words."""
    chapter, rng = "\n".join(long.lines) + "\n", np.random.default_rng(0)
    before, after = (
        "".join(" ".join(line) + "\n" for line in rng.choice(chapter.split(), (400, 12))) for _ in range(2)
    )
    result = tiny.align(long.sound, before + chapter + after)
    inside = [0 <= word.char_start - len(before) < len(chapter) for word in result.words]
    assert [word.start is not None for word in result.words] == inside
    assert (result.verdict, result.untranscribed) == ("partial", ())
    np.testing.assert_allclose(timed(result), np.concatenate(long.times), atol=0.3)


def test_only_speech_that_the_text_lacks_makes_whisper_transcribe(tiny, short, long, monkeypatch):
    transcribed = []

    def counted(model, memory, *rest):
        transcribed.append(memory.n_windows)
        return transcribe(model, memory, *rest)

    monkeypatch.setattr("aligner.engine.transcription.transcriber.transcribe", counted)
    for sample in (short, long):
        assert tiny.align(sample.sound, "\n".join(sample.lines)).verdict == "match"
    assert not transcribed
    tiny.align(short.sound, "\n".join(short.lines[1:]))
    assert transcribed


@pytest.fixture(scope="module")
def forms(tiny, written_forms):
    result = tiny.align(written_forms.sound, "\n".join(written_forms.lines))
    assert result.verdict == "match"
    return list(zip(result.words, np.concatenate(written_forms.times), strict=True))


@pytest.mark.parametrize(
    "typed",
    [
        *("342", "1987", "3rd,", "2015.", "$13.60", "75%", "Dr.", "km", "&", "+", "221", "St."),
        *(
            "anna@example.com",
            "www.example.org",
            "mother-in-law",
            "“Don’t",
            "baby,”",
            "GARDEN",
            "train",
            "(a",
            "woman)",
        ),
    ],
)
def test_a_written_form_covers_its_whole_spoken_span(forms, typed):
    word, wanted = next(pair for pair in forms if pair[0].text == typed)
    assert (word.start, word.end) == pytest.approx(wanted, abs=0.2)


def test_a_last_word_that_was_not_heard_stays_with_its_sentence(tiny, short):
    sound = np.concatenate([short.sound, np.zeros(50 * 16_000, np.float32)])
    result = tiny.align(sound, "\n".join(short.lines).replace("home", "cabinet"))
    assert [word.status for word in result.words[-2:]] == ["aligned", "uncertain"]
    assert result.words[-1].start == pytest.approx(short.times[-1][-1, 0], abs=0.2)


def test_a_numeral_does_not_swallow_a_sentence_that_the_text_leaves_out(tiny, short):
    result = tiny.align(short.sound, "\n".join([*short.lines[:2], "12", short.lines[3]]))
    assert result.verdict == "partial"
    assert sum(part.end - part.start for part in result.untranscribed) > 1.5


def test_numbers_that_nobody_reads_out_get_no_time(tiny, short):
    result = tiny.align(short.sound, "\n".join(f"{17 + i}. {line}" for i, line in enumerate(short.lines)))
    assert having(result, "unspoken") == ["17.", "18.", "19.", "20."]
    np.testing.assert_allclose(timed(result), np.concatenate(short.times), atol=0.2)


def test_a_word_does_not_run_on_over_words_that_the_text_leaves_out(tiny, short):
    result = tiny.align(short.sound, "\n".join(short.lines).replace("the lamp.", "[inaudible]"))
    (lights,) = [word for word in result.words if word.text == "lights"]
    assert lights.end == pytest.approx(short.times[1][-3, 1], abs=0.2)
