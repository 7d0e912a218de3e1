"""The files that gather all of a batch's results."""

import gzip
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import TYPE_CHECKING

from aligner import writers
from aligner.base.digests import file_digest
from aligner.base.files import drafting, encode
from aligner.corpus.items import Item
from aligner.formats.results.arrow import our_cells
from aligner.formats.results.ownership import Ledger, drafting_named, stays
from aligner.jobs.batch.lines import is_parquet, is_supervisions, json_line

if TYPE_CHECKING:
    from aligner.jobs.batch.table import Table

_log = logging.getLogger("aligner")


@dataclass
class Merged:
    """`paths` are in the order of an item's parts. A Parquet file is a `table`, and any other has one of `adders`."""

    paths: tuple[str, ...] = ()
    adders: list[Callable[[bytes], object]] = field(default_factory=list)
    table: "Table | None" = None
    _items: list[Item] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)
    _n_characters: int = 0

    def add(self, item: Item, parts: Sequence[str]) -> None:
        if not self.table:
            for add, part in zip(self.adders, parts, strict=True):
                add(encode(part))
            return
        from aligner.jobs.batch.table import CHARACTERS_AT_ONCE, ROWS_AT_ONCE

        self._items.append(item)
        self._lines += parts
        self._n_characters += len(parts[0])
        if len(self._items) >= ROWS_AT_ONCE or self._n_characters >= CHARACTERS_AT_ONCE:
            self.flush()

    def add_failure(self, item: Item, error: str) -> None:
        """Only a table has a row for it, so that it lines up with the input."""
        if self.table:
            self.add(item, [json_line(our_cells(None, error))])

    def flush(self) -> None:
        if self.table and self._items:
            self.table.add_items(self._items, self._lines)
        self._items, self._lines, self._n_characters = [], [], 0


@contextmanager
def merging(path: str | None, phones: bool) -> Iterator[Merged]:
    """Open the merged file, and the CTM of phones that goes with one of words. They appear if the block ends well."""
    if not path:
        yield Merged()
        return
    with ExitStack() as stack:
        write = stack.enter_context(drafting_named(path))
        if is_parquet(path):
            from aligner.jobs.batch.table import Table

            table = stack.enter_context(closing(Table(path)))
            yield (merged := Merged((path,), table=table))
            merged.flush()
            table.write(write, {"format_version": 1})
        elif is_supervisions(path):  # with no name or time inside, so that every run writes the same bytes
            packed = stack.enter_context(gzip.GzipFile("", "wb", 6, SimpleNamespace(write=write), mtime=0))
            yield Merged((path,), [packed.write])
        elif phones and writers.named_by(path) == "ctm":
            yield Merged((path, writers.phones_beside(path)), [write, _open_phones(path, stack)])
        else:
            yield Merged((path,), [write])


def _open_phones(merge: str, stack: ExitStack) -> Callable[[bytes], object]:
    ledger, path = Ledger(merge), writers.phones_beside(merge)

    def settle(draft: str) -> str:
        if (place := ledger.place_for(path)) != path:
            _log.warning("%s", stays(path))
        ledger.record(place, file_digest(draft))
        return place

    return stack.enter_context(drafting(path, settle))
