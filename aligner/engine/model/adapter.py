"""Find a PEFT LoRA adapter, read it, and check that it is for the checkpoint at hand."""

import hashlib
import json
import logging
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from aligner.engine.model.checkpoint import EMBEDDING, PROJECTION, Checkpoint, renamed
from aligner.engine.model.hub import Repository
from aligner.engine.model.locate import official_name
from aligner.engine.model.pickles import read_pickled
from aligner.errors import ModelError, option

_log = logging.getLogger("aligner")
_CONFIG, _WEIGHTS = "adapter_config.json", ("adapter_model.safetensors", "adapter_model.bin")
_PART = re.compile(r"(.+)\.lora_(A\.weight|B\.weight|B\.bias|embedding_A|embedding_B)")
_PLAIN_STARTS = ("gaussian", "eva", "orthogonal", "mica", "nora")  # these leave the base weights as they are
_VARIANTS = {
    "use_dora": "DoRA",
    "use_qalora": "QA-LoRA",
    "use_bdlora": "block-diagonal LoRA",
    "alora_invocation_tokens": "activated LoRA",
    "arrow_config": "Arrow routing",
    "kasa_config": "KaSA",
    "monteclora_config": "MonteCLoRA",
    "layer_replication": "replicated layers",
    "target_parameters": "LoRA on bare parameters",
    "trainable_token_indices": "trainable tokens",
}


@dataclass(frozen=True)
class Update:
    """`scale * b @ a` is added to a weight, seen as [its first axis, the rest]."""

    b: Tensor
    a: Tensor
    scale: float


@dataclass(frozen=True)
class Adapter:
    """Tensors that take the place of the checkpoint's, and updates on top of either, under openai-whisper's names."""

    name: str
    replaced: dict[str, Tensor]
    updates: dict[str, Update]

    def touches(self, key: str) -> bool:
        return key in self.replaced or key in self.updates

    def fingerprint_on(self, base: str) -> str:
        """Identifies the merged model by what goes into it, so that the precision and the device play no part."""
        digest = hashlib.sha256(base.encode())
        parts = [(key, 1.0, [tensor]) for key, tensor in sorted(self.replaced.items())]
        parts += [(key, update.scale, [update.b, update.a]) for key, update in sorted(self.updates.items())]
        for key, scale, tensors in parts:
            digest.update(f"{key} {scale:.6g}".encode())
            for tensor in tensors:
                digest.update(tensor.float().contiguous().numpy().data)
        return digest.hexdigest()[:16]


def read_adapter(name: str, checkpoint: Checkpoint, model: str) -> Adapter:
    """`model` is what the user calls the checkpoint."""
    folder = _locate(name)
    config = _read_config(folder / _CONFIG)
    _check_kind(config, folder / _CONFIG)
    base = str(config.get("base_model_name_or_path") or "")
    theirs = official_name(base)
    if theirs and checkpoint.official and theirs != checkpoint.official:
        raise ModelError(f"{folder / _CONFIG}: the adapter is for {base}, not {model}; pass {option('model', theirs)}")

    file, stored = _read_tensors(folder)
    try:
        adapter = _assemble(name, stored, config)
    except _Unusable as error:
        raise ModelError(f"{file}: {error}") from None
    if misfit := _misfit(adapter, checkpoint):
        advice = f"; it was made for {base}" if base else ""
        raise ModelError(f"{file}: the adapter is for another model than {model} ({misfit}){advice}")
    if base and not (theirs and checkpoint.official) and Path(base).name != Path(model).name:
        _log.warning(f"{name} was made for {base}; it fits {model}, but is only right if that has the same weights")
    return adapter


class _Unusable(Exception):
    """What is wrong with an adapter's tensors."""


def _locate(name: str) -> Path:
    path = Path(name).expanduser()
    if os.path.isdir(path):  # unlike Path's, these say no to a name that is too long or closed to us
        return path
    if os.path.exists(path):
        raise ModelError(f"{path}: an adapter is a folder; give the one that holds {_CONFIG}")
    repository = Repository.named(name, "adapter")
    if not repository or os.path.exists(Path(repository.id).parent):
        raise ModelError(f"{name}: no such folder; an adapter is a folder that peft saved, or a Hugging Face name")
    if (config := repository.cached(_CONFIG)) and any(map(repository.cached, _WEIGHTS)):
        return config.parent
    listed = repository.files()
    if _CONFIG not in listed:
        hint = f"; a whole model goes to {option('model')}" * ("config.json" in listed)
        raise ModelError(f"{name}: not a PEFT adapter (it has no {_CONFIG}){hint}")
    folder = repository.download(_CONFIG).parent
    if weights := next((file for file in _WEIGHTS if file in listed), None):
        repository.at_commit_of(folder).download(weights)
    return folder


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        hint = f"; a whole model goes to {option('model')}" * path.with_name("config.json").exists()
        if inside := sorted(path.parent.glob(f"*/{_CONFIG}"), key=lambda one: (len(str(one)), one)):  # as Trainer saves
            hint = f"; give a folder inside it, such as {inside[-1].parent}"
        raise ModelError(f"{path.parent}: not a PEFT adapter (it has no {_CONFIG}){hint}") from None
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise ModelError(f"{path}: damaged (it is not JSON)") from error
    if not isinstance(config, dict) or "peft_type" not in config:
        raise ModelError(f"{path}: damaged (it has no peft_type)")
    return config


def _check_kind(config: dict[str, Any], path: Path) -> None:
    way_round = f"save peft's merge_and_unload() of it and pass that as {option('model')}"
    if config["peft_type"] != "LORA":
        kind = config["peft_type"]
        raise ModelError(f"{path}: only LoRA adapters are supported, and this is {kind}; if peft can, {way_round}")
    for setting, variant in _VARIANTS.items():
        if config.get(setting):
            raise ModelError(f"{path}: it uses {variant} ({setting}), which is not supported; {way_round}")
    start = config.get("init_lora_weights", True)
    if isinstance(start, str) and start.lower() not in _PLAIN_STARTS:
        raise ModelError(
            f"{path}: init_lora_weights={start!r} is not supported, since it changes the base weights; {way_round}"
        )


def _read_tensors(folder: Path) -> tuple[Path, dict[str, Tensor]]:
    file = next((folder / name for name in _WEIGHTS if os.path.exists(folder / name)), None)
    if not file:
        raise ModelError(f"{folder}: it has no {' or '.join(_WEIGHTS)}")
    try:
        stored = read_pickled(file) if file.suffix == ".bin" else load_file(file)
        # Copies, so that training may go on writing the file.
        return file, {key.removeprefix("base_model.model."): value.detach().clone() for key, value in stored.items()}
    except Exception as error:  # pickle and safetensors raise many kinds on a damaged or foreign file
        raise ModelError(f"{file}: damaged" + ", or it holds more than tensors" * (file.suffix == ".bin")) from error


def _assemble(name: str, stored: dict[str, Tensor], config: dict[str, Any]) -> Adapter:
    if not stored:
        raise _Unusable("it holds no tensors")
    replaced: dict[str, Tensor] = {}
    modules: dict[str, dict[str, Tensor]] = {}
    for key, tensor in stored.items():
        if not tensor.is_floating_point() or not tensor.float().isfinite().all():
            raise _Unusable(f"damaged ({key} is not all finite floats)")
        if found := _PART.fullmatch(key):
            modules.setdefault(found[1], {})[found[2]] = tensor
        elif "lora_" in key:
            raise _Unusable(f"{key} is not part of a plain LoRA adapter")
        # A saved module is also there under its plain name, and the original beside it is not used.
        elif not re.search(r"\.(original_module|modules_to_save)\.", key):
            replaced[renamed(key.replace(".base_layer.", "."))] = tensor

    updates = {}
    for module, parts in modules.items():
        bias = parts.pop("B.bias", None)
        update = updates[renamed(f"{module}.weight")] = _update(module, parts, config)
        if bias is not None:
            updates[renamed(f"{module}.bias")] = Update(bias.float().reshape(-1, 1), torch.ones(1, 1), update.scale)
    return Adapter(name, replaced, updates)


def _update(module: str, parts: dict[str, Tensor], config: dict[str, Any]) -> Update:
    if any(tensor.ndim < 2 for tensor in parts.values()):
        raise _Unusable(f"damaged (a factor of {module} is not a matrix)")
    if parts.keys() == {"A.weight", "B.weight"}:
        b, a = parts["B.weight"].flatten(1), parts["A.weight"].flatten(1)
    elif parts.keys() == {"embedding_A", "embedding_B"}:
        b, a = parts["embedding_A"].flatten(1).T, parts["embedding_B"].flatten(1).T
    else:
        raise _Unusable(f"damaged ({module} lacks one of its two factors)")
    try:
        rank = _setting(module, config.get("rank_pattern"), config.get("r", 8))
        alpha = _setting(module, config.get("alpha_pattern"), config.get("lora_alpha", 8))
        scale = alpha / (math.sqrt(rank) if config.get("use_rslora") else rank)
    except (AttributeError, TypeError, ValueError, ArithmeticError, re.error):
        scale = math.nan
    if not math.isfinite(scale):
        raise _Unusable(f"{_CONFIG} gives no usable r and lora_alpha for {module}")
    if not b.shape[1] == len(a) == rank:
        raise _Unusable(f"{module} has factors of rank {b.shape[1]} and {len(a)}, but {_CONFIG} says {rank}")
    return Update(b.float(), a.float(), scale)


def _setting(module: str, patterns: dict[str, float] | None, default: float) -> float:
    """As in peft, the first pattern that matches whole parts at the end of the module's name counts."""
    return next((value for key, value in (patterns or {}).items() if re.match(rf"(.*\.)?({key})$", module)), default)


def _misfit(adapter: Adapter, checkpoint: Checkpoint) -> str | None:
    for key in sorted(adapter.replaced.keys() | adapter.updates.keys()):
        if (weight := checkpoint.weights.get(EMBEDDING if key == PROJECTION else key)) is None:
            return f"the model has no {key}"
        if key in adapter.replaced and adapter.replaced[key].shape != weight.shape:
            return f"its {key} is {_shown(adapter.replaced[key].shape)}, not {_shown(weight.shape)}"
        if (update := adapter.updates.get(key)) and (
            (shape := (len(update.b), update.a.shape[1])) != (len(weight), weight[0].numel())
        ):
            return f"its {key} is {_shown(shape)}, not {_shown(weight.shape)}"
    return None


def _shown(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
