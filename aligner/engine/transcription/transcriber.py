"""Whisper's own words for some windows, with times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.forward import Memory
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import FRAME_S, Windows, encode_windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.request import Request
from aligner.engine.table import covered, objects, sums
from aligner.engine.timing.review import is_squeezed, uncovered_speech
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.timing.timer import Timer, time_words
from aligner.engine.transcription.beam import search
from aligner.engine.transcription.belief import echoes, invented_sentences, is_borne_out, is_invented, is_suspect
from aligner.engine.transcription.decoded import Decoded
from aligner.engine.transcription.decoded_words import DecodedWords
from aligner.engine.transcription.draft import Draft
from aligner.engine.transcription.greedy import transcribe
from aligner.engine.transcription.pauses import middle_pause
from aligner.engine.transcription.respell import respell
from aligner.engine.transcription.table import Transcription
from aligner.engine.transcription.terms import index_terms
from aligner.engine.words import Words

_WORTH_A_TRY = 8.0  # nats of letters that the letter head must hear in speech for that to be tried again. Meetings


@dataclass(frozen=True)
class Transcriber:
    model: Model
    timer: Timer
    requests: Sequence[Request]
    languages: Sequence[str]  # of each recording
    emissions: Emissions
    policy: Policy

    def transcribe(self, windows: Windows, words: Words) -> Transcription:
        """Transcribe the windows and time the words. Whisper skips sentences, so speech left over is tried again.

        So is, in two halves, a window that loops or gives nothing. The text's `words` serve only as a draft that
        saves steps.
        """
        windows = windows[sums(self.emissions.speech | self.emissions.voice, windows.frames) > self.policy.tolerance]
        drafted = words.spelling[np.isin(words.recording, windows.recording)].tolist()
        draft = Draft.of(self.model.vocabulary, drafted) if drafted else None
        padding = Padding.WHOLE if self.timer.needs_whole_padding else Padding.ample_on(self.timer.model.device)
        heard, left = self._once(windows, draft, True)
        for _ in range(self.policy.retries):
            if len(left):
                more, left = self._once(encode_windows(windows.parts(left), padding), draft, False)
                heard += more
        return heard[np.argsort(heard.times[:, 0], kind="stable")]

    @cached_property
    def _has_no_text(self) -> np.ndarray:
        return np.array([request.transcript is None for request in self.requests])

    def _once(self, windows: Windows, draft: Draft | None, is_first_try: bool) -> tuple[Transcription, np.ndarray]:
        """The words, and the spans of frames that deserve another try."""
        decoded = self._decode(windows, draft, is_first_try)
        believed = self._believed(decoded, windows, is_first_try)
        failed = self._failed(decoded, windows, believed) & is_first_try
        kept = np.flatnonzero(believed & ~failed)
        heard = self._timed(windows, DecodedWords.of(decoded, kept, windows.n_frames, self.timer.model.vocabulary))
        if self.emissions.calibration:
            heard = heard[~is_squeezed(heard, windows)]  # Whisper carries a refrain on past the end of the sound
            if self.emissions.has_letters and (has_no_text := self._has_no_text[heard.recording]).any():
                heard = heard[~(has_no_text & invented_sentences(heard, self.emissions.letter_costs, self.policy))]
            heard = self._with_openings_returned(heard)
            left = self._skipped(heard, windows)
        else:  # all that is known to be left is what follows the last word that had room
            last = heard[np.diff(heard.window, append=-1) != 0]
            left = np.column_stack([last.frames[:, 0], windows.frames[last.window, 1]])
            left = left[np.array([decoded[i].overflowed for i in last.window], bool)]
        left = np.vstack([left, *map(self._halves, windows.frames[failed])])
        return heard, self._worth_a_try(left[np.argsort(left[:, 0])], windows)

    def _failed(self, decoded: list[Decoded], windows: Windows, believed: np.ndarray) -> np.ndarray:
        """Mark the windows that have no transcript to fall back on, and whose speech gave a loop or nothing."""
        speech_s = sums(self.emissions.speech, windows.frames) * FRAME_S
        judged = self._has_no_text[windows.recording] & (speech_s >= self.policy.shortest_unheard_s)
        failed = judged & ~believed & bool(self.emissions.calibration)  # with no speech detector, it may be silent
        failed[judged & believed] = [decoded[i].is_repetitive for i in np.flatnonzero(judged & believed)]
        return failed

    def _worth_a_try(self, spans: np.ndarray, windows: Windows) -> np.ndarray:
        """Leave out the spans of frames in which the letter head could bear out no text."""
        wanted = spans[:, 0] < spans[:, 1]
        judged = self._has_no_text[windows.recording[windows.at(spans[:, 0])]]
        if self.emissions.has_letters and judged.any():
            wanted &= ~judged | (sums(self.emissions.letter_costs[:, 0], spans) >= _WORTH_A_TRY)
        return spans[wanted]

    def _decode(self, windows: Windows, draft: Draft | None, is_first_try: bool) -> list[Decoded]:
        """Decode each window as its request's hints say. Later tries have no prompt, which may be what failed."""
        hints = [self.requests[number].hints for number in windows.recording.tolist()]
        widths, languages = np.array([one.beam_size for one in hints]), windows.languages(self.languages)
        decoded: dict[int, Decoded] = {}

        def decode(rows: np.ndarray) -> None:
            memory = windows[rows].memory(self.model)
            for width in np.unique(widths[rows]).tolist():
                places = np.flatnonzero(widths[rows] == width)
                own, some = rows[places].tolist(), self._select(memory, places)
                spoken, contexts = [languages[i] for i in own], [hints[i].prompt * is_first_try for i in own]
                if width == 1:
                    decoded.update(zip(own, transcribe(self.model, some, spoken, draft, contexts), strict=True))
                else:
                    decoded.update(zip(own, search(self.model, some, spoken, contexts, width), strict=True))
            for place, i in enumerate(rows.tolist()):
                if hints[i].terms:
                    costs = (
                        self.emissions.letter_costs[slice(*windows.frames[i])] if self.emissions.has_letters else None
                    )
                    one, terms = self._select(memory, np.array([place])), index_terms(hints[i].terms)
                    decoded[i] = respell(self.model, one, languages[i], decoded[i], terms, costs)

        list(windows.in_batches(self.model, decode, "Transcribing", stepwise=True))
        return [decoded[i] for i in range(len(windows))]

    def _select(self, memory: Memory, places: np.ndarray) -> Memory:
        return memory if len(places) == memory.n_windows else memory.select(to_device(places, self.model.device))

    def _believed(self, decoded: list[Decoded], windows: Windows, is_first_try: bool) -> np.ndarray:
        """Mark the windows whose text is what was said."""
        policy, believed = self.policy, np.zeros(len(windows), bool)
        spoken = (sums(self.emissions.speech, windows.frames) > policy.tolerance).tolist()
        for i, one in enumerate(decoded):
            request, has_speech = self.requests[windows.recording[i]], spoken[i] if self.emissions.calibration else None
            if not any(map(str.isalnum, one.text)) or is_invented(one, has_speech, policy):
                continue
            is_echo = bool(is_first_try and request.hints.prompt) and echoes(one, request.hints.prompt)
            is_doubted = one.reluctant or is_echo or (not request.transcript and is_suspect(one, is_first_try, policy))
            if is_doubted and self.emissions.has_letters:
                believed[i] = is_borne_out(one, self.emissions.letter_costs[slice(*windows.frames[i])], is_echo)
            else:
                believed[i] = not one.reluctant
        return believed

    def _halves(self, frames: np.ndarray) -> np.ndarray:
        first, after = frames
        cut = first + middle_pause(self.emissions.letter_costs[first:after, 0] > 0)
        return np.array([[first, cut], [cut, after]])

    def _timed(self, windows: Windows, words: DecodedWords) -> Transcription:
        placed = PlacedWords.unguided(words.window, words.spelling, words.typed)
        return Transcription(
            **vars(time_words(self.timer, windows, self.languages, placed, self.policy)),
            recording=windows.recording[placed.window],
            language=objects(windows.languages(self.languages))[placed.window],
            log_prob=words.log_prob,
            least_log_prob=words.least_log_prob,
        )

    def _with_openings_returned(self, heard: Transcription) -> Transcription:
        """Move a sentence's first word back to its second, where it was timed on a sentence that Whisper skipped."""
        gaps = np.column_stack([heard.frames[:-1, 1], heard.frames[1:, 0]])
        is_torn = sums(self.emissions.speech, gaps) * FRAME_S >= self.policy.shortest_unheard_s
        times = heard.times.copy()
        for row in np.flatnonzero(is_torn & (np.diff(heard.window) == 0)).tolist():
            opens = not row or heard.window[row - 1] != heard.window[row] or heard.spelling[row - 1].mark
            if opens and not heard.spelling[row].mark and self._has_no_text[heard.recording[row]]:
                times[row] = times[row + 1, 0] - np.array([self.policy.tolerance * FRAME_S, 0])
        return replace(heard, times=times)

    def _skipped(self, heard: Transcription, windows: Windows) -> np.ndarray:
        """Spans of speech with no word on them, and a margin, in the windows that gave any words."""
        policy, speech = (
            self.policy,
            self.emissions.speech & covered(windows.frames[heard.window], len(self.emissions.speech)),
        )
        spans = uncovered_speech(heard, speech, windows.frames[:, 0], policy.shortest_unheard_s, policy)
        limits = windows.frames[windows.at(spans[:, 0])]
        return (spans + np.array([-policy.tolerance, policy.tolerance])).clip(limits[:, :1], limits[:, 1:])
