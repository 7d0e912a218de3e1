"""Choose a recording's sound: the audio stream that matches the text, and how far to raise a surround mix's centre.

Each candidate is tried on a few excerpts, with the encoder and the letter head alone.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from aligner.audio.damage import UNNAMED
from aligner.audio.mix import CENTRE
from aligner.audio.read import Recording, open_audio
from aligner.audio.source import SAMPLE_RATE, Samples, Tracks
from aligner.engine.inference import inferring
from aligner.engine.matching.emissions import Emissions, compute_emissions
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import cut_windows, encode_windows
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.engine.policy import Policy
from aligner.engine.request import Align, Request
from aligner.engine.store import TensorStore
from aligner.engine.timing.timer import Timer
from aligner.engine.words import Words
from aligner.errors import AlignerError, AudioError, option

_log = logging.getLogger("aligner")

_EXCERPT_S, _EXCERPTS = 20, 6  # in one round
_LEAST_BUDGET_S = 1200  # of sound for all streams together; a longer recording may spend its own length
_UNSTATED_S = 3600  # the length that is assumed of a file that states none
_PLAIN_GAIN = 15.0  # nats beyond chance; a word gains about 10
_WORD_GAIN = 10.0
_STREAM_LEAD = 1.3  # times the default stream's match that another needs
_BOOSTS_DB = (0, 15, 30, 60)
_USUAL_BOOST_DB = 15  # speech in the other channels can still be made out
_MIX_ROUNDS = 3
_AS_GOOD, _AS_GOOD_UNSTATED = 0.95, 0.75  # of the best mix's score, with a stated layout and with none
_SILENT_CENTRE = 0.01  # of the loudest channel's level


class _Evidence(NamedTuple):
    """In nats. `match` is how far the text fits better than chance, or 0. `clarity` is how plainly letters are read."""

    match: float = 0.0
    clarity: float = 0.0


def choose_sound(request: Request, timer: Timer, policy: Policy, align: Align) -> Request:
    """Return the request with the stream and the mix to use, which it names among its `choices`.

    `align` judges the excerpts only if the timer has no letter head.
    """
    if not request.has_choices:
        return request
    judge, first_round = _Judge(request, timer, policy, align), 0
    if request.may_change_track and (tracks := request.recording.tracks):
        found = _matching_track(request, tracks, judge) if request.transcript else None
        recording, first_round = found or (request.recording, 0)
        request = _on_track(request, recording, tracks, is_matched=found is not None)
    if request.may_be_surround and (boost_db := _best_boost(request.recording, judge, first_round)):
        request = request.with_choices(centre_boost_db=boost_db)
        request = replace(request, recording=request.recording.boosted(boost_db), decoded=None)
    return replace(request, is_chosen=True)


def _on_track(request: Request, recording: Recording, tracks: Tracks, is_matched: bool) -> Request:
    reason = ", which matches the text" if is_matched else ""
    notice = f"has audio streams {tracks}; using {recording.track}{reason}"
    _log.warning("%s %s. %s picks another", recording.name, notice, option("audio_stream"))
    return replace(
        request.with_choices(audio_stream=recording.track),
        recording=recording,
        decoded=request.decoded if recording is request.recording else None,
        notices=(f"{UNNAMED} {notice}",),
    )


def _matching_track(request: Request, tracks: Tracks, judge: "_Judge") -> tuple[Recording, int] | None:
    """Find the stream that holds the text, and the round that showed it. The default wins if it is about as good."""
    default, candidates = request.recording, [request.recording]
    n_needed = max((request.choices.speakers or {}).values(), default=1)
    for number in range(1, len(tracks.languages) + 1):
        with suppress(AudioError):  # it has no decoder, or not the channel that was asked for
            if number != tracks.default and (other := default.on_track(number)).n_channels >= n_needed:
                candidates.append(other)
    budget_s = max(_LEAST_BUDGET_S, default.duration_hint or 0)
    n_rounds = max(1, int(budget_s / (len(candidates) * _EXCERPTS * _EXCERPT_S)))
    for number, starts_s in enumerate(islice(_rounds(default), n_rounds)):
        matches = [judge(_excerpts(one, starts_s), _USUAL_BOOST_DB * one.has_centre).match for one in candidates]
        matches[0] *= _STREAM_LEAD
        if max(matches):
            return candidates[int(np.argmax(matches))], number
    return None


def _best_boost(recording: Recording, judge: "_Judge", first_round: int) -> int:
    """Find the least boost that is about as good as any, since speech may be in the other channels too."""
    for starts_s in islice(_rounds(recording), first_round, first_round + _MIX_ROUNDS):
        samples = _excerpts(recording, starts_s)
        if not len(samples) or samples[:, CENTRE].std() <= _SILENT_CENTRE * samples.std(0).max():
            continue
        matches, clarities = np.array([judge(samples, boost_db) for boost_db in _BOOSTS_DB]).T
        scores = matches if matches.any() else clarities
        if scores.max() < _PLAIN_GAIN:
            continue
        share = _AS_GOOD if recording.has_centre else _AS_GOOD_UNSTATED
        good = [boost_db for boost_db, score in zip(_BOOSTS_DB, scores, strict=True) if score >= share * scores.max()]
        # The excerpts of a long film may all have missed its loud scenes.
        is_sampled = (recording.duration_hint or math.inf) > _EXCERPTS * _EXCERPT_S
        return _USUAL_BOOST_DB if recording.has_centre and is_sampled and _USUAL_BOOST_DB in good else good[0]
    return 0


def _rounds(recording: Recording) -> Iterator[range]:
    """Yield the starts of each round's excerpts. Every round spans the recording, and together they cover it."""
    length_s = math.ceil(recording.duration_hint or _UNSTATED_S)
    n_rounds = math.ceil(length_s / (_EXCERPTS * _EXCERPT_S))
    # Steps of the golden ratio keep each round far from the earlier ones. The first avoids the opening titles.
    for phase in np.argsort(np.argsort((0.5 + 0.618034 * np.arange(n_rounds)) % 1)).tolist():
        yield range(phase * _EXCERPT_S, length_s, n_rounds * _EXCERPT_S)


def _excerpts(recording: Recording, starts_s: range) -> Samples:
    """[samples, channels], end to end."""
    if starts_s.step == _EXCERPT_S:
        return recording.excerpt(0, len(starts_s) * _EXCERPT_S)
    return np.concatenate([recording.excerpt(start_s, _EXCERPT_S) for start_s in starts_s])


@dataclass
class _Judge:
    request: Request
    timer: Timer
    policy: Policy
    align: Align

    @cached_property
    def _words(self) -> Words | None:
        return Words.of([self.request.transcript]) if self.request.transcript else None

    def __call__(self, samples: Samples, boost_db: int) -> _Evidence:
        if len(samples) < SAMPLE_RATE // 10:
            return _Evidence()
        trial = Request(open_audio(samples).boosted(boost_db), self.request.transcript)
        if self.timer.calibration and self.timer.calibration.letters:
            return self._by_letters(trial)
        (result,) = self.align([replace(trial, language=self.request.language)], self.policy)
        if isinstance(result, AlignerError) or result.verdict == "mismatch":
            return _Evidence()
        gain = _WORD_GAIN * sum(word.status == "aligned" for word in result.words)
        return _Evidence(gain if gain >= _PLAIN_GAIN else 0.0, gain)

    @inferring()
    def _by_letters(self, trial: Request) -> _Evidence:
        model = self.timer.model
        with closing(TensorStore(model.device)) as store:
            windows, _ = cut_windows([trial], model, model, store)
            windows = encode_windows(windows, Padding.ample_on(model.device))
            emissions = compute_emissions(windows, self.timer.calibration, self.policy)
        best = emissions.scores[:, :N_CLASSES].float().topk(2)
        clarity = float((best.values[:, 0] - best.values[:, 1])[best.indices[:, 0] > 0].sum())
        if self._words is None:
            return _Evidence(0.0, clarity)
        # Any long text fits some letters. The same letters backwards show how many.
        emissions = replace(emissions, onset=np.zeros_like(emissions.onset))
        gain = self._gain(self._words, emissions, windows.bounds)
        by_chance = self._gain(self._words, replace(emissions, scores=emissions.scores.flip(0)), windows.bounds)
        return _Evidence(gain - by_chance if gain >= 2 * by_chance + _PLAIN_GAIN else 0.0, clarity)

    def _gain(self, words: Words, emissions: Emissions, bounds: np.ndarray) -> float:
        path = find_coarse_path(build_trellis(words, emissions, bounds, self.policy), emissions, self.policy)
        return max(0.0, float(path.gain.sum()))
