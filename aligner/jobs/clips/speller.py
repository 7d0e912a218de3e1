"""Spell a clip's numerals as they were said: ICU lists the ways, and the model hears which it was."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from aligner.formats.results.training import DOUBTFUL_CONFIDENCE
from aligner.jobs.clips.layouts import Record
from aligner.jobs.clips.numerals import NUMERAL, readings_of
from aligner.result import Alignment
from aligner.text.scripts import is_unspaced
from aligner.text.transcript import Transcript

if TYPE_CHECKING:
    from aligner.api import Aligner

UNCLEAR = "unclear numeral"


@dataclass(frozen=True)
class Speller:
    """`loading` are the arguments of an `Aligner`, which is loaded when the first numeral is met."""

    loading: dict[str, Any]

    def spelt(self, clip: Record, samples: np.ndarray, rate: int) -> Record:
        """Give the clip with its text spelt out, or else with a `reason`."""
        text, language = clip["text"], clip["language"]
        if not (found := list(NUMERAL.finditer(text))):
            return clip
        chosen = [numeral[0] for numeral in found]  # each stays in digits until its turn
        for i, numeral in enumerate(found):
            if not (ways := readings_of(numeral, language)):
                return clip | {"reason": UNCLEAR, "at": numeral[0]}
            tries = [_joined(text, found, [*chosen[:i], way, *chosen[i + 1 :]]) for way in ways]
            items = ((samples, Transcript.plain(spelt)) for spelt, _ in tries)
            results: list[Any] = list(self._model.align_many(items, language=language, sample_rate=rate))
            fits = [prod(_around(result, *own[i])) for result, (_, own) in zip(results, tries, strict=True)]
            place = int(np.argmax(fits))
            chosen[i], best, spans = ways[place], results[place], tries[place][1]
        for numeral, span in zip(found, spans, strict=True):
            if min(_around(best, *span)) <= DOUBTFUL_CONFIDENCE:
                return clip | {"reason": UNCLEAR, "at": numeral[0]}
        return clip | {"text": best.text, "words": list(_spliced(clip["words"], best))}

    @cached_property
    def _model(self) -> "Aligner":
        from aligner.api import Aligner

        return Aligner(**self.loading)


def _joined(text: str, numerals: list[Any], readings: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """Put the readings in the numerals' places, and give where each then is."""
    spelt, spans, done = "", [], 0
    for numeral, reading in zip(numerals, readings, strict=True):
        gap = "" if is_unspaced(reading) else " "
        spelt += text[done : numeral.start()]
        spelt += gap if spelt[-1:].isalnum() else ""
        spans.append((len(spelt), len(spelt) + len(reading)))
        done = numeral.end()
        spelt += reading + (gap if text[done : done + 1].isalpha() else "")
    return spelt + text[done:], spans


def _around(result: Alignment, first: int, after: int) -> list[float]:
    """Give the confidence of a reading's words and of their neighbours, which take any sound that it lacks."""
    words = [word for word in result.words if word.status != "note"]
    own = [i for i, word in enumerate(words) if word.char_start < after and first < word.char_end]
    if result.untranscribed or not own:
        return [0.0]
    return [word.confidence or 0.0 for word in words[max(own[0] - 1, 0) : own[-1] + 2]]


def _spliced(old: list[Record], result: Alignment) -> Iterator[Record]:
    """Yield the clip's words, with each numeral's time shared among those that it became."""
    new = [word for word in result.words if word.start is not None]
    matcher = SequenceMatcher(None, [word["text"] for word in old], [word.text for word in new], autojunk=False)
    for kind, first, after, new_first, new_after in matcher.get_opcodes():
        if kind != "replace":
            yield from old[first:after]
            continue
        own = new[new_first:new_after]
        heard = np.array([(word.start, word.end) for word in own], float)
        times = np.interp(heard, [heard[0, 0], heard[-1, 1]], [old[first]["start"], old[after - 1]["end"]])
        for word, (start, end) in zip(own, times.round(3).tolist(), strict=True):
            yield {"text": word.text, "start": start, "end": end, "confidence": word.confidence}
