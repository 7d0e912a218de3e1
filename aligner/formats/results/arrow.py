"""Results as Arrow has them: a table of one's words, or the columns that a table of items gets."""

from functools import cache
from typing import TYPE_CHECKING, Any

from aligner.base.files import encode
from aligner.errors import OutputError, installing
from aligner.formats.results.training import is_fit_to_train_on
from aligner.result import Alignment

if TYPE_CHECKING:
    import pyarrow as pa

CLASHING = "input_"  # goes before an input's column that has the name of one of ours


def our_cells(result: Alignment | None, error: str = "") -> dict[str, Any]:
    """Give the cells that a table adds to an item's own."""
    if result is None:
        return {"verdict": "failed", "keep": False, "error": valid(error), "words": []}
    judged = {"verdict": result.verdict, "keep": is_fit_to_train_on(result)}
    return judged | {"aligned_text": result.text, "words": word_rows(result)}


@cache
def our_schema() -> "pa.Schema":
    import pyarrow as pa

    judged = {"verdict": pa.string(), "keep": pa.bool_(), "error": pa.string()}
    return pa.schema(judged | {"aligned_text": pa.string(), "words": pa.list_(word_type())})


def with_ours(own: "pa.Table", ours: "pa.Table") -> "pa.Table":
    """Put our columns after the items' own."""

    def free(name: str) -> str:
        return free(CLASHING + name) if name in own.column_names else name

    table = own.rename_columns([free(name) if name in ours.column_names else name for name in own.column_names])
    for field in ours.schema:
        table = table.append_column(field, ours[field.name])
    return table.replace_schema_metadata(own.schema.metadata)


def valid(text: str) -> str:
    """Escape the lone surrogates of a file's name that is not UTF-8, which Arrow would refuse."""
    return text if text.isascii() else encode(text).decode()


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
