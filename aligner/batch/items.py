"""An item of a batch, what became of it, and the name that its outputs get."""

import logging
import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from aligner.formats.ownership import has_edits, stays
from aligner.phones.missing import missing_words
from aligner.result import Alignment

_log = logging.getLogger("aligner")
# The readers' hints for one recording on the command line. An item of a batch was not given as arguments.
_ADVICE_ON_ARGUMENTS = re.compile(r"; (are the arguments swapped\?|`align( batch|_many)` takes).*")


@dataclass(frozen=True, slots=True)
class Item:
    """`name` is its outputs' path in the output folder, with no extension. `origin` is what a message calls it.

    A `str` transcript is the text itself. `locale` is a language that is used only if Whisper knows it.
    An item with a `problem` is reported and not aligned.
    """

    name: str
    origin: str
    audio: str = ""
    transcript: Path | str = ""
    language: str | None = None
    locale: str | None = None
    offset: float = 0.0
    duration: float | None = None
    problem: str | None = None

    @property
    def files(self) -> list[str | Path]:
        return [self.audio, self.transcript] if isinstance(self.transcript, Path) else [self.audio]


@dataclass(frozen=True, slots=True)
class Outcome:
    """An item's row in the report, whose columns are these fields up to `warnings`.

    `notices` are for standard error.
    """

    id: str
    verdict: str
    share_timed: float | None = None
    confidence: float | None = None
    words: int | None = None
    uncertain: int | None = None
    untranscribed_s: float | None = None
    duration_s: float | None = None
    language: str = ""
    audio: str = ""
    error: str = ""
    edited: bool = False
    warnings: str = ""
    reused: bool = False
    notices: tuple[str, ...] = ()
    unpronounced: tuple[str, ...] = ()

    @classmethod
    def of(cls, item: Item, result: Alignment, staying: Sequence[str] = (), reused: bool = False) -> "Outcome":
        """`staying` are the item's files that could not be replaced."""
        words = [word for word in result.words if word.status != "note"]
        timed = [word for word in words if word.start is not None]
        confidence = sum(word.confidence or 0.0 for word in timed) / max(len(timed), 1)
        return cls(
            item.name,
            result.verdict,
            share_timed=len(timed) / max(len(words), 1),
            confidence=None if "sync" in result.made_with else confidence,
            words=len(words),
            uncertain=sum(word.status == "uncertain" for word in words),
            untranscribed_s=float(sum(part.end - part.start for part in result.untranscribed)),
            duration_s=float(result.duration),
            language=result.language,
            audio=item.audio,
            edited=not result.identity.is_new and has_edits(result),
            warnings=" | ".join([*result.warnings, *(stays(os.path.basename(path)) for path in staying)]),
            reused=reused,
            notices=tuple(map(stays, staying)),
            unpronounced=missing_words(result),
        )

    @classmethod
    def failure(cls, item: Item, cause: object) -> "Outcome":
        error = _ADVICE_ON_ARGUMENTS.sub("", str(cause))
        named = error.startswith(f"{item.origin}: ")
        return cls(item.name, "failed", audio=item.audio, error=error if named else f"{item.origin}: {error}")


def fold(name: str) -> bytes:
    """Equal for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFD", name).casefold().encode("utf-8", "surrogatepass")


def scratch_database() -> closing[sqlite3.Connection]:
    """A database in a nameless temporary file, for tables that would otherwise grow in memory."""
    return closing(sqlite3.connect(""))


def with_own_names(items: Iterable[Item], suffixes: Sequence[str], taken: Iterable[str] = ()) -> Iterator[Item]:
    """Adds ~2, ~3 and so on to a name whose files, one for each suffix, an earlier item has or are `taken`."""
    with scratch_database() as database:
        database.execute("CREATE TABLE files (name BLOB PRIMARY KEY, n_asked INTEGER) WITHOUT ROWID")
        ask = "INSERT INTO files VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET n_asked = n_asked + 1"

        def n_asked(file: str) -> int:
            database.execute(ask, [key := fold(file)])
            return database.execute("SELECT n_asked FROM files WHERE name = ?", [key]).fetchone()[0]

        for file in taken:
            n_asked(file)
        warned = False
        for item in items:
            name = item.name
            while name and (n := max([n_asked(name + suffix) for suffix in suffixes])) > 1:
                name = f"{name}~{n}"
            if name != item.name and not warned:
                _log.warning(f"{item.origin}: the name {item.name} is taken, so it is {name}; likewise for any others")
                warned = True
            yield item if name == item.name else replace(item, name=name)
