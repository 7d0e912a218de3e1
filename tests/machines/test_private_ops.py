"""A PyTorch that has removed or changed a private op."""

import re
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F

import aligner
from aligner.engine.model import private_ops
from aligner.engine.model.quantised import Int7Linear, Int8Linear

SHARED = [op for op in vars(private_ops).values() if isinstance(op, private_ops._WithFallback)]


@pytest.fixture(params=["removed", "changed", "as it is"])
def pytorch(request, monkeypatch):
    for op in SHARED:
        monkeypatch.setattr(op, "has_failed", False)
    stand_in = SimpleNamespace(**{name: getattr(torch, name) for name in dir(torch) if name[0] != "_"}, __version__="9")
    if request.param == "removed":
        stand_in.ops = SimpleNamespace()
    if request.param == "changed":
        stand_in._int_mm = stand_in._addmm_activation = Mock(side_effect=TypeError("unexpected keyword"))
        refusing = type("Ops", (), {"__getattr__": lambda *_: Mock(side_effect=RuntimeError("no such schema"))})
        stand_in.ops = SimpleNamespace(aten=refusing(), onednn=refusing())
    if request.param != "as it is":
        monkeypatch.setattr(private_ops, "torch", stand_in)


def test_each_op_gives_the_same_in_any_pytorch(pytorch):
    torch.manual_seed(0)
    x, layer = torch.randn(2, 3, 20, 64), torch.nn.Linear(64, 32).requires_grad_(False)
    for _ in range(2):
        for attend in (private_ops.flash_attention, private_ops.efficient_attention):
            expected = F.scaled_dot_product_attention(x, x, x, is_causal=True)
            torch.testing.assert_close(attend(x, x, x, None, True), expected)
        torch.testing.assert_close(private_ops.linear_gelu(x, layer), F.gelu(layer(x)), atol=1e-3, rtol=0)
        torch.testing.assert_close(private_ops.gelu_in_place(x.clone()), F.gelu(x))
        for kind in (Int8Linear, Int7Linear):
            torch.testing.assert_close(kind(layer)(x), layer(x), atol=0.04, rtol=0)


@pytest.mark.parametrize("error", [torch.cuda.OutOfMemoryError, RuntimeError])
def test_a_full_gpu_or_wrong_arguments_are_not_blamed_on_the_op(error):
    op = private_ops._WithFallback(Mock(side_effect=[error, "private"]), Mock(side_effect=RuntimeError))
    with pytest.raises(error):
        op()
    assert op() == "private"


def test_no_other_module_calls_a_private_op():
    package = Path(aligner.__file__).parent
    files = [*package.rglob("*.py"), *(package / "kernels").glob("*.py")]
    callers = {file.name for file in files if re.search(r"(?<!\")\btorch\.(ops\.|_[a-zA-Z])", file.read_text("utf-8"))}
    assert callers == {"private_ops.py"}
