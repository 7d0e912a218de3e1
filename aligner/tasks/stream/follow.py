"""One step of a stream: the pipeline's stages on a window of sound, and the words that they make final."""

from contextlib import closing

import numpy as np

from aligner.audio.source import Samples
from aligner.engine.inference import inferring
from aligner.engine.matching.emissions import Emissions, compute_emissions
from aligner.engine.matching.extents import extents_of, find_room
from aligner.engine.matching.path import CoarsePath
from aligner.engine.matching.takes import Takes
from aligner.engine.mel import log_mels
from aligner.engine.model.language import detect_languages
from aligner.engine.model.padding import Padding
from aligner.engine.model.script import n_fitting
from aligner.engine.model.windows import FRAME_S, Windows, encode_windows, windows_of
from aligner.engine.request import Request
from aligner.engine.store import TensorStore
from aligner.engine.table import covered
from aligner.engine.timing.review import review
from aligner.engine.timing.tables import PlacedWords, TimedWords
from aligner.engine.timing.timer import time_words
from aligner.engine.words import SENTENCE, Words
from aligner.pipeline import Pipeline
from aligner.tasks.stream.evidence import allowance_for, borne_out, evidence_for, hurdles_of
from aligner.tasks.stream.ledger import Ledger
from aligner.tasks.stream.policy import StreamPolicy
from aligner.tasks.stream.position import Position
from aligner.tasks.stream.search import Text, last_path, open_path
from aligner.tasks.stream.stumbles import last_words_again, takes_ahead

_LANGUAGE_WORDS = 8  # the language is detected anew until so many words are final


class Follower:
    def __init__(self, pipeline: Pipeline, request: Request, words: Words, pace: StreamPolicy) -> None:
        self._pipeline, self._request, self._policy, self._pace = pipeline, request, pipeline.policy, pace
        self.ledger, self._text = Ledger(words, pipeline.timer.threshold, pipeline.policy), Text(words, pace)
        self._position, self.language = Position(self.ledger, pace), ""

    @inferring()
    def step(self, samples: Samples, is_last: bool) -> int:
        """Takes the window's sound, and says how many of its frames the next window leaves out."""
        model, position = self._pipeline.timer.model, self._position
        with closing(TensorStore(model.device)) as store:
            n_mels, zero = model.dims.n_mels, np.zeros(1, int)
            mel = store.put(log_mels([samples], n_mels, model.device))[:, None]
            windows = encode_windows(windows_of(zero, zero + len(samples), mel, store, (n_mels,), model), Padding.CUT)
            emissions = compute_emissions(windows, self._pipeline.timer.calibration, self._policy)
            words = self._find_words(windows, emissions, is_last)
            if is_last and not self.language:
                self._detect_language(windows, emissions)
        awaited = size = int(windows.n_frames[0])
        for word in words:
            if not is_last and max(word.frames[-1, 1], word.letters[-1, 1]) > size - self._pace.hold:
                awaited = int(word.frames[0, 0])
                break
            position.pass_word(word, emissions)
        if is_last or self.ledger.is_done:
            again = last_words_again(self.ledger.table, position, emissions, windows, self._policy)
            if again and (is_last or again.end / FRAME_S <= size - self._pace.hold):
                position.pass_stumble(again, emissions)
        if is_last:
            position.give_up(emissions, size)
        position.pass_time(emissions, size, awaited)
        return position.move_window()

    def _find_words(self, windows: Windows, emissions: Emissions, is_last: bool) -> list[TimedWords]:
        """Each word after the cursor that the sound bears out, behind any stumbles. The last few may not have ended."""
        policy, pace, cursor, size = self._policy, self._pace, self._position.cursor, int(windows.n_frames[0])
        if self.ledger.is_done or not (emissions.speech | emissions.voice)[cursor:].any():
            return []
        rows = self._text.rows_to_search(self.ledger.next_row, emissions, cursor)
        words = self.ledger.table[rows]
        if self._position.n_given_up > pace.fading:
            words.breaks[0] = SENTENCE  # leaving the text has been paid for
        path = self._path(words, emissions, is_last)
        if not path.entered[: None if is_last else max(0, size - pace.hold)].any():
            return []

        takes = takes_ahead(words, path, self._position, emissions, windows, policy)
        if takes:
            path = self._path(takes.said, emissions, is_last)
        takes = takes or Takes(words, np.arange(len(words)))
        if not path.entered.any():
            return []
        said = self._time(takes.restored(self._place(takes.said, path, emissions, windows)), windows, emissions)
        own = np.flatnonzero(said.word >= 0)
        n_read = np.bincount(path.entered_words, minlength=len(takes.word))[takes.word >= 0][said.word[own]]
        said.word[own] = rows[said.word[own]]
        timed = said[own]
        is_overdue = is_last | (timed.frames[:, 0] < size - pace.patience + pace.hop)
        evidence = evidence_for(timed, np.diff(self._text.starts)[timed.word], n_read, pace)
        evidence += allowance_for(timed, emissions.speech, is_overdue, pace)
        is_ending = is_last & (timed.word == len(self.ledger.table) - 1)
        evidence += pace.ending * is_ending
        is_misread = is_ending & timed.heard.astype(bool)  # and no word will follow to carry it
        evidence[is_misread] = evidence[is_misread].clip(pace.most_evidence)
        other_speech = emissions.speech & ~covered(said.frames[said.word < 0], len(emissions.speech))
        firsts = np.append(0, own + 1)
        return [said[firsts[i] : own[i] + 1] for i in borne_out(evidence, self._hurdles(timed, other_speech))]

    def _path(self, words: Words, emissions: Emissions, is_last: bool) -> CoarsePath:
        if is_last:
            return last_path(words, emissions, self._position.cursor, self._policy)
        return open_path(words, emissions, self._position.cursor, self._policy, self._pace)

    def _place(self, words: Words, path: CoarsePath, emissions: Emissions, windows: Windows) -> PlacedWords:
        extents = extents_of(words, path, emissions, self._policy)
        window, spelling = np.zeros(len(extents.word), int), words.spelling[extents.word]
        room, held = find_room(extents, windows.frames[window], emissions, path, self._policy)
        room[0, 0] = max(room[0, 0], self._position.cursor - self._policy.reach)
        typed = np.full(len(window), "", object)
        return PlacedWords(
            window, spelling, extents.word, typed, extents.letters, room, held, extents.gain, guided=True
        )

    def _time(self, placed: PlacedWords, windows: Windows, emissions: Emissions) -> TimedWords:
        """The words that found sound."""
        timer, context, n_old = self._pipeline.timer, self._position.context, 0
        if context:
            n_old, placed = len(context), PlacedWords(**{name: vars(context)[name] for name in vars(placed)}) + placed
        if not self.language or len(self.ledger.words) < _LANGUAGE_WORDS:
            self._detect_language(windows, emissions)
        placed = placed[: n_fitting(timer.model.vocabulary, placed.spelling, int(windows.n_frames[0]))]
        timed = review(
            time_words(timer, windows, [self.language], placed, self._policy), windows, emissions, self._policy
        )
        if context and len(timed) > n_old and timed.times[n_old, 0] - timed.times[n_old - 1, 1] < FRAME_S / 2:
            timed.times[n_old, 0] = context.times[-1, 1]  # they touch, at the time that has been given out
        return timed[n_old:][~np.isnan(timed.times[n_old:, 1])]

    def _detect_language(self, windows: Windows, emissions: Emissions) -> None:
        (self.language,) = detect_languages(self._pipeline.transcriber, [self._request], windows, emissions.speech)

    def _hurdles(self, timed: TimedWords, is_speech: np.ndarray) -> np.ndarray:
        """[words + 1, words], as `borne_out` takes them."""
        letters, speech = self._text.to_say, np.append(0, is_speech.cumsum())
        n_skipped = letters[timed.word] - letters[np.append(self.ledger.next_row, timed.word + 1), None]
        n_other = speech[timed.frames[:, 0]] - speech[np.append(self._position.cursor, timed.frames[:, 1]), None]
        n_other[0] += self._position.n_given_up
        return hurdles_of(n_skipped, n_other, self._pace)
