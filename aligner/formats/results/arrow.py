"""A result's words as Arrow has them: the rows of a table, or the structs of a list."""

from functools import cache
from typing import TYPE_CHECKING, Any

from aligner.errors import OutputError, installing
from aligner.result import Alignment

if TYPE_CHECKING:
    import pyarrow as pa


def word_rows(result: Alignment) -> list[dict[str, Any]]:
    """Give a dict for each word, with every key of `word_type`."""
    return [
        {
            "text": word.text,
            "start": word.start,
            "end": word.end,
            "confidence": word.confidence,
            "status": word.status,
            "speaker": word.speaker,
            "char_start": word.char_start,
            "char_end": word.char_end,
            "heard": word.heard,
            "phones": [{"text": phone.text, "start": phone.start, "end": phone.end} for phone in word.phones],
        }
        for word in result.words
    ]


@cache
def word_type() -> "pa.StructType":
    import pyarrow as pa

    span = {"text": pa.string(), "start": pa.float64(), "end": pa.float64()}
    found = {"confidence": pa.float64(), "status": pa.string(), "speaker": pa.string()}
    place = {"char_start": pa.int64(), "char_end": pa.int64()}
    return pa.struct(span | found | place | {"heard": pa.string(), "phones": pa.list_(pa.struct(span))})


def table_of(result: Alignment) -> "pa.Table":
    try:
        import pyarrow as pa
    except ImportError:
        raise OutputError(f"an Arrow table needs pyarrow: {installing('corpora')}") from None
    return pa.Table.from_pylist(word_rows(result), pa.schema(word_type()))
