"""A piece's result file, which is also all the state that it has.

It is Parquet with a row for each item: those of a merged file, the whole `result` as JSON, and `batch`. Its metadata
has a `stamp` of the shard and the options. A file with this run's stamp that `is_final` is kept with its shard unread.
Otherwise, as with a failed item or recordings in files of their own, each row is kept if its result's stamp holds.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from typing import Any

import pyarrow as pa

from aligner.base.digests import describe, file_digest
from aligner.base.files import drafting, refusing
from aligner.corpus.items import Item
from aligner.corpus.shards.piece import RESULT_SUFFIX, Piece, Shard
from aligner.corpus.shards.stored import FORMAT_VERSION, mark_of
from aligner.errors import OutputError
from aligner.formats.results.ownership import Ledger, stays
from aligner.jobs.batch.beside import settings_digest
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.table import OURS, Table

_STATE = {"name": pa.string(), "report": pa.string(), "offset": pa.float64(), "duration": pa.float64()}
_STATE |= {"unpronounced": pa.list_(pa.string()), "mismatch": pa.string(), "cells": pa.string()}
_STATE |= {"earlier": pa.string()}  # the last result of an item that now fails
_COLUMNS = pa.schema([*OURS, ("result", pa.string()), ("batch", pa.struct(_STATE))])


def path_of(store: Store, shard: Shard, number: int) -> str:
    return os.path.join(store.folder, shard.name + (f".part{number}" if number > 1 else "") + RESULT_SUFFIX)


def remove_from(store: Store, shard: Shard, first: int) -> None:
    """Remove the result files of pieces that a shard no longer has."""
    for path in (path_of(store, shard, number) for number in count(first)):
        if not (os.path.isfile(path) and Ledger(path).may_replace(path)):
            return
        with suppress(OSError):
            os.unlink(path)


class ResultFile:
    """Raises OutputError if something else is in its place, and OSError if the shard is gone."""

    def __init__(self, piece: Piece, store: Store, options: dict[str, Any]) -> None:
        shard, self.path = piece.shard, path_of(store, piece.shard, piece.number)
        folder, name = os.path.split(self.path)
        self._partial = os.path.join(folder, f".{name}.partial")
        columns = {f"columns_{role}": value for role, value in asdict(shard.columns).items()}
        stamp = settings_digest(options | {"shard": list(map(describe, shard.paths)), **columns})
        self._mark = {"format_version": FORMAT_VERSION, "stamp": stamp, "shard": os.path.abspath(shard.path)}
        self._mark |= {"piece": piece.number, "columns": asdict(shard.columns)}
        old = mark_of(self.path)
        self._is_current = old.get("stamp") == stamp and not old.get("n_failed")
        self.is_done = self._is_current and bool(old.get("is_final"))
        self.n_reused = old.get("n_items", 0) if self.is_done else 0
        if os.path.realpath(self.path) in store.protected:
            raise OutputError(f"{self.path}: writing it would replace another file of this job; choose another folder")
        if not (self.is_done or Ledger(self.path).may_replace(self.path, lambda: bool(old))):
            raise OutputError(stays(self.path))
        self._table: Table | None = None
        self._n_items = self._n_failed = 0
        self._has_files = self._has_sound = False
        self.kept_at = time.monotonic()

    @property
    def earlier_paths(self) -> tuple[str, str]:
        """The files that may have rows of earlier runs, the latest first."""
        return self._partial, self.path

    def add(
        self, items: Sequence[Item], rows: Sequence[str], own: pa.Table | None, n_reused: int, n_failed: int
    ) -> None:
        self._table = self._table or Table(self.path, _COLUMNS)
        self._table.add_items(items, rows, own)
        self._n_items += len(items)
        self.n_reused += n_reused
        self._n_failed += n_failed
        places = {item.audio for item in items}
        self._has_sound |= self._mark["shard"] in places
        self._has_files |= bool(places - {self._mark["shard"]})

    def keep_so_far(self) -> None:
        if self._table and self._n_items > self.n_reused + self._n_failed:
            with drafting(self._partial) as write:
                self._table.write(write, {"format_version": FORMAT_VERSION})

    def finish(self) -> None:
        """Write the file, unless the one that is there says the same."""
        self._table = self._table or Table(self.path, _COLUMNS)
        counts = {"n_items": self._n_items, "n_failed": self._n_failed, "is_final": not self._has_files}
        if not (self._is_current and self.n_reused == self._n_items and not os.path.exists(self._partial)):
            with drafting(self.path, self._record) as write:
                self._table.write(write, self._mark | counts | {"has_sound": self._has_sound})
        self._table.close()
        with refusing(self._partial), suppress(FileNotFoundError):
            os.unlink(self._partial)

    def _record(self, draft: str) -> str:
        Ledger(self.path).record(self.path, file_digest(draft))
        return self.path
