"""The stage that gives a result its speakers."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from aligner.base.strings import count
from aligner.engine.diarization.asked import Diarization, check_length
from aligner.engine.diarization.clusters import find_speakers
from aligner.engine.diarization.lines import Spoken
from aligner.engine.diarization.naming import names_by_labels, names_by_voices, numbers
from aligner.engine.diarization.turns import follow_turns
from aligner.engine.diarization.voiceprints import Track, VoiceListener, voiceprint
from aligner.engine.diarization.voices import levelled, totals
from aligner.engine.model.windows import Windows
from aligner.engine.request import Outcome, Request
from aligner.engine.timing.timer import Timer
from aligner.errors import AlignerError, ModelError, option
from aligner.result import Alignment
from aligner.text.speakers import DIARIZED

_log = logging.getLogger("aligner")
_Prints = Mapping[str, tuple[np.ndarray, float]]


class Diarizer:
    """Serves one run of the pipeline. It hears the recordings as they are encoded, and is given their results last."""

    def __init__(self, timer: Timer) -> None:
        self._timer = timer
        self._tracks: dict[int, Track] = {}  # by the identity of a request's `Diarization`

    def checked(self, item: Request | AlignerError) -> Request | AlignerError:
        """Give the request, or the error that its speakers would end in after the work."""
        if isinstance(item, AlignerError) or not (item.diarization and item.diarization.needs_voices):
            return item
        calibration = self._timer.calibration
        if not (calibration and calibration.voice):
            lacking = f"the calibration {calibration.card.name}" if calibration else self._timer.model.name
            ways = f"use {option('model')} tiny, base, small or turbo with its own, or give {option('turns')}"
            return ModelError(f"{lacking} has no voice head, so it cannot tell speakers apart; {ways}")
        try:
            self._prints(item.diarization)
        except AlignerError as error:
            return error
        return item

    @contextmanager
    def listening(self, requests: Sequence[Request], windows: Windows) -> Iterator[VoiceListener | None]:
        """Give what must hear these windows while the block encodes them, if anything, and keep what it heard."""
        if not any(wanted := list(map(_needs_track, requests))):
            yield None
            return
        assert self._timer.calibration and self._timer.calibration.voice
        yield (listener := VoiceListener(self._timer.calibration.voice, windows, wanted))
        for number in np.flatnonzero(wanted).tolist():
            self._tracks[id(requests[number].diarization)] = listener.track(number)

    def with_speakers(self, request: Request, result: Alignment) -> Outcome:
        if not (asked := request.diarization):
            return result
        track = self._tracks.get(id(asked))
        if asked.needs_voices and not track:  # its tiers were paired with channels, which say who speaks
            return result
        try:
            return with_speakers(result, request, asked, track, self._prints(asked))
        except AlignerError as error:
            return error

    def _prints(self, asked: Diarization) -> _Prints:
        calibration, model = self._timer.calibration, self._timer.model
        return {who: voiceprint(own, model, calibration) for who, own in asked.known.items() if calibration}


def _needs_track(request: Request) -> bool:
    """A stretch in which some words are sought again is not the recording, and nor is one speaker's channel."""
    asked = request.diarization
    return bool(asked and asked.needs_voices and not request.forced and not request.choices.speakers)


@dataclass(frozen=True)
class _Found:
    speaker: np.ndarray  # of each word
    scores: np.ndarray  # [words, speakers]
    names: list[str] | None  # by another diarizer
    warnings: list[str]


def with_speakers(
    result: Alignment, request: Request, asked: Diarization, track: Track | None, known: _Prints
) -> Alignment:
    """Give every line a speaker, and split it where that changes."""
    if asked.turns and not asked.is_of_part:
        check_length(asked.turns, request.recording.name, result.duration)
    result = replace(result, made_with=result.made_with | {DIARIZED: "turns" if asked.turns else "voices"})
    spoken = Spoken.of(result, request.transcript)
    if not len(speech := spoken.speech):
        return result
    voices = levelled(track.summed(speech.times), speech) if track else np.zeros((len(speech), 0), np.float32)
    found = _Found(*follow_turns(speech, asked.turns)) if asked.turns else _by_voices(spoken, voices, asked)

    named = names_by_labels(speech, found.speaker, spoken.labels)
    named |= names_by_voices(totals(voices, found.speaker), np.bincount(found.speaker, speech.seconds), known, named)
    names, numbered = found.names or [""] * found.scores.shape[1], numbers([*spoken.labels, *known])
    given = {*named.values(), *spoken.labels}
    for who in dict.fromkeys(found.speaker.tolist()):  # in the order of their first words
        names[who] = named.get(who) or (names[who] if names[who] not in given else "") or next(numbered)

    for warning in found.warnings:
        _log.warning("%s: %s", request.recording.name, warning)
    lines = spoken.lines_with(found.speaker, found.scores, names)
    return replace(result, lines=lines, warnings=(*result.warnings, *found.warnings))


def _by_voices(spoken: Spoken, voices: np.ndarray, asked: Diarization) -> _Found:
    fewest, warnings = asked.fewest, []
    if (n_words := len(spoken.speech)) < fewest:
        warnings.append(f"{count(n_words, 'timed word')} cannot have {fewest} speakers, so that number was not used")
        fewest = 1
    speaker, scores = find_speakers(spoken.speech, voices, fewest, asked.most)
    if not fewest <= (n_found := scores.shape[1]) <= asked.most:
        warnings.append(f"the transcript's own labels leave it with {count(n_found, 'speaker')}")
    return _Found(speaker, scores, None, warnings)
