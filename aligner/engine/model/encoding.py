"""A fine-tune's own tokenizer, in the shape of the tiktoken encoding that openai-whisper's `Tokenizer` wraps."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aligner.errors import ModelError

_CONTROL = re.compile(r"<\|.*\|>")
_OLD_NAMES = {"<|nocaptions|>": "<|nospeech|>", "<|iw|>": "<|he|>"}
_NEEDED = ("endoftext", "startoftranscript", "en", "translate", "transcribe", "nospeech", "notimestamps")
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}

# Byte-level BPE writes a byte as itself if that prints, and the others as the characters from U+0100 on.
_PRINTING = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHER_BYTES = dict(enumerate(sorted(set(range(0x100)) - set(_PRINTING)), 0x100))


class OwnEncoding:
    """`texts` has the bytes of each token that is text, and `controls` the number of each `<|token|>`."""

    def __init__(self, description: dict[str, Any], n_vocab: int) -> None:
        vocab: dict[str, int] = description["model"]["vocab"]
        if description["model"].get("type", "BPE") != "BPE" or "ByteLevel" not in str(description["pre_tokenizer"]):
            raise ValueError("it is not a byte-level BPE, as Whisper's is")
        if max(vocab.values()) >= n_vocab:
            raise ValueError(f"it has {max(vocab.values()) + 1:,} tokens, and the weights have {n_vocab:,}")
        # A token that was added without a row for it in the weights cannot have been trained.
        added = [token for token in description["added_tokens"] if token["id"] < n_vocab]
        numbers = vocab | {token["content"]: token["id"] for token in added}
        self.controls = {_OLD_NAMES.get(name, name): i for name, i in numbers.items() if _CONTROL.fullmatch(name)}
        if missing := [name for name in _NEEDED if f"<|{name}|>" not in self.controls]:
            raise ValueError(f"it has no <|{missing[0]}|>")
        words = [token for token in added if not (token["special"] or _CONTROL.fullmatch(token["content"]))]
        not_text = {*self.controls.values(), *(token["id"] for token in added)}
        self.texts = {
            i: name.translate(_OTHER_BYTES).encode("latin-1") for name, i in vocab.items() if i not in not_text
        }
        self.texts |= {token["id"]: token["content"].encode() for token in words}
        self.special_tokens_set, self.eot_token = set(self.controls), self.controls["<|endoftext|>"]

        from tokenizers import Tokenizer

        # The library numbers added tokens afresh unless the model knows them.
        model = description["model"] | {"vocab": vocab | {token["content"]: token["id"] for token in words}}
        plain = {"added_tokens": words, "model": model, "post_processor": None, "truncation": None, "padding": None}
        plain["pre_tokenizer"] = description["pre_tokenizer"] | {"add_prefix_space": False}  # we write our own spaces
        tokenizer = Tokenizer.from_str(json.dumps(description | plain))
        # From tokenizers 1.0 on, only a compiled tokenizer encodes.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def encode_ordinary(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.encode(errors="replace").decode()).ids

    encode = encode_ordinary

    def encode_single_token(self, control: str) -> int:
        return self.controls[control]

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        return [self.texts.get(token, b"") for token in tokens]


def read_encoding(folder: Path, n_vocab: int) -> OwnEncoding | None:
    """None if the folder has no tokenizer."""
    path = next((folder / name for name in ("tokenizer.json", "vocab.json") if (folder / name).exists()), None)
    if not path:
        return None
    try:
        saved = json.loads(path.read_bytes())
        description = _in_first_format(saved) if path.name == "tokenizer.json" else _described(saved, folder)
        return OwnEncoding(description, n_vocab)
    except Exception as error:  # the tokenizers library raises plain Exception
        cause = (
            f"it has no {Path(error.filename).name} beside it" if isinstance(error, FileNotFoundError) else "damaged"
        )
        cause = str(error) if type(error) is ValueError else cause
        raise ModelError(f"{path}: this tokenizer cannot be used ({cause})") from error


def _in_first_format(description: dict[str, Any]) -> dict[str, Any]:
    """Convert a tokenizer.json of format 2, which tokenizers 1.0 saves, to format 1, which every release reads."""
    model = dict(description["model"])
    if not model.pop("byte_level", False):
        return description
    first = description["pre_tokenizer"]
    steps = first.get("pretokenizers", [first]) if first else []
    for step in steps:
        if step["type"] == "Split":
            step.setdefault("behavior", "Isolated")
            step.setdefault("invert", False)
            if isinstance(regex := step["pattern"].get("Regex"), dict):
                step["pattern"] = {"Regex": regex["pattern"]}
    return {
        "added_tokens": description["added_tokens"],
        "normalizer": description["normalizer"],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*steps, _BYTE_LEVEL | {"use_regex": False}]},
        "model": model,
    }


def _described(vocab: dict[str, int], folder: Path) -> dict[str, Any]:
    """The older files of a tokenizer, as a tokenizer.json."""
    merges = (folder / "merges.txt").read_text("utf-8").split("\n")
    extra = folder / "added_tokens.json"
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    added = json.loads(extra.read_bytes()) if extra.exists() else {}
    return {
        "added_tokens": [{"id": i, "content": content, **flags} for content, i in added.items()],
        "pre_tokenizer": _BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": [row for row in merges if row and row[:8] != "#version"]},
    }
