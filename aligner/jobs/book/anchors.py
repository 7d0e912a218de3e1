"""How a line of a stored result says which sentence of the book it is."""

from contextlib import suppress
from typing import Any, NamedTuple

from aligner.base.digests import digest
from aligner.base.files import encode
from aligner.jobs.book.script import Script
from aligner.result import Line

_KEY = "book"


class Anchor(NamedTuple):
    """A page's path, a sentence's number on it, and a digest of that sentence. Results keep it for good."""

    page: str
    sentence: int
    digest: str

    @classmethod
    def of(cls, sentence: int, script: Script) -> "Anchor":
        chapter = script.chapters[script.chapter[sentence]]
        return cls(chapter.path, sentence - chapter.sentences.start, digest(encode(script.text(sentence)))[:8])

    @classmethod
    def stored_in(cls, line: Line) -> "Anchor | None":
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            stored = (line.extra or {})[_KEY]
            return cls(str(stored["page"]), int(stored["sentence"]), str(stored["digest"]))
        return None

    def as_extra(self) -> dict[str, Any]:
        return {_KEY: self._asdict()}
