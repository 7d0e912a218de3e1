"""Models in the forms that the Hub holds them in."""

import io
import json

import huggingface_hub
import pytest
import safetensors.torch
import torch

from aligner import AlignerError
from aligner.model.checkpoint import EMBEDDING, PROJECTION, read_checkpoint

SIZES = dict.fromkeys(["d_model", "max_source_positions", "max_target_positions", "num_mel_bins", "vocab_size"], 4)
SIZES |= {f"{side}_{part}": 1 for side in ("encoder", "decoder") for part in ("layers", "attention_heads")}
CONFIG = {"config.json": json.dumps({"model_type": "whisper", **SIZES}).encode()}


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


def test_a_hub_that_fails_says_how_to_fetch_the_model_elsewhere(hub):
    hub.up = False
    with pytest.raises(AlignerError, match="hf download someone/tuned --revision v1 --local-dir"):
        read_checkpoint("someone/tuned@v1")
