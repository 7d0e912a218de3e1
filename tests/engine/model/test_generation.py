"""The language that a fine-tune's settings name."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file

from aligner import Aligner, AlignerError
from aligner.engine.model.checkpoint import read_checkpoint

pytestmark = pytest.mark.model

ENGLISH, GERMAN, TRANSCRIBE = 50_259, 50_261, 50_359


def published(name):
    return Path(hf_hub_download("openai/whisper-tiny", name))


def forcing(token):
    return {"forced_decoder_ids": [[1, token], [2, TRANSCRIBE]]}


@pytest.fixture
def language_of(tmp_path):
    """Reads a folder with OpenAI's config.json, changed by `config`, and no weights to speak of."""

    def read(generation, **config):
        save_file({"model.encoder.conv1.bias": torch.ones(1)}, tmp_path / "model.safetensors")
        (tmp_path / "config.json").write_text(json.dumps(json.loads(published("config.json").read_bytes()) | config))
        if generation is not None:
            (tmp_path / "generation_config.json").write_text(json.dumps(generation), "utf-8-sig")
        return read_checkpoint(str(tmp_path)).language

    return read


@pytest.mark.parametrize(
    ("generation", "config", "language"),
    [
        *(({"language": name}, {}, "de") for name in ("de", "german", "German", "<|de|>", ["de", "german"])),
        ({"language": "<|en|>"}, {}, "en"),
        ({"language": "cantonese"}, {}, "zh"),
        ({"language": "fr", **forcing(GERMAN)}, {}, "fr"),
        ({"language": None, **forcing(GERMAN)}, {}, "de"),
        (forcing(ENGLISH), {}, "en"),
        ({"forced_decoder_ids": None}, forcing(GERMAN), "de"),
        (None, forcing(GERMAN), "de"),
        # In these, transformers detects the language.
        (forcing(None), forcing(GERMAN), None),
        ({"task": "transcribe", **forcing(GERMAN)}, {}, None),
        ({}, {"forced_decoder_ids": None}, None),
        # In these, English is only what OpenAI's config.json has left behind.
        (None, forcing(ENGLISH), None),
        ({"_from_model_config": True, **forcing(ENGLISH)}, {}, None),
        # And these name no one language that a prompt could hold.
        ({"language": ["de", "fr"]}, {}, None),
        (forcing(TRANSCRIBE), {}, None),
        ({"language": "de"}, {"vocab_size": 51_864}, None),
    ],
)
def test_the_settings_are_read_in_the_order_of_transformers(language_of, generation, config, language):
    assert language_of(generation, **config) == language


def test_openais_own_settings_leave_the_language_to_be_detected(language_of):
    assert language_of(json.loads(published("generation_config.json").read_bytes())) is None
    assert read_checkpoint("tiny").language is None


def test_a_forced_token_is_looked_up_in_the_models_own_tokenizer(language_of, tmp_path):
    shutil.copy(published("tokenizer.json"), path := tmp_path / "tokenizer.json")
    swapped = path.read_text("utf-8").replace("<|de|>", "<|?|>").replace("<|fr|>", "<|de|>").replace("<|?|>", "<|fr|>")
    path.write_text(swapped, "utf-8")
    assert language_of(forcing(GERMAN)) == "fr"


def test_settings_that_cannot_serve_are_named(language_of, caplog):
    assert language_of({"language": "<|tlh|>"}) is None
    assert "generation_config.json: '<|tlh|>' is none of the model's languages" in caplog.text
    with pytest.raises(AlignerError, match=r"generation_config\.json: damaged"):
        language_of(["de"])


def test_the_models_language_is_used_where_the_user_names_none(samples, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(published(name), tmp_path / name)
    (tmp_path / "generation_config.json").write_text('{"language": "german"}')
    model = Aligner(tmp_path, device="cpu")
    audio, text = samples / "lighthouse.flac", samples / "lighthouse.txt"
    assert [model.align(audio, text, language=asked).language for asked in (None, "en")] == ["de", "en"]
