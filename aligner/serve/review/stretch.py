"""Timing a few words of a result again, in the sound that they lie in."""

from bisect import bisect_right
from itertools import accumulate
from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from aligner.engine.request import Request, open_request
from aligner.formats.results.sound import open_part
from aligner.result import Alignment, Word
from aligner.text.transcript import Transcript

_LONGEST_S = 600
_Time = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Stretch(BaseModel):
    """`words` are said from `start` to `end`, in the result's seconds."""

    start: _Time
    end: _Time
    words: Annotated[list[Annotated[str, Field(min_length=1, max_length=1000)]], Field(min_length=1, max_length=5000)]
    speaker: str | None = None
    language: str | None = None
    phones: bool = False

    def open(self, result: Alignment, recording: str) -> Request:
        if not 0.02 <= min(self.end, result.duration) - self.start <= _LONGEST_S:
            raise HTTPException(400, f"a stretch must have some sound of the recording, and at most {_LONGEST_S} s")
        sound = open_part(result, recording, self.start, min(self.end, result.duration), speaker=self.speaker)
        transcript = Transcript.plain(" ".join(self._spellings()), "the stretch")
        return open_request(sound, transcript, language=self.language or result.language)

    def times(self, found: Alignment) -> list[dict[str, Any]]:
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
        phones = [{"text": one.text, **self._span(one.start, one.end)} for part in parts for one in part.phones]
        return joined | {"status": doubtful.status} | ({"phones": phones} if phones else {})

    def _span(self, start: float | None, end: float | None) -> dict[str, Any]:
        return {"start": round(self.start + (start or 0), 3), "end": round(self.start + (end or 0), 3)}
