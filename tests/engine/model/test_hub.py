"""Models in the forms that the Hub holds them in."""

import errno
import io
import json
import os
import re
import shutil
import time
from unittest.mock import Mock

import huggingface_hub
import pytest
import safetensors.torch
import torch
from huggingface_hub import file_download

from aligner import AlignerError
from aligner.engine.model.adapter import read_adapter
from aligner.engine.model.checkpoint import EMBEDDING, PROJECTION, read_checkpoint
from aligner.engine.model.locate import ALIASES
from aligner.engine.networks.calibration import SHIPPED

SIZES = dict.fromkeys(["d_model", "max_source_positions", "max_target_positions", "num_mel_bins", "vocab_size"], 4)
SIZES |= {f"{side}_{part}": 1 for side in ("encoder", "decoder") for part in ("layers", "attention_heads")}
CONFIG = {"config.json": json.dumps({"model_type": "whisper", **SIZES}).encode()}


@pytest.fixture(autouse=True)
def no_checkpoints_of_openai_whisper(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def weights(value=1.0):
    return {
        "model.decoder.embed_tokens.weight": torch.full((4, 4), value),
        "model.encoder.conv1.bias": torch.arange(4.0),
    }


def pickled(tensors):
    torch.save(tensors, file := io.BytesIO())
    return file.getvalue()


def stored(name, tensors, sharded=False):
    stem, extension = name.split(".")
    save = pickled if extension == "bin" else safetensors.torch.save
    if not sharded:
        return {name: save(tensors)}
    shards = {key: f"{stem}-{i:05}-of-{len(tensors):05}.{extension}" for i, key in enumerate(tensors, 1)}
    index = {f"{name}.index.json": json.dumps({"weight_map": shards}).encode()}
    return index | {shards[key]: save({key: tensor}) for key, tensor in tensors.items()}


def value_of(name):
    return float(read_checkpoint(name).weights[EMBEDDING][0, 0])


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
def test_each_form_of_weights_is_downloaded_once_and_then_needs_no_hub(hub, name, sharded):
    needed = CONFIG | stored(name, weights(), sharded)
    others = {"training_args.bin": b"", "flax_model.msgpack": b"", "onnx/encoder.onnx": b"", "model.bin": b""}
    hub.publish("someone/tuned", others | stored("pytorch_model.bin", weights(2.0), sharded) | needed)
    for hub.up in (True, False):
        read = read_checkpoint("someone/tuned").weights
        torch.testing.assert_close(read, {EMBEDDING: torch.ones(4, 4), "encoder.conv1.bias": torch.arange(4.0)})
        assert sorted(hub.downloads) == sorted(needed)


def test_a_download_that_stopped_between_shards_goes_on(hub):
    files = CONFIG | stored("model.safetensors", weights(), sharded=True)
    commit = hub.publish("someone/tuned", files)
    last = files.popitem()
    with pytest.raises(AlignerError, match="could not be downloaded"):
        read_checkpoint("someone/tuned")
    hub.repositories["someone/tuned"][commit][1].update([last])
    assert len(read_checkpoint("someone/tuned").weights) == 2


def test_a_revision_is_a_branch_a_tag_or_a_commit(hub):
    commits = [
        hub.publish("openai/whisper-tiny", CONFIG | stored("model.safetensors", weights(float(i))), revision)
        for i, revision in enumerate(["v1.0", "refs/pr/7", "old"])
    ]
    names = ["openai/whisper-tiny@v1.0", "tiny@refs/pr/7", f"openai/whisper-tiny@{commits[2]}"]
    for hub.up in (True, False):
        assert list(map(value_of, names)) == [0, 1, 2]


def test_weights_that_another_program_fetched_get_their_tokenizer(hub):
    files = CONFIG | stored("model.safetensors", weights())
    hub.publish("someone/tuned", files | {"tokenizer.json": b"{}"})
    for name in files:
        huggingface_hub.hf_hub_download("someone/tuned", name)
    hub.publish("someone/tuned", CONFIG)  # the branch moves on
    with pytest.raises(AlignerError, match=r"tokenizer\.json: this tokenizer cannot be used \(damaged\)"):
        read_checkpoint("someone/tuned")


def test_an_output_projection_counts_only_if_it_is_untied_or_alone(hub):
    untied = {"config.json": json.dumps(SIZES | {"tie_word_embeddings": False}).encode()}
    both = stored("model.safetensors", weights() | {PROJECTION: torch.zeros(4, 4)})
    hub.publish("someone/tied", CONFIG | both)
    hub.publish("someone/untied", untied | both)
    hub.publish("someone/alone", CONFIG | stored("model.safetensors", {PROJECTION: torch.full((4, 4), 3.0)}))
    assert [PROJECTION in read_checkpoint(f"someone/{name}").weights for name in ("tied", "untied")] == [False, True]
    assert value_of("someone/alone") == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config.json": b"{}", "model.bin": b"", "vocabulary.txt": b""}, "CTranslate2.*converted from"),
        ({"ggml-base.bin": b""}, "whisper.cpp.*converted from"),
        ({"config.json": b"{}", "encoder_model.onnx": b""}, "ONNX.*converted from"),
        ({"config.json": b"{}", "weights.npz": b""}, "MLX.*converted from"),
        ({"adapter_config.json": b"{}", "adapter_model.safetensors": b""}, "is an adapter; give it as"),
        ({"config.json": b'{"model_type": "wav2vec2"}', "model.safetensors": b""}, "is a wav2vec2 model"),
        ({"README.md": b""}, "it has no config.json"),
        (CONFIG, "it has no model.safetensors"),
        (CONFIG | {"model.safetensors.index.json": b'{"weight_map": {"a": "../a"}}'}, "index.json: damaged"),
    ],
)
def test_another_kind_of_model_is_named_before_its_weights_are_downloaded(hub, tmp_path, files, message):
    hub.publish("someone/other", files)
    (folder := tmp_path / "other").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    for name in ("someone/other", str(folder)):
        with pytest.raises(AlignerError, match=f"other.*{message}"):
            read_checkpoint(name)
    assert all(name.endswith(".json") for name in hub.downloads)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("someone/gated", "is gated; ask for access at .*someone/gated.*HF_TOKEN"),
        ("someone/absent", "no such repository.*private.*HF_TOKEN"),
        ("someone/gated@v9", "no branch, tag or commit 'v9'"),
        ("someone/two--dashes", "no such repository"),
    ],
)
def test_a_refusal_says_which_it_is_and_what_to_do(hub, name, message):
    hub.publish("someone/gated", CONFIG | stored("model.safetensors", weights()))
    hub.gated.add("someone/gated")
    with pytest.raises(AlignerError, match=f"^{name}: .*{message}"):
        read_checkpoint(name)


@pytest.mark.parametrize("name", ["someone/tuned", "tiny"], ids=["while listing", "while downloading"])
@pytest.mark.parametrize(
    ("status", "headers", "token", "message"),
    [
        (401, {}, None, r"asks for a token \(401\); set HF_TOKEN"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "old", "not accept your token"),
        (401, {"X-Error-Code": "RepoNotFound"}, "old", "not accept your token.*set HF_TOKEN to a valid one"),
        (403, {}, "narrow", r"forbidden \(403\); check that your token may read"),
        (429, {"Retry-After": "30"}, None, r"too many requests.*\(429\); wait 30 s"),
        (429, {}, None, "too many requests.*wait a few minutes"),
        (500, {}, None, r"unavailable for now \(500\); try again later"),
        (503, {}, None, r"unavailable for now \(503\); try again later"),
    ],
)
def test_each_answer_of_the_hub_has_its_own_remedy(hub, monkeypatch, name, status, headers, token, message):
    class Refusing(hub.RequestHandlerClass):
        def do_GET(self):
            self.reply(status, headers)

        do_HEAD = do_GET

    hub.RequestHandlerClass = Refusing
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the library's attempts
    if token:
        monkeypatch.setenv("HF_TOKEN", token)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    with pytest.raises(AlignerError, match=message) as caught:
        read_checkpoint(name)
    assert "connection" not in str(caught.value)


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        OSError(errno.EDQUOT, "Disk quota exceeded", "a.incomplete"),
        RuntimeError(f"Data processing error: I/O error: {os.strerror(errno.ENOSPC)} (os error 28)"),
    ],
)
def test_a_full_disk_is_named(hub, monkeypatch, tmp_path, error):
    hub.publish("someone/tuned", CONFIG | stored("model.safetensors", weights()))
    monkeypatch.setattr(file_download, "http_get", Mock(side_effect=error))
    with pytest.raises(AlignerError, match=f"the disk that holds {re.escape(str(tmp_path))}.* is full; free some"):
        read_checkpoint("someone/tuned")


@pytest.fixture
def follow_advice(hub, tmp_path):
    """Runs what a failing `load` advises while the Hub is up, and takes the Hub away again."""

    def follow(load):
        hub.up = False
        with pytest.raises(AlignerError) as caught:
            load()
        message = str(caught.value)
        hub.up = True
        for name, revision in re.findall(r"`hf download (\S+)(?: --revision (\S+))? --cache-dir FOLDER`", message):
            for file in huggingface_hub.list_repo_files(name, revision=revision or None):
                huggingface_hub.hf_hub_download(name, file, revision=revision or None, cache_dir=tmp_path / "stick")
        shutil.copytree(tmp_path / "stick", message.partition("what is in FOLDER into ")[2], dirs_exist_ok=True)
        hub.up = False

    return follow


@pytest.mark.parametrize(
    ("name", "timers"),
    [
        ("someone/tuned@v1", ["base", "small"]),
        ("openai/whisper-large-v3", ["small"]),
        ("openai/whisper-base.en", ["base"]),
        *((f"openai/whisper-{ALIASES.get(name, name)}", []) for name in SHIPPED),
    ],
)
def test_the_advice_for_a_machine_with_no_network_brings_the_timing_model_too(hub, follow_advice, name, timers):
    repository, _, revision = name.partition("@")
    for timer in timers:
        hub.publish(f"openai/whisper-{timer}", CONFIG | stored("model.safetensors", weights(2.0)))
    hub.publish(repository, CONFIG | stored("model.safetensors", weights()), revision or "main")
    follow_advice(lambda: read_checkpoint(name))
    assert list(map(value_of, [name, *timers])) == [1] + [2] * len(timers)


def test_the_same_advice_brings_an_adapter(hub, follow_advice):
    hub.publish("someone/tuned", CONFIG | stored("model.safetensors", weights()))
    files = stored("adapter_model.safetensors", {"base_model.model.model.encoder.conv1.bias": torch.ones(4)})
    hub.publish("someone/lora", files | {"adapter_config.json": b'{"peft_type": "LORA"}'})
    checkpoint = read_checkpoint("someone/tuned")
    follow_advice(lambda: read_adapter("someone/lora", checkpoint, "someone/tuned"))
    assert read_adapter("someone/lora", checkpoint, "someone/tuned").touches("encoder.conv1.bias")
