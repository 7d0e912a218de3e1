"""The rows of a folder's results, kept up to date, and the views of them that the list offers."""

import re
import threading
import time
import unicodedata
from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from aligner.serve.review.folder import Folder, draft_id
from aligner.serve.review.rows import Row, read_row

_NUMBER = re.compile(r"\d+")


class Entry(NamedTuple):
    """A row, the version of the file that it was read from, and its key in each order."""

    row: Row
    version: tuple[int, int, int]
    draft_id: str
    by_name: tuple[str, str]
    by_doubt: tuple[Any, ...]
    by_length: tuple[Any, ...]


class View(BaseModel):
    """An order and a filter. Only the browser knows of drafts, so it gives their ids, with commas between."""

    order: Literal["doubt", "name", "length"] = "doubt"
    show: Literal["all", "unreviewed", "reviewed", "drafts"] = "all"
    named: str = ""
    drafts: Annotated[str, Field(pattern=r"^[0-9a-f,]*$")] = ""

    def query(self) -> str:
        """Spell what differs from the usual view, to follow other parameters of an address."""
        own = self.model_dump(exclude_defaults=True, exclude=None if self.show == "drafts" else {"drafts"})
        return f"&{urlencode(own)}" if own else ""

    def ordered(self, entries: list[Entry]) -> list[Entry]:
        return sorted(entries, key=attrgetter(f"by_{self.order}"))

    def with_name(self, entries: list[Entry]) -> list[Entry]:
        """Keep those whose names hold every word of `named`."""
        for word in _folded(self.named).split():
            entries = [entry for entry in entries if word in _folded(entry.row.name)]
        return entries

    def tests(self) -> dict[str, Callable[[Entry], bool]]:
        """For each value of `show`, whether it shows an entry."""
        drafts = set(self.drafts.split(","))
        return {
            "all": lambda entry: True,
            "unreviewed": lambda entry: not entry.row.reviewed,
            "reviewed": lambda entry: entry.row.reviewed,
            "drafts": lambda entry: entry.draft_id in drafts,
        }

    def from_place_of(self, name: str, entries: list[Entry]) -> list[Entry]:
        """List what is shown from where this result stands, shown or not, to the end. All, if there is none such."""
        ordered = self.ordered(entries)
        place = next((place for place, entry in enumerate(ordered) if entry.row.name == name), 0)
        return self.shown(ordered[place:])

    def shown(self, entries: list[Entry]) -> list[Entry]:
        return list(filter(self.tests()[self.show], self.with_name(entries)))


class Listing:
    """A file is read again only when it has changed. A correction leaves a result where it stood in the order."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._is_asked = threading.Event()
        self._entries: dict[str, Entry] = {}
        self._others: dict[str, tuple[int, int, int]] = {}  # the versions of JSON files that are no results

    def read_ahead(self) -> None:
        """Start on the files while the server warms up. The first request takes over."""
        threading.Thread(target=self._update, args=(self._is_asked.is_set,), name="align-list", daemon=True).start()

    def entries(self, within_s: float) -> tuple[list[Entry], int]:
        """Read what is new for at most so long. Returns the entries, and how many files are still to be read."""
        self._is_asked.set()
        deadline = time.monotonic() + within_s
        return self._update(lambda: time.monotonic() > deadline)

    def _update(self, is_enough: Callable[[], bool]) -> tuple[list[Entry], int]:
        with self._lock:
            files = {name: (path, version) for name, path, version in self._folder.files()}
            known = self._others | {name: entry.version for name, entry in self._entries.items()}
            due = [name for name, (_, version) in files.items() if known.get(name) != version]
            due.sort(key=lambda name: name in known)  # a file that was just saved is last, and so is read first
            while due:
                name = due.pop()
                self._read(name, *files[name])
                if is_enough():
                    break
            self._entries = {name: entry for name, entry in self._entries.items() if name in files}
            return list(self._entries.values()), len(due)

    def _read(self, name: str, path: str, version: tuple[int, int, int]) -> None:
        old = self._entries.pop(name, None)
        self._others.pop(name, None)
        try:
            with open(path, "rb", buffering=0) as file:
                row = read_row(name, file.readall())
        except FileNotFoundError:  # a batch that is running may take it away
            row = None
        except OSError as error:
            row = Row(name, "damaged", error=f"cannot be read: {str(error.strerror).lower()}")
        if row is None:
            self._others[name] = version
            return
        by_name = (_NUMBER.sub(lambda number: number[0].zfill(20), name.casefold()), name)
        by_doubt = (row.verdict != "mismatch", -row.doubt, row.confidence, by_name)
        if old and not old.row.error and old.row.made in (None, row.made):
            by_doubt = old.by_doubt
        self._entries[name] = Entry(row, version, draft_id(path), by_name, by_doubt, (-row.duration_s, by_name))


def _folded(text: str) -> str:
    """macOS stores an accented letter as a letter and an accent."""
    return unicodedata.normalize("NFC", text).casefold()
