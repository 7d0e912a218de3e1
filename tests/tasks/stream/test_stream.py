import numpy as np
import pytest
import soundfile
import soxr

import aligner
from aligner.audio.read import open_audio
from aligner.jobs.evaluation.references import read_timed_words

RATE = 16_000


@pytest.fixture(scope="module")
def lines(samples):
    """Each line of a sample: its sound, its text, and its words' times in that sound."""
    sound, _ = soundfile.read(samples / "lighthouse.flac", dtype="float32")
    times, found, done = np.array([row[:2] for row in read_timed_words(samples / "lighthouse.words.tsv")]), [], 0
    for text in (samples / "lighthouse.txt").read_text().splitlines():
        own, done = times[done : done + len(text.split())], done + len(text.split())
        start, end = own[0, 0] - 0.2, own[-1, 1] + 0.3
        found.append((sound[round(start * RATE) : round(end * RATE)], text, own - start))
    return found


def follow(stream, sound, piece=RATE // 2):
    """The result, and the seconds fed when each word was given."""
    given, fed_s = [], []
    for at in range(0, len(sound), piece):
        given += (words := stream.feed(sound[at : at + piece]))
        fed_s += [(at + piece) / RATE] * len(words)
    result = stream.finish()
    assert list(result.words[: len(given)]) == given
    edges = np.ravel(times_of(result))
    assert (np.diff(edges) >= 0).all() and (edges[1::2] > edges[::2]).all() and (edges <= result.duration).all()
    return result, np.array(fed_s)


def times_of(result):
    return np.array([(word.start, word.end) for word in result.words if word.start is not None])


def test_words_are_final_soon_after_they_end(tiny, lines, tmp_path):
    sound, text, times = lines[1]
    result, fed_s = follow(tiny.stream(text), np.pad(sound, (0, RATE)), RATE // 4)
    assert len(fed_s) == len(times) and (fed_s - times[:, 1]).max() < 1.5
    assert times_of(result) == pytest.approx(times, abs=0.12)
    assert (result.language, result.verdict, result.lines[0].end) == ("en", "match", result.words[-1].end)
    result.save(tmp_path / "a.json")
    assert aligner.Alignment.load(tmp_path / "a.json") == result


def test_an_ad_lib_a_skipped_line_and_notes_do_not_lose_the_place(tiny, lines):
    (first, a, _), (ad_lib, _, _), (_, b, _), (last, c, times) = lines
    text = f"ANA: {a}\n{b} [music]\n{c}\n{b}"
    result, _ = follow(tiny.stream(text, language="en"), np.concatenate([first, ad_lib, last]), RATE)
    assert [line.start is not None for line in result.lines] == [True, False, True, False]
    assert [word.text for word in result.words if word.status == "note"] == ["ANA:", "[music]"]
    assert sum(word.status == "unspoken" for word in result.words) == 2 * len(b.split())
    assert times_of(result)[-len(times) :] == pytest.approx(times + (len(first) + len(ad_lib)) / RATE, abs=0.15)
    (gap,) = result.untranscribed
    assert (gap.start, gap.end) == pytest.approx((len(first) / RATE, (len(first) + len(ad_lib)) / RATE), abs=0.5)
    assert (result.verdict, result.lines[0].speaker) == ("partial", "ANA")


def test_a_long_pause_inside_a_line_is_neither_kept_nor_a_loss_of_place(tiny, lines):
    sound, text, times = lines[1]
    cut, stream = round((times[1, 1] + 0.2) * RATE), tiny.stream(text, language="en")
    given = stream.feed(sound[:cut]) + stream.feed(np.zeros(15 * RATE, np.float32))
    assert [word.text for word in given] == ["Every", "evening,"] and len(stream._held) < 2 * RATE
    stream.feed(sound[cut:])
    assert times_of(stream.finish())[2:] == pytest.approx(times[2:] + 15, abs=0.12)


def test_a_place_far_on_in_a_long_text_is_found(tiny, samples, lines):
    before = (samples / "orchard.txt").read_text() * 5
    stream = tiny.stream(before + lines[0][1] + "\n" + lines[1][1] + "\n" + before, language="en")
    result, _ = follow(stream, np.concatenate([lines[0][0], lines[1][0]]), RATE)
    assert [line.text for line in result.lines if line.start is not None] == [lines[0][1], lines[1][1]]


def test_speech_of_another_text_is_a_mismatch(tiny, samples, lines):
    result, _ = follow(tiny.stream((samples / "orchard.txt").read_text(), language="en"), lines[1][0], 2 * RATE)
    assert result.verdict == "mismatch" and not len(times_of(result))


def test_numerals_keep_all_their_sound(tiny, samples):
    rows = [row for row in read_timed_words(samples / "forms.words.tsv") if row[1] < 6]
    sound = np.concatenate(list(open_audio(samples / "forms.opus", duration=rows[-1][1]).blocks()))
    result, _ = follow(tiny.stream(samples / "forms.txt", language="en"), sound)
    assert times_of(result) == pytest.approx(np.array([row[:2] for row in rows]), abs=0.2)


def test_bytes_at_another_rate(tiny, lines):
    sound, text, times = lines[3]
    data = (soxr.resample(sound, RATE, 44_100) * 32767).astype("<i2").tobytes()
    result, _ = follow(tiny.stream(text, language="en", sample_rate=44_100), data, 70_001)
    assert times_of(result) == pytest.approx(times, abs=0.12)
    assert result.duration == pytest.approx(len(sound) / RATE, abs=0.002)


def test_misuse_is_named(tiny):
    with pytest.raises(aligner.AlignerError, match="no words"):
        tiny.stream("...")
    with pytest.raises(aligner.AlignerError, match="sample rate"):
        tiny.stream("Hello", sample_rate=16)
    stream = tiny.stream("Hello")
    assert stream.feed([]) == []
    with pytest.raises(aligner.AlignerError, match="no sound"):
        stream.finish()
    stream.feed([0.0])
    assert stream.finish() is stream.finish() and stream.finish().words[0].status == "unspoken"
    with pytest.raises(aligner.AlignerError, match="finished"):
        stream.feed([0.0])


@pytest.mark.parametrize(("place", "pause_s"), [(3, 0.1), (10, 0.5)])
def test_a_word_that_is_said_twice_is_reported_whether_or_not_it_was_final(tiny, lines, place, pause_s):
    sound, text, times = lines[1]
    start, end = (RATE * times[place]).astype(int)
    twice = np.concatenate([sound[:end], np.zeros(round(RATE * pause_s), np.float32), sound[start:]])
    result, _ = follow(stream := tiny.stream(text, language="en"), twice)
    (take,) = stream.repeats
    assert (result.untranscribed, take.kind, take.text) == ((take,), "repeat", text.split()[place].strip("."))
    starts = sorted([take.start, result.words[place].start])
    assert starts == pytest.approx([times[place, 0], times[place, 1] + pause_s], abs=0.15)
