"""What is heard in place of a misread word, and of a wrong numeral."""

import json

import numpy as np
import pytest
import soundfile

from aligner import Alignment
from aligner.formats.results.summary import summarise

RATE = 16_000
SAID = "The old lighthouse stands at the end of the harbor."
SAID += " Every evening, the keeper climbs the stairs and lights the lamp."
TYPED = SAID.replace("stairs", "stars").replace("lamp", "lump")


@pytest.fixture(scope="module")
def clip(sound):
    return sound[0][: 8 * RATE]


@pytest.fixture(scope="module")
def misread(tiny, clip):
    return tiny.align(clip, TYPED)


def heard(words):
    return {word.text: word.heard for word in words if word.status != "aligned" or word.heard}


def test_a_word_that_differs_by_one_sound_is_uncertain_and_named(tiny, clip, misread):
    assert heard(misread.words) == {"stars": "stairs", "lump.": "lamp"}
    assert heard(tiny.align(clip, SAID).words) == {}


def test_it_is_in_the_summary_and_outlives_saving(misread, tmp_path):
    assert '  line 1: uncertain: "stars", heard as "stairs"' in summarise(misread)
    misread.save(tmp_path / "a.json")
    assert Alignment.load(tmp_path / "a.json") == misread
    assert [word["heard"] for word in json.loads(misread.render("json"))["words"] if "heard" in word] == [
        "stairs",
        "lamp",
    ]


def test_it_outlives_phones(tiny, clip, tmp_path):
    (tmp_path / "a.dict").write_text("stars S T AA1 R Z\n")
    (word,) = (word for word in tiny.align(clip, TYPED, dictionary=tmp_path / "a.dict").words if word.text == "stars")
    assert (word.heard, len(word.phones)) == ("stairs", 5)


def test_clips_of_a_batch_each_get_their_own(tiny, clip):
    items = [
        (clip, TYPED),
        (clip, SAID),
        (clip[: 7 * RATE // 2], "The old lighthouse stamps at the end of the harbor."),
    ]
    found = [heard(result.words) for result in tiny.align_many(items)]
    assert found == [{"stars": "stairs", "lump.": "lamp"}, {}, {"stamps": "stands"}]


def test_a_stream_names_it_too(tiny, clip):
    stream = tiny.stream(TYPED)
    for piece in np.array_split(clip, 4):
        stream.feed(piece)
    assert heard(stream.finish().words).items() >= {"stars": "stairs"}.items()


@pytest.mark.parametrize(
    ("line", "typed", "wrong", "said"),
    [(0, "342", "347", "342"), (3, "$13.60", "$48.25", "$13.60"), (5, "12", "20", "12")],
)
def test_a_wrong_numeral_is_uncertain_and_the_right_one_is_not(tiny, samples, line, typed, wrong, said):
    lines = (samples / "forms.txt").read_text("utf-8").splitlines()
    first = len(" ".join(lines[:line]).split())
    times = np.loadtxt(samples / "forms.words.tsv", usecols=(0, 1), encoding="utf-8")[first:][
        : len(lines[line].split())
    ]
    sound = soundfile.read(samples / "forms.opus", dtype="float32")[0]
    sound = sound[round(RATE * (times[0, 0] - 0.2)) : round(RATE * (times[-1, 1] + 0.2))]
    assert heard(tiny.align(sound, lines[line].replace(typed, wrong)).words)[wrong] == said
    assert typed not in heard(tiny.align(sound, lines[line]).words)


def test_a_word_that_whisper_cannot_read_is_not_taken_for_misread(tiny, sound):
    result = tiny.align(sound[0][round(0.8 * RATE) : round(1.32 * RATE)], "laɪthaʊs")
    assert (result.verdict, result.words[0].status) == ("match", "aligned")
