import weakref

import pytest
import torch
import whisper
from torch.utils._python_dispatch import TorchDispatchMode

import aligner
from aligner.engine.model.adapter import Adapter, Update
from aligner.engine.model.checkpoint import Checkpoint, read_checkpoint
from aligner.engine.model.load import build_model, load_model

pytestmark = pytest.mark.model

CPU = torch.device("cpu")


class Float32Peak(TorchDispatchMode):
    """The most bytes of newly made float32 tensors that are alive at once."""

    def __init__(self):
        super().__init__()
        self.alive, self.peak = weakref.WeakSet(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        out = func(*args, **(kwargs or {}))
        if isinstance(out, torch.Tensor) and out.dtype == torch.float32 and not (func.is_view or out.is_meta):
            self.alive.add(out.untyped_storage())
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self.alive))
        return out


def test_every_linear_weight_is_the_nearest_float8():
    model, stored = load_model("tiny", CPU, "fp8"), read_checkpoint("tiny").weights
    network = torch.nn.ModuleDict({"encoder": model.encoder, "decoder": model.decoder})
    layers = {name: layer for name, layer in network.named_modules() if hasattr(layer, "row_scales")}
    assert len(layers) == 4 * 6 + 4 * 10
    for name, layer in layers.items():
        assert layer.weight.dtype == torch.float8_e4m3fn
        exact = stored[f"{name}.weight"] / layer.row_scales[:, None]
        assert ((layer.weight.float() - exact).abs() <= (exact.abs() / 16).clamp(min=2**-10)).all()
    assert model.fingerprint == load_model("tiny", CPU, "float32").fingerprint


def test_loading_with_an_adapter_holds_a_few_layers_in_float32_at_most():
    dims = whisper.ModelDimensions(80, 100, 256, 4, 8, 51_865, 16, 256, 4, 8)
    stored = {key: torch.randn_like(value).half() for key, value in whisper.Whisper(dims).state_dict().items()}
    linears = {key: value for key, value in stored.items() if ".blocks." in key and value.ndim == 2}
    updates = {key: Update(torch.randn(len(w), 4), torch.randn(4, w.shape[1]), 0.1) for key, w in linears.items()}
    checkpoint, adapter, peaks = Checkpoint(dims, stored, ()), Adapter("random", {}, updates), {}
    for dtype in (torch.float16, torch.float32):
        with Float32Peak() as watch:
            build_model("random", checkpoint, CPU, dtype, fp8=dtype != torch.float32, adapter=adapter)
        peaks[dtype] = watch.peak
    assert peaks[torch.float32] >= 4 * sum(value.numel() for value in stored.values())
    assert peaks[torch.float16] < 3 * 4 * max(value.numel() for value in linears.values())


def test_a_model_outlives_the_file_that_it_was_mapped_from(tmp_path):
    published, file = read_checkpoint("tiny"), tmp_path / "tuned.pt"
    torch.save({"dims": vars(published.dims), "model_state_dict": published.weights}, file)
    model = load_model(str(file), CPU, "float32")
    with file.open("r+b") as stream:
        stream.write(bytes(file.stat().st_size))
    assert torch.equal(model.decoder.ln.weight, published.weights["decoder.ln.weight"])


def test_times_are_close_to_float32s_with_or_without_a_transcript(samples):
    audio, text = samples / "lighthouse.flac", samples / "lighthouse.txt"
    narrow, wide = (aligner.Aligner("tiny", precision=precision) for precision in ("fp8", "float32"))
    pairs = zip(narrow.align(audio, text).words, wide.align(audio, text).words, strict=True)
    moves = torch.tensor([[ours.start - theirs.start, ours.end - theirs.end] for ours, theirs in pairs])
    assert moves.abs().mean() < 0.008
    assert "lighthouse" in narrow.align(audio).text


def test_an_unknown_precision_lists_the_known():
    with pytest.raises(aligner.AlignerError, match="give auto, float32, float16, bfloat16, fp8"):
        aligner.Aligner("tiny", precision="int4")
