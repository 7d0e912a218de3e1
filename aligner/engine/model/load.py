"""A Whisper model on a device, ready to run."""

import hashlib
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from whisper.model import AudioEncoder, ModelDimensions, TextDecoder

from aligner.engine.model.adapter import Adapter, read_adapter
from aligner.engine.model.checkpoint import EMBEDDING, PROJECTION, Checkpoint, read_checkpoint
from aligner.engine.model.int16.linear import Int16Linear
from aligner.engine.model.quantised import Fp8Linear, Int7Linear, Int8Linear
from aligner.engine.model.vocabulary import N_TOKENS, Vocabulary, vocabulary_of
from aligner.engine.model.weights import place_weights
from aligner.errors import ModelError, option

_log = logging.getLogger("aligner")
_PRECISIONS = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_BFLOAT16, _INT8 = ("avx512_bf16", "amx_bf16"), ("avx512_vnni",)  # without such units, neither gains much on float32
_WIDEST_TRIED_IN_INT8 = 768
_DEEPEST_HEARD_IN_PARTS = 12  # encoder layers


@dataclass(frozen=True, eq=False)
class Model:
    """A loaded Whisper, which threads may share. `heads` are the (layer, head) pairs of Whisper's own timing.

    With an `adapter`, `fingerprint` identifies the merged model and `base_fingerprint` the model without it.
    """

    name: str
    dims: ModelDimensions
    encoder: AudioEncoder
    decoder: TextDecoder
    heads: tuple[tuple[int, int], ...]
    fingerprint: str
    vocabulary: Vocabulary
    device: torch.device
    dtype: torch.dtype
    adapter: str | None = None
    base_fingerprint: str | None = None
    narrow_weights: str | None = None  # "fp8", "int8" or "int16", if linear layers hold theirs so
    to_logits: nn.Module | None = None  # if it is not the product with the token embedding itself

    @property
    def can_share_batches(self) -> bool:
        """A CPU's narrow products magnify what a batch's shape changes, enough to move a hard recording's words."""
        return self.device.type != "cpu" or self.precision == "float32"

    @property
    def hears_language_in_parts(self) -> bool:
        """Whether a few frames of an encoding, or one with little padding, tell the language. `turbo`'s say English."""
        return self.dims.n_audio_layer <= _DEEPEST_HEARD_IN_PARTS

    @property
    def precision(self) -> str:
        return self.narrow_weights or str(self.dtype).removeprefix("torch.")

    @property
    def title(self) -> str:
        return f"{self.name} with {self.adapter}" if self.adapter else self.name


def load_model(name: str, device: torch.device, precision: str = "auto", adapter: str | None = None) -> Model:
    fastest = torch.float16 if device.type == "cuda" else torch.bfloat16 if _cpu_has(_BFLOAT16) else torch.float32
    dtypes = {"auto": fastest, **_PRECISIONS, "fp8": fastest, "int8": torch.float32, "int16": torch.float32}
    if precision not in dtypes:
        raise ModelError(f"unknown precision {precision!r}: give {', '.join(dtypes)}")
    if precision in ("int8", "int16") and device.type != "cpu":
        cpu, fp8 = option("device", "cpu"), option("precision", "fp8")
        raise ModelError(f"{precision} is for a CPU: use {cpu}, or {fp8} to hold a GPU's weights in 8 bits")
    checkpoint = read_checkpoint(name)
    if checkpoint.dims.n_vocab < N_TOKENS and not checkpoint.encoding:
        raise ModelError(f"{name}: its vocabulary is not Whisper's, and it has no tokenizer.json")
    tuning = None if adapter is None else read_adapter(adapter, checkpoint, name)
    model = build_model(name, checkpoint, device, dtypes[precision], fp8=precision == "fp8", adapter=tuning)
    if precision == "auto" and fastest == torch.float32:
        precision = _fastest_without_bfloat16(model.dims)
    if precision == "int16":
        return _in_int16(model)
    if precision == "int8":
        _replace_linears(model.encoder, Int7Linear if _cpu_has(("avx2",)) and not _cpu_has(_INT8) else Int8Linear)
        return replace(model, narrow_weights="int8")
    if device.type == "cuda" and precision != "fp8":
        join_projections(model)
    return model


def join_projections(model: Model) -> None:
    """Let one product give a layer's queries, keys and values: a GPU waits for each launch. No weight is held twice."""
    for block in (*model.encoder.blocks, *model.decoder.blocks):
        query, key, value = layers = block.attn.query, block.attn.key, block.attn.value
        weight = torch.cat([layer.weight for layer in layers])
        block.attn.joined = weight, torch.cat([query.bias, key.weight.new_zeros(key.out_features), value.bias])
        for layer, own in zip(layers, weight.chunk(3), strict=True):
            layer.weight.data = own


def _fastest_without_bfloat16(dims: ModelDimensions) -> str:
    if _cpu_has(_INT8) and dims.n_audio_state <= _WIDEST_TRIED_IN_INT8:
        return "int8"
    return "int16" if _cpu_has(("avx2",)) and not _cpu_has(("avx512_f",)) else "float32"


def _in_int16(model: Model) -> Model:
    """Have a float32 model's products run in 16-bit integers."""
    attentions = [block.cross_attn for block in model.decoder.blocks]
    read_bare = {layer for attention in attentions for layer in (attention.key, attention.value)}

    def in_int16(layer: nn.Linear) -> Int16Linear:
        rounded = Int16Linear(layer.weight, layer.bias)
        if layer in read_bare:  # a `BareMemory` multiplies by these itself
            rounded.weight, rounded.bias = layer.weight, layer.bias
        return rounded

    for convolution in (model.encoder.conv1, model.encoder.conv2):
        convolution.product = Int16Linear(convolution.weight.mT.flatten(1), convolution.bias)
    _replace_linears(model.encoder, in_int16)
    _replace_linears(model.decoder, in_int16)
    to_logits = Int16Linear(model.decoder.token_embedding.weight[: model.vocabulary.n_tokens])
    return replace(model, narrow_weights="int16", to_logits=to_logits)


def build_model(
    name: str,
    checkpoint: Checkpoint,
    device: torch.device,
    dtype: torch.dtype,
    *,
    fp8: bool = False,
    adapter: Adapter | None = None,
) -> Model:
    """With `fp8`, the linear layers' weights are float8, and `dtype` is that of everything else."""
    d = checkpoint.dims
    with _SkipInitialisation():
        encoder = AudioEncoder(d.n_mels, d.n_audio_ctx, d.n_audio_state, d.n_audio_head, d.n_audio_layer)
        decoder = TextDecoder(d.n_vocab, d.n_text_ctx, d.n_text_state, d.n_text_head, d.n_text_layer)
    network = nn.ModuleDict({"encoder": encoder, "decoder": decoder})
    if fp8:
        _replace_linears(network, Fp8Linear)
    weights = place_weights(checkpoint, adapter, device, dtype, network.state_dict())
    projection = weights.pop(PROJECTION, None)
    try:
        network.requires_grad_(False).load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ModelError(f"{name}: its weights do not fit Whisper's architecture") from error
    if projection is not None:
        decoder.token_embedding = _UntiedEmbedding(weights[EMBEDDING], projection)
    upper_half = tuple((i, j) for i in range(d.n_text_layer // 2, d.n_text_layer) for j in range(d.n_text_head))
    heads, identity = checkpoint.heads or upper_half, fingerprint(checkpoint.weights)
    vocabulary = vocabulary_of(d.n_vocab, checkpoint.encoding, checkpoint.language)
    model = Model(
        name, d, encoder, decoder, heads, identity, vocabulary, device, dtype, narrow_weights="fp8" if fp8 else None
    )
    if adapter:
        return replace(
            model, adapter=adapter.name, fingerprint=adapter.fingerprint_on(identity), base_fingerprint=identity
        )
    return model


def fingerprint(weights: dict[str, torch.Tensor]) -> str:
    """Identifies weights whatever their file format, from an even sample of every learned tensor in float16."""
    digest = hashlib.sha256()
    for key in sorted(weights.keys() - {"encoder.positional_embedding"}):
        values = weights[key].flatten()
        digest.update(key.encode() + values[:: (len(values) // 256) | 1].half().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def pick_device(name: str) -> torch.device:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", name):
        raise ModelError(f"unknown device {name!r}: give auto, cpu, cuda or cuda:N")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    way_round = f"use {option('device', 'cpu')}"
    if not torch.cuda.is_available():
        raise ModelError(f"device {name}: PyTorch {torch.__version__} finds no CUDA GPU here; {way_round}")
    number = name.partition(":")[2]
    if number and int(number) >= torch.cuda.device_count():
        raise ModelError(f"device {name}: the GPUs here are numbered 0 to {torch.cuda.device_count() - 1}")
    try:
        # PyTorch also lists GPUs that are too old for its build, full, or held by another process.
        return torch.ones(1, device=f"cuda:{int(number)}" if number else "cuda").add_(1).device
    except RuntimeError as error:
        problem = f"PyTorch {torch.__version__} cannot use the GPU ({str(error).strip().splitlines()[0]})"
        if name != "auto":
            raise ModelError(f"device {name}: {problem}; {way_round}") from error
        _log.warning(f"{problem}, so the CPU does the work")
        return torch.device("cpu")


def _cpu_has(units: tuple[str, ...]) -> bool:
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(map(capabilities.get, units))


def _replace_linears(network: nn.Module, kind: Callable[[nn.Linear], nn.Module]) -> None:
    for parent in [module for module in network.modules() if not isinstance(module, nn.Linear)]:
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, kind(child))


class _UntiedEmbedding(nn.Module):
    """Looks tokens up in one matrix, and offers another as the `weight` from which Whisper makes its logits."""

    def __init__(self, table: Tensor, projection: Tensor) -> None:
        super().__init__()
        self.table, self.weight = nn.Parameter(table, False), nn.Parameter(projection, False)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.table)


class _SkipInitialisation(torch.overrides.TorchFunctionMode):
    """Gives new layers' weights no memory and no values, in this thread alone: the checkpoint will replace them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return None
        if func is torch.empty and "device" in (kwargs or {}):  # as torch's own layers call it
            kwargs = kwargs | {"device": "meta"}
        return func(*args, **(kwargs or {}))
