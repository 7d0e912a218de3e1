"""The memory that a process may take on a GPU."""

import pytest
import torch

from aligner.engine.batching import room_of


@pytest.mark.parametrize(("share", "room"), [(1.0, 60), (0.25, 18), (None, 60)])
def test_it_keeps_to_its_share_where_pytorch_can_tell_that(share, room, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (60, 80))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 2)
    monkeypatch.setattr(torch.cuda, "get_per_process_memory_fraction", lambda device: share, raising=False)
    if share is None:
        monkeypatch.delattr(torch.cuda, "get_per_process_memory_fraction")
    assert room_of.__wrapped__(torch.device("cuda")) == room
