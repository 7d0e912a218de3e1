"""An item's line in a file that gathers many results. Children make these, so nothing here imports pyarrow."""

import json
import math
import os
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

_SUPERVISION = ("id", "recording_id", "start", "duration", "channel", "text", "language", "speaker", "gender")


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
        rows = str(writers.render(result, format, request)).splitlines()
        return "".join(f"{own} {row.partition(' ')[2]}\n" for row in rows)
    ours = {"id": item.name} | result.to_dict() | {"keep": is_fit_to_train_on(result)}
    theirs = {
        CLASHING + name if name in ours else name: value
        for name, value in storable(item.cells or {}).items()
        if name not in ours or str(value) != str(ours[name])
    }
    return dumps(ours | theirs, request) + "\n"


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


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
    made = {"id": item.name, "recording_id": recording, "start": item.offset, "duration": result.duration}
    made |= {"channel": result.made_with.get("channel", 1) - 1, "text": result.text, "language": result.language}
    tiers, custom = {}, {}
    if isinstance(cells.get("recording_id"), str) and {"id", "recording_id"} <= cells.keys():
        made |= {name: value for name in _SUPERVISION if (value := cells.pop(name, None)) not in (None, "")}
        tiers, custom = (
            own if isinstance(own := cells.pop(name, None), dict) else {} for name in ("alignment", "custom")
        )
    elif (speaker := cells.get(choose(cells, None, SPEAKER))) not in (None, ""):
        made["speaker"] = str(speaker)
    others = {name: value for name, value in cells.items() if name not in made and not isinstance(value, dict)}
    judged = {"verdict": result.verdict, "keep": is_fit_to_train_on(result)}
    return made | {"custom": custom | others | judged, "alignment": tiers | alignment_of(result.words, item.offset)}
