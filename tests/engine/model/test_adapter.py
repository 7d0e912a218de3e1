"""Adapters are made and merged by the real peft."""

import json
import os
import shutil

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file

import aligner
from aligner.cli.main import main
from aligner.engine.model.checkpoint import renamed
from aligner.engine.model.forward import decode, encode, logits_of, project_memory
from aligner.engine.model.load import load_model
from aligner.engine.ragged import Ragged
from aligner.errors import ModelError
from aligner.jobs.training.calibrate import Effort

CPU = torch.device("cpu")
LINEARS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]
pytestmark = [pytest.mark.model, pytest.mark.filterwarnings("ignore::UserWarning", "ignore:.*alpha_pattern")]  # peft's


def whisper_of(base):
    import transformers  # these take seconds, which collecting the quick tests should not pay

    return transformers.WhisperForConditionalGeneration.from_pretrained(base, dtype=torch.float32).eval()


def random_whisper(folder, width=64, layers=2):
    import transformers

    torch.manual_seed(0)
    sizes = {"layers": layers, "attention_heads": 1, "ffn_dim": 4 * width}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.WhisperConfig(d_model=width, init_std=0.1, **sizes)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def tuned(base, folder, config=None, noise=0.05, **options):
    """An adapter in `folder` whose every trainable weight has moved, and the model that it was saved from."""
    import peft

    torch.manual_seed(1)
    kind, settings = config or ("LoraConfig", {"target_modules": LINEARS} | options)
    model = peft.get_peft_model(whisper_of(base), getattr(peft, kind)(**settings))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += noise * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model.eval()


def state_of(model):
    return torch.nn.ModuleDict({"encoder": model.encoder, "decoder": model.decoder}).state_dict()


def merged_by_peft(model):
    return {renamed(key): value for key, value in model.merge_and_unload().model.state_dict().items()}


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main([str(arg) for arg in args])
    return stop.value.code


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return random_whisper(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def plain(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return folder, merged_by_peft(tuned(base, folder, lora_alpha=16))


@pytest.fixture(scope="module")
def for_tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("for_tiny")
    return folder, merged_by_peft(tuned("openai/whisper-tiny", folder, noise=0.005, lora_alpha=16))


@pytest.mark.parametrize(
    "options",
    [
        {"r": 4, "lora_alpha": 32, "target_modules": ["q_proj", "v_proj"]},
        {"r": 32, "lora_alpha": 5, "use_rslora": True, "target_modules": "all-linear"},
        {
            "rank_pattern": {"fc1": 3, r"^model\.decoder\.layers\.1\..*": 20},
            "alpha_pattern": {"encoder_attn.k_proj": 40, "proj": 1},
        },
        {"modules_to_save": ["conv1", "final_layer_norm", "decoder.layers.0.fc1"], "target_modules": ["q_proj"]},
        {"target_modules": ["conv1", "conv2"]},
        {"bias": "all", "modules_to_save": ["conv2"]},
        {"bias": "lora_only"},
        {"lora_bias": True, "lora_alpha": 24, "target_modules": ["v_proj", "fc2"]},
        *({"init_lora_weights": start} for start in (False, "gaussian", "orthogonal", "mica", "nora")),
    ],
    ids=lambda options: " ".join(map(str, [*options, options.get("init_lora_weights", "")])),
)
def test_the_merged_weights_are_pefts(base, tmp_path, options):
    expected = merged_by_peft(tuned(base, tmp_path, **options))
    found = state_of(load_model(base, CPU, "float32", str(tmp_path)))
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-6)
    untouched = state_of(load_model(base, CPU, "float32"))
    assert max((found[key] - untouched[key]).abs().max() for key in found) > 0.01


@pytest.mark.parametrize(
    ("options", "tied"),
    [
        ({"modules_to_save": ["proj_out"]}, False),
        ({"modules_to_save": ["embed_tokens"]}, False),
        ({"modules_to_save": ["embed_tokens", "proj_out"]}, False),
        ({"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}, True),
        ({"target_modules": ["proj_out"]}, False),
        ({"target_modules": ["embed_tokens"]}, False),
        ({"target_modules": ["embed_tokens"], "ensure_weight_tying": True}, True),
    ],
    ids=str,
)
def test_an_adapter_on_the_tied_embedding_gives_the_logits_that_it_was_trained_to(base, tmp_path, options, tied):
    theirs, ours = tuned(base, tmp_path, **options), load_model(base, CPU, "float32", str(tmp_path))
    tokens, encoded = torch.randint(50_000, (1, 9)), encode(ours, Ragged.of(torch.randn(100, 80)))
    found = logits_of(ours, decode(ours, project_memory(ours, encoded), tokens)[0])
    with torch.no_grad():
        expected = theirs(encoder_outputs=(encoded.values.float(),), decoder_input_ids=tokens).logits
    torch.testing.assert_close(found, expected[..., : found.shape[-1]], rtol=0, atol=1e-4)
    assert len(list(ours.decoder.token_embedding.parameters())) == (1 if tied else 2)
    if options == {"target_modules": ["proj_out"]}:  # peft's own merge changes the embedding too
        merged = merged_by_peft(theirs)["decoder.token_embedding.weight"]
        torch.testing.assert_close(ours.decoder.token_embedding.weight, merged, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("precision", "step"), [("float16", 2**-10), ("bfloat16", 2**-7)])
def test_half_precision_is_within_its_rounding_of_pefts_and_the_same_at_every_load(base, plain, precision, step):
    first, again = (state_of(load_model(base, CPU, precision, str(plain[0]))) for _ in range(2))
    torch.testing.assert_close(first, again, rtol=0, atol=0)
    for key, expected in plain[1].items():
        assert (first[key] - expected).norm() <= 0.6 * step * expected.norm(), key


@pytest.mark.parametrize("noise", [0.002, 0.05, 1.0], ids=["under a step", "usual", "larger than the weights"])
def test_float8_keeps_all_of_the_update_and_is_within_its_rounding_of_pefts(base, tmp_path, noise):
    expected = merged_by_peft(tuned(base, tmp_path, noise=noise))
    found, before = state_of(load_model(base, CPU, "fp8", str(tmp_path))), state_of(load_model(base, CPU, "float32"))
    keys = [key for key, value in found.items() if value.dtype == torch.float8_e4m3fn]
    ours = torch.cat(
        [(found[key].float() * found[key.replace("weight", "row_scales")][:, None]).flatten() for key in keys]
    )
    theirs, untouched = (torch.cat([state[key].flatten() for key in keys]) for state in (expected, before))
    assert ((ours - theirs).abs() <= theirs.abs() / 8 + untouched.abs() / 14 + 1e-4 * theirs.abs().max()).all()
    update, error = theirs - untouched, ours - theirs
    assert error.norm() < 0.05 * theirs.norm()
    lost, chance = error @ update / (update @ update), (error * update).norm() / (update @ update)
    assert abs(lost) < 4 * chance < 0.1


def test_a_pickle_and_a_hub_name_are_the_same_adapter(base, plain, tmp_path, monkeypatch):
    folder = tmp_path / "models--someone--tuned" / "snapshots" / ("0" * 40)
    shutil.copytree(plain[0], folder, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_file(plain[0] / "adapter_model.safetensors"), folder / "adapter_model.bin")
    (folder.parents[1] / "refs").mkdir()
    (folder.parents[1] / "refs" / "main").write_text(folder.name)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    models = [load_model(base, CPU, "float32", str(name)) for name in (plain[0], folder, "someone/tuned")]
    torch.testing.assert_close(state_of(models[2]), plain[1], rtol=0, atol=1e-6)
    assert {model.fingerprint for model in models} == {load_model(base, CPU, "bfloat16", str(folder)).fingerprint}
    assert models[0].fingerprint != models[0].base_fingerprint == load_model(base, CPU).fingerprint


def test_a_hub_name_is_downloaded_or_the_failure_explained(base, plain, hub):
    hub.publish("someone/tuned", plain[0], "v2")
    merged = load_model(base, CPU, "float32", "someone/tuned@v2")
    torch.testing.assert_close(state_of(merged), plain[1], rtol=0, atol=1e-6)
    hub.publish("someone/whole", {"config.json": b"{}"})
    for name, message in (("someone/else", "no such repository"), ("someone/whole", "a whole model goes to")):
        with pytest.raises(ModelError, match=message):
            load_model(base, CPU, adapter=name)


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (("LoraConfig", {"target_modules": ["q_proj"], "use_dora": True}), "DoRA"),
        (
            ("LoraConfig", {"target_modules": ["q_proj"], "init_lora_weights": "pissa"}),
            "'pissa'.*changes the base weights",
        ),
        (
            ("LoraConfig", {"target_modules": ["q_proj"], "init_lora_weights": "olora"}),
            "'olora'.*changes the base weights",
        ),
        (
            ("LoraConfig", {"target_modules": ["q_proj"], "trainable_token_indices": {"embed_tokens": [5]}}),
            "trainable tokens",
        ),
        (("IA3Config", {"target_modules": ["v_proj"], "feedforward_modules": []}), "only LoRA.*IA3"),
        (("LoHaConfig", {"target_modules": ["v_proj"]}), "only LoRA.*LOHA"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_are_refused(base, tmp_path, config, reason):
    tuned(base, tmp_path, config)
    with pytest.raises(ModelError, match=f"{tmp_path}/adapter_config.json: .*{reason}"):
        load_model(base, CPU, adapter=str(tmp_path))


@pytest.mark.parametrize(
    ("size", "reason"), [({"width": 128}, "is 64×64, not 128×128"), ({"layers": 1}, "has no decoder")]
)
def test_an_adapter_of_another_shape_is_refused(base, plain, tmp_path, size, reason):
    with pytest.raises(ModelError, match=f"adapter_model.safetensors: .*another model.*{reason}.*made for {base}"):
        load_model(random_whisper(tmp_path, **size), CPU, adapter=str(plain[0]))


def configured(**changes):
    def change(folder):
        path = folder / "adapter_config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return change


def test_an_adapter_for_other_weights_of_the_same_shape(base, plain, for_tiny, tmp_path, caplog):
    configured(base_model_name_or_path="openai/whisper-tiny.en")(shutil.copytree(for_tiny[0], tmp_path / "en"))
    for model in ("tiny", "openai/whisper-tiny"):
        with pytest.raises(ModelError, match=rf"is for openai/whisper-tiny\.en, not {model}; pass `model=.tiny\.en"):
            load_model(model, CPU, adapter=str(tmp_path / "en"))
    load_model(base, CPU, adapter=str(plain[0]))
    assert "was made for" not in caplog.text
    load_model(str(shutil.copytree(base, tmp_path / "copy")), CPU, adapter=str(plain[0]))
    assert f"was made for {base}" in caplog.text


def edited(change):
    def edit(folder):
        tensors = load_file(folder / "adapter_model.safetensors")
        save_file(change(tensors, min(tensors)), folder / "new")
        os.replace(folder / "new", folder / "adapter_model.safetensors")

    return edit


def pickled_object(folder):
    import peft

    (folder / "adapter_model.safetensors").unlink()
    torch.save({"config": peft.LoraConfig()}, folder / "adapter_model.bin")


DAMAGE = {
    "no adapter_config.json": lambda folder: (folder / "adapter_config.json").unlink(),
    "not JSON": lambda folder: (folder / "adapter_config.json").write_bytes(b"{\xff"),
    "no peft_type": lambda folder: (folder / "adapter_config.json").write_text("[]"),
    "this is PROMPT_TUNING": configured(peft_type="PROMPT_TUNING"),
    "but adapter_config.json says 4": configured(r=4),
    "no usable r and lora_alpha": configured(lora_alpha=None),
    "no usable r": configured(rank_pattern={"(": 8}),
    "no adapter_model.safetensors": lambda folder: (folder / "adapter_model.safetensors").unlink(),
    "adapter_model.safetensors: damaged": lambda folder: os.truncate(folder / "adapter_model.safetensors", 9000),
    "adapter_model.bin: damaged, or it holds more than tensors": pickled_object,
    "no tensors": edited(lambda tensors, key: {}),
    "lacks one of its two factors": edited(lambda tensors, key: {key: tensors[key]}),
    "not a matrix": edited(lambda tensors, key: tensors | {key: torch.zeros(0)}),
    "not all finite": edited(lambda tensors, key: tensors | {key: tensors[key] / 0}),
    "not part of a plain LoRA": edited(lambda tensors, key: tensors | {"x.lora_E": torch.ones(1)}),
    "is 51870×64, not 51865×64": edited(lambda tensors, key: {"proj_out.weight": torch.ones(51_870, 64)}),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_damaged_adapter_is_named_in_one_line(base, plain, tmp_path, samples, capfd, reason):
    DAMAGE[reason](folder := shutil.copytree(plain[0], tmp_path / "adapter"))
    assert run(samples / "lighthouse.flac", "--model", base, "--adapter", folder) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert str(folder) in line and reason in line


def test_a_path_that_is_no_adapter(base, plain, tmp_path):
    paths = {
        tmp_path / "none": "no such folder",
        plain[0] / "adapter_config.json": "is a folder",
        base: "goes to `model=`",
    }
    paths[tmp_path / ("long" * 99)] = "no such folder"
    for step in (500, 1000):
        shutil.copytree(plain[0], tmp_path / f"run/checkpoint-{step}")
    paths[tmp_path / "run"] = "such as .*checkpoint-1000"
    for path, reason in paths.items():
        with pytest.raises(ModelError, match=reason):
            load_model(base, CPU, adapter=str(path))
    with pytest.raises(ModelError, match="give it as `adapter=`"):
        load_model(str(plain[0]), CPU)
    assert run("a.wav", "--adapter", "") == 2


@pytest.mark.parametrize("precision", ["float32", "fp8"])
def test_align_runs_with_it_and_says_whose_calibration_it_uses(for_tiny, samples, tmp_path, capfd, precision):
    options = "--model", "tiny", "--adapter", for_tiny[0], "--precision", precision, "-o", tmp_path / "x.json"
    assert run(samples / "lighthouse.flac", samples / "lighthouse.txt", *options) == 0
    assert "the calibration of its base model" in capfd.readouterr().err
    result = aligner.Alignment.load(tmp_path / "x.json")
    said = {"adapter": str(for_tiny[0]), "calibration": "tiny-3", "adapter_calibrated": False}
    assert result.made_with.items() >= said.items()
    starts = [float(row.split()[0]) for row in (samples / "lighthouse.words.tsv").read_text().splitlines()]
    assert sum(abs(word.start - start) for word, start in zip(result.words, starts, strict=True)) < 0.04 * len(starts)


def test_a_changed_adapter_is_loaded_again(for_tiny, samples, tmp_path):
    folder = shutil.copytree(for_tiny[0], tmp_path / "adapter")
    arguments = samples / "lighthouse.flac", samples / "lighthouse.txt"
    before = aligner.align(*arguments, model="tiny", adapter=folder)
    configured(lora_alpha=64)(folder)
    assert aligner.align(*arguments, model="tiny", adapter=folder).words != before.words


def test_a_calibration_of_the_merged_model_serves_it_at_any_precision(
    for_tiny, samples, tmp_path, capfd, caplog, monkeypatch
):
    least = Effort(hours=0.005, steps=2)  # how well it fits does not matter here
    monkeypatch.setattr("aligner.jobs.training.folder.Effort", lambda *_: least)
    (clips := tmp_path / "clips").mkdir()
    for name in ("forms.opus", "forms.words.tsv"):
        (clips / name).symlink_to(samples / name)
    options, file = ("--model", "tiny", "--adapter", for_tiny[0]), tmp_path / "tuned.safetensors"
    assert run("calibrate", clips, "-o", for_tiny[0] / "adapter_model.safetensors", *options) == 1
    assert run("calibrate", clips, "-o", file, *options) == 0
    assert f"fitted to tiny with {for_tiny[0].name}" in capfd.readouterr().err
    caplog.clear()
    for precision in ("float32", "fp8"):
        model = aligner.Aligner("tiny", adapter=for_tiny[0], calibration=file, precision=precision)
        result = model.align(samples / "lighthouse.flac", samples / "lighthouse.txt")
        assert result.made_with.items() >= {"calibration": "tuned", "adapter_calibrated": True}.items()
    assert not caplog.text
    aligner.Aligner("tiny", calibration=file)
    assert "fitted to other weights" in caplog.text
