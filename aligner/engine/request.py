"""One recording and its transcript, opened and checked."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from aligner.audio.read import Recording, open_audio
from aligner.audio.windows import cut
from aligner.base.files import StrPath
from aligner.engine.model.vocabulary import language_code
from aligner.engine.phones.choose import choose_lexicon
from aligner.engine.phones.lexicon import Lexicon
from aligner.errors import AudioError, TranscriptError, option
from aligner.formats.read import read_transcript
from aligner.formats.tiers.choose import Wanted
from aligner.text.lines import with_lines
from aligner.text.transcript import Transcript
from aligner.text.words import has_words

_LONGEST_DECODED_S = 600

Part = tuple[int, np.ndarray]  # a window's first sample, and its samples


@dataclass(frozen=True)
class Request:
    recording: Recording
    transcript: Transcript | None
    language: str | None
    keep_scores: bool
    picked: Mapping[str, Any]  # the channel, the audio stream, the mix, the speakers' channels and the kind of lines
    decoded: Future[list[Part]] | None = None
    forced: bool = False  # whether the text is known to be there, perhaps under another voice
    lexicon: Lexicon | None = None  # if phones are wanted
    may_change_track: bool = False  # the file has several audio streams, and none was named
    is_chosen: bool = False  # its stream and its mix have been settled
    notices: tuple[str, ...] = ()  # what was chosen on the caller's behalf

    @property
    def may_be_surround(self) -> bool:
        """Whether its channels are mixed, and the third may be a centre. Players guess so of any six or eight."""
        return (self.recording.has_centre or self.recording.n_channels in (6, 8)) and "speakers" not in self.picked

    @property
    def has_choices(self) -> bool:
        """Whether the sound to use is known only once the model has heard some."""
        return not self.is_chosen and (self.may_change_track or self.may_be_surround)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those about the recording, once it has been read. They name no file."""
        return self.notices + self.recording.warnings

    def decoding_in(self, pool: Executor) -> "Request":
        """Starts decoding while the model works on other requests. A long recording waits, and is streamed."""
        is_split = self.recording.n_channels > 1 and "speakers" in self.picked
        is_long = (self.recording.duration_hint or np.inf) > _LONGEST_DECODED_S
        if is_split or is_long or self.recording.held or self.has_choices:
            return self
        return replace(self, decoded=pool.submit(list, self.parts()))

    def parts(self) -> Iterable[Part]:
        return self.decoded.result() if self.decoded else cut(self.recording.blocks(any_size=True))


def open_request(
    audio: Any,
    transcript: Any = None,
    *,
    language: str | None = None,
    encoding: str | None = None,
    tier: Wanted = None,
    speaker: Mapping[str, int] | None = None,
    lines: str | None = None,
    phones: bool = False,
    dictionary: StrPath | None = None,
    scores: bool = False,
    sample_rate: int | None = None,
    channel: int | None = None,
    audio_stream: int | None = None,
    offset: float = 0.0,
    duration: float | None = None,
) -> Request:
    """Checks all that can be checked without a model."""
    recording = open_audio(
        audio, sample_rate=sample_rate, channel=channel, audio_stream=audio_stream, offset=offset, duration=duration
    )
    typed = None if transcript is None else read_transcript(transcript, encoding=encoding, tier=tier)
    if typed and not has_words(typed.text):
        raise TranscriptError(f"{typed.name}: it has no words")
    audio_stream = audio_stream or recording.track
    picked: dict[str, Any] = {key: int(n) for key, n in (("channel", channel), ("audio_stream", audio_stream)) if n}
    tracks = recording.tracks
    if tracks:
        recording = recording.on_track(audio_stream or tracks.default)
    if typed and lines not in (None, "typed"):
        typed, picked["lines"] = with_lines(typed, str(lines)), lines
    if speaker is not None and speaker != {}:
        picked["speakers"] = _checked_channels(speaker, recording, channel)
    lexicon = choose_lexicon(dictionary, typed.text if typed else "") if phones or dictionary is not None else None
    code = language_code(language) if language else None
    may_change_track = bool(tracks and not audio_stream)
    return Request(recording, typed, code, scores, picked, lexicon=lexicon, may_change_track=may_change_track)


def _checked_channels(speaker: Any, recording: Recording, channel: int | None) -> dict[str, int]:
    name, flag = recording.name, option("speaker")
    if channel is not None:
        raise AudioError(f"{name}: {option('channel')} uses one channel alone, so it cannot go with {flag}")
    if not isinstance(speaker, Mapping) or not all(isinstance(who, str) and who.strip() for who in speaker):
        raise AudioError(f'{name}: {flag} takes names and their channels, as in {{"HOST": 1}}, not {speaker!r}')
    for who, number in speaker.items():
        if not (isinstance(number, Integral) and 1 <= int(number) <= recording.n_channels):
            raise AudioError(f"{name}: there is no channel {number!r} for {who}; it has {recording.n_channels}")
    return {who.strip(): int(number) for who, number in speaker.items()}
