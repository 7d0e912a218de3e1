"""The options of a request, in one record. The API's keywords, the flags, the server's form and a batch's stamp are
all derived from it: to add an option, add a key here and read it in `engine/request.py`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args, get_type_hints

Lines = Literal["typed", "sentences", "paragraphs"]


@dataclass(frozen=True)
class Flag:
    """How an option is typed on the command line and in the server's form. One without this is for Python only."""

    kind: Literal["text", "texts", "path", "switch", "number", "choice", "channels", "voices"]
    metavar: str | None
    help: str
    choices: tuple[str, ...] = ()


class Options(TypedDict, total=False):
    """An option that is left out has its default."""

    language: Annotated[str | None, Flag("text", "CODE", "Such as en, de or zh.  [default: detected]")]
    encoding: Annotated[str | None, Flag("text", "NAME", "The text's, such as cp1252.  [default: detected]")]
    tier: Annotated[
        str | Sequence[str] | None,
        Flag(
            "texts", "NAME", "The tier of a TextGrid or an ELAN file that holds the text. Repeat it for each speaker."
        ),
    ]
    speaker: Annotated[
        Mapping[str, int] | None,
        Flag("channels", "NAME=CHANNEL", "The channel that a speaker is on, from 1. Repeat it for each."),
    ]
    diarize: Annotated[bool, Flag("switch", None, "Tell who speaks each line, from the sound.")]
    num_speakers: Annotated[int | None, Flag("number", "N", "Diarize, and find this many.  [default: detected]")]
    min_speakers: Annotated[int | None, Flag("number", "N", "Diarize, and find at least this many.")]
    max_speakers: Annotated[int | None, Flag("number", "N", "Diarize, and find at most this many.")]
    voice: Annotated[
        Mapping[str, Any] | None,  # each name's recording, or a list of them
        Flag("voices", "NAME=AUDIO", "Diarize, and name whoever sounds like this sample. Repeat it for each."),
    ]
    turns: Annotated[Any, Flag("path", "FILE", "Take the speakers from another diarizer's RTTM.")]  # or an Annotation
    lines: Annotated[
        Lines | None,
        Flag("choice", None, "What a line of the result, and so a cue, holds.  [default: typed]", get_args(Lines)),
    ]
    phones: Annotated[bool, Flag("switch", None, "Also time each word's phones.")]
    dictionary: Annotated[
        str | os.PathLike[str] | None,
        Flag(
            "path", "FILE|ipa", "Time phones as this dictionary has them, or with ipa, as the transcript itself does."
        ),
    ]
    prompt: Annotated[str | None, Flag("text", "TEXT", "What Whisper reads before it transcribes, for style.")]
    vocabulary: Annotated[
        str | os.PathLike[str] | Sequence[str] | None,
        Flag("path", "FILE", "Names and terms, one a line, to favour and spell so when transcribing."),
    ]
    beam_size: Annotated[int | None, Flag("number", "N", "Transcribe with a beam search this wide.  [default: 1]")]
    channel: Annotated[int | None, Flag("number", "N", "Use this channel alone, from 1.")]
    audio_stream: Annotated[int | None, Flag("number", "N", "Use this audio stream, from 1.")]
    sample_rate: int | None  # of an array, in Hz
    offset: float  # seconds into the recording at which the part to align starts
    duration: float | None  # of that part, in seconds
    scores: bool  # keep the scores that the DTW ran on, for a picture


NAMES = frozenset(Options.__annotations__)
FLAGS: dict[str, Flag] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Options, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}
