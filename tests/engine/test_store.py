from contextlib import closing

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.ragged import Ragged
from aligner.engine.store import TensorStore

CPU = torch.device("cpu")


def test_the_store_gives_back_what_overflowed_to_disk():
    tensors = [torch.randn(3 << 20, 2).half().T for _ in range(3)]
    with closing(TensorStore(CPU)) as store:
        keys = np.concatenate([store.put(Ragged.of(tensor)) for tensor in tensors])
        assert store.get(keys[-1:]).values.data_ptr() != tensors[-1].data_ptr()
        assert torch.equal(store.get(keys).values, torch.stack(tensors))


@given(st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=4), min_size=1, max_size=3), st.data())
def test_any_items_of_any_batches_are_gathered(lengths, data):
    store, batches = TensorStore(CPU), [Ragged(torch.randn(len(own), max(own), 2), own) for own in lengths]
    items = [pair for batch in batches for pair in zip(store.put(batch), batch, strict=True)]
    keys, wanted = zip(*data.draw(st.lists(st.sampled_from(items), min_size=1, max_size=6)), strict=True)
    assert all(torch.equal(found, item) for found, item in zip(store.get(np.array(keys)), wanted, strict=True))
