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
from aligner.corpus.items import Item, counting_keys
from aligner.formats.results.arrow import our_cells
from aligner.formats.results.ownership import Ledger, drafting_named, stays
from aligner.jobs.batch.lines import id_in, is_parquet, is_supervisions, json_line, with_id

if TYPE_CHECKING:
    from aligner.jobs.batch.table import Table

_log = logging.getLogger("aligner")


class _Ids:
    """The ids in a file of supervisions or a CTM, which tell items apart by nothing else. A corpus may repeat one."""

    def __init__(self, path: str, n_asked: Callable[[bytes], int]) -> None:
        self._path = path
        self._n_asked = n_asked
        self._has_warned = False

    def made_unique(self, item: Item, parts: Sequence[str]) -> Sequence[str]:
        """Add ~2, ~3 and so on to the id in an item's parts, if an earlier item has it."""
        if not parts[0]:
            return parts
        given = own = id_in(parts[0], self._path)
        while (n := self._n_asked(encode(own))) > 1:
            own = f"{own}~{n}"
        if own == given:
            return parts
        if not self._has_warned:
            _log.warning("%s: the id %s is taken, so it is %s; likewise for any others", self._path, given, own)
            self._has_warned = True
        return [with_id(item, part, own, self._path) for part in parts]


@dataclass
class Merged:
    """`paths` are in the order of an item's parts. A Parquet file is a `table`, and any other has one of `adders`."""

    paths: tuple[str, ...] = ()
    adders: list[Callable[[bytes], object]] = field(default_factory=list)
    table: "Table | None" = None
    ids: _Ids | None = None
    _items: list[Item] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)
    _n_characters: int = 0

    def add(self, item: Item, parts: Sequence[str]) -> None:
        if not self.table:
            for add, part in zip(self.adders, self.ids.made_unique(item, parts) if self.ids else parts, strict=True):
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
        needs_ids = is_supervisions(path) or writers.named_by(path) in ("ctm", "phone-ctm")
        ids = _Ids(path, stack.enter_context(counting_keys())) if needs_ids else None
        if is_parquet(path):
            from aligner.jobs.batch.table import Table

            table = stack.enter_context(closing(Table(path)))
            yield (merged := Merged((path,), table=table))
            merged.flush()
            table.write(write, {"format_version": 1})
        elif is_supervisions(path):  # with no name or time inside, so that every run writes the same bytes
            packed = stack.enter_context(gzip.GzipFile("", "wb", 6, SimpleNamespace(write=write), mtime=0))
            yield Merged((path,), [packed.write], ids=ids)
        elif phones and writers.named_by(path) == "ctm":
            yield Merged((path, writers.phones_beside(path)), [write, _open_phones(path, stack)], ids=ids)
        else:
            yield Merged((path,), [write], ids=ids)


def _open_phones(merge: str, stack: ExitStack) -> Callable[[bytes], object]:
    ledger, path = Ledger(merge), writers.phones_beside(merge)

    def settle(draft: str) -> str:
        if (place := ledger.place_for(path)) != path:
            _log.warning("%s", stays(path))
        ledger.record(place, file_digest(draft))
        return place

    return stack.enter_context(drafting(path, settle))
