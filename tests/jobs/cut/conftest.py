import re
import subprocess
from dataclasses import replace
from shutil import which

import numpy as np
import pytest
import soundfile

from aligner.formats.results.origin import identified
from aligner.result import Alignment, Line, Word
from aligner.text.speakers import speakers_of
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

WORD_S, STOP_S = 0.3, 0.5


def result_of(text, times=None, language="en", **fields):
    """Words of 0.3 s, with a pause of 0.5 s before each sentence. `times` overrides them by index; None is unspoken."""
    typed = text if isinstance(text, Transcript) else Transcript.plain(text)
    spans, notes, signs = split_words(typed.text)
    spoken = [span[:2] for i, span in enumerate(spans) if i not in notes]
    words = [Word(typed.text[a:b], None, None, None, "note", a, b) for a, b in {*notes.values(), *signs}]
    at = STOP_S
    for i, (a, b) in enumerate(spoken):
        span = (times or {}).get(i, (round(at, 3), round(at + WORD_S, 3)))
        words.append(Word(typed.text[a:b], *(span or (None, None)), 1.0, "aligned" if span else "unspoken", a, b))
        at = max(at, span[1] if span else 0) + STOP_S * bool(re.search(r"[.?。]$", words[-1].text))
    words.sort(key=lambda word: word.char_start)
    lines = []
    for line, speaker in zip(typed.lines, speakers_of(typed.lines, words), strict=True):
        own = [word for word in words if line.char_start <= word.char_start < line.char_end and word.end]
        span = (own[0].start, own[-1].end) if own else (None, None)
        lines.append(Line(line.text, *span, line.char_start, line.char_end, speaker, line.source))
    made_with, duration = fields.pop("made_with", {}), round(at + 0.2, 3)
    return Alignment(
        None,
        language,
        duration,
        "match",
        made_with,
        typed.text,
        tuple(words),
        tuple(lines),
        source=typed.source,
        **fields,
    )


def sound_of(result, rate=8000, others=()):
    """Faint noise, with a tone for each word and for each of `others`."""
    samples = np.random.default_rng(0).normal(0, 3e-4, round(result.duration * rate))
    parts = (*result.words, *result.fillers, *result.untranscribed)
    for n, (start, end) in enumerate([*((part.start, part.end) for part in parts if part.end), *others]):
        at = np.arange(round(start * rate), round(end * rate))
        samples[at] += 0.3 * np.sin(2 * np.pi * (200 + 17 * (n % 20)) * at / rate)
    return samples


@pytest.fixture(scope="session")
def timed():
    return result_of


@pytest.fixture(scope="session")
def tones():
    return sound_of


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Gives a result that has a recording."""

    def recorded(result, samples=None, rate=8000, subtype=None, **options):
        result = result if isinstance(result, Alignment) else result_of(result, **options)
        path = tmp_path_factory.mktemp("recording") / "talk.wav"
        soundfile.write(path, sound_of(result, rate) if samples is None else samples, rate, subtype)
        return identified(replace(result, audio=str(path)))

    return recorded


@pytest.fixture(scope="session")
def ffmpeg():
    if not which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    return lambda *arguments: subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)
