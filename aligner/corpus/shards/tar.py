"""WebDataset: a tar in which neighbouring files with one name, up to its first dot, are one item.

It is streamed with `tarfile`, as the library webdataset does. That imports PyTorch, and stops at a damaged header.
"""

import json
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from aligner.base.encoding import decode
from aligner.corpus.columns import LANGUAGE, TEXT, choose
from aligner.corpus.items import Item
from aligner.corpus.shards.piece import CHUNK_BYTES, CHUNK_ITEMS, Chunk, Shard, Unreadable
from aligner.corpus.suffixes import AUDIO_SUFFIXES
from aligner.errors import TranscriptError

_DAMAGE = (tarfile.TarError, OSError, EOFError, zlib.error, lzma.LZMAError)
_TEXTS = ("txt", *TEXT, "lab", "normalized.txt", "normalized_text")
_PLAIN = ("txt", "lab", "cls", "id", "speaker", *TEXT, *LANGUAGE)  # the extensions of files that hold one cell
_CUT_SHORT = "it is cut short or damaged, and any further items are lost"


class _Member(NamedTuple):
    """A file of an item or, with no key, a place where something is lost. Then `field` says why."""

    key: str | None
    field: str
    content: bytes = b""


class _Header(tarfile.TarInfo):
    """Notes on its archive what was found in place of a header, which `tarfile` passes over in silence."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> "_Header":
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            archive.skipped.add(type(error).__name__)
            raise


class _Archive(tarfile.TarFile):
    tarinfo = _Header
    ignore_zeros = True  # and so damaged headers too

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.skipped: set[str] = set()
        super().__init__(*arguments, **options)


def cut_tar(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """A tar has no index, so it is one piece."""
    os.stat(shard.path)
    if (first := next(_members(shard.path), None)) and first.key is None and not tarfile.is_tarfile(shard.path):
        raise Unreadable("it is not a tar, or is damaged")
    yield partial(_chunks, shard)


def _chunks(shard: Shard) -> Iterator[Chunk]:
    items: list[Item] = []
    n_bytes = 0
    for key, group in groupby(_members(shard.path), lambda member: member.key):
        if key is None:
            items.append(Item(shard.name, shard.path, problem=next(group).field))
        elif item := _item(shard, key, {member.field: member.content for member in group}):
            items.append(item)
            n_bytes += len(item.sound or b"")
        if len(items) >= CHUNK_ITEMS or n_bytes >= CHUNK_BYTES:
            yield Chunk(items)
            items, n_bytes = [], 0
    if items:
        yield Chunk(items)


def _members(path: str) -> Iterator[_Member]:
    try:
        with _Archive.open(path, "r:*") as archive:
            last = "the start"
            while header := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if "InvalidHeaderError" in archive.skipped:
                    yield _Member(None, f"it is damaged between {last} and {header.name}, and what lay there is lost")
                archive.skipped.clear()
                folder, slash, name = (last := header.name.removeprefix("./")).rpartition("/")
                stem, dot, field = name.partition(".")
                if header.isfile() and stem and dot and not last.startswith("__"):
                    yield _Member(folder + slash + stem, field.lower(), archive.extractfile(header).read())  # type: ignore[union-attr]
            if "InvalidHeaderError" in archive.skipped or "EOFHeaderError" not in archive.skipped:
                yield _Member(None, _CUT_SHORT)
    except _DAMAGE:
        yield _Member(None, _CUT_SHORT)


def _item(shard: Shard, key: str, files: dict[str, bytes]) -> Item | None:
    """Make an item of its files, by extension. Files with neither sound nor text, such as a licence, are none."""
    named, origin = shard.columns, f"{shard.path}: {key}"
    sounds = [field for field in files if f".{field.rpartition('.')[2]}" in AUDIO_SUFFIXES or field == "audio"]
    audio = choose(files, named.audio.lstrip("."), ()) if named.audio else next(iter(sounds), None)
    cells, problem = _cells(files, origin, [name.lstrip(".").lower() for name in (named.text, named.id) if name])
    texts = {name: value.strip() for name, value in cells.items() if isinstance(value, str) and value.strip()}
    text = texts.get(choose(texts, named.text and named.text.lstrip("."), _TEXTS) or "")
    if not (audio or sounds or text):
        return None
    name = cells.get(choose(cells, named.id, ()) or "", key)
    item = Item(str(name), origin, os.path.abspath(shard.path), text, cells={"__key__": key, **cells})
    if not audio:
        problem = f"it has no recording{f' under `{named.audio}`' if named.audio else ' beside its text'}"
    elif len(sounds) > 1 and not named.audio:
        problem = f"it has several recordings; name one of {', '.join(sounds)} with --audio-column"
    elif not (text or problem):
        where = f"under `{named.text}`" if named.text else f"in a {key}.txt or .json next to it (or see --text-column)"
        problem = named.without_text(f"it has no transcript {where}")
    locale = texts.get(choose(texts, None, (*LANGUAGE, "locale")) or "")
    return replace(item, locale=locale, problem=problem, sound=files[audio] if audio else None)


def _cells(files: dict[str, bytes], origin: str, named: list[str]) -> tuple[dict[str, Any], str | None]:
    """Give the files of text and the keys of any JSON, and what is wrong with them."""
    cells: dict[str, Any] = {}
    problem = None
    for field, content in files.items():
        extension = field.rpartition(".")[2]
        try:
            if extension == "json":
                found = json.loads(content)
                cells = (found if isinstance(found, dict) else {field: found}) | cells
            elif extension in _PLAIN or field in named:
                cells[field] = decode(content, f"{origin}.{field}").strip() if content else ""
        except (ValueError, RecursionError, TranscriptError):
            problem = f"its .{field} is damaged"
    return cells, problem
