from pathlib import Path

import pytest
from hypothesis import settings

import aligner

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
