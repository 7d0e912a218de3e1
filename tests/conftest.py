import os
import shutil
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import soundfile
import torch
from hypothesis import settings
from safetensors.torch import save_file

import aligner

GOOD_S = 0.05  # tiny is a mean of 0.031 s from the times of this sample
_MARKED_FIXTURES = {"model": {"pipeline", "edited_tiny", "live", "model"}, "browser": {"browser"}}

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, fixtures in _MARKED_FIXTURES.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(marker)
        if not any(map(item.get_closest_marker, ("model", "browser", "gpu"))):
            item.add_marker("quick")
    # Ray's processes take 2 GB, so they run before this one has loaded any model.
    items.sort(key=lambda item: item.path.name != "test_cluster.py")


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="session")
def pipeline():
    from aligner.api import load_pipeline

    return load_pipeline("tiny", "cpu")


@pytest.fixture(scope="session")
def tiny(pipeline):
    return aligner.Aligner.of(pipeline)


@pytest.fixture(scope="session")
def edited_tiny(tmp_path_factory):
    """Saves tiny as a checkpoint file, with the weights that `edit` returns in place of its own."""

    from aligner.engine.model.checkpoint import read_checkpoint

    def save(edit):
        published, path = read_checkpoint("tiny"), tmp_path_factory.mktemp("weights") / "edited.pt"
        weights = {key: value.half() for key, value in (published.weights | edit(published.weights)).items()}
        torch.save({"dims": vars(published.dims), "model_state_dict": weights}, path)
        return path

    return save


@pytest.fixture(scope="session")
def tuned_tiny(edited_tiny):
    """Weights that no shipped calibration was fitted to."""
    name = "decoder.blocks.1.cross_attn.query.weight"
    return edited_tiny(lambda weights: {name: weights[name] * 1.01})


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).parent / "compat/stored"


@pytest.fixture(scope="session")
def audio(samples):
    return samples / "lighthouse.flac"


@pytest.fixture(scope="session")
def script(samples):
    return samples / "lighthouse.txt"


@pytest.fixture(scope="session")
def sound(audio):
    """The samples and their rate."""
    return soundfile.read(audio, dtype="float32")


@pytest.fixture(scope="session")
def truth(samples):
    """(word, start, end) of each word of the lighthouse."""
    rows = [row.split("\t") for row in (samples / "lighthouse.words.tsv").read_text("utf-8").splitlines()]
    return [(word, float(start), float(end)) for start, end, word in rows]


@pytest.fixture(scope="session")
def on_time(truth):
    """Asserts that (word, start, end) triples, a result or its JSON are the lighthouse's words at their times."""

    def on_time(words, within_s=GOOD_S):
        words = words.to_dict() if hasattr(words, "to_dict") else words
        if isinstance(words, dict):
            words = [(word["text"], word["start"], word["end"]) for word in words["words"]]
        assert [word.strip() for word, *_ in words] == [word for word, *_ in truth]
        errors = [abs(ours[i] - true[i]) for ours, true in zip(words, truth, strict=True) for i in (1, 2)]
        assert sum(errors) / len(errors) < within_s

    return on_time


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Runs the installed `align` program in an empty folder. Gives its exit status, output and messages."""
    (program,) = {entry.load() for entry in entry_points(group="console_scripts", name="align")}
    monkeypatch.chdir(tmp_path)

    def command(*args):
        monkeypatch.setattr("sys.argv", ["align", *map(str, args)])
        try:
            status = program()
        except SystemExit as stop:
            status = stop.code
        return status or 0, *capfd.readouterr()

    return command


@pytest.fixture
def corpus(audio, script, tmp_path):
    """The folder from which the release made `stored/batch`, down to its recordings' modification times."""
    (tmp_path / "corpus/day1").mkdir(parents=True)
    for name in ("a", "day1/b"):
        os.utime(shutil.copy(audio, tmp_path / f"corpus/{name}.flac"), (1_700_000_000, 1_700_000_000))
        shutil.copy(script, tmp_path / f"corpus/{name}.txt")
    return tmp_path / "corpus"


@pytest.fixture(scope="session")
def adapter(tmp_path_factory):
    """A faint LoRA for `tiny`, laid out as PEFT saves it."""
    folder, generator = tmp_path_factory.mktemp("lora"), torch.Generator().manual_seed(0)
    (folder / "adapter_config.json").write_text(
        '{"peft_type": "LORA", "r": 2, "lora_alpha": 2, "base_model_name_or_path": "openai/whisper-tiny"}'
    )
    layer = "base_model.model.model.decoder.layers.0.fc1"
    shapes = {f"{layer}.lora_A.weight": (2, 384), f"{layer}.lora_B.weight": (1536, 2)}
    tensors = {name: torch.randn(shape, generator=generator) / 100 for name, shape in shapes.items()}
    save_file(tensors, folder / "adapter_model.safetensors")
    return folder


@pytest.fixture(scope="session")
def textgrid(script, tmp_path_factory):
    """Two tiers that could each be the transcript. The second, `Anna`, is."""
    tiers = {"Ben": "Nobody says this.", "Anna": " ".join(script.read_text("utf-8").split())}
    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "0", "14", "<exists>", "2"]
    for name, text in tiers.items():
        rows += ['"IntervalTier"', f'"{name}"', "0", "14", "1", "0", "14", f'"{text}"']
    path = tmp_path_factory.mktemp("textgrid") / "two.TextGrid"
    path.write_text("\n".join(rows) + "\n", "utf-8")
    return path
