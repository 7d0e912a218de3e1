"""What a Hugging Face folder says about how to run its model: the heads that follow time, and the language."""

import json
import logging
from pathlib import Path
from typing import Any

from whisper.model import ModelDimensions

from aligner.engine.model.encoding import OwnEncoding
from aligner.engine.model.vocabulary import LanguageError, language_code, vocabulary_of
from aligner.errors import ModelError

_log = logging.getLogger("aligner")
_GENERATION = "generation_config.json"
_OPENAI_ENGLISH = 50_259  # OpenAI's config.json forces this token, also for its multilingual models


def read_generation(folder: Path) -> dict[str, Any]:
    """Read the folder's generation_config.json. It is empty if there is none."""
    try:
        return {**json.loads((folder / _GENERATION).read_bytes())}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise ModelError(f"{folder / _GENERATION}: damaged (it is not a JSON object)") from error


def alignment_heads(generation: dict[str, Any], dims: ModelDimensions) -> tuple[tuple[int, int], ...]:
    """List the (layer, head) pairs that are said to follow time."""
    heads = tuple((layer, head) for layer, head in generation.get("alignment_heads") or ())
    # A distilled model often inherits its teacher's list, which names layers that it lacks.
    if any(layer >= dims.n_text_layer or head >= dims.n_text_head for layer, head in heads):
        return ()
    return heads


def tuned_language(
    folder: Path, generation: dict[str, Any], config: dict[str, Any], encoding: OwnEncoding | None
) -> str | None:
    """Give the code of the language that transformers would prompt the model with, or None if it would detect one."""
    stated = generation.get("language") or _forced_token(generation, config)
    if stated is None:
        return None
    vocabulary = vocabulary_of(config["vocab_size"], encoding)
    if not vocabulary.multilingual:
        return None
    if isinstance(stated, int):
        return next((code for code, token in vocabulary.languages.items() if token == stated), None)
    try:
        names = stated if isinstance(stated, list) else [stated]  # a list has one for each recording of a batch
        codes = {vocabulary.own_code(language_code(str(name).strip("<|>")), str(folder)) for name in names}
    except LanguageError:
        _log.warning(f"{folder / _GENERATION}: {stated!r} is none of the model's languages, so one is detected")
        return None
    return codes.pop() if len(codes) == 1 else None


def _forced_token(generation: dict[str, Any], config: dict[str, Any]) -> int | None:
    """Find the language's token in `forced_decoder_ids`, the older setting, which a `task` overrules."""
    if generation.get("task"):
        return None
    own = generation.get("forced_decoder_ids")
    token = dict(own or config.get("forced_decoder_ids") or ()).get(1)
    is_from_config = not own or generation.get("_from_model_config")
    if is_from_config and token == _OPENAI_ENGLISH:
        return None  # it was inherited, and says nothing of what the model was tuned on
    return token
