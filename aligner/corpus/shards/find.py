"""Tell whether a file or folder is a sharded corpus, and list its shards."""

import logging
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib.util import find_spec

from aligner.base.strings import some
from aligner.corpus.columns import Columns
from aligner.corpus.items import Item, with_own_names
from aligner.corpus.shards import kaldi, lhotse
from aligner.corpus.shards.piece import RESULT_SUFFIX, Shard
from aligner.corpus.shards.tar import cut_tar
from aligner.errors import AudioError, installing

_log = logging.getLogger("aligner")
_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_TAR = re.compile(r"\.(tar|tar\.gz|tgz|tar\.bz2|tar\.xz)$", re.IGNORECASE)
_JSON = re.compile(r"\.jsonl?(\.gz)?$", re.IGNORECASE)
_LHOTSE = re.compile(r"(cuts|recordings|supervisions).*\.jsonl?(\.gz)?$|\.jsonl\.gz$", re.IGNORECASE)
_SHAR = re.compile(r"recording\.\d+\.tar$")
# A folder that has several kinds most likely has the same items in each. The first is read.
_KINDS = ("cuts", "supervisions", "Kaldi", "Parquet", "WebDataset", "recordings")
_NOT_READ = {
    r"\.(arrow|feather)": "Arrow's own format, as `save_to_disk` writes it; use `to_parquet`",
    r"\.tfrecords?(-\d+-of-\d+)?(\.gz)?": "TFRecord",
    r"\.(h5|hdf5)": "HDF5",
    r"\.mds(\.zstd)?": "MosaicML's MDS",
    r"\.lance": "Lance",
    r"\.orc": "ORC",
    r"\.avro": "Avro",
    r"\.mdb": "LMDB",
    r"\.ark": "a Kaldi archive",
    r"\.np[yz]": "NumPy's format",
    r"\.(zip|7z|rar|tar\.zst)": "an archive; unpack it first",
    r"\.ya?ml(\.gz)?": "YAML; lhotse also writes .jsonl.gz",
}


def find_shards(source: str, columns: Columns, skip: Collection[str] = ()) -> list[Shard]:
    """List the shards in order of name. There are none if it is no such corpus. `skip` are real paths to leave out."""
    is_folder = os.path.isdir(source)
    found: dict[str, list[Shard]] = {}
    for path in _files_under(source, skip, frozenset()) if is_folder else [source]:
        name = os.path.relpath(path, source) if is_folder else os.path.basename(path)
        if known := _shard(path, name.replace(os.sep, "/"), columns, is_named=not is_folder):
            found.setdefault(known[0], []).append(known[1])
    if not found:
        return []
    kind = min(found, key=_KINDS.index)
    if others := [
        shard.path for other in found.keys() - {kind, "supervisions", "recordings"} for shard in found[other]
    ]:
        _log.warning("%s: it is read as %s, which leaves out %s", source, kind, some(sorted(others)))
    named = with_own_names((Item(shard.name, shard.path) for shard in found[kind]), [""])
    return [replace(shard, name=own.name) for shard, own in zip(found[kind], named, strict=True)]


def refuse_other_formats(source: str) -> None:
    """Raise if the file, or one in the folder, is in a format for corpora that is not read."""
    is_folder = os.path.isdir(source)
    inside = (os.path.join(above, name) for above, _, names in os.walk(source) for name in names)
    for path in inside if is_folder else [source]:
        for suffix, what in _NOT_READ.items():
            if re.search(f"{suffix}$", path, re.IGNORECASE) and not (is_folder and "YAML" in what):
                name, _, advice = what.partition("; ")
                advice = advice or "Parquet, WebDataset, lhotse and Kaldi are"
                raise AudioError(f"{path}: this is {name}, which is not read; {advice}")


def need_pyarrow(path: str) -> None:
    if not find_spec("pyarrow"):
        raise AudioError(f"{path}: this needs pyarrow: {installing('corpora')}")


def _files_under(folder: str, skip: Collection[str], above: frozenset[str]) -> Iterator[str]:
    """Yield the files that may be shards. Below a Kaldi folder there are only its own splits."""
    if (real := os.path.realpath(folder)) in above or (above and real in skip):
        return
    if os.path.isfile(recordings := os.path.join(folder, kaldi.RECORDINGS)):
        yield recordings
        return
    try:
        with os.scandir(folder) as entries:
            found = sorted((entry.is_dir(), entry.path) for entry in entries if _may_matter(entry))
    except OSError as error:
        _log.warning("%s: the folder cannot be read: %s", folder, str(error.strerror).lower())
        return
    for is_folder, path in found:
        if is_folder:
            yield from _files_under(path, skip, above | {real})
        elif os.path.realpath(path) not in skip:
            yield path


def _may_matter(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name.endswith(RESULT_SUFFIX):
        return False
    return entry.is_dir() or any(pattern.search(entry.name) for pattern in (_PARQUET, _TAR, _LHOTSE))


def _shard(path: str, name: str, columns: Columns, is_named: bool) -> tuple[str, Shard] | None:
    """Give a file's kind and shard, if it is one. One that the user has not named may be a batch's own output."""
    folder, base = os.path.split(path)
    if base == kaldi.RECORDINGS:
        name = os.path.dirname(name) or os.path.basename(os.path.abspath(folder))
        return "Kaldi", Shard(name, kaldi.files_in(folder, columns.text), columns, kaldi.cut_kaldi)
    if _SHAR.match(base):
        raise AudioError(f"{path}: this is lhotse's Shar format, which is not read; export cuts with their audio")
    if _TAR.search(base):
        return "WebDataset", Shard(_TAR.sub("", name), (path,), columns, cut_tar)
    if _PARQUET.search(base) or (is_named and _opens_as_parquet(path)):
        need_pyarrow(path)
        from aligner.corpus.shards.parquet import cut_parquet, is_ours

        is_output = not is_named and is_ours(path)
        return None if is_output else ("Parquet", Shard(_PARQUET.sub("", name), (path,), columns, cut_parquet))
    return _of_lhotse(path, _JSON.sub("", name), columns, is_named) if _JSON.search(base) else None


def _opens_as_parquet(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(5) == b"PAR1\x15"
    except OSError:
        return False


def _of_lhotse(path: str, name: str, columns: Columns, is_named: bool) -> tuple[str, Shard] | None:
    """Recordings and supervisions go together by their names, as lhotse's recipes give them."""
    kind, (folder, base) = lhotse.kind_of(path), os.path.split(path)
    if kind == "cuts" or (kind is None and "cuts" in base and base.endswith(".gz")):
        return "cuts", Shard(name, (path,), columns, lhotse.cut_cuts)
    if kind is None:
        return None
    other = "recordings" if kind == "supervisions" else "supervisions"
    names = (_JSON.sub(suffix, base.replace(kind, other)) for suffix in (".jsonl.gz", ".jsonl", ".json.gz", ".json"))
    usual = ("recordings.jsonl.gz", "recordings.jsonl") if is_named else ()
    paths = (os.path.join(folder, one) for one in (*names, *usual))
    partner = next((one for one in paths if lhotse.kind_of(one) == other), None)
    if kind == "supervisions" and partner:
        return kind, Shard(name, (path, partner), columns, lhotse.cut_supervisions)
    if kind == "recordings" and partner:
        return _of_lhotse(partner, name.replace(kind, other), columns, is_named) if is_named else None
    if kind == "recordings":
        return kind, Shard(name, (path,), columns, lhotse.cut_recordings)
    if is_named and base.endswith(".gz"):
        raise AudioError(f"{path}: these are lhotse's supervisions, and no recordings.jsonl.gz is beside them")
    return None
