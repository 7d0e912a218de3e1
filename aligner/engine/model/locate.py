"""From a model's name to its files on this machine."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import whisper

from aligner.engine.model.hub import Repository
from aligner.errors import ModelError, option

ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}

_CONFIG, _GENERATION = "config.json", "generation_config.json"
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_TOKENIZERS = (("tokenizer.json",), ("vocab.json", "merges.txt", "added_tokens.json"))
_ORIGINAL = "give the Whisper model that it was converted from, such as base or openai/whisper-base"
_OTHER_KINDS = {
    r"adapter_config\.json": "this is an adapter; give it as {adapter}, and its base as {model}",
    r"model\.bin": f"this is a CTranslate2 model, for faster-whisper, and not PyTorch's weights; {_ORIGINAL}",
    r"ggml.*\.bin|.*\.gguf": f"this is a GGML model, for whisper.cpp, and not PyTorch's weights; {_ORIGINAL}",
    r".*\.onnx": f"this is an ONNX model, and not PyTorch's weights; {_ORIGINAL}",
    r"weights\.(npz|safetensors)": f"this is an MLX model, and not PyTorch's weights; {_ORIGINAL}",
}


def locate(model: str) -> tuple[Path, str | None]:
    """A .pt file or a Hugging Face folder, and the name of the official model that it is, if known."""
    name, at, revision = model.partition("@")
    name, path = ALIASES.get(name, name), Path(os.path.expanduser(model))
    published = name in whisper.available_models()
    if published and not at:
        if (cached := _checkpoint_of(name)).is_file():
            return cached, name
    elif os.path.isdir(path):
        _refuse_other_kinds(path, [file.name for file in path.glob("*")])
        return path, None
    elif os.path.exists(path):
        return path, path.stem if path.stem in whisper.available_models() else None
    repository = Repository.named(f"openai/whisper-{name.removesuffix('-v1')}{at}{revision}" if published else model)
    if repository and (published or not (path.suffix == ".pt" or os.path.exists(Path(name).parent))):
        official = official_name(repository.id)
        return _snapshot(replace(repository, timers=_timers_of(official))), official
    raise ModelError(
        f"unknown model {model!r}: give tiny, base, small, medium, turbo or large, "
        "a Hugging Face name, a .pt file or a Hugging Face folder"
    )


def is_downloaded(published: str) -> bool:
    """Tell whether one of OpenAI's models is in openai-whisper's cache or in Hugging Face's."""
    name = ALIASES.get(published, published)
    return _checkpoint_of(name).is_file() or _is_whole(Repository(f"openai/whisper-{name}").cached(_CONFIG))


def _checkpoint_of(name: str) -> Path:
    return Path(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache")) / "whisper" / f"{name}.pt"


def _is_whole(config: Path | None) -> bool:
    return config is not None and all(file.exists() for file in weight_files(config.parent))


def official_name(repository: str) -> str | None:
    """openai-whisper's name for one of OpenAI's repositories on the hub."""
    found = re.fullmatch(r"openai/whisper-(.+)", repository.lower())
    name = found and ("large-v1" if found[1] == "large" else found[1])
    return name if name in whisper.available_models() else None


def weight_files(folder: Path) -> list[Path]:
    """The files that hold a Hugging Face folder's weights, whether or not they are there."""
    first = next((folder / name for name in _WEIGHTS if (folder / name).exists()), None)
    if not first:
        return sorted(folder.glob("model-*.safetensors")) or [folder / _WEIGHTS[0]]
    if first.suffix != ".json":
        return [first]
    try:
        shards = sorted(set(json.loads(first.read_bytes())["weight_map"].values()))
        if shards and all(Path(shard).name == shard for shard in shards):
            return [folder / shard for shard in shards]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ModelError(f"{first}: damaged (it does not list the files beside it that hold the weights)")


def read_config(folder: Path, name: object) -> dict:
    """`name` is what an error calls the model."""
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        kind = config.get("model_type", "whisper")
    except FileNotFoundError:
        raise ModelError(f"{name}: not a Whisper checkpoint (it has no {_CONFIG})") from None
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(f"{name}: not a Whisper checkpoint (its {_CONFIG} cannot be read)") from error
    if kind != "whisper":
        raise ModelError(f"{name}: this is a {kind} model, and not a Whisper checkpoint")
    return config


def _timers_of(official: str | None) -> tuple[str, ...]:
    """List the repositories that may have to time a model's words. A fine-tune's size is not known from its name."""
    if official in ("tiny", "base", "small", "large-v3-turbo"):
        return ()
    if official is None:
        return ("openai/whisper-base", "openai/whisper-small")
    return ("openai/whisper-base",) if official in ("tiny.en", "base.en") else ("openai/whisper-small",)


def _snapshot(repository: Repository) -> Path:
    """The cache's folder for the repository, with the one form of the weights that will be read."""
    official = official_name(repository.id)
    config = repository.cached(_CONFIG)
    if config and _is_whole(config):
        if not (official or any(config.with_name(files[0]).exists() for files in _TOKENIZERS)):
            with suppress(ModelError):  # another program fetched the weights alone, and we may be offline
                pinned = repository.at_commit_of(config.parent)
                _download_settings(pinned, pinned.files())
        return config.parent

    # Mirrors of the Hub do not all list files, and OpenAI's are known.
    listed = [_CONFIG, _GENERATION, _WEIGHTS[0]] if official and not repository.revision else repository.files()
    _refuse_other_kinds(repository, listed)
    weights = next((name for name in _WEIGHTS if name in listed), None)
    if _CONFIG not in listed or not weights:
        missing = f"{_WEIGHTS[0]} or {_WEIGHTS[2]}" if _CONFIG in listed else _CONFIG
        raise ModelError(f"{repository}: not a Whisper checkpoint (it has no {missing})")
    folder = repository.download(_CONFIG).parent
    read_config(folder, repository)
    pinned = repository.at_commit_of(folder)
    _download_settings(pinned, listed)
    pinned.download(weights)  # last, so that whole weights in the cache mean a whole model
    for shard in weight_files(folder):
        pinned.download(shard.name)
    return folder


def _download_settings(repository: Repository, listed: Collection[str]) -> None:
    """Download the generation settings, and a fine-tune's tokenizer."""
    if _GENERATION in listed:
        repository.download(_GENERATION)
    if official_name(repository.id):
        return
    for name in reversed(next((files for files in _TOKENIZERS if files[0] in listed), ())):
        if name in listed:
            repository.download(name)


def _refuse_other_kinds(name: object, files: Collection[str]) -> None:
    if _CONFIG in files and any(weights in files for weights in _WEIGHTS):
        return
    for pattern, problem in _OTHER_KINDS.items():
        if any(re.fullmatch(pattern, file) for file in files):
            raise ModelError(f"{name}: {problem.format(adapter=option('adapter'), model=option('model'))}")
