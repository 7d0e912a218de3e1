"""Get all that a first run on a GPU needs ready side by side: its kernels and its libraries.

The run itself would compile or load them one after another, though little of that needs the interpreter's lock.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from aligner.audio.bulk import scan
from aligner.audio.source import Held
from aligner.audio.windows import LONGEST, cut
from aligner.engine.matching.anchors import find_anchors
from aligner.engine.matching.emissions import SYMBOLS
from aligner.engine.matching.restarts import find_restarts
from aligner.engine.matching.vowels import compile_search
from aligner.engine.mel import log_mels
from aligner.engine.model.attention import has_our_kernel
from aligner.engine.model.forward import encode
from aligner.engine.model.load import Model
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.readout import WIDTH
from aligner.engine.policy import Policy
from aligner.engine.ragged import Ragged
from aligner.engine.table import covered, sums
from aligner.engine.timing.attention_path import MEDIAN_WIDTH
from aligner.engine.timing.bands import BAND, N_FEATURES, N_SPELT
from aligner.kernels._attention import attend
from aligner.kernels._cells import add_convolved, convolve, pair_rows
from aligner.kernels._dispatch import uses_triton
from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter
from aligner.kernels.viterbi import viterbi

_log = logging.getLogger("aligner")
_SIZE = 64  # of tokens, frames and letters
_DTW_ROWS = (400, 200)  # the kernel has one form for a window of fast speech, and one for slow
_THREADS = 20

Job = Callable[[], object]


def warm_up(model: Model, calibration: Calibration) -> None:
    """Compile the kernels and run each op once. What fails here, as for lack of memory, is left to the run."""
    take_context = partial(torch.cuda.synchronize, model.device)  # cuBLAS warns in a thread that has none yet
    try:
        with ThreadPoolExecutor(_THREADS, initializer=take_context) as pool:
            for started in [pool.submit(torch.inference_mode()(job)) for job in _jobs(model, calibration)]:
                started.result()
    except Exception as error:
        _log.debug("the kernels could not all be warmed", exc_info=error)


def _jobs(model: Model, calibration: Calibration) -> Iterator[Job]:
    """Each calls its kernels with the kinds of argument that a run gives them."""
    sound, letters = np.zeros(2 * LONGEST, np.float32), np.arange(_SIZE) % len(SYMBOLS)
    yield partial(log_mels, [sound[:LONGEST]], model.dims.n_mels, model.device)
    yield partial(find_anchors, letters, letters)
    yield lambda: sums(covered(np.array([[0, 1]]), _SIZE), np.array([[0, 1]]))
    scores = np.zeros((_SIZE, len(SYMBOLS)), np.float32)
    yield partial(find_restarts, scores, np.array([_SIZE]), letters, letters > 0, np.array([[0, 1]]))
    yield compile_search
    yield partial(scan, [Held(sound)])
    yield partial(list, cut([sound]))
    if uses_triton(model.decoder.positional_embedding):
        yield from _triton_jobs(model, calibration)


def _triton_jobs(model: Model, calibration: Calibration) -> Iterator[Job]:
    zeros, dims, band = partial(torch.zeros, device=model.device), model.dims, Policy().band
    readout = calibration.readout
    integers, own = partial(zeros, dtype=torch.int64), partial(zeros, dtype=readout.heads.weight.dtype)
    sizes = integers(1) + _SIZE
    for rows in _DTW_ROWS:
        yield partial(dtw, zeros(1, rows, _SIZE), sizes, sizes, zeros(1, rows, dtype=torch.bool))
    heads = zeros(1, calibration.card.n_heads, _SIZE, dims.n_text_state // dims.n_text_head, dtype=model.dtype)
    yield partial(readout.mix, heads, heads, sizes, sizes)
    if has_our_kernel(model.device, model.dtype):
        yield from (partial(attend, heads[:, :, :n_queries], heads, heads) for n_queries in (1, _SIZE))
    terms, real = own(1, _SIZE, WIDTH), own(1, 1, _SIZE, _SIZE)
    yield partial(pair_rows, own(1, _SIZE + 1, _SIZE, 2 * WIDTH), terms, terms, real)
    cells = own(1, _SIZE, _SIZE, WIDTH).permute(0, 3, 1, 2)
    yield from (partial(add_convolved, cells, layer, real) for layer in (readout.near, readout.far))
    yield partial(convolve, cells, readout.out)
    projected = own(2, BAND, calibration.boundary.context.project.out_features)
    yield partial(calibration.boundary, own(2, BAND, N_FEATURES), integers(2, 2 * N_SPELT), projected)
    yield partial(median_filter, zeros(1, _SIZE, _SIZE), MEDIAN_WIDTH, sizes)
    scores, cuts = zeros(_SIZE, len(SYMBOLS), dtype=torch.float16), torch.tensor([[0, 0], [_SIZE, band]])
    text, bonuses = (integers(band), zeros(band + 1)), (zeros(_SIZE, 2), integers(band))
    yield partial(viterbi, scores, *text, cuts, integers(_SIZE), band, *bonuses)
    yield partial(encode, model, Ragged.of(zeros(2 * _SIZE, dims.n_mels, dtype=torch.float16)))
