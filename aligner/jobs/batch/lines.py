"""An item's line in a file that gathers many results. Children make these, so nothing here imports pyarrow."""

import json
import math
import os
import re
from base64 import b64encode
from typing import Any

from aligner import writers
from aligner.corpus.columns import SPEAKER, choose
from aligner.corpus.items import Item
from aligner.formats.results.arrow import CLASHING, our_cells, valid
from aligner.formats.results.lhotse import alignment_of
from aligner.formats.results.native import dumps
from aligner.formats.results.training import is_fit_to_train_on
from aligner.result import Alignment

_SUPERVISION: dict[str, Any] = dict.fromkeys(("id", "recording_id", "text", "language", "speaker", "gender"), str)
_SUPERVISION |= {
    "start": int | float,
    "duration": int | float,
    "channel": int | list,
    "alignment": dict,
    "custom": dict,
}
_DECODER = json.JSONDecoder()
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


def is_supervisions(path: str) -> bool:
    return path.lower().endswith(".jsonl.gz")


def merged_lines(item: Item, result: Alignment, merged: str) -> str:
    """Give an item's part of the file `merged`. That of Parquet is a line of JSON too, which Arrow parses."""
    request = writers.Request(merged)
    if is_parquet(merged):
        return json_line(our_cells(result))
    if is_supervisions(merged):
        return json_line(_supervision(item, result))
    if (format := writers.named_by(merged)) in ("ctm", "phone-ctm"):
        # CTM names a recording by its file's stem, which is not unique across folders or parts.
        own = "_".join(item.name.split()).lstrip(";") or "audio"
        return with_id(item, str(writers.render(result, format, request)), own, merged)
    ours = {"id": item.name} | result.to_dict() | {"keep": is_fit_to_train_on(result)}
    theirs = {
        CLASHING + name if name in ours else name: value
        for name, value in storable(item.cells or {}).items()
        if name not in ours or str(value) != str(ours[name])
    }
    return dumps(ours | theirs, request) + "\n"


def id_in(lines: str, merged: str) -> str:
    """Give the id of an item's supervision, or of its rows of a CTM."""
    if is_supervisions(merged):  # it comes first, so the words need no parsing
        return _DECODER.raw_decode(lines, len('{"id":'))[0]
    return lines.partition(" ")[0]


def with_id(item: Item, lines: str, new: str, merged: str) -> str:
    """Give an item's supervision, or its rows of a CTM, another id. A recording that we named after it follows."""
    if not is_supervisions(merged):
        return "".join(f"{new} {row.partition(' ')[2]}\n" for row in lines.splitlines())
    made, key = json.loads(lines), f"{CLASHING}id"
    if not (item.offset or item.duration or "recording_id" in (item.cells or {})):
        made["recording_id"] = new
    while key in made["custom"]:
        key = CLASHING + key
    made["custom"][key] = made["id"]
    return json_line(made | {"id": new})


def json_line(value: Any) -> str:
    """Write a line that Arrow can parse, and so with no lone surrogate."""
    line = json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"
    return line if line.isascii() else _SURROGATE.sub("\ufffd", line)


def storable(value: Any) -> Any:
    """Give an input's cell as JSON can hold it."""
    if isinstance(value, dict):
        return {valid(str(key)): storable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(storable, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value if value is None or isinstance(value, int) else valid(str(value))


def _supervision(item: Item, result: Alignment) -> dict[str, Any]:
    """One that came from lhotse or Kaldi keeps its fields. Other columns go to `custom`, as the judgement does."""
    cells = storable(item.cells or {})
    stem = os.path.splitext(os.path.basename(result.audio or ""))[0]
    recording = stem if item.offset or item.duration else item.name
    made: dict[str, Any] = {
        "id": item.name,
        "recording_id": recording,
        "start": item.offset,
        "duration": result.duration,
    }
    made |= {"channel": result.made_with.get("channel", 1) - 1, "text": result.text, "language": result.language}
    if (speaker := cells.get(choose(cells, None, SPEAKER) or "")) not in (None, ""):
        made["speaker"] = str(speaker)
    if "recording_id" in cells:
        made |= {name: cells[name] for name, kind in _SUPERVISION.items() if isinstance(cells.get(name), kind)}
    others = {  # lhotse would take a dict in `custom` for one of its own records
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
        for name, value in cells.items()
        if name not in made
    }
    custom = made.get("custom", {}) | others | {"verdict": result.verdict, "keep": is_fit_to_train_on(result)}
    tiers = made.get("alignment", {}) | alignment_of(result.words, made["start"])
    return made | {"text": made["text"] or result.text, "custom": custom, "alignment": tiers}
