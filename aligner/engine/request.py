"""One recording and its transcript, opened and checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from aligner.audio.array import is_fit
from aligner.audio.read import Recording, open_audio
from aligner.audio.windows import cut
from aligner.engine.diarization.asked import Diarization, open_diarization
from aligner.engine.model.vocabulary import language_code
from aligner.engine.phones.choose import choose_lexicon
from aligner.engine.phones.lexicon import Lexicon
from aligner.engine.policy import Policy
from aligner.engine.transcription.hints import Hints, open_hints
from aligner.errors import AlignerError, AudioError, TranscriptError, option
from aligner.formats.read import read_transcript
from aligner.options import NAMES, Options
from aligner.result import Alignment
from aligner.text.lines import with_lines
from aligner.text.transcript import Transcript
from aligner.text.words import has_words

_OF_THE_SOUND = ("sample_rate", "channel", "audio_stream", "offset", "duration")

Part = tuple[int, np.ndarray]  # a window's first sample, and its samples
Outcome = Alignment | AlignerError


@dataclass(frozen=True)
class Choices:
    """What was chosen of the recording and the text, by the caller or on their behalf.

    `speakers` has each one's channel, from 1. It is None unless speakers may overlap, and empty if they share the mix.
    """

    channel: int | None = None
    audio_stream: int | None = None
    lines: str | None = None
    centre_boost_db: int | None = None
    speakers: Mapping[str, int] | None = None

    def made_with(self) -> dict[str, Any]:
        """Give the choices that were made, as a result records them."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Request:
    recording: Recording
    transcript: Transcript | None
    language: str | None = None
    keep_scores: bool = False
    choices: Choices = Choices()
    decoded: Callable[[], Iterable[Part]] | None = None  # gives its windows, if they are read ahead
    forced: bool = False  # whether the text is known to be there, perhaps under another voice
    guided: bool = True  # and if so, whether its letters can be trusted to place it
    lexicon: Lexicon | None = None  # if phones are wanted
    hints: Hints = field(default_factory=Hints)  # for transcribing
    diarization: Diarization | None = None  # if speakers are wanted
    may_change_track: bool = False  # the file has several audio streams, and none was named
    is_chosen: bool = False  # its stream and its mix have been settled
    notices: tuple[str, ...] = ()  # what was chosen on the caller's behalf

    @property
    def may_overlap(self) -> bool:
        return self.choices.speakers is not None

    def with_choices(self, **changes: Any) -> "Request":
        return replace(self, choices=replace(self.choices, **changes))

    @property
    def may_be_surround(self) -> bool:
        return self.recording.may_be_surround and not self.may_overlap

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
        is_split = self.recording.n_channels > 1 and self.may_overlap
        if is_split or self.recording.is_long or self.recording.held or self.has_choices:
            return self
        try:
            return replace(self, decoded=pool.submit(list, self.parts()).result)
        except RuntimeError:  # Python shuts its pools once the main thread has ended
            return self

    def with_samples(self, samples: np.ndarray) -> "Request":
        """Return the request with its whole recording, which has been decoded elsewhere."""
        return replace(self, decoded=partial(cut, [samples]))

    def parts(self) -> Iterable[Part]:
        if self.decoded:
            return self.decoded()
        held = self.recording.held
        return cut(
            self.recording.blocks(any_size=True),
            held.power if held and held.power is not None and is_fit(held) else None,
        )


Align = Callable[[Sequence[Request | AlignerError], Policy], list[Outcome]]  # runs the stages


def open_request(audio: Any, transcript: Any = None, **options: Unpack[Options]) -> Request:
    """Open the recording and the transcript, and check all that can be checked without a model."""
    if unknown := options.keys() - NAMES:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    part: Any = {name: value for name, value in options.items() if name in _OF_THE_SOUND}
    recording = open_audio(audio, **part)
    channel, audio_stream = options.get("channel"), options.get("audio_stream") or recording.track
    if tracks := recording.tracks:
        recording = recording.on_track(audio_stream or tracks.default)

    typed = lines = lexicon = speakers = None
    if transcript is not None:
        typed = read_transcript(transcript, encoding=options.get("encoding"), tier=options.get("tier"))
        if not has_words(typed.text):
            raise TranscriptError(f"{typed.name}: it has no words")
        if options.get("lines") not in (None, "typed"):
            typed = with_lines(typed, lines := str(options["lines"]))
    if options.get("speaker") not in (None, {}):
        speakers = _checked_channels(options["speaker"], recording, channel)
    if options.get("phones") or options.get("dictionary") is not None:
        lexicon = choose_lexicon(options.get("dictionary"), typed.text if typed else "")
    language = options.get("language")
    return Request(
        recording,
        typed,
        language_code(language) if language else None,
        options.get("scores", False),
        Choices(channel and int(channel), audio_stream and int(audio_stream), lines, speakers=speakers),
        lexicon=lexicon,
        hints=open_hints(options),
        diarization=open_diarization(options, recording, typed),
        may_change_track=bool(tracks and not audio_stream),
    )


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
