"""The interpreter accepts what a GPU's compiler may not, so the kernels most at risk are compiled for real."""

import os
import subprocess
import sys

import pytest

COMPILE = """
import torch, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from aligner.kernels import _cells_triton as cells, _linear_triton as linear
from aligner.kernels import _merge_triton as merge, _norm_triton as norm
from aligner.kernels._merge_formats import FORMATS

def build(kernel, capability, kinds, constants, **options):
    names = kernel.arg_names
    signature = dict(zip(names, kinds.split() + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(signature.values()) if kind[0] == "*"}
    source = ASTSource(kernel, signature, dict(zip(names[-len(constants):], constants)), aligned)
    return triton.compile(source, GPUTarget("cuda", capability, 32), options)

for capability, codes, dtype in [(75, "*i8", torch.float8_e4m3fn), (80, "*i16", torch.bfloat16)]:
    constants = (32, FORMATS[dtype][1:])
    build(merge.merge_tiles, capability, codes + " *fp32 *fp32 *fp32 fp32 i32 i32 i32 i32", constants)
build(norm.add_norm_rows, 75, "*fp16 " * 6 + "i32 i32 fp32", (384, 4, 512))
build(cells.convolve_cells, 80, "*fp16 " * 5 + "i32 i32", (3, 3, 16, 16, 2, cells._FRAMES), num_warps=cells._WARPS)
build(linear.narrow_rows, 89, "*fp16 *fp8e4nv *fp32 i32", (1280, 2, 2048, False))
for *tile, warps, stages in (linear._FEW_ROWS, linear._MANY_ROWS):
    kinds = "*fp8e4nv *fp32 *fp8e4nv *fp32 *fp16 *fp16 i32 i32"
    built = build(linear.multiply_tiles, 89, kinds, (1280, *tile), num_warps=warps, num_stages=stages)
    assert "e4m3.e4m3" in built.asm["ptx"], "not on the float8 tensor cores"
    assert built.metadata.shared <= 99 * 1024, built.metadata.shared
"""

pytestmark = pytest.mark.gpu


def test_kernels_compile_for_older_gpus_and_the_float8_product_for_the_first_that_has_it():
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
