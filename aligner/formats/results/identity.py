"""The key `identity` of our JSON, which tells whether a result has been changed, and which recording it is of."""

import json
from typing import Any

from aligner.base.digests import digest
from aligner.base.files import encode
from aligner.result import Identity

KEY = "identity"
_STORED = ("result", "recording", "recording_path")
# These say where a result came from. Nobody corrects them, and a page or a batch may change them.
_NOT_CONTENT = frozenset((KEY, "format_version", "audio", "made_with", "source", "batch"))


def content_digest(stored: dict[str, Any]) -> str:
    """A digest of a stored result that survives the ways in which JSON tools write the same values.

    Results keep it for good, so it must stay as it is.
    """
    content = {key: value for key, value in stored.items() if key not in _NOT_CONTENT}
    text = json.dumps(content, ensure_ascii=False, sort_keys=True, separators=(",", ":"), default=_plain)
    for following in ",}]":
        text = text.replace(f".0{following}", following)  # JavaScript writes 1.0 as 1
    return digest(encode(text))


def _plain(value: Any) -> Any:
    """A NumPy number as it is stored."""
    return value.item() if hasattr(value, "item") else str(value)


def write_identity(identity: Identity, stored: dict[str, Any]) -> dict[str, Any]:
    """The key, for a result whose other keys are `stored`. A new result gets its digest here."""
    values = {name: getattr(identity, name) for name in _STORED}
    if identity.is_new:
        values["result"] = content_digest(stored)
    return {KEY: {name: value for name, value in values.items() if value}} if values["result"] else {}


def read_identity(value: Any, folder: str | None) -> Identity:
    """Read the `identity` key. It has no `result` if it is missing, or if a user stored something else there."""
    is_ours = isinstance(value, dict) and "result" in value and value.keys() <= set(_STORED)
    if is_ours and all(isinstance(text, str) and text for text in value.values()):
        return Identity(**value, folder=folder, is_new=False)
    return Identity(folder=folder, is_new=False)
