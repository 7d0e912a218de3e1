"""The innermost loop of the product, in LLVM's vector operations: numba's own loops keep no tile in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS, COLUMNS = 6, 16  # their sums take 12 of AVX2's 16 registers
_LANES = 8
_PAIRS, _SUMS = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(ir.IntType(32), _LANES)
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)


@intrinsic
def multiply_tile(
    _typing: Any, rows: Any, row_scales: Any, panel: Any, column_scales: Any, bias: Any, out: Any
) -> tuple[Any, Any]:
    """Set `out` [ROWS, COLUMNS] to the product of int16 `rows` [ROWS, depth] and `panel`, scaled, plus `bias`.

    `panel` is [depth / 2, COLUMNS, 2]. Every array's last axis must be contiguous, and no bounds are checked.
    """
    return types.void(rows, row_scales, panel, column_scales, bias, out), _generate


def _generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
    rows, row_scales, panel, column_scales, bias, out = (
        context.make_array(kind)(context, builder, value) for kind, value in zip(signature.args, arguments, strict=True)
    )

    def address(array: Any, kind: ir.Type, row: int | ir.Value, byte: int | ir.Value) -> ir.Value:
        row, byte = (cgutils.intp_t(x) if isinstance(x, int) else x for x in (row, byte))
        offset = builder.add(builder.mul(row, builder.extract_value(array.strides, 0)), byte)
        return builder.bitcast(builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset]), kind.as_pointer())

    def load(array: Any, kind: ir.Type, row: int | ir.Value, byte: int | ir.Value) -> ir.Value:
        return builder.load(address(array, kind, row, byte), align=2)

    offsets = range(0, 4 * COLUMNS, 4 * _LANES)  # of each vector in a row, in bytes
    sums = {(row, at): cgutils.alloca_once_value(builder, _SUMS(None)) for row in range(ROWS) for at in offsets}
    with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
        columns = {at: load(panel, _PAIRS, loop.index, at) for at in offsets}
        for row in range(ROWS):
            pair = load(rows, _SUMS.element, row, builder.mul(loop.index, cgutils.intp_t(4)))
            pairs = builder.bitcast(_repeated(builder, pair), _PAIRS)
            for at in offsets:
                total = builder.add(builder.load(sums[row, at]), _multiply_pairs(builder, pairs, columns[at]))
                builder.store(total, sums[row, at])
    for (row, at), total in sums.items():
        row_scale = _repeated(builder, load(row_scales, _FLOATS.element, row, 0))
        scaled = builder.fmul(builder.sitofp(builder.load(total), _FLOATS), row_scale)
        scaled = builder.fmul(scaled, load(column_scales, _FLOATS, 0, at), flags=["contract"])
        result = builder.fadd(scaled, load(bias, _FLOATS, 0, at), flags=["contract"])
        builder.store(result, address(out, _FLOATS, row, at), align=4)


def _repeated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    vector = builder.insert_element(ir.VectorType(value.type, _LANES)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, _SUMS(None))


def _multiply_pairs(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Multiply in 32 bits and add neighbours. This compiles for any processor, and to one `vpmaddwd` for AVX2."""
    wide = ir.VectorType(_SUMS.element, 2 * _LANES)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (builder.shuffle_vector(products, products, _SUMS(list(range(i, 2 * _LANES, 2)))) for i in (0, 1))
    return builder.add(even, odd)
