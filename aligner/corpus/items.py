"""A recording of a corpus with its transcript, and the name that its outputs get."""

import logging
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from pickle import PickleBuffer
from typing import Any, SupportsIndex

from aligner.base.records import values_of

_log = logging.getLogger("aligner")


@dataclass(frozen=True, slots=True)
class Item:
    """`name` is its outputs' path in the output folder, with no extension. `origin` is what a message calls it.

    A `str` transcript is the text itself, and None has it transcribed. `locale` is a language that is used only if
    Whisper knows it. An item with a `problem` is reported and not aligned. `cells` are its row's own columns.

    An item of a shard has no files of its own, so its `name` may be any text. If it has `sound`, that is its recording,
    and `audio` is the shard. `earlier` is its result of an earlier run, as JSON.
    """

    name: str
    origin: str
    audio: str = ""
    transcript: Path | str | None = ""
    language: str | None = None
    locale: str | None = None
    offset: float = 0.0
    duration: float | None = None
    problem: str | None = None
    channel: int | None = None  # from 1
    cells: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    sound: bytes | memoryview | None = field(default=None, repr=False)
    earlier: str | None = field(default=None, repr=False)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """From protocol 5 on, its sound may travel beside the pickle, uncopied."""
        values = list(values_of(self))
        if self.sound is not None:
            values[_SOUND] = PickleBuffer(self.sound) if int(protocol) >= 5 else bytes(self.sound)
        return Item, tuple(values)

    @property
    def files(self) -> list[str | Path]:
        return [self.audio, self.transcript] if isinstance(self.transcript, Path) else [self.audio]


_SOUND = Item.__match_args__.index("sound")


def fold(name: str) -> bytes:
    """Make a key that is equal for names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFD", name).casefold().encode("utf-8", "surrogatepass")


def scratch_database() -> closing[sqlite3.Connection]:
    """A database in a nameless temporary file, for tables that would otherwise grow in memory.

    Any one thread at a time may use it.
    """
    return closing(sqlite3.connect("", check_same_thread=False))


@contextmanager
def counting_keys() -> Iterator[Callable[[bytes], int]]:
    """Give a function that says how often it has now been given a key."""
    with scratch_database() as database:
        database.execute("CREATE TABLE keys (key BLOB PRIMARY KEY, n_asked INTEGER) WITHOUT ROWID")

        def n_asked(key: bytes) -> int:
            if database.execute("INSERT OR IGNORE INTO keys VALUES (?, 1)", [key]).rowcount:
                return 1
            database.execute("UPDATE keys SET n_asked = n_asked + 1 WHERE key = ?", [key])
            return database.execute("SELECT n_asked FROM keys WHERE key = ?", [key]).fetchone()[0]

        yield n_asked


def with_own_names(items: Iterable[Item], suffixes: Sequence[str], taken: Iterable[str] = ()) -> Iterator[Item]:
    """Add ~2, ~3 and so on to a name whose files, one for each suffix, an earlier item has or are `taken`."""
    with counting_keys() as n_asked:
        for file in taken:
            n_asked(fold(file))
        warned = False
        for item in items:
            name = item.name
            while name and (n := max([n_asked(fold(name + suffix)) for suffix in suffixes])) > 1:
                name = f"{name}~{n}"
            if name != item.name and not warned:
                _log.warning(f"{item.origin}: the name {item.name} is taken, so it is {name}; likewise for any others")
                warned = True
            yield item if name == item.name else replace(item, name=name)
