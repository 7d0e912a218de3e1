"""Whose file is it? A person's work costs hours and ours costs seconds, so ours gives way.

    The file in the way                                 What happens
    We wrote it, and it is unchanged                    It is replaced: `Ledger.may_replace`, `write_named`
    Changed or never ours, under a name that we chose   It stays: `Ledger.may_replace`, `stays`
    Changed or never ours, under a name that was given  It is replaced after a copy is kept: `write_named`
    A result with edits, in a batch                     Its item is kept: `has_edits`
    A result with edits, under a name that was given    It is replaced after a copy is kept: `keep_edits`

A result holds its own digest. For any other file under a name that we chose, a `Ledger` does. A file under a name that
was given has it in an extended attribute, so that the user's folder gains nothing, or else in a ledger too.
"""

import filecmp
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from aligner.base.digests import digest, file_digest
from aligner.base.files import StrPath, drafting, encode, is_plain_file, refusing, replacing, write_atomically
from aligner.errors import OutputError
from aligner.formats.results import native
from aligner.formats.results.identity import content_digest
from aligner.result import Alignment

_log = logging.getLogger("aligner")
_LEDGERS = ".align"
_ATTRIBUTE = "user.align.digest"
_LOOKS_LIKE_RESULT = re.compile(rb'\W*\{.*"format_version"\s*:', re.DOTALL)
_SNIFFED = 4096  # bytes; a tool that sorts keys leaves that one elsewhere than first


def has_edits(result: Alignment) -> bool:
    """Whether anybody has changed a result since it was made, in the editor or otherwise."""
    if result.reviewed or any(word.edited for word in result.words):
        return True
    if result.identity.result:
        return result.identity.result != digest_of(result)
    # With no digest, only what we would never have written tells.
    records: tuple[Any, ...] = (*result.words, *result.lines, *result.untranscribed)
    has_own_keys = bool((result.extra or {}).keys() - {"batch"}) or any(record.extra for record in records)
    has_own_keys = has_own_keys or any(word.heard for word in result.words)
    return has_own_keys or any(result.text[word.char_start : word.char_end] != word.text for word in result.words)


def sealed(result: Alignment) -> Alignment:
    """Give a digest to a result from before there were any, so that any later change shows."""
    if result.identity.result or has_edits(result):
        return result
    return replace(result, identity=replace(result.identity, result=digest_of(result)))


def digest_of(result: Alignment) -> str:
    """Compute the digest of what a result says now."""
    return content_digest(native.content_of(result))


def looks_like_result(path: StrPath) -> bool:
    """Whether a plain file opens as our JSON does, though it may be damaged."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return bool(_LOOKS_LIKE_RESULT.match(file.read(_SNIFFED).replace(b"\0", b"")))
    return False


def keep_edits(path: StrPath, successor: Alignment | None = None) -> None:
    """Copy the result at `path`, and name the copy, if it may have edits that the result which replaces it lacks."""
    if not looks_like_result(path):
        return
    with suppress(OutputError):  # what cannot be loaded was probably broken by an edit
        if not _has_more_than(native.load(path, quietly=True), successor):
            return
    _log.warning("%s: the result that was there may have edits, so it is kept as %s", path, _copied(path))


def write_named(path: StrPath, data: str | bytes, result: Alignment | None = None) -> None:
    """Write a file whose name the user gave, after copying any that a person may have worked on.

    `result` is what the data holds, if that is our JSON.
    """
    if not is_plain_file(path):
        write_atomically(path, data)
        return
    with replacing_named(path, result) as draft:
        draft.write(encode(data))


@contextmanager
def replacing_named(path: StrPath, result: Alignment | None = None) -> Iterator[BinaryIO]:
    """Give a file to fill, which then takes the place of the plain file `path` as in `write_named`."""
    with replacing(path) as draft:
        yield draft
        draft.flush()
        written = file_digest(draft.name)
        if looks_like_result(path):
            keep_edits(path, result)
        else:
            _keep_other_file(path, written)
    if result is None:  # a result holds its own digest
        _mark(path, written)


@contextmanager
def drafting_named(path: str) -> Iterator[Callable[[str | bytes], None]]:
    """As `drafting`, but the file takes the place of `path` as in `write_named`."""
    written = ""

    def settle(draft: str) -> str:
        nonlocal written
        written = file_digest(draft)
        _keep_other_file(path, written)
        return path

    with drafting(path, settle) as write:
        yield write
    _mark(path, written)


def _keep_other_file(path: StrPath, successor: str) -> None:
    """Copy the file at `path` if a person may have worked on it. `successor` is the digest of what replaces it."""
    if os.path.isfile(path) and not _is_dispensable(path, successor):
        _log.warning("%s: it was changed, or align did not write it, so it is kept as %s", path, _copied(path))


def _is_dispensable(path: StrPath, successor: str) -> bool:
    """Whether a file is empty, has the `successor`'s digest, or is as a command or a batch last wrote it."""
    with refusing(path):
        found = file_digest(path)
    if found in (successor, digest(b"")):
        return True
    with suppress(AttributeError, OSError):  # only Linux has these attributes, and not on every file system
        if os.getxattr(path, _ATTRIBUTE) == found.encode():
            return True
    real = os.path.realpath(path)
    return any(Ledger(owner).may_replace(real) for owner in (real, os.path.splitext(real)[0] + ".json"))


def _mark(path: StrPath, written: str) -> None:
    """Note the digest of what we wrote. Should that fail, the price is one needless copy."""
    try:
        os.setxattr(path, _ATTRIBUTE, written.encode())
    except (AttributeError, OSError):
        with suppress(OutputError):
            Ledger(real := os.path.realpath(path)).record(real, written)


def _copied(path: StrPath) -> str:
    """Copy a file, with its permissions, to the first free name of NAME.bak, NAME.bak2 and so on.

    If one of those already has its content, that is the copy.
    """
    names = (f"{os.fspath(path)}.bak{n if n > 1 else ''}" for n in count(1))
    while os.path.lexists(copy := next(names)):
        with suppress(OSError):
            if not os.path.islink(copy) and not os.path.samefile(path, copy) and filecmp.cmp(path, copy, shallow=False):
                return copy
    with refusing(path), open(path, "rb") as old, replacing(copy) as new:
        with suppress(OSError):  # FAT and some network shares have no modes
            shutil.copymode(path, new.name)
        shutil.copyfileobj(old, new)
    return copy


def _has_more_than(old: Alignment, new: Alignment | None) -> bool:
    if new and digest_of(old) == digest_of(new):
        return False
    if has_edits(old):
        return True
    if old.identity.result or not new:
        return False
    # In a result with no digest, a word that was removed has left no other trace.
    remaining = iter(word.text for word in new.words)
    return len(old.words) < len(new.words) and all(word.text in remaining for word in old.words)


def is_table_of(path: StrPath, columns: Sequence[str]) -> bool:
    """Whether a report that no ledger knows has just our columns, or the first of them, as an earlier release's has."""
    with open(path, "rb") as file:
        header = file.readline().decode(errors="replace").removesuffix("\n").split("\t")
        has_our_header = header in (list(columns[: len(header)]), [""])
        return has_our_header and all(row.count(b"\t") == len(header) - 1 for row in file)


def stays(path: StrPath) -> str:
    """What a command says of a file that it may not replace."""
    return f"{path}: it was changed, or align did not write it, so it stays; move it away to have it written again"


class Ledger:
    """What we last wrote under the names that we chose for the sake of one file, the `owner`, such as an item's result.

    It is a hidden file beside the owner, so it outlives the owner and moves with the folder.
    """

    def __init__(self, owner: StrPath) -> None:
        self._folder, name = os.path.split(os.path.abspath(owner))
        self._path = os.path.join(self._folder, _LEDGERS, digest(os.fsencode(name)))
        self._entries: dict[str, dict[str, Any]] = {}
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # then no file is known to be ours
            files = json.loads(Path(self._path).read_bytes())["files"]
            self._entries = {name: entry for name, entry in files.items() if isinstance(entry["digests"], list)}

    def notes(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each file's path, with what was recorded about it."""
        return ((os.path.join(self._folder, name), entry) for name, entry in self._entries.items())

    def knows(self, path: StrPath) -> bool:
        return self._name(path) in self._entries

    def latest(self, path: StrPath) -> dict[str, Any]:
        """What was recorded about the file, if it holds what was recorded last."""
        entry = self._entries.get(self._name(path), {})
        with suppress(OSError):
            if entry and entry["digests"][:1] == [file_digest(path)]:
                return entry
        return {}

    def may_replace(self, path: StrPath, recognise: Callable[[], bool] = lambda: False) -> bool:
        """Whether nothing is there but what we wrote. `recognise` says that of a file which was never recorded."""
        if not os.path.lexists(path):
            return True
        try:
            if self.knows(path):
                return os.path.isfile(path) and file_digest(path) in self._entries[self._name(path)]["digests"]
            return os.path.isfile(path) and recognise()
        except OSError:
            return False

    def place_for(self, path: StrPath, recognise: Callable[[], bool] = lambda: False) -> str:
        """Return `path` or, if the file there has to stay, a name beside it such as `report.new.tsv`."""
        if self.may_replace(path, recognise):
            return os.fspath(path)
        folder, name = os.path.split(path)
        stem, _, suffixes = name.partition(".")
        others = (os.path.join(folder, f"{stem}.new{n if n > 1 else ''}.{suffixes}") for n in count(1))
        return next(filter(self.may_replace, others))

    def record(self, path: StrPath, content: str, **notes: Any) -> None:
        """Note the digest of what is about to be written. Should that not happen, what is there now stays ours."""
        digests = [content]
        with suppress(OSError):
            digests.append(file_digest(path))
        self._entries[self._name(path)] = {"digests": list(dict.fromkeys(digests)), **notes}
        with refusing(path):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
        write_atomically(self._path, json.dumps({"format_version": 1, "files": self._entries}))

    def _name(self, path: StrPath) -> str:
        return Path(os.path.relpath(path, self._folder)).as_posix()
