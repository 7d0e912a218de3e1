"""A stand-in for `Aligner` that costs next to nothing: each sentence's samples are a constant that names it."""

import pickle
import sys
from difflib import SequenceMatcher
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from aligner.result import Alignment, Untranscribed, Word
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

_STEP, _FIRST_CODE = 160, 200  # samples; and a level above the noise of the pauses, in 16 bits


def code_of(number: int, size: int) -> np.ndarray:
    return np.full(size, (_FIRST_CODE + 4 * number) / 2**15, np.float32)


def install(path: str) -> None:
    """The file holds each sentence's words and their times."""
    known = pickle.loads(Path(path).read_bytes())

    def align(samples: np.ndarray, transcript: Transcript | None, **_: Any) -> Alignment:
        codes = np.round((samples[::_STEP] * 2**15 - _FIRST_CODE) / 4).clip(-1)
        starts = np.flatnonzero((np.diff(codes, prepend=-1) != 0) & (codes >= 0))
        heard = [(" ".join(known[int(codes[at])][0]), known[int(codes[at])][1] + at / 100) for at in starts]
        text = transcript or Transcript.plain("\n".join(said for said, _ in heard))
        matcher = SequenceMatcher(None, [line.text for line in text.lines], [said for said, _ in heard], False)
        pairs = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        words = []
        for number, line in enumerate(text.lines):
            for n, (a, b, _) in enumerate(plain_words(text.text, line.char_start, line.char_end)):
                start, end = heard[pairs[number]][1].take(n, 0, mode="clip") if number in pairs else (None, None)
                words.append(Word(text.text[a:b], start, end, float(number in pairs), "aligned", a, b))
        rest = [Untranscribed(t[0, 0], t[-1, 1], said) for n, (said, t) in enumerate(heard) if n not in pairs.values()]
        return Alignment(None, "en", len(codes) / 100, "match", {}, text.text, tuple(words), text.lines, tuple(rest))

    sys.modules["aligner.api"] = SimpleNamespace(Aligner=lambda **_: SimpleNamespace(align=align))  # type: ignore
