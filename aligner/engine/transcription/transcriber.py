"""Whisper's own words for some windows, with times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.load import Model
from aligner.engine.model.script import n_fitting
from aligner.engine.model.windows import Windows, encode_windows
from aligner.engine.policy import Policy
from aligner.engine.request import Request
from aligner.engine.table import covered, objects, sums
from aligner.engine.timing.review import is_squeezed, uncovered_speech
from aligner.engine.timing.tables import PlacedWords, TimedWords
from aligner.engine.timing.timer import Timer, time_words
from aligner.engine.transcription.draft import Draft
from aligner.engine.transcription.greedy import Decoded, transcribe
from aligner.engine.words import BREAK_AFTER, SENTENCE, Words
from aligner.text.transcript import Transcript
from aligner.text.words import Spelling, plain_words

_LONG_LINE = 200  # characters
_SHORT_TEXT = 30  # "Thank you." and its kin


@dataclass(frozen=True)
class Transcription(TimedWords):
    recording: np.ndarray
    log_prob: np.ndarray  # the mean of its tokens'

    def as_transcript(self, recording: int) -> Transcript:
        """One sentence a line. A window's end also ends a line that has grown long, as unpunctuated ones do."""
        own, lines = self[slice(*np.searchsorted(self.recording, [recording, recording + 1]))], [""]
        for typed, word, opens in zip(own.typed, own.spelling, np.diff(own.window, prepend=-1), strict=True):
            if opens and len(lines[-1]) > _LONG_LINE:
                lines.append("")
            lines[-1] += typed
            if BREAK_AFTER[word.mark] == SENTENCE and not (word.abbreviated or len(word.key) == 1):
                lines.append("")
        return Transcript.plain("".join(line.strip() + "\n" for line in lines if line))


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

        The text's `words` serve only as a draft that saves steps.
        """
        windows = windows[sums(self.emissions.speech | self.emissions.voice, windows.frames) > self.policy.tolerance]
        drafted = words.spelling[np.isin(words.recording, windows.recording)].tolist()
        draft = Draft.of(self.model.vocabulary, drafted) if drafted else None
        heard, left = self._once(windows, draft)
        for _ in range(self.policy.retries):
            if len(left):
                more, left = self._once(encode_windows(windows.parts(left)), draft)
                heard += more
        return heard[np.argsort(heard.times[:, 0], kind="stable")]

    def _once(self, windows: Windows, draft: Draft | None) -> tuple[Transcription, np.ndarray]:
        """The words, and the spans of frames that deserve another try."""
        languages, decoded = objects(self.languages)[windows.recording], dict[int, Decoded]()

        def decode(rows: np.ndarray) -> None:
            found = transcribe(self.model, windows[rows].memory(self.model), languages[rows].tolist(), draft)
            decoded.update(zip(rows.tolist(), found, strict=True))

        list(windows.in_batches(self.model, decode, "Transcribing", stepwise=True))
        spoken = (sums(self.emissions.speech, windows.frames) > self.policy.tolerance) & bool(
            self.emissions.calibration
        )
        believed = [i for i in range(len(windows)) if spoken[i] or not self._is_invented(decoded[i])]
        found = [(i, *word) for i in believed for word in self._words(decoded[i], windows.n_frames[i])]
        window, spelling, typed, log_prob = (objects([row[i] for row in found]) for i in range(4))
        placed = PlacedWords.unguided(window.astype(int), spelling, typed)
        timed = time_words(self.timer, windows, self.languages, placed, self.policy)
        heard = Transcription(**vars(timed), recording=windows.recording[timed.window], log_prob=log_prob.astype(float))
        if self.emissions.calibration:
            heard = heard[~is_squeezed(heard, windows)]  # Whisper carries a refrain on past the end of the sound
            return heard, self._skipped(heard, windows)
        # With no speech detector, all that is known to be left is what follows the last word that had room.
        last = heard[np.diff(heard.window, append=-1) != 0]
        rest = np.column_stack([last.frames[:, 0], windows.frames[last.window, 1]])
        overflowed = np.array([decoded[i].overflowed for i in last.window], bool)
        return heard, rest[overflowed & (rest[:, 0] < rest[:, 1])]

    def _skipped(self, heard: Transcription, windows: Windows) -> np.ndarray:
        """Spans of speech with no word on them, and a margin, in the windows that gave any words."""
        policy, speech = (
            self.policy,
            self.emissions.speech & covered(windows.frames[heard.window], len(self.emissions.speech)),
        )
        spans = uncovered_speech(heard, speech, windows.frames[:, 0], policy.shortest_unheard_s, policy)
        limits = windows.frames[windows.at(spans[:, 0])]
        return (spans + np.array([-policy.tolerance, policy.tolerance])).clip(limits[:, :1], limits[:, 1:])

    def _is_invented(self, decoded: Decoded) -> bool:
        """Whisper makes words up in silence and music. With a speech detector that found none, any sign will do."""
        unclear = len(decoded.text) < _SHORT_TEXT or decoded.log_probs.mean() < self.policy.unclear
        return (any if self.emissions.calibration else all)((unclear, decoded.no_speech > self.policy.no_speech))

    def _words(self, decoded: Decoded, n_frames: int) -> list[tuple[Spelling, str, float]]:
        """Each word that can be timed, as it is typed with the space before it, and its log probability."""
        words, text, found, done = plain_words(decoded.text), decoded.text, [], None
        for start, end, word in words[: n_fitting(self.timer.model.vocabulary, [w for *_, w in words], n_frames)]:
            between = word.space if done is None else " " if text[done:start].isspace() else text[done:start]
            found.append((word, between + text[start:end], float(decoded.log_probs[start:end].mean())))
            done = end
        return found
