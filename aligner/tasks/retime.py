"""Retime many results of other engines, in shared batches.

Each is walked twice: once to learn its text, and when that has been aligned, again to put the times in.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

from aligner.engine.request import Outcome
from aligner.errors import AlignerError
from aligner.formats.asr.records import changed, field
from aligner.formats.asr.retime import retime
from aligner.tasks.many import AlignAll
from aligner.text.transcript import Transcript


class _Wanted(Exception):
    """Ends the first walk, with the transcript and the language."""


def transcript_of(segments: Sequence[tuple[Any, Any, str]]) -> Transcript:
    return Transcript.plain("\n".join(text for *_, text in segments))


def retime_all(pairs: Iterable[Sequence[Any]], align_all: AlignAll, language: str | None) -> Iterator[Any]:
    """Yield a copy of each pair's result with new times, or an error."""
    waiting: deque[tuple[Any, bool]] = deque()  # each result, and whether it is finished with no aligning

    def items() -> Iterator[Any]:
        for index, pair in enumerate(pairs):
            if not (isinstance(pair, tuple | list) and len(pair) == 2):
                raise TypeError(f"item {index} must be (audio, asr_result), not {type(pair).__name__}")
            theirs = _listed(pair[1])
            try:
                waiting.append((retime(theirs, _want), True))
                yield AlignerError("it has no text")  # which only keeps its place
            except AlignerError as error:
                waiting.append((theirs, False))
                yield error
            except _Wanted as wanted:
                waiting.append((theirs, False))
                yield {"audio": pair[0], "transcript": wanted.args[0], "language": language or wanted.args[1]}

    for outcome in align_all(items()):
        theirs, is_finished = waiting.popleft()
        yield theirs if is_finished else _with_times(theirs, outcome)


def _want(segments: Sequence[tuple[Any, Any, str]], language: str | None) -> NoReturn:
    raise _Wanted(transcript_of(segments), language)


def _with_times(theirs: Any, outcome: Outcome) -> Any:
    if isinstance(outcome, AlignerError):
        return outcome
    try:
        return retime(theirs, lambda segments, language: outcome)
    except AlignerError as error:
        return error


def _listed(theirs: Any) -> Any:
    """Use up a generator of segments, so that they can be walked again."""
    if isinstance(theirs, Iterator):
        return list(theirs)
    if isinstance(theirs, tuple | list) and len(theirs) == 2 and isinstance(theirs[0], Iterator):
        return list(theirs[0]), theirs[1]
    segments = field(theirs, "segments")
    return changed(theirs, segments=list(segments)) if isinstance(segments, Iterator) else theirs
