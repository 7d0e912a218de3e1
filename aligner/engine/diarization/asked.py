"""What the caller asks of the speakers, opened and checked before any model runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from aligner.audio.read import Recording, open_audio
from aligner.audio.source import SAMPLE_RATE
from aligner.base.digests import file_version
from aligner.base.strings import count, excerpt, squeeze
from aligner.engine.diarization import policy
from aligner.errors import AudioError, TranscriptError, option, without_advice_on_arguments
from aligner.formats.tables.rttm_reader import Turns, read_turns
from aligner.options import Options
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

MOST_SPEAKERS = 200
_COUNTS = ("num_speakers", "min_speakers", "max_speakers")
_LONGEST_SAMPLE_S = 60
_SILENCE = 1e-5


@dataclass(frozen=True, eq=False)
class Sample:
    """Some speech of a known person. `heard` keeps what each voice head has made of it."""

    name: str  # what a message calls it
    samples: np.ndarray
    heard: WeakKeyDictionary[Any, tuple[np.ndarray, float]] = field(default_factory=WeakKeyDictionary)


@dataclass(frozen=True)
class Diarization:
    fewest: int = 1
    most: int = MOST_SPEAKERS
    known: Mapping[str, tuple[Sample, ...]] = field(default_factory=dict)
    turns: Turns | None = None  # on the clock of the part that is aligned
    is_of_part: bool = False

    @property
    def needs_voices(self) -> bool:
        return self.turns is None or bool(self.known)


def open_diarization(options: Options, recording: Recording, transcript: Transcript | None) -> Diarization | None:
    """None if no speakers are asked for. Each of their options implies `diarize`."""
    if not (given := speaker_options(options)):
        return None
    fewest, most = check_speaker_options(options)
    if transcript and fewest > 1 and (n_words := len(plain_words(transcript.text))) < fewest:
        raise TranscriptError(f"{transcript.name}: {count(n_words, 'word')} cannot have {fewest} speakers")
    asked = Diarization(fewest, most, open_samples(options.get("voice")))
    if "turns" not in given:
        return asked
    file_name = recording.path or (recording.name if os.path.splitext(recording.name)[1] else None)
    turns, offset = read_turns(options["turns"], file_name), options.get("offset") or 0.0
    moved = tuple(turn._replace(start=turn.start - offset, end=turn.end - offset) for turn in turns.turns)
    is_of_part, latest_s = bool(offset or options.get("duration")), max(turn.end for turn in moved) - policy.OVERRUN_S
    # The stated length may be an estimate, so it counts only if there is indeed no sound where the turns end.
    if (
        not is_of_part
        and 0 < (hint := recording.duration_hint or 0) < latest_s
        and not len(recording.excerpt(latest_s, 1))
    ):
        check_length(turns, recording.name, hint)
    return replace(asked, turns=replace(turns, turns=moved), is_of_part=is_of_part)


def check_length(turns: Turns, recording: str, duration_s: float) -> None:
    """Refuse turns that go on after the recording."""
    if (end_s := max(turn.end for turn in turns.turns)) > duration_s + policy.OVERRUN_S:
        cause = f"its turns run to {end_s:.1f} s, and {recording} ends at {duration_s:.1f} s"
        raise TranscriptError(f"{turns.name}: {cause}; are they of another recording?")


def speaker_options(options: Mapping[str, Any]) -> list[str]:
    """The names of those that are given."""
    given = [name for name in (*_COUNTS, "turns") if options.get(name) is not None]
    return given + [name for name in ("voice", "diarize") if options.get(name) is not None and _is_set(options[name])]


def _is_set(value: Any) -> bool:
    return bool(value) if isinstance(value, (int, np.bool_, Mapping, Integral)) else True


def check_speaker_options(options: Mapping[str, Any]) -> tuple[int, int]:
    """Refuse options that contradict each other, and give the fewest and the most speakers."""
    given = speaker_options(options)
    counts = {name: options[name] for name in given if name in _COUNTS}
    for name, number in counts.items():
        if isinstance(number, bool) or not (isinstance(number, Integral) and 1 <= int(number) <= MOST_SPEAKERS):
            raise AudioError(f"{option(name)} must be a whole number from 1 to {MOST_SPEAKERS}, not {number!r}")
    if given and options.get("speaker"):
        raise AudioError(
            f"{option('speaker')} tells speakers by their channels, so it cannot go with {option(given[0])}"
        )
    if counts and "turns" in given:
        raise AudioError(f"{option('turns')} says how many speak, so it cannot go with {option(given[0])}")
    if "num_speakers" in counts and len(counts) > 1:
        raise AudioError(f"{option('num_speakers')} is exact, so it cannot go with {option(given[1])}")
    fewest = int(counts.get("num_speakers") or counts.get("min_speakers", 1))
    most = int(counts.get("num_speakers") or counts.get("max_speakers", MOST_SPEAKERS))
    if fewest > most:
        raise AudioError(f"{option('min_speakers', fewest)} is more than {option('max_speakers', most)}")
    return fewest, most


def open_samples(voices: Any) -> dict[str, tuple[Sample, ...]]:
    """Read each person's sample, or list of samples. Names that differ only in case are one, as first spelt."""
    if voices is None:
        return {}
    if not (isinstance(voices, Mapping) and all(isinstance(who, str) and who.strip() for who in voices)):
        raise AudioError(f'{option("voice")} takes names and their recordings, as in {{"Ana": "ana.wav"}}')
    known: dict[str, tuple[Sample, ...]] = {}
    spellings: dict[str, str] = {}
    for who, audio in voices.items():
        if not (each := audio if isinstance(audio, list | tuple) else [audio]):
            raise AudioError(f"{option('voice')} has no recording of {excerpt(who)}")
        name = squeeze(who).strip()
        name = spellings.setdefault(name.casefold(), name)
        try:
            known[name] = (*known.get(name, ()), *(_sample(one, who) for one in each))
        except AudioError as error:
            raise AudioError(without_advice_on_arguments(str(error))) from None
    return known


def _sample(audio: Any, who: str) -> Sample:
    if isinstance(audio, Sample):
        return audio
    if isinstance(audio, str | os.PathLike) and os.path.isfile(audio):
        return _from_file(os.fsdecode(audio), who, file_version(audio))
    return _read(open_audio(audio), who)


@lru_cache(maxsize=32)
def _from_file(path: str, who: str, version: tuple[int, ...]) -> Sample:
    """A batch reads each file, and runs the model on it, once."""
    return _read(open_audio(path), who)


def _read(recording: Recording, who: str) -> Sample:
    samples = np.concatenate(list(recording.part(0, _LONGEST_SAMPLE_S).blocks()))
    name = f"{recording.name}: the voice sample of {excerpt(who)}"
    if np.ptp(samples) < _SILENCE:
        raise AudioError(f"{name} is silent")
    if len(samples) < policy.SHORTEST_SAMPLE_S * SAMPLE_RATE:
        raise AudioError(f"{name} lasts only {len(samples) / SAMPLE_RATE:.1f} s; give a few seconds of their speech")
    return Sample(name, samples)
