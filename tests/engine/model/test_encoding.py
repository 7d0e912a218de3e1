"""Fine-tunes with tokenizers of their own. Each is made from that of `tiny`."""

import json
from pathlib import Path

import pytest
import torch
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import aligner
from aligner.engine.model.encoding import OwnEncoding, read_encoding
from aligner.engine.model.vocabulary import vocabulary_of

N_VOCAB, EMBEDDING = 51_865, "model.decoder.embed_tokens.weight"


def published(name):
    return Path(hf_hub_download("openai/whisper-tiny", name))


def description():
    return json.loads(published("tokenizer.json").read_bytes())


def in_second_format(own):
    """As tokenizers 1.0 saves it."""
    pattern = {"pattern": vocabulary_of(N_VOCAB).tokenizer.encoding._pat_str, "syntax": "fancy_regex"}
    return own | {
        "version": "2.0",
        "added_tokens": [token | {"control": False} for token in own["added_tokens"]],
        "piece_normalizer": None,
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}},
        "model": own["model"] | {"byte_level": True, "merges": [merge.split(" ") for merge in own["model"]["merges"]]},
    }


@pytest.fixture(scope="module")
def encodings(tmp_path_factory):
    """OpenAI's tokenizer, read from each of the three layouts."""
    layouts = {tmp_path_factory.mktemp("new"): ["tokenizer.json"]}
    layouts[tmp_path_factory.mktemp("old")] = ["vocab.json", "merges.txt", "added_tokens.json"]
    for folder, names in layouts.items():
        for name in names:
            (folder / name).write_bytes(published(name).read_bytes())
    second = tmp_path_factory.mktemp("second")
    (second / "tokenizer.json").write_text(json.dumps(in_second_format(description())))
    return [read_encoding(folder, N_VOCAB) for folder in (*layouts, second)]


@pytest.mark.model
def test_a_copy_of_whispers_tokenizer_is_whispers(encodings):
    assert [vocabulary_of(N_VOCAB, own) for own in encodings] == [vocabulary_of(N_VOCAB)] * 3


@pytest.mark.model
@given(st.lists(st.sampled_from([" the", "<|endoftext|>", "<|0.00|>", " ", "灯台"]) | st.text(max_size=5)).map("".join))
def test_text_is_spelt_as_whisper_spells_it(encodings, text):
    for own in encodings:
        tokens = own.encode_ordinary(text)
        assert tokens == vocabulary_of(N_VOCAB).encode(text)
        assert b"".join(own.decode_tokens_bytes(tokens)) == text.encode()


@pytest.mark.model
def test_an_added_token_is_not_taken_for_the_hundredth_language():
    own = description()
    flags = own["added_tokens"][0]
    own["added_tokens"] += [flags | {"id": N_VOCAB, "content": "[UH]", "special": False}]
    vocabulary = vocabulary_of(N_VOCAB + 1, OwnEncoding(own, N_VOCAB + 1))
    assert vocabulary.prompt("de") == vocabulary_of(N_VOCAB).prompt("de") != vocabulary_of(N_VOCAB + 1).prompt("de")
    assert vocabulary.encode("[UH]") == [N_VOCAB]
    assert vocabulary.pieces([N_VOCAB]) == [b"[UH]"]
    assert N_VOCAB not in vocabulary.never_heard


@pytest.mark.model
def test_a_space_that_is_a_token_of_its_own_may_be_heard():
    own = description()
    own["model"]["merges"] = [merge for merge in own["model"]["merges"] if not merge[0].startswith("Ġ")]
    vocabulary = vocabulary_of(N_VOCAB, OwnEncoding(own, N_VOCAB))
    space, *rest = vocabulary.encode(" old")
    assert vocabulary.pieces([space, *rest]) == [b" ", b"old"]
    assert space not in vocabulary.never_heard


@pytest.mark.model
def test_a_model_with_every_token_renumbered_hears_the_same(samples, tmp_path):
    numbers = torch.randperm(N_VOCAB, generator=torch.Generator().manual_seed(0)).tolist()
    own, weights = description(), load_file(published("model.safetensors"))
    own["model"]["vocab"] = {name: numbers[i] for name, i in own["model"]["vocab"].items()}
    own["added_tokens"] = [token | {"id": numbers[token["id"]]} for token in own["added_tokens"]]
    weights[EMBEDDING] = weights[EMBEDDING][torch.tensor(numbers).argsort()]
    (tmp_path / "tokenizer.json").write_text(json.dumps(own))
    save_file(weights, tmp_path / "model.safetensors")
    for name in ("config.json", "generation_config.json"):
        (tmp_path / name).write_bytes(published(name).read_bytes())

    model = aligner.Aligner(tmp_path, device="cpu", timing="whisper")
    stock = aligner.Aligner("tiny", device="cpu", timing="whisper")
    for transcript in (None, samples / "lighthouse.txt"):
        ours, theirs = (each.align(samples / "lighthouse.flac", transcript) for each in (model, stock))
        assert (ours.text, ours.language, ours.verdict) == (theirs.text, "en", "match")
        assert [word.end for word in ours.words] == pytest.approx([word.end for word in theirs.words], abs=0.021)


@pytest.mark.model
def test_a_tokenizer_that_cannot_serve_is_named(tmp_path):
    own = description()
    (tmp_path / "tokenizer.json").write_text(json.dumps(own))
    with pytest.raises(aligner.AlignerError, match=r"tokenizer\.json: .*50,258 tokens, and the weights have 1,000"):
        read_encoding(tmp_path, 1000)
    (tmp_path / "tokenizer.json").write_text(json.dumps(own | {"added_tokens": []}))
    with pytest.raises(aligner.AlignerError, match=r"it has no <\|startoftranscript\|>"):
        read_encoding(tmp_path, N_VOCAB)
