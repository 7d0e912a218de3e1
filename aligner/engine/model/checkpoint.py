"""Read a Whisper checkpoint, in openai-whisper's layout or Hugging Face's."""

import base64
import gzip
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import whisper
from safetensors.torch import load_file
from whisper.model import ModelDimensions

from aligner.engine.model.encoding import OwnEncoding, read_encoding
from aligner.engine.model.generation import alignment_heads, read_generation, tuned_language
from aligner.engine.model.locate import ALIASES, locate, read_config, weight_files
from aligner.engine.model.pickles import HoldsCode, read_pickled
from aligner.errors import ModelError

EMBEDDING, PROJECTION = "decoder.token_embedding.weight", "proj_out.weight"  # one matrix, unless tuning parted them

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
    again would overwrite in place, so whatever keeps them must copy them. `encoding` is the tokenizer that came
    with them, if any, and `language` the code of the one that they were tuned for.
    """

    dims: ModelDimensions
    weights: dict[str, torch.Tensor]
    heads: tuple[tuple[int, int], ...]
    official: str | None = None
    volatile: bool = False
    encoding: OwnEncoding | None = None
    language: str | None = None


def read_checkpoint(model: str) -> Checkpoint:
    path, official = locate(model)
    try:
        return _read_folder(path, official) if path.is_dir() else _read_pt(path, official)
    except ModelError:
        raise
    except HoldsCode as error:
        raise ModelError(
            f"{path}: it holds more than tensors ({error}), and loading that could run code; if you trust it, "
            "save its weights alone"
        ) from error
    except Exception as error:  # pickle and safetensors raise many kinds on a damaged or foreign file
        missing = isinstance(error, FileNotFoundError) and error.filename
        cause = f"it has no {Path(missing).name}" if missing else "damaged or foreign"
        raise ModelError(f"{path}: not a Whisper checkpoint ({cause})") from error


def _read_pt(path: Path, official: str | None) -> Checkpoint:
    saved = read_pickled(path)
    dims = ModelDimensions(**saved["dims"])
    heads: list[list[int]] = []
    if official:
        flags = np.frombuffer(gzip.decompress(base64.b85decode(whisper._ALIGNMENT_HEADS[official])), dtype=bool)
        if flags.size == dims.n_text_layer * dims.n_text_head:
            heads = np.argwhere(flags.reshape(dims.n_text_layer, -1)).tolist()
    # "large.pt" has meant each of three models in its time.
    known = None if official == "large" else ALIASES.get(official or "", official)
    return Checkpoint(dims, saved["model_state_dict"], tuple((layer, head) for layer, head in heads), known, True)


def _read_folder(folder: Path, official: str | None) -> Checkpoint:
    config = read_config(folder, folder)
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
    shards = weight_files(folder)
    pickled = shards[0].suffix != ".safetensors"
    for shard in shards:
        shard.stat()  # names the file in the error, which safetensors does not
        stored |= read_pickled(shard) if pickled else load_file(shard)
    weights = {renamed(name): tensor for name, tensor in stored.items()}
    if (projection := weights.pop(PROJECTION, None)) is not None:
        embedding = weights.setdefault(EMBEDDING, projection)
        if not config.get("tie_word_embeddings", True) and not torch.equal(embedding, projection):
            weights[PROJECTION] = projection

    generation = read_generation(folder)
    encoding = None if official else read_encoding(folder, dims.n_vocab)
    language = None if official else tuned_language(folder, generation, config, encoding)
    return Checkpoint(dims, weights, alignment_heads(generation, dims), official, pickled, encoding, language)


def renamed(name: str) -> str:
    """A weight's name in transformers, as openai-whisper has it."""
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
