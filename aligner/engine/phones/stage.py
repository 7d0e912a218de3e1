"""The stage that gives results their phones, and moves the words' edges to those of their phones."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aligner.base.records import records
from aligner.engine.model.load import Model
from aligner.engine.model.windows import Windows
from aligner.engine.networks.calibration import SHIPPED, Calibration, shipped_for
from aligner.engine.networks.phones import PhoneNetwork
from aligner.engine.phones.lexicon import Lexicon, Marks
from aligner.engine.phones.paths import Tuning
from aligner.engine.phones.table import FRAME_MS, PronouncedWords
from aligner.engine.phones.timing import PhoneTimes, find_phones
from aligner.engine.table import indices
from aligner.formats.results.columns import with_times
from aligner.result import Alignment, Phone, Word
from aligner.text.alphabets import SPOKEN_NOISE

_log = logging.getLogger("aligner")


def time_phones(
    results: Sequence[Alignment], lexicons: Sequence[Lexicon | None], windows: Windows, calibration: Calibration | None
) -> list[Alignment]:
    """Give phones to each result that has a lexicon. There is a result for each recording of `windows`."""
    if not any(lexicons):
        return list(results)
    network = phone_network(windows.model, calibration)
    spoken = PronouncedWords.of(results, lexicons, windows)
    used, starts, counts = np.unique(spoken.window, return_index=True, return_counts=True)
    spans = np.column_stack([starts, starts + counts])

    def find(batch: np.ndarray) -> tuple[PronouncedWords, PhoneTimes]:
        batch = np.sort(batch)  # from the order of length to that of time
        some, numbers = spoken[indices(spans[batch])], np.repeat(np.arange(len(batch)), counts[batch])
        return some, find_phones(network, windows[used[batch]], replace(some, window=numbers), Tuning())

    words = [list(result.words) for result in results]
    for _, (some, found) in windows[used].in_batches(windows.model, find, "Phones"):
        made = _phones(some, found, FRAME_MS * windows.bounds[some.recording])
        places = list(zip(some.recording.tolist(), some.place.tolist(), strict=True))
        new = _with_phones([words[number][place] for number, place in places], made, some.known.guessed[found.variant])
        for (number, place), word in zip(places, new, strict=True):
            words[number][place] = word
    return [
        replace(
            result,
            words=tuple(own),
            lines=tuple(with_times(result.lines, own)),
            made_with={**result.made_with, "pronunciations": lexicon.name},
        )
        if lexicon
        else result
        for result, lexicon, own in zip(results, lexicons, words, strict=True)
    ]


def _phones(words: PronouncedWords, found: PhoneTimes, origins_ms: np.ndarray) -> list[tuple[Phone, ...]]:
    """A word gets none if it has no pronunciation (variant 0), or fewer milliseconds than phones."""
    spans = words.known.phones[found.variant]
    counts, rows = np.diff(spans)[:, 0], indices(spans)
    starts, ends = ((found.times - np.repeat(origins_ms, counts)[:, None]) / 1000).T.tolist()
    marks = dict(zip(Marks._fields, words.known.marks[rows].T.tolist(), strict=True))
    phones = tuple(records(Phone, len(rows), text=words.known.symbols[rows].tolist(), start=starts, end=ends, **marks))
    firsts = counts.cumsum() - counts
    has_phones = (found.variant > 0) & (np.minimum.reduceat(np.diff(found.times)[:, 0], firsts) > 0)
    return [phones[a:b] for a, b in zip(firsts.tolist(), (firsts + counts * has_phones).tolist(), strict=True)]


def _with_phones(words: list[Word], phones: list[tuple[Phone, ...]], guessed: np.ndarray) -> list[Word]:
    """A word with no phones keeps its times, and is one stretch of spoken noise."""
    columns: dict[str, Iterable[Any]] = {field.name: map(attrgetter(field.name), words) for field in fields(Word)}
    columns["guessed"] = (guessed & np.fromiter(map(bool, phones), bool)).tolist()
    phones = [
        own or (Phone(SPOKEN_NOISE, word.start or 0.0, word.end or 0.0),)
        for word, own in zip(words, phones, strict=True)
    ]
    columns |= {"phones": phones, "start": [own[0].start for own in phones], "end": [own[-1].end for own in phones]}
    return records(Word, len(words), **columns)


def phone_network(model: Model, calibration: Calibration | None) -> PhoneNetwork:
    if calibration and calibration.phones:
        return calibration.phones
    lacking = f"the calibration {calibration.card.name}" if calibration else model.title
    own = shipped_for(model.base_fingerprint or model.fingerprint)
    return _borrowed(lacking, own, model.dims.n_audio_state, model.device)


def shipped_network(own: Path | None, encoder_width: int) -> PhoneNetwork:
    """The one in a model's `own` shipped calibration, or else base's, which then goes by the spectrum alone."""
    network = Calibration.load(own or SHIPPED["base"]).phones
    assert network
    return network if own else network.for_encoder(encoder_width)


@lru_cache(maxsize=8)
def _borrowed(lacking: str, own: Path | None, encoder_width: int, device: torch.device) -> PhoneNetwork:
    instead = "the shipped one times the phones" if own else "phones are timed from the spectrum alone, and less well"
    _log.warning(f"{lacking} has no phone network, so {instead}; `align calibrate` fits one from a folder with phones")
    return shipped_network(own, encoder_width).to(device).requires_grad_(False)
