"""What each precision costs and saves: `python benchmarks/precision.py FOLDER|large`.

FOLDER holds timed clips, which are aligned at each precision. With no float8 tensor cores at hand, their rounding of
the layers' inputs is imitated. `large` needs a GPU; its weights and its adapter are seeded random numbers.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from common import against, load, model_parser, print_machine, recordings, samples_of, timed
from standins import random_whisper
from torch import Tensor

import aligner
from aligner.engine.model.adapter import Adapter, Update
from aligner.engine.model.checkpoint import Checkpoint
from aligner.engine.model.forward import decode, encode, project_memory
from aligner.engine.model.load import Model, build_model, pick_device
from aligner.engine.ragged import Ragged
from aligner.engine.transcription.stepper import Stepper
from aligner.kernels.linear import _has_fp8_units, fp8_linear

WINDOWS = 16


def with_rounded_input(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None) -> Tensor:
    gain = 448 / x.float().abs().amax(-1, keepdim=True).clamp(min=1e-30)
    rounded = (x * gain).to(torch.float8_e4m3fn).float() / gain
    return fp8_linear(rounded, weight, row_scales, None if bias is None else bias.float()).to(x.dtype)


def variants(device: torch.device) -> Iterator[tuple[str, str, AbstractContextManager]]:
    """Each row's title, its precision, and what holds it to its path."""
    yield "float32", "float32", nullcontext()
    yield "auto", "auto", nullcontext()
    if device.type == "cpu":
        yield "int16", "int16", nullcontext()
        yield "int8", "int8", nullcontext()
    yield "fp8, widened", "fp8", patch("aligner.kernels.linear._has_fp8_units", lambda device: False)
    if device.type == "cuda" and _has_fp8_units(device):
        yield "fp8, tensor cores", "fp8", nullcontext()
    else:
        yield (
            "fp8, tensor cores imitated",
            "fp8",
            patch("aligner.engine.model.quantised.fp8_linear", with_rounded_input),
        )


def moves_ms(these: list[aligner.Alignment], those: list[aligner.Alignment]) -> str:
    def edges(results: list[aligner.Alignment]) -> np.ndarray:
        return np.array([(word.start, word.end) for result in results for word in result.words], float)

    moves = 1000 * np.abs(edges(these) - edges(those))
    return f"{np.nanmean(moves):.2f} (99% under {np.nanpercentile(moves, 99):.0f})"


def bench_clips(folder: Path, device: torch.device, make: Callable[[str], aligner.Aligner]) -> None:
    paths, exact = recordings(folder), None
    pairs = [(samples_of(path), path.with_suffix(".txt")) for path in paths]
    for title, precision, held in variants(device):
        with held:
            model = make(precision)
            alone = [model.align(*pair) for pair in pairs[:20]]
            seconds, results = timed(lambda model=model: list(model.align_many(pairs)))
        exact = exact or results
        errors = np.concatenate([against(*pair).errors_ms for pair in zip(paths, results, strict=True)])
        print(f"{title}: {seconds:.1f} s;", end=" ")
        print(f"mean error {np.nanmean(errors):.2f} ms, {np.isfinite(errors).mean():.1%} timed;", end=" ")
        print(f"ms from float32 {moves_ms(results, exact)}, from alone {moves_ms(results[:20], alone)}", flush=True)


def random_large(device: torch.device) -> tuple[Checkpoint, Adapter]:
    """In float16 on the host, like the published file, with an update of rank 32 for every linear layer."""
    stock = random_whisper("large", device)
    weights = {key: value.half().cpu() for key, value in stock.state_dict().items()}
    updates = {
        f"{name}.weight": Update(torch.randn(layer.out_features, 32) / 100, torch.randn(32, layer.in_features) / 100, 2)
        for name, layer in stock.named_modules()
        if isinstance(layer, torch.nn.Linear)
    }
    return Checkpoint(stock.dims, weights, ()), Adapter("random", {}, updates)


def speeds(model: Model) -> str:
    mels = Ragged(torch.randn(WINDOWS, 3000, model.dims.n_mels, device=model.device).half(), [3000] * WINDOWS)
    tokens, encoded = torch.randint(50_000, (WINDOWS, 100), device=model.device), encode(model, mels)
    stepper = Stepper(model, project_memory(model, encoded), np.zeros((WINDOWS, 3), np.int64))
    calls = {
        "encoder": lambda: encode(model, mels),
        "decoder on 100 known tokens": lambda: decode(model, project_memory(model, encoded), tokens),
        "one step of transcription": lambda: stepper.step(np.zeros((WINDOWS, 1), np.int64), np.full(WINDOWS, 50)),
    }
    for call in calls.values():
        timed(call, 2)
    return ", ".join(f"{name} {1000 * timed(call, 7)[0]:.1f}" for name, call in calls.items())


@torch.no_grad()
def bench_large(device: torch.device) -> None:
    checkpoint, adapter = random_large(device)
    for fp8 in (False, True):
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        before, reserved = torch.cuda.memory_allocated(), torch.cuda.memory_reserved()
        model = build_model("large", checkpoint, device, torch.float16, fp8=fp8, adapter=adapter)
        held, peak = (n - before for n in (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()))
        reserved = torch.cuda.memory_reserved() - reserved
        print(f"large, {'fp8' if fp8 else 'float16'}: {held / 1e6:.0f} MB held,", end=" ")
        print(f"{peak / 1e6:.0f} at the peak of loading with the adapter, {reserved / 1e6:.0f} reserved")
        print(f"  ms for {WINDOWS} windows: {speeds(model)}", flush=True)
        del model


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("targets", nargs="+", metavar="FOLDER|large")
    args = parser.parse_args()
    device = pick_device(args.device)
    if "large" in args.targets and device.type != "cuda":
        parser.error("large needs a GPU")
    print_machine()
    for target in args.targets:
        if target == "large":
            bench_large(device)
        else:
            bench_clips(Path(target), device, lambda precision: load(args, precision=precision))


if __name__ == "__main__":
    main()
