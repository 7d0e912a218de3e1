"""Timing a few words of a result again, in the sound that they lie in."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import accumulate
from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from aligner.engine.request import Request, open_request
from aligner.formats.results.optional import write_optional
from aligner.formats.results.sound import open_part
from aligner.result import Alignment, Word
from aligner.serve.review.pronunciations import lexicon_of
from aligner.text.transcript import Transcript

_LONGEST_S = 600
_Time = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Stretch(BaseModel):
    """`words` are said from `start` to `end`, in the result's seconds.

    Those at the indices `spoken` are known to be there, and the others may be unspoken.
    """

    start: _Time
    end: _Time
    words: Annotated[list[Annotated[str, Field(min_length=1, max_length=1000)]], Field(min_length=1, max_length=5000)]
    spoken: Annotated[frozenset[int], Field(max_length=5000)] = frozenset()
    speaker: str | None = None
    language: str | None = None
    phones: bool = False

    async def time(
        self, result: Alignment, recording: str, align: Callable[[Request], Awaitable[Alignment]]
    ) -> list[dict[str, Any]]:
        """Time each of `words`. If one that is known to be spoken is not found, all the spoken ones are forced."""
        times = self._times(await align(await run_in_threadpool(self._open, result, recording)))
        said = [k for k, found in enumerate(times) if k in self.spoken or found["start"] is not None]
        if all(times[k]["start"] is not None for k in said):
            return times
        part = self.model_copy(update={"words": [self.words[k] for k in said]})
        request = await run_in_threadpool(part._open, result, recording)
        # Only the stages for a conversation force words, and naming no speakers leaves the sound as it is.
        forced = part._times(await align(replace(request, forced=True).with_choices(speakers={})))
        for k, found in zip(said, forced, strict=True):
            times[k] = found
        return times

    def _open(self, result: Alignment, recording: str) -> Request:
        if not 0.02 <= min(self.end, result.duration) - self.start <= _LONGEST_S:
            raise HTTPException(400, f"a stretch must have some sound of the recording, and at most {_LONGEST_S} s")
        sound = open_part(result, recording, self.start, min(self.end, result.duration), speaker=self.speaker)
        transcript = Transcript.plain(" ".join(self._spellings()), "the stretch")
        request = open_request(sound, transcript, language=self.language or result.language)
        return replace(request, lexicon=lexicon_of(result)) if self.phones else request

    def _times(self, found: Alignment) -> list[dict[str, Any]]:
        """One for each of `words`. The aligner may have cut one in several, or taken it for a note."""
        ends = list(accumulate(len(word) + 1 for word in self._spellings()))
        parts: list[list[Word]] = [[] for _ in self.words]
        for word in found.words:
            if word.start is not None:
                parts[bisect_right(ends, word.char_start)].append(word)
        return [self._joined(own) for own in parts]

    def _spellings(self) -> list[str]:
        return [" ".join(word.replace("\ufeff", "").split()) or "-" for word in self.words]

    def _joined(self, parts: list[Word]) -> dict[str, Any]:
        if not parts:
            return {"start": None, "end": None, "confidence": 0.0, "status": "unspoken"}
        doubtful = min(parts, key=lambda part: part.confidence or 0)
        joined = self._span(parts[0].start, parts[-1].end) | {"confidence": doubtful.confidence}
        stored = [one for part in parts for one in write_optional(part).get("phones", ())]
        phones = [one | self._span(one["start"], one["end"]) for one in stored]
        joined |= {"status": doubtful.status}
        return joined | {"phones": phones, "guessed": any(part.guessed for part in parts)} if phones else joined

    def _span(self, start: float | None, end: float | None) -> dict[str, Any]:
        return {"start": round(self.start + (start or 0), 3), "end": round(self.start + (end or 0), 3)}
