"""What an alignment says: words, lines and untranscribed speech, with times in seconds.

Each record's `extra` holds the keys of a loaded file that this version does not know, so that saving keeps them.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack, overload

from aligner.base.records import values_of

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from torch import Tensor

Audio: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes] | np.ndarray | Tensor | None"

# The verdict's limits, which the editor applies too.
MISMATCH_MAX_SPEECH_SHARE = 0.1  # of the speech, under words that the sound bears out
MATCH_MAX_UNCERTAIN_SHARE = 0.25  # of the words
_MAKER = "_make_records"


class _Options(TypedDict, total=False):
    audio: Audio
    sample_rate: int | None
    max_chars: int | None
    max_lines: int
    max_seconds: float
    word_cues: bool
    fps: float | None
    drop_notes: bool
    syllables: bool
    speaker_marks: str | None
    short_captions: bool
    font: str | None
    font_size: float | None
    colour: str | None
    highlight: str | None
    position: str | None
    style: str | os.PathLike[str] | None
    video_size: str | None


@dataclass(frozen=True, slots=True)
class Phone:
    """A part of a word. `text` is in IPA, or as the dictionary wrote it.

    A vowel may have a `stress`, which is "primary" or "secondary", and a `tone`. `opens_syllable` is set inside a word,
    where its pronunciation states that a syllable starts.
    """

    text: str
    start: float
    end: float
    stress: str | None = field(default=None, repr=False)
    tone: str | None = field(default=None, repr=False)
    opens_syllable: bool = field(default=False, repr=False)


class _Linked:
    """A record that is told something by the result that it becomes a part of.

    The link is no field, so that it costs nothing to make a record, and `replace` gives one that has none.
    """

    __slots__ = ("_link",)
    _link: Any

    def __reduce__(self) -> tuple[Any, ...]:
        values = values_of(self)
        return (_restored, (type(self), values, self._link)) if hasattr(self, "_link") else (type(self), values)


def _restored(kind: type, values: tuple[Any, ...], link: Any) -> Any:
    return _linked(kind(*values), link)


def _linked(record: Any, link: Any) -> Any:
    """Give the record with that link: itself, or a copy if another result has linked it otherwise."""
    if (old := getattr(record, "_link", link)) is not link and not (isinstance(old, str) and old == link):
        record = replace(record)
    object.__setattr__(record, "_link", link)
    return record


@dataclass(frozen=True, slots=True)
class Word(_Linked):
    """`Alignment.text[char_start:char_end]`, and when it is spoken.

    `status` is "aligned", "uncertain", "unspoken" or "note". The last two have no times. `phones`, if they were
    asked for, tile the word. `edited` says that a person changed or accepted it. An uncertain word may have `heard`,
    which is what seems to be said instead. `guessed` says that the dictionary lacks it, and its phones are a guess.
    `break_before` is what a person wants before it in subtitles: "cue", "row" or "none".
    """

    text: str
    start: float | None
    end: float | None
    confidence: float | None
    status: str
    char_start: int
    char_end: int
    extra: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    phones: tuple[Phone, ...] = field(default=(), repr=False)
    edited: bool = field(default=False, repr=False)
    heard: str | None = field(default=None, repr=False)
    guessed: bool = field(default=False, repr=False)
    break_before: str | None = field(default=None, repr=False)

    @property
    def speaker(self) -> str | None:
        """That of its line."""
        return getattr(self, "_link", None)


@dataclass(frozen=True, slots=True)
class Line(_Linked):
    """A line of the transcript or a subtitle cue. `source` keeps what is needed to write the cue again.

    `language` is set where the lines of a recording differ in it. `speaker_uncertain` says that the speaker was told
    from the sound, and may be another.
    """

    text: str
    start: float | None
    end: float | None
    char_start: int
    char_end: int
    speaker: str | None = None
    source: dict[str, Any] | None = None
    extra: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    language: str | None = None
    speaker_uncertain: bool = field(default=False, repr=False)

    @property
    def words(self) -> tuple[Word, ...]:
        """Those of its result's words that lie in it."""
        words = getattr(self, "_link", ())
        return tuple(words[_within(self, words)])


@dataclass(frozen=True, slots=True)
class Untranscribed:
    """Speech that the transcript leaves out, and what was heard there.

    `kind` is "repeat" for words of the text that are said once more, and "false_start" if the last is broken off.
    """

    start: float
    end: float
    text: str
    extra: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    kind: str | None = None


@dataclass(frozen=True, slots=True)
class Filler:
    """A hesitation, such as "uh", that the transcript leaves out. `speaker` is set where each has a channel."""

    start: float
    end: float
    speaker: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class ScoreMap:
    """The scores that one window's path was found in: `values` is [rows, steps], and higher is likelier.

    `row_words` gives each row's index into `Alignment.words`, or None for a pause or filler.
    """

    start_s: float
    step_s: float
    values: "np.ndarray"
    row_words: tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class Identity:
    """The digests of a result as it was made and of its recording, and where to look for that.

    `recording_path`, and `Alignment.audio` if it is relative, start from `folder`: where the result was made or loaded.
    A result that `is_new` gets its own digest when it is stored. One from an early release has neither.
    """

    result: str | None = None
    recording: str | None = None
    recording_path: str | None = None
    folder: str | None = None
    is_new: bool = True


@dataclass(frozen=True)
class Alignment:
    """The result for one recording. `verdict` is "match", "partial" or "mismatch".

    Words and lines are in the order of the text. Those of one speaker are also in the order of time, unless a
    passage is said elsewhere than where the text has it. `warnings` are those about the recording, such as damage.
    `reviewed` says that a person has checked it.
    """

    audio: str | None
    language: str
    duration: float
    verdict: str
    made_with: dict[str, Any]
    text: str
    words: tuple[Word, ...] = field(repr=False)
    lines: tuple[Line, ...] = field(repr=False)
    untranscribed: tuple[Untranscribed, ...] = ()
    source: dict[str, Any] | None = field(default=None, repr=False)
    extra: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    scores: tuple[ScoreMap, ...] = field(default=(), compare=False, repr=False)
    fillers: tuple[Filler, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    identity: Identity = field(default=Identity(), compare=False, repr=False)
    reviewed: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        vars(self).update(_linked_records(self.words, self.lines))

    if not TYPE_CHECKING:  # to which this would make any name an attribute

        def __getattr__(self, name: str) -> Any:
            """Make the words and lines of a `deferred` result."""
            if name in ("words", "lines") and (make := vars(self).get(_MAKER)):
                vars(self).update(_linked_records(*make()))
                vars(self).pop(_MAKER, None)
            return object.__getattribute__(self, name)

    @property
    def id(self) -> Any:
        """That of its item in `align_many`, if it had one."""
        return (self.extra or {}).get("id")

    def save(self, path: str | os.PathLike[str], *, format: str | None = None, **options: Unpack[_Options]) -> None:
        """Write the result in `format`, or in the format that the extension names.

        `audio` is the recording for a page or a picture, if it is not at `self.audio`; `sample_rate` is an array's.
        `syllables` adds a tier of them. The other options shape subtitles; `max_chars` defaults to suit the language.
        If a file that may hold a person's work is in the way, a copy of it is kept.
        """
        _writers().save(self, path, format, **options)

    @overload
    def render(self, format: Literal["png", "docx"], **options: Unpack[_Options]) -> bytes: ...  # type: ignore[overload-overlap]
    @overload
    def render(self, format: str, **options: Unpack[_Options]) -> str: ...
    def render(self, format: str, **options: Unpack[_Options]) -> str | bytes:
        """What `save` would write with these options, as a string. A picture or a Word file is bytes."""
        return _writers().content(self, format, **options)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Alignment":
        """Read a result that was saved as JSON."""
        return _writers().load(path)

    def to_dict(self) -> dict[str, Any]:
        """The result as it is stored in JSON."""
        return _writers().to_dict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Alignment":
        """The result that `to_dict` gave, or that was parsed from its JSON."""
        return import_module("aligner.formats.results.native").from_stored(stored, "the dict")

    def to_arrow(self) -> "pyarrow.Table":
        """A table with a row for each word."""
        return import_module("aligner.formats.results.arrow").table_of(self)


def deferred(make: Callable[[], tuple[tuple[Word, ...], tuple[Line, ...]]], known: dict[str, Any]) -> Alignment:
    """Give a result with the `known` fields, whose words and lines are made when either is first read."""
    result = object.__new__(Alignment)
    vars(result).update(known)
    vars(result)[_MAKER] = make
    return result


def is_deferred(result: Alignment) -> bool:
    return _MAKER in vars(result)


def maker_of(result: Alignment) -> object:
    """Give what will make a `deferred` result's words and lines, or None once they are made."""
    return vars(result).get(_MAKER)


def _linked_records(words: tuple[Word, ...], lines: tuple[Line, ...]) -> dict[str, Any]:
    """Tell each line of the words, and if there are or were speakers, each word of its own."""
    if any(line.speaker for line in lines) or (words and hasattr(words[0], "_link")):
        words = _with_speakers(words, lines)
    return {"words": words, "lines": tuple([_linked(line, words) for line in lines])}


def _within(line: Line, words: Sequence[Word]) -> slice:
    return slice(*(bisect_left(words, at, key=attrgetter("char_start")) for at in (line.char_start, line.char_end)))


def _with_speakers(words: Sequence[Word], lines: Sequence[Line]) -> tuple[Word, ...]:
    speakers: list[str | None] = [None] * len(words)
    for line in lines:
        own = _within(line, words)
        speakers[own] = [line.speaker] * (own.stop - own.start)
    return tuple(map(_linked, words, speakers))


def words_by_line(alignment: Alignment) -> list[range]:
    """For each line, the indices of its words."""
    starts = [word.char_start for word in alignment.words]
    return [range(bisect_left(starts, line.char_start), bisect_left(starts, line.char_end)) for line in alignment.lines]


def _writers() -> ModuleType:
    """Import the writers, which are built on these records. Only a result's methods go against the layers."""
    from aligner import writers

    return writers
