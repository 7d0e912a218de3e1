"""The layouts of a dataset: where its sound lies, and the line that each manifest has for a clip."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aligner.jobs.clips.packs import Clips, write_parquet, write_tar

FAILED, NOT_SPOKEN = "failed", "not spoken"  # the reasons in records that are of no clip
Record = dict[str, Any]  # all that is known of a clip; one that is left out has no "id"
Row = Callable[[Record, Path], str]  # from a clip's record and the absolute path of its sound


class Layout(NamedTuple):
    """One that has a `pack` keeps its sound in shards, which have that suffix and are written so."""

    audio_folder: str
    manifests: Mapping[str, Row]
    pack: tuple[str, Callable[[Clips, Callable[[bytes], None]], None]] | None = None


def _json(row: Record) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def _ljspeech(clip: Record, path: Path) -> str:
    """The third cell is for the text with its numerals spelt out."""
    return f"{clip['id']}|{_cell(clip.get('typed') or clip['text'])}|{_cell(clip['text'])}\n"


def _cell(text: str) -> str:
    """Some readers split at bars, and others heed CSV's quoting, so no cell may open with a straight quotation mark."""
    text = text.replace("|", "¦")
    return re.sub(r'(^|[\s(\[])"', r"\1“", text).replace('"', "”") if text.startswith('"') else text


def details(clip: Record) -> Record:
    return {"id": clip["id"], "duration": clip["duration"], **_common(clip)}


def _nemo(clip: Record, path: Path) -> str:
    """NeMo's loader for speech synthesis takes `speaker` for a number."""
    row = {"audio_filepath": str(path), "duration": clip["duration"], **_common(clip)}
    named = {"speaker_name": clip["speaker"]} if clip["speaker"] else {}
    return _json(row | {"speaker": clip["speaker_number"]} | named)


def _audiofolder(clip: Record, path: Path) -> str:
    """A column takes its type from the first rows, so none may be null."""
    row = {"file_name": path.name, "duration": clip["duration"], **_common(clip)}
    return _json(row | {"speaker": clip["speaker"] or ""})


def _common(clip: Record) -> Record:
    row = {key: clip.get(key) for key in ("text", "typed", "speaker", "language", "item", "words", "phones")}
    return {key: value for key, value in row.items() if value or key == "phones"}


def _recording(clip: Record, path: Path) -> Record:
    n_samples = round(clip["duration"] * clip["sample_rate"])
    return {
        "id": clip["id"],
        "sources": [{"type": "file", "channels": [0], "source": str(path)}],
        "sampling_rate": clip["sample_rate"],
        "num_samples": n_samples,
        "duration": n_samples / clip["sample_rate"],
        "channel_ids": [0],
    }


def _supervision(clip: Record, path: Path) -> Record:
    def items(units: list[Record]) -> list[list[Any]]:
        return [
            [one["text"], one["start"], round(one["end"] - one["start"], 6), one.get("confidence")] for one in units
        ]

    tiers = {tier: items(clip[f"{tier}s"]) for tier in ("word", "phone") if clip[f"{tier}s"]}
    named = {key: clip[key] for key in ("text", "language", "speaker") if clip[key]}
    return _whole(clip, path) | {"recording_id": clip["id"], **named, "alignment": tiers}


def _cut(clip: Record, path: Path) -> Record:
    parts = {"supervisions": [_supervision(clip, path)], "recording": _recording(clip, path)}
    return _whole(clip, path) | parts | {"type": "MonoCut"}


def _whole(clip: Record, path: Path) -> Record:
    return {"id": clip["id"], "start": 0.0, "duration": _recording(clip, path)["duration"], "channel": 0}


def _lhotse(make: Callable[[Record, Path], Record]) -> Row:
    return lambda clip, path: _json(make(clip, path))


LAYOUTS = {
    "ljspeech": Layout("wavs", {"metadata.csv": _ljspeech, "clips.jsonl": lambda clip, path: _json(details(clip))}),
    "nemo": Layout("wavs", {"manifest.jsonl": _nemo}),
    # With no folder of that name, `datasets` would take a clip that has "test" or "dev" in its name for a split.
    "audiofolder": Layout("train", {"train/metadata.jsonl": _audiofolder}),
    "lhotse": Layout(
        "wavs",
        {
            "cuts.jsonl.gz": _lhotse(_cut),
            "recordings.jsonl.gz": _lhotse(_recording),
            "supervisions.jsonl.gz": _lhotse(_supervision),
        },
    ),
    "parquet": Layout("data", {}, (".parquet", write_parquet)),
    "webdataset": Layout("data", {}, (".tar", write_tar)),
}
