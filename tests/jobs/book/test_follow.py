"""A stand-in for the model reads each word's number off the samples, so that long readings cost nothing."""

import io
import random
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import pytest
import soundfile

from aligner.audio.read import open_audio
from aligner.formats.epub.package import open_epub
from aligner.jobs.book.follow import Follower
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import settle
from aligner.result import Alignment, Untranscribed, Word
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

RATE, STEP, STRETCH_S = 16_000, 6400, 60  # a word takes 0.4 s
_letters = random.Random(0)
WORDS = ["".join(_letters.choices("abcdefghiklmnoprstu", k=6)) for _ in range(4000)]
CHAPTERS = [range(n, n + 30) for n in range(0, 300, 30)]  # of sentences, which have eight words
ANNOUNCEMENT = [400, 401]


def words_of(sentence):
    return range(8 * sentence + 1, 8 * sentence + 9)


def recording_of(sentences):
    return recording_with([number for sentence in sentences for number in (0, *words_of(sentence))])


def recording_with(numbers):
    soundfile.write(file := io.BytesIO(), np.repeat(np.array([*numbers, 0], np.int16) * 8, STEP), RATE, format="WAV")
    return open_audio(file.getvalue())


def align(samples, transcript, moves=False):
    assert len(samples) <= (STRETCH_S + 1) * RATE
    assert not transcript or len(transcript.lines) < 100
    heard, at = [], 0
    for number, own in groupby(np.round(samples[::160] * 4096).astype(int).tolist()):
        start, at = at, at + len(list(own)) / 100
        heard += [(WORDS[number], start, at)] * bool(number)
    transcript = transcript or Transcript.plain(" ".join(word for word, *_ in heard))
    typed = plain_words(transcript.text)
    blocks = SequenceMatcher(None, [word.key for *_, word in typed], [word for word, *_ in heard]).get_matching_blocks()
    pairs = {a + n: b + n for a, b, size in blocks for n in range(size)}
    if moves:  # every word of this text is unlike the others
        places = {word: n for n, (word, *_) in enumerate(heard)}
        pairs = {n: places[word.key] for n, (*_, word) in enumerate(typed) if word.key in places}
    words = [
        Word("", *heard[pairs[n]][1:], 1.0, "aligned", a, b)
        if n in pairs
        else Word("", None, None, 0, "unspoken", a, b)
        for n, (a, b, _) in enumerate(typed)
    ]
    rest = [Untranscribed(*heard[n][1:], heard[n][0]) for n in sorted(set(range(len(heard))) - set(pairs.values()))]
    return Alignment(None, "en", at, "match", {}, transcript.text, tuple(words), transcript.lines, tuple(rest))


@pytest.fixture
def script(make_epub):
    def sentence(number):
        return " ".join(WORDS[word] for word in words_of(number)).capitalize() + "."

    with open_epub(make_epub(*(f"<p>{' '.join(map(sentence, own))}</p>" for own in CHAPTERS)), "book") as book:
        return Script.of(book)


@pytest.mark.parametrize(
    "readings",
    [
        [[*ANNOUNCEMENT, *CHAPTERS[7]], [*CHAPTERS[2], *ANNOUNCEMENT], [*CHAPTERS[5]]],
        [[*CHAPTERS[1], *CHAPTERS[2], *CHAPTERS[8], *CHAPTERS[0]]],
        [[*range(30, 47)], [*range(47, 75)]],
        [[*range(410, 450), *CHAPTERS[3], *range(450, 480), *CHAPTERS[4]]],
    ],
    ids=["a file for each chapter", "one file that skips and goes back", "a chapter in two files", "long asides"],
)
def test_every_sentence_gets_its_recording_and_time(script, readings):
    follower, seconds = Follower(script, align, STRETCH_S), []
    settled = settle([follower.follow(recording_of(own), seconds.append) for own in readings], script)
    wanted = {s: (n, 3.6 * i + 0.4) for n, own in enumerate(readings) for i, s in enumerate(own) if s < 300}
    assert settled.sentences.keys() == wanted.keys()
    for sentence, spoken in settled.sentences.items():
        assert (spoken.recording, spoken.start, spoken.end - 3.2) == pytest.approx(
            (*wanted[sentence], wanted[sentence][1] + 0.3), abs=0.25
        )
    assert [bool(asides) for asides in settled.passed_over] == [max(own) >= 300 for own in readings]
    assert sum(seconds) == pytest.approx(sum(3.6 * len(own) + 0.4 for own in readings))


@pytest.mark.parametrize(
    "reading",
    [
        [*range(5), 7, 5, 6, *range(8, 40)],
        [*range(13), 22, *range(13, 22), *range(23, 40)],
        [2, 3, 4, 0, 1, *range(5, 9)],
    ],
    ids=["a sentence", "where a stretch ends", "paragraphs"],
)
def test_moved_sentences_play_from_where_they_are_read(script, reading):
    follower = Follower(script, partial(align, moves=True), STRETCH_S)
    settled = settle([follower.follow(recording_of(reading), float)], script)
    starts = {sentence: spoken.start for sentence, spoken in settled.sentences.items()}
    assert starts == pytest.approx({sentence: 3.6 * n + 0.4 for n, sentence in enumerate(reading)}, abs=0.1)
    assert settled.passed_over == [[]]


def test_a_sample_of_a_chapter_does_not_take_its_sentences(script):
    follower = Follower(script, align, STRETCH_S)
    settled = settle([follower.follow(recording_of(own), float) for own in (range(40, 45), CHAPTERS[1])], script)
    assert settled.recordings() == [1]
    assert all(a.end == pytest.approx(b.start) for a, b in pairwise(settled.sentences.values()))


@pytest.mark.parametrize("at", [17, 21], ids=["between sentences", "inside a sentence"])
def test_a_text_that_is_read_twice_in_one_file_plays_one_take(script, at):
    """Each take loses a word, so that the best alignment leaps from the first to the second before word `at`."""
    take = [number for sentence in range(6) for number in (0, *words_of(sentence))]
    first, second = ([0 if number == lost else number for number in take] for lost in (at, at - 1))
    settled = settle([Follower(script, align, STRETCH_S).follow(recording_with([*first, *second]), float)], script)
    assert sorted(settled.sentences) == list(range(6))
    assert len({at > 0.4 * len(take) + 0.2 for one in settled.sentences.values() for at in one.claim.words[:, 2]}) == 1
