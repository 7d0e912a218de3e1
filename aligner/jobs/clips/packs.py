"""Write clips with their sound into one shard, as Parquet or as WebDataset's tar."""

import io
import json
import tarfile
from collections.abc import Callable, Iterable
from itertools import islice
from types import SimpleNamespace
from typing import Any

Clips = Iterable[tuple[dict[str, Any], bytes]]  # each one's row, and its WAV file
_GROUP_ROWS = 100  # as Hugging Face has it for sound


def write_parquet(clips: Clips, write: Callable[[bytes], None]) -> None:
    import pyarrow as pa

    from aligner.corpus.shards.parquet_file import writing_parquet

    span = {"text": pa.string(), "start": pa.float64(), "end": pa.float64()}
    columns = {"id": pa.string(), "audio": pa.struct({"bytes": pa.binary(), "path": pa.string()})}
    columns |= {"duration": pa.float64()} | dict.fromkeys(("text", "typed", "speaker", "language", "item"), pa.string())
    columns |= {"words": pa.list_(pa.struct(span | {"confidence": pa.float64()})), "phones": pa.list_(pa.struct(span))}
    schema = pa.schema(columns, {"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})})
    rows = (row | {"audio": {"bytes": sound, "path": f"{row['id']}.wav"}} for row, sound in clips)
    with writing_parquet(write, schema, use_dictionary=False) as file:
        while group := list(islice(rows, _GROUP_ROWS)):
            file.write_table(pa.Table.from_pylist(group, schema))


def write_tar(clips: Clips, write: Callable[[bytes], None]) -> None:
    """A key ends at its first dot. Every clip's JSON has the same keys, from which `datasets` takes its columns."""
    with tarfile.open(mode="w|", fileobj=SimpleNamespace(write=write)) as archive:  # type: ignore[call-overload]
        for row, sound in clips:
            details = json.dumps(row | {"speaker": row.get("speaker") or ""})
            for extension, content in (("wav", sound), ("txt", row["text"].encode()), ("json", details.encode())):
                header = tarfile.TarInfo(f"{row['id'].replace('.', '~')}.{extension}")
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))
