import numpy as np
import pytest
import torch

from aligner.engine.batching import in_batches
from aligner.errors import ModelError


def test_a_batch_shrinks_until_it_fits():
    def work(batch):
        if len(batch) > 2:
            raise torch.cuda.OutOfMemoryError
        return 2 * batch

    done = [pair for rows, results in in_batches(work, np.arange(9), 8) for pair in zip(rows, results, strict=True)]
    assert done == [(i, 2 * i) for i in range(9)]
    with pytest.raises(ModelError, match="too little free memory"):
        list(in_batches(lambda batch: work(batch.repeat(3)), np.arange(9), 8))
