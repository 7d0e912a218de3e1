"""Call each kind of PyTorch op that a run needs once, so that CUDA loads its code while Python is busy with imports.

CUDA unpacks a file of kernels when one of them is first called, which takes up to 60 ms. No result is used, and an op
that is not listed here is only loaded later.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_SIZE = 64
_ECHO_SIZE = 4096  # of the transform that looks for a window's echo. cuFFT has a file for each size
_PINNED_BYTES = 64 << 20  # of each of the two blocks in which a long recording goes to the GPU
_OF_ONE = (
    *(torch.abs, torch.neg, torch.exp, torch.log, torch.log1p, torch.tanh, torch.sigmoid, torch.square, F.gelu),
    *(torch.nonzero, torch.sort, F.normalize),
)
_OF_TWO = (
    *(torch.add, torch.mul, torch.div, torch.floor_divide, torch.remainder, torch.pow, torch.logaddexp),
    *(torch.lt, torch.eq, torch.maximum, torch.clamp_min, torch.matmul, F.linear),
)
_ALONG_AN_AXIS = (
    *(torch.sum, torch.amax, torch.amin, torch.argmax, torch.max),
    *(torch.cumsum, torch.cummax, torch.softmax, torch.log_softmax),
)


def call_first_ops(device: torch.device) -> None:
    rows = torch.ones(_SIZE, _SIZE, pin_memory=device.type == "cuda").to(device)
    for x in (rows.half(), rows):
        F.linear(x @ x, x, x[0])
    torch.fft.irfft(torch.fft.rfft(rows, _ECHO_SIZE))
    for unary in _OF_ONE:
        unary(rows)
    for binary in _OF_TWO:
        binary(rows, rows)
    for along in _ALONG_AN_AXIS:
        along(rows, 1)
    for pool in (F.avg_pool1d, F.max_pool1d, F.adaptive_avg_pool1d):
        pool(rows, 2)
    F.pad(rows, (1, 1), "replicate")
    _select(rows, torch.arange(_SIZE, device=device))
    blocks = [torch.empty(_PINNED_BYTES, dtype=torch.uint8, pin_memory=device.type == "cuda") for _ in range(2)]
    blocks.clear()  # PyTorch keeps them for the run


def _select(rows: Tensor, places: Tensor) -> None:
    marks = ~(places > 0) & (places == 0)
    torch.cat([rows[places], F.embedding(places, rows), rows.gather(1, places[None])])
    torch.where(marks, rows.masked_fill(marks, 0), rows.index_add(0, places, rows))
