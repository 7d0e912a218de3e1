"""Find a Whisper checkpoint and read it, in openai-whisper's layout or Hugging Face's."""

import base64
import gzip
import json
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import whisper
from safetensors.torch import load_file
from whisper.model import ModelDimensions

from aligner.errors import ModelError

_ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}
_HUB_FILES = ["config.json", "generation_config.json", "model*.safetensors"]
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_RENAMES = (
    (r"^model\.", ""),
    (r"\.layers\.", ".blocks."),
    (r"\.fc1\.", ".mlp.0."),
    (r"\.fc2\.", ".mlp.2."),
    (r"\.final_layer_norm\.", ".mlp_ln."),
    (r"\.self_attn", ".attn"),
    (r"\.encoder_attn", ".cross_attn"),
    (r"attn_layer_norm", "attn_ln"),
    (r"\.q_proj\.", ".query."),
    (r"\.k_proj\.", ".key."),
    (r"\.v_proj\.", ".value."),
    (r"\.out_proj\.", ".out."),
    (r"^encoder\.layer_norm", "encoder.ln_post"),
    (r"^decoder\.layer_norm", "decoder.ln"),
    (r"embed_tokens", "token_embedding"),
    (r"embed_positions\.weight", "positional_embedding"),
)


@dataclass(frozen=True)
class Checkpoint:
    """Weights under openai-whisper's names. `heads` are the (layer, head) pairs known to follow time, if any.

    `official` is the published model that it is known to be. If `volatile`, the weights map a file that saving
    again would overwrite in place, so whatever keeps them must copy them.
    """

    dims: ModelDimensions
    weights: dict[str, torch.Tensor]
    heads: tuple[tuple[int, int], ...]
    official: str | None = None
    volatile: bool = False


def read_checkpoint(model: str) -> Checkpoint:
    path, official = _locate(model)
    if os.path.exists(path / "adapter_config.json") and not os.path.exists(path / "config.json"):
        raise ModelError(f"{path}: this is an adapter; give it as --adapter, and its base as --model")
    try:
        return _read_folder(path, official) if path.is_dir() else _read_pt(path, official)
    except Exception as error:  # torch.load and safetensors raise many kinds on a damaged or foreign file
        cause = f"it has no {Path(error.filename).name}" if getattr(error, "filename", None) else "damaged or foreign"  # type: ignore[attr-defined]
        raise ModelError(f"{path}: not a Whisper checkpoint ({cause})") from error


def official_name(repository: str) -> str | None:
    """openai-whisper's name for one of OpenAI's repositories on the hub."""
    found = re.fullmatch(r"openai/whisper-(.+)", repository.lower())
    name = found and ("large-v1" if found[1] == "large" else found[1])
    return name if name in whisper.available_models() else None


def _locate(model: str) -> tuple[Path, str | None]:
    """Where the weights are, and the name of the official model that they are, if known."""
    name = _ALIASES.get(model, model)
    if name in whisper.available_models():
        cached = Path(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache")) / "whisper" / f"{name}.pt"
        return (cached if cached.is_file() else _from_hub("openai/whisper-" + name.removesuffix("-v1"))), name
    path = Path(model).expanduser()
    if path.exists():
        return path, path.stem if path.is_file() and path.stem in whisper.available_models() else None
    if HUB_NAME.fullmatch(model) and path.suffix != ".pt" and not path.parent.exists():
        return _from_hub(model), official_name(model)
    raise ModelError(
        f"unknown model {model!r}: give tiny, base, small, medium, turbo or large, "
        "a Hugging Face name, a .pt file or a Hugging Face folder"
    )


def _from_hub(repository: str) -> Path:
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(repository, file) for file in ("config.json", "model.safetensors")]
    if all(isinstance(file, str) for file in cached):
        return Path(str(cached[0])).parent
    try:
        try:
            hub.hf_hub_download(repository, "config.json")
            for file in ("generation_config.json", "model.safetensors"):
                path = Path(hub.hf_hub_download(repository, file)).parent
        except hub.errors.EntryNotFoundError:  # sharded weights, or a fine-tune that lists no heads
            path = Path(hub.snapshot_download(repository, allow_patterns=_HUB_FILES, ignore_patterns="*fp32*"))
        if not any(path.glob("model*.safetensors")):
            raise FileNotFoundError(repository)
    except Exception as error:  # the kinds depend on the HTTP client that the hub library uses
        raise ModelError(
            f"{repository}: the weights are not on this machine and could not be downloaded. Check the name and the "
            f"connection, or run `hf download {repository} --local-dir FOLDER` elsewhere and pass --model FOLDER"
        ) from error
    return path


def _read_pt(path: Path, official: str | None) -> Checkpoint:
    saved = _unpickle(path)
    dims = ModelDimensions(**saved["dims"])
    heads: list[list[int]] = []
    if official:
        flags = np.frombuffer(gzip.decompress(base64.b85decode(whisper._ALIGNMENT_HEADS[official])), dtype=bool)
        if flags.size == dims.n_text_layer * dims.n_text_head:
            heads = np.argwhere(flags.reshape(dims.n_text_layer, -1)).tolist()
    # "large.pt" has meant each of three models in its time.
    known = None if official == "large" else _ALIASES.get(official or "", official)
    return Checkpoint(dims, saved["model_state_dict"], tuple((layer, head) for layer, head in heads), known, True)


def _unpickle(path: Path) -> dict[str, Any]:
    """Mapped where the format allows, so that a float32 file is never in memory as a whole."""
    return torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))


def _read_folder(folder: Path, official: str | None) -> Checkpoint:
    config = json.loads((folder / "config.json").read_text("utf-8"))
    dims = ModelDimensions(
        n_mels=config["num_mel_bins"],
        n_audio_ctx=config["max_source_positions"],
        n_audio_state=config["d_model"],
        n_audio_head=config["encoder_attention_heads"],
        n_audio_layer=config["encoder_layers"],
        n_vocab=config["vocab_size"],
        n_text_ctx=config["max_target_positions"],
        n_text_state=config["d_model"],
        n_text_head=config["decoder_attention_heads"],
        n_text_layer=config["decoder_layers"],
    )
    stored: dict[str, torch.Tensor] = {}
    shards = sorted(folder.glob("model-*.safetensors")) or [folder / "model.safetensors"]
    legacy = folder / "pytorch_model.bin"
    if pickled := not shards[0].exists() and legacy.exists():
        stored = _unpickle(legacy)
    else:
        for shard in shards:
            shard.stat()  # names the file in the error, which safetensors does not
            stored |= load_file(shard)
    stored.pop("proj_out.weight", None)  # the token embedding again

    generation = folder / "generation_config.json"
    heads = json.loads(generation.read_text("utf-8")).get("alignment_heads") if generation.exists() else None
    # A distilled model often inherits its teacher's list, which names layers that it lacks.
    if not heads or any(layer >= dims.n_text_layer or head >= dims.n_text_head for layer, head in heads):
        heads = []
    weights = {renamed(name): tensor for name, tensor in stored.items()}
    return Checkpoint(dims, weights, tuple((layer, head) for layer, head in heads), official, pickled)


def renamed(name: str) -> str:
    """A weight's name in transformers, as openai-whisper has it."""
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
