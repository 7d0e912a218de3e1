"""Samples of known voices in a form: uploads, or OpenAI's names and data URLs. None is ever a path or an address."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import IO

from aligner.engine.diarization.asked import Sample, open_samples
from aligner.errors import AlignerError
from aligner.serve.errors import FieldError

NAMES, REFERENCES = "known_speaker_names", "known_speaker_references"
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)


@dataclass(frozen=True)
class Voice:
    """Who speaks in a sample, what a message calls that, and the field that it came in."""

    who: str
    file: IO[bytes]
    name: str
    field: str


def open_voices(voices: Sequence[Voice]) -> dict[str, list[Sample]]:
    """Read the samples, as the option `voice` takes them."""
    known: dict[str, list[Sample]] = {}
    for voice in voices:
        try:
            ((who, samples),) = open_samples(
                {voice.who: SimpleNamespace(read=voice.file.read, name=voice.name)}
            ).items()
        except AlignerError as error:
            raise FieldError(voice.field, str(error)) from None
        known.setdefault(who, []).extend(samples)
    return known


def known_speakers(names: Sequence[str], references: Sequence[str]) -> Iterator[Voice]:
    """Pair the values of OpenAI's two fields."""
    if len(names) != len(references):
        field = NAMES if len(names) > len(references) else REFERENCES
        raise FieldError(field, f"{field}: give one of {REFERENCES} for each of {NAMES}")
    for who, reference in zip(names, references, strict=True):
        try:
            sound = base64.b64decode(reference[head.end() :]) if (head := _DATA_URL.match(reference)) else None
        except ValueError:
            sound = None
        if sound is None:
            raise FieldError(REFERENCES, f"{REFERENCES}: each must be a data URL, as in data:audio/wav;base64,...")
        yield Voice(who, io.BytesIO(sound), REFERENCES, REFERENCES)
