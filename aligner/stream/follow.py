"""One step of a stream: the pipeline's stages on a window of sound, and the words that they make final."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from aligner.audio.mel import log_mels
from aligner.audio.source import Samples
from aligner.matching.extents import extents_of, find_room
from aligner.matching.path import CoarsePath
from aligner.matching.sound import Sound, read_sound
from aligner.model.language import detect_languages
from aligner.model.script import n_fitting
from aligner.model.windows import FRAME_S, Windows, encode_windows, windows_of
from aligner.pipeline import Pipeline
from aligner.runtime.request import Request
from aligner.runtime.store import TensorStore
from aligner.stream.evidence import borne_out, evidence_for, hurdles_of
from aligner.stream.ledger import Ledger
from aligner.stream.policy import StreamPolicy
from aligner.stream.search import Text, last_path, open_path
from aligner.text.table import SENTENCE, Words
from aligner.timing.review import review
from aligner.timing.tables import Placed, Timed
from aligner.timing.timer import time_words

_LANGUAGE_WORDS = 8  # the language is detected anew until so many words are final


class Follower:
    """Frames count from the window's start, which is frame `origin` of the stream and moves on after each step.

    What lies before the `cursor` is settled. The `context` is the final words there, which are timed again only so that
    the next ones have neighbours.
    """

    def __init__(self, pipeline: Pipeline, request: Request, words: Words, pace: StreamPolicy) -> None:
        self._pipeline, self._request, self._policy, self._pace = pipeline, request, pipeline.policy, pace
        self.ledger, self._text = Ledger(words, pipeline.timer.threshold, pipeline.policy), Text(words, pace)
        self.origin, self.language = 0, ""
        self._cursor = 0
        self._n_given_up = 0  # frames of speech since the last final word
        self._context: Timed | None = None

    @torch.inference_mode()
    def step(self, samples: Samples, is_last: bool) -> int:
        """Takes the sound from `origin` on, and says how many of its frames are no longer needed."""
        model = self._pipeline.timer.model
        with closing(TensorStore(model.device)) as store:
            n_mels, zero = model.dims.n_mels, np.zeros(1, int)
            mel = store.put(log_mels([samples], n_mels, model.device))[:, None]
            windows = encode_windows(windows_of(zero, zero + len(samples), mel, store, (n_mels,), model), short=True)
            sound = read_sound(windows, self._pipeline.timer.calibration, self._policy)
            if (sound.speech | sound.voice)[self._cursor :].any() and not self.ledger.is_done:
                self._find_words(windows, sound, is_last)
            if is_last and not self.language:
                self._detect_language(windows, sound)
        self._settle(sound, int(windows.n_frames[0]), is_last)
        return self._move_on()

    def _find_words(self, windows: Windows, sound: Sound, is_last: bool) -> None:
        policy, pace, cursor, size = self._policy, self._pace, self._cursor, int(windows.n_frames[0])
        rows = self._text.rows_to_search(self.ledger.next_row, sound, cursor)
        words = self.ledger.table[rows]
        if self._n_given_up > policy.tolerance:
            words.breaks[0] = SENTENCE  # leaving the text has been paid for
        path = (
            last_path(words, sound, cursor, policy)
            if is_last
            else open_path(words, sound, cursor, policy, pace.nearness)
        )
        if not path.entered.any():
            return
        placed, ripe = self._place(words, path, sound, windows), size if is_last else size - pace.hold
        if placed.letters[0, 1] > ripe:
            return
        timed = self._time(placed, windows, sound)
        n_read = np.bincount(path.word[path.entered])[timed.word]
        timed = replace(timed, word=rows[timed.word])
        evidence = evidence_for(timed, np.diff(self._text.starts)[timed.word], n_read, pace)
        # When time is up for a word, it need only be likelier than not.
        evidence += pace.chance_odds * (is_last | (timed.frames[:, 0] < size - pace.patience + 2 * pace.hop))
        evidence += pace.ending * (is_last & (timed.word == len(self.ledger.table) - 1))
        for i in borne_out(evidence, self._hurdles(timed, sound)):
            if max(timed.frames[i, 1], timed.letters[i, 1]) > ripe:
                break
            self._make_final(timed[i : i + 1], sound)

    def _place(self, words: Words, path: CoarsePath, sound: Sound, windows: Windows) -> Placed:
        extents = extents_of(words, path, sound, self._policy)
        window, spelling = np.zeros(len(extents.word), int), words.spelling[extents.word]
        room, held = find_room(extents, windows.frames[window], sound, path, self._policy)
        typed = np.full(len(window), "", object)
        return Placed(window, spelling, extents.word, typed, extents.letters, room, held, extents.gain, guided=True)

    def _time(self, placed: Placed, windows: Windows, sound: Sound) -> Timed:
        """The words that found sound."""
        timer, context, n_old = self._pipeline.timer, self._context, 0
        if context:
            n_old, old = len(context), Placed(**{name: vars(context)[name] for name in vars(placed)})
            placed = old + placed
            placed.room[n_old, 0] = max(placed.room[n_old, 0], placed.letters[n_old - 1, 1])
        if not self.language or len(self.ledger.words) < _LANGUAGE_WORDS:
            self._detect_language(windows, sound)
        placed = placed[: n_fitting(timer.model.vocabulary, placed.spelling, int(windows.n_frames[0]))]
        timed = time_words(timer, windows, [self.language], placed, self._policy)
        timed = review(timed, windows, sound, self._policy)
        if context and len(timed) > n_old and timed.times[n_old, 0] - timed.times[n_old - 1, 1] < FRAME_S / 2:
            timed.times[n_old, 0] = context.times[-1, 1]  # they touch, at the time that has been given out
        return timed[n_old:][~np.isnan(timed.times[n_old:, 0])]

    def _detect_language(self, windows: Windows, sound: Sound) -> None:
        (self.language,) = detect_languages(self._pipeline.transcriber, [self._request], windows, sound.speech)

    def _hurdles(self, timed: Timed, sound: Sound) -> np.ndarray:
        """[words + 1, words], as `borne_out` takes them."""
        letters, speech = self._text.to_say, np.append(0, sound.speech.cumsum())
        n_skipped = letters[timed.word] - letters[np.append(self.ledger.next_row, timed.word + 1), None]
        n_other = speech[timed.frames[:, 0]] - speech[np.append(self._cursor, timed.frames[:, 1]), None]
        n_other[0] += self._n_given_up
        return hurdles_of(n_skipped, n_other, self._pace)

    def _make_final(self, word: Timed, sound: Sound) -> None:
        start, end = word.frames[0].tolist()
        self._give_up(sound, start)
        self.ledger.add(replace(word, times=word.times + self.origin * FRAME_S))
        self._cursor, self._n_given_up = max(self._cursor, end - 1, int(word.letters[0, 1]) + 1), 0
        self._context = self._context + word if self._context else word

    def _give_up(self, sound: Sound, until: int) -> None:
        """No word will get the sound from the cursor to there."""
        first = self._cursor + 2
        if until > first:
            self.ledger.add_other_speech(sound.speech[first:until], self.origin + first)
            self._n_given_up += int(sound.speech[first:until].sum())
        self._cursor = max(self._cursor, until)

    def _settle(self, sound: Sound, size: int, is_last: bool) -> None:
        """Gives up what no word will get: sound that has waited too long, and a pause."""
        pace = self._pace
        self._give_up(sound, size if is_last else size - (pace.hold if self.ledger.is_done else pace.patience))
        after = self._cursor + self._policy.tolerance
        next_sound = after + int(np.append((sound.speech | sound.voice)[after:size], True).argmax())
        self._give_up(sound, min(next_sound, size - pace.hold) - pace.run_up)

    def _move_on(self) -> int:
        """The next window starts before a word of the context, or else near the cursor."""
        pace, start = self._pace, max(0, self._cursor - self._pace.run_up)
        if context := self._context:
            starts, ends = context.frames.T
            if (is_recent := ends > self._cursor - pace.context).any():
                start = int(max(starts[is_recent][0] - pace.run_up, ends[~is_recent].max(initial=0)))
            self._context = _shifted(context[is_recent], -start)
        self.origin, self._cursor = self.origin + start, self._cursor - start
        return start


def _shifted(timed: Timed, frames: int) -> Timed:
    moved = {name: vars(timed)[name] + frames for name in ("letters", "room", "held")}
    return replace(timed, times=timed.times + frames * FRAME_S, **moved)
