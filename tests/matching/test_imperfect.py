"""Transcripts that differ from their audio, on our samples, with real whisper-tiny."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from aligner import stages
from aligner.formats.summary import summarise
from aligner.training.sounds import music

UNSPOKEN = "Quarterly invoices must be countersigned by the regional auditor."


class Sample:
    def __init__(self, audio):
        self.sound = soundfile.read(audio, dtype="float32")[0]
        self.lines = audio.with_suffix(".txt").read_text().splitlines()
        rows = iter(np.loadtxt(audio.with_suffix(".words.tsv"), usecols=(0, 1), encoding="utf-8"))
        self.times = [np.array([next(rows) for _ in line.split()]) for line in self.lines]


@pytest.fixture(scope="module")
def short(samples):
    return Sample(samples / "lighthouse.flac")


@pytest.fixture(scope="module")
def long(samples):
    return Sample(samples / "orchard.opus")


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


def test_notes_take_no_audio_and_leave_the_verdict_alone(tiny, short, tmp_path):
    text = "HOST: {} [laughs]\n♪ (music) ♪\n{} 🙂 —\n".format(*short.lines) + "\n".join(short.lines[2:])
    result = tiny.align(short.sound, text)
    assert having(result, "note") == ["HOST:", "[laughs]", "♪", "(music)", "♪"]
    result.save(tmp_path / "notes.vtt")
    assert (tmp_path / "notes.vtt").read_text("utf-8").count("HOST") == 1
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


def test_text_is_still_placed_when_the_first_pass_hears_nothing(tiny, long, monkeypatch):
    listen = stages.listen
    monkeypatch.setattr(
        stages, "listen", lambda *args: [replace(one, text="", log_probs=np.zeros(0)) for one in listen(*args)]
    )
    result = tiny.align(long.sound, "\n".join(long.lines))
    np.testing.assert_allclose(timed(result), np.concatenate(long.times), atol=0.3)


@pytest.fixture(scope="module")
def forms(tiny, samples):
    sample = Sample(samples / "forms.opus")
    result = tiny.align(sample.sound, "\n".join(sample.lines))
    assert result.verdict == "match"
    return list(zip(result.words, np.concatenate(sample.times), strict=True))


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


def test_a_last_word_that_was_not_heard_stays_with_its_sentence(tiny, short, monkeypatch):
    listen = stages.listen
    monkeypatch.setattr(
        stages, "listen", lambda *args: [replace(h, text=h.text.replace("home", "    ")) for h in listen(*args)]
    )
    sound = np.concatenate([short.sound, np.zeros(50 * 16_000, np.float32)])
    result = tiny.align(sound, "\n".join(short.lines).replace("home", "cabinet"))
    assert having(result, "uncertain") == ["cabinet."]
    assert result.words[-1].start == pytest.approx(short.times[-1][-1, 0], abs=0.2)
