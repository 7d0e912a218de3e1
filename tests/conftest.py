from pathlib import Path

import pytest
import torch
from hypothesis import settings

import aligner
from aligner.model.checkpoint import read_checkpoint

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Ray's processes take 2 GB, so they run before this one has loaded any model."""
    items.sort(key=lambda item: item.path.name != "test_cluster.py")


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="session")
def tiny():
    return aligner.Aligner("tiny", device="cpu")


@pytest.fixture(scope="session")
def edited_tiny(tmp_path_factory):
    """Saves tiny as a checkpoint file, with the weights that `edit` returns in place of its own."""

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
