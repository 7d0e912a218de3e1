"""The modes of PyTorch in which the stages run, whatever the caller's are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


@contextmanager
def inferring() -> Iterator[None]:
    """Keep no gradients, and ignore the caller's autocast: the precision is the model's own. It also decorates."""
    with torch.inference_mode(), ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield
