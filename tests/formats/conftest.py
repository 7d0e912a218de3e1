"""Results made without a model."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

from aligner.formats.read import read_transcript
from aligner.result import Alignment, Untranscribed, Word
from aligner.text.speakers import speakers_of
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

SAMPLES = Path(__file__).parents[2] / "samples"
TOKENS = r"\[[^\]\n]*\]|♪|[\u4e00-\u9fff]{1,2}[，。]?|\S+"


def make_result(transcript, times=None, *, unspoken=(), uncertain=(), pauses=None, word_s=0.3, **fields):
    """Words are whitespace tokens, or pairs of Chinese characters. "[...]", "♪" and "NAME:" are notes.

    They take `times` in turn, or else `word_s` each, with `pauses[word]` after it and half a second between lines.
    """
    transcript = Transcript.plain(transcript) if isinstance(transcript, str) else transcript
    given = iter(times or ())
    words, lines, now = [], [], 1.0
    for line in transcript.lines:
        timed = []
        for found in re.finditer(TOKENS, line.text):
            text, span = found[0], (line.char_start + found.start(), line.char_start + found.end())
            if re.fullmatch(r"\[.*\]|♪|[A-Z]+:", text):
                words.append(Word(text, None, None, None, "note", *span))
            elif text in unspoken:
                words.append(Word(text, None, None, 0.0, "unspoken", *span))
            elif re.search(r"\w", text):
                start, end = next(given, (round(now, 3), round(now + word_s, 3)))
                now = end + (pauses or {}).get(text, 0)
                confidence, status = (0.31, "uncertain") if text in uncertain else (0.97, "aligned")
                timed.append(Word(text, start, end, confidence, status, *span))
                words.append(timed[-1])
        lines.append(replace(line, start=timed[0].start, end=timed[-1].end) if timed else line)
        now += 0.5 * bool(timed)
    made = Alignment(None, "en", round(now + 2, 3), "match", {}, transcript.text, tuple(words), tuple(lines))
    return replace(made, source=transcript.source, **fields)


@pytest.fixture(scope="session")
def make():
    return make_result


@pytest.fixture(scope="session")
def sample():
    def load(name, text=None, skip=range(0), **options):
        """The result for a sample, less the words at the indices `skip`, which are untranscribed."""
        rows = [row.split("\t") for row in (SAMPLES / f"{name}.words.tsv").read_text("utf-8").splitlines()]
        audio = next(path for path in SAMPLES.glob(f"{name}.*") if path.suffix in (".flac", ".opus"))
        times = [(float(row[0]), float(row[1])) for row in rows]
        heard = (
            [Untranscribed(times[skip[0]][0], times[skip[-1]][1], " ".join(rows[k][2] for k in skip))] if skip else []
        )
        return make_result(
            text or (SAMPLES / f"{name}.txt").read_text("utf-8"),
            [pair for k, pair in enumerate(times) if k not in skip],
            audio=str(audio),
            duration=soundfile.info(audio).duration,
            untranscribed=tuple(heard),
            **options,
        )

    return load


@pytest.fixture(scope="session")
def doubtful(sample):
    """The lighthouse sample against a transcript with one doubt of each kind."""
    text = (
        "KEEPER: The old lighthouse stands at the end of the marina.\n"
        "Every evening, the keeper very carefully climbs the stairs and lights the lamp.\n"
        "They always find their way home.\n"
    )
    marks = {"unspoken": ("very", "carefully"), "uncertain": ("marina.",)}
    return sample("lighthouse", text, range(21, 29), verdict="partial", **marks)


@pytest.fixture(scope="session")
def hostile():
    """Text that means something in one format or another, a line at a time."""
    return make_result(
        "a <b>bold</b> claim & more &amp; less\n"
        "from here --> there\n"
        "some {braces} and {\\i1}tags\n"
        "she said \"yes\", then 'no'\n"
        "</script><script>window.hit=1</script>\n"
        "=SUM(A1) +1 -2 @home '=x\n"
        "C:\\New\\home\\ costs $5 or $\\frac{1\n"
        "00:00:01,000 --> 00:00:02,000\n"
        "at<01:02.03> and[04:05.06] 42\n"
        "NOTE naïve مرحبا 你好"
    )


@pytest.fixture(scope="session")
def program():
    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
        return found

    return find


@pytest.fixture(scope="session")
def ffmpeg(program):
    def run(*arguments):
        command = [program("ffmpeg"), "-v", "error", "-nostdin", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, check=True).stdout

    return run


@pytest.fixture
def written(tmp_path):
    def write(result, name, **options):
        result.save(tmp_path / name, **options)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def aligned():
    """The result for a recording in which all is said but the notes, with a pause after each line."""

    def aligned(content):
        transcript = read_transcript(content)
        text, (found, notes, signs) = transcript.text, split_words(transcript.text)
        words = [Word(text[a:b], None, None, None, "note", a, b) for a, b in {*notes.values(), *signs}]
        for i, (a, b, _) in enumerate(found):
            if i not in notes:
                start = 1 + i / 2 + text.count("\n", 0, a)
                words.append(Word(text[a:b], start, start + 0.5, 0.9, "aligned", a, b))
        words.sort(key=lambda word: word.char_start)
        lines = []
        for line, speaker in zip(transcript.lines, speakers_of(transcript.lines, words), strict=True):
            timed = [word for word in words if word.start and line.char_start <= word.char_start < line.char_end]
            times = {"start": timed[0].start, "end": timed[-1].end} if timed else {}
            lines.append(replace(line, speaker=speaker, **times))
        duration = 3 + len(found) / 2 + text.count("\n")
        return Alignment("a.wav", "en", duration, "match", {}, text, tuple(words), tuple(lines), (), transcript.source)

    return aligned
