"""Keep torch working in a forked process.

A child inherits OpenMP's list of threads but none of the threads, so its first parallel op would wait for ever.
"""

import os
from functools import cache

import torch


@cache
def use_one_thread_after_forks() -> None:
    """Have every forked child of this process run torch on one thread."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
