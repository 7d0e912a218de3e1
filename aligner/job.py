"""One recording on its way through the pipeline."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aligner.audio.read import Recording, open_audio
from aligner.audio.windows import cut
from aligner.dealing.review import Hand
from aligner.dealing.segments import Segment
from aligner.dealing.words import Text
from aligner.errors import AlignerError, TranscriptError
from aligner.model.vocabulary import language_code
from aligner.model.window import Window
from aligner.text.read import read_transcript
from aligner.text.transcript import Transcript
from aligner.text.words import has_words
from aligner.timing.timer import Passage, Timed

_LONGEST_DECODED_S = 600


@dataclass(eq=False)
class Job:
    """With no transcript, `text` is what has been heard so far."""

    recording: Recording
    transcript: Transcript | None
    given_language: str | None
    keep_scores: bool = False
    picked: dict[str, int] = field(default_factory=dict)  # the channel and the audio stream, if given
    segments: Sequence[Segment] = ()
    decoded: Future[list[tuple[int, np.ndarray]]] | None = None
    language: str = "en"
    text: Text | None = None
    windows: list[Window] = field(default_factory=list)
    struck: set[int] = field(default_factory=set)  # words found to be unspoken once timed
    timed: dict[Window, tuple[Passage, Timed]] = field(default_factory=dict)  # the latest
    error: AlignerError | None = None
    hands: list[Hand] = field(default_factory=list)

    @property
    def duration_s(self) -> float:
        return round((self.windows[-1].start_s + self.windows[-1].duration_s) * 1000) / 1000

    def read_words(self) -> Text | None:
        """The transcript's words. They are split when first needed, by when a GPU has work to do meanwhile."""
        if self.transcript and not self.text:
            self.text = Text.of(self.transcript)
        return self.text if self.transcript else None

    def decode_ahead(self, pool: Executor) -> None:
        """Starts decoding while the model works on other jobs. A long recording waits, and is streamed."""
        if not self.recording.held and (self.recording.duration_hint or np.inf) <= _LONGEST_DECODED_S:
            self.decoded = pool.submit(list, cut(self.recording.blocks()))

    def take_samples(self) -> Iterable[tuple[int, np.ndarray]]:
        """Each window's first sample and its samples."""
        decoded, self.decoded = self.decoded, None
        return decoded.result() if decoded else cut(self.recording.blocks())


def open_job(
    audio: Any,
    transcript: Any = None,
    *,
    language: str | None = None,
    encoding: str | None = None,
    tier: str | None = None,
    scores: bool = False,
    sample_rate: int | None = None,
    channel: int | None = None,
    audio_stream: int | None = None,
    offset: float = 0.0,
    duration: float | None = None,
) -> Job:
    """Checks all that can be checked without a model."""
    recording = open_audio(
        audio, sample_rate=sample_rate, channel=channel, audio_stream=audio_stream, offset=offset, duration=duration
    )
    typed = None if transcript is None else read_transcript(transcript, encoding=encoding, tier=tier)
    if typed and not has_words(typed.text):
        raise TranscriptError(f"{typed.name}: it has no words")
    picked = {name: int(number) for name, number in (("channel", channel), ("audio_stream", audio_stream)) if number}
    return Job(recording, typed, language_code(language) if language else None, scores, picked)
