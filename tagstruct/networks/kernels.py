"""Matrix products and the LSTM for parsing on a CPU, in float32 or in 8-bit integers.

Torch's LSTM has no integers, and lays its weights out afresh at each call, which costs more than a sentence.
Here they are packed once. Each row is worked out alone, so a parse does not depend on its batch.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.registry import cpu_target

from tagstruct.runtime.jit import kernel

_ROWS = 4  # A tile of a product has so many rows, and as many columns as leave it in the registers.
_BLOCK = 4 * _ROWS  # So many rows stay in the nearest cache with a panel of the weights.
_BYTES = 4  # One instruction multiplies so many pairs of bytes in each lane, and adds them up.
_LARGEST, _SHIFT = 127, 128  # It takes unsigned inputs, so they are shifted.

_intrinsic: Any = extending.intrinsic  # Callers leave out the first argument, which its own types deny.


class _Processor(NamedTuple):
    lanes: int
    vectors: int  # across a tile
    has_int8: bool


@cache
def _processor() -> _Processor:
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    if "+avx512f" in features:
        return _Processor(16, 4, "+avx512vnni" in features)
    return _Processor(8, 2, "+avxvnni" in features)


class Matrix(NamedTuple):
    """A linear layer, in panels as wide as a tile.

    Attributes:
        panels: `[panel, step, column]`. A step is a float, or the bytes for several inputs as an int32.
        unit: For each output, what a weight of 1 stands for.
        excess: For each output, what the shift of the inputs adds to its sum.
    """

    panels: np.ndarray
    unit: np.ndarray
    excess: np.ndarray
    bias: np.ndarray


def packed(weight: np.ndarray, bias: np.ndarray, int8: bool) -> Matrix:
    """From `weight[output, input]`. It is in float32 after all if the processor lacks the instruction."""
    columns = _processor().lanes * _processor().vectors
    weight = np.pad(weight, ((0, -len(weight) % columns), (0, -weight.shape[1] % _BYTES)))
    unit, excess = np.ones(len(weight), np.float32), np.zeros(len(weight), np.float32)
    if int8 and _processor().has_int8:
        unit = np.abs(weight).max(1).clip(min=1e-12) / _LARGEST
        weight = np.ascontiguousarray((weight / unit[:, None]).round(), np.int8)
        weight, excess = weight.view(np.int32), _SHIFT * weight.sum(1, dtype=np.float32)
    memory = np.empty(weight.size + 16, weight.dtype)  # Panels start on a line of the cache.
    panels = memory[-memory.ctypes.data // 4 % 16 :][: weight.size].reshape(-1, weight.shape[1], columns)
    panels[:] = weight.reshape(-1, columns, weight.shape[1]).swapaxes(1, 2)
    return Matrix(panels, unit, excess, bias)


def product(rows: np.ndarray, matrix: Matrix) -> np.ndarray:
    """`rows @ weight.T + bias`"""
    result = np.empty((len(rows), len(matrix.bias)), np.float32)
    _multiply(np.ascontiguousarray(rows), matrix, result)
    return result


@_intrinsic
def _tile(_: Any, rows: Any, panel: Any, sums: Any) -> Any:
    """`sums[i, j] = Σ over the steps s of rows[i, s] * panel[s, j]`"""
    lanes, vectors, _has_int8 = _processor()
    is_float = panel.dtype == types.float32
    vector = ir.VectorType(ir.FloatType() if is_float else ir.IntType(32), lanes)
    zero, everywhere = ir.Constant(vector, None), ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

    def plus_product(builder: ir.IRBuilder, total: ir.Value, x: ir.Value, w: ir.Value) -> ir.Value:
        if is_float:
            return builder.fadd(total, builder.fmul(x, w, flags=["contract"]), flags=["contract"])
        kind, name = ir.FunctionType(vector, [vector] * 3), f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [total, x, w])

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        arrays = [
            context.make_array(t)(context, builder, v) for t, v in zip(signature.args, values, strict=True)
        ]

        def cell(which: int, *index: Any) -> ir.Value:
            index = tuple(context.get_constant(types.intp, i) if isinstance(i, int) else i for i in index)
            return cgutils.get_item_pointer(context, builder, signature.args[which], arrays[which], index)

        def cells(which: int, row: Any, number: int) -> ir.Value:
            return builder.bitcast(cell(which, row, number * lanes), vector.as_pointer())

        totals = [[cgutils.alloca_once_value(builder, zero) for _ in range(vectors)] for _ in range(_ROWS)]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            weights = [builder.load(cells(1, loop.index, j), align=4) for j in range(vectors)]
            for i, of_row in enumerate(totals):
                x = builder.insert_element(zero, builder.load(cell(0, i, loop.index)), ir.IntType(32)(0))
                x = builder.shuffle_vector(x, x, everywhere)
                for total, w in zip(of_row, weights, strict=True):
                    builder.store(plus_product(builder, builder.load(total), x, w), total)
        for i, of_row in enumerate(totals):
            for j, total in enumerate(of_row):
                builder.store(builder.load(total), cells(2, i, j), align=4)
        return context.get_dummy_value()

    return types.none(rows, panel, sums), generate


@kernel
def _round(row: np.ndarray, rounded: np.ndarray) -> np.float32:
    """Scale the row to fill the range of a byte, and return what 1 then stands for."""
    bits, largest = row.view(np.int32), np.int32(1 << 23)  # Unlike floats, integers are compared in vectors.
    for i in range(len(bits)):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = np.int32(largest).view(np.float32) / np.float32(_LARGEST) + np.float32(1e-30)
    for i in range(len(row)):
        rounded[i] = np.uint8(np.int32(row[i] / unit + np.float32(_SHIFT + 0.5)))
    return unit


@kernel
def _multiply(rows: np.ndarray, matrix: Matrix, result: np.ndarray) -> None:
    _, steps, columns = matrix.panels.shape
    block, units = np.zeros((_BLOCK, steps), matrix.panels.dtype), np.ones(_BLOCK, np.float32)
    sums = np.empty((_ROWS, columns), matrix.panels.dtype)
    for first in range(0, len(rows), len(block)):
        count = min(len(block), len(rows) - first)
        for i in range(count):
            if steps < _BYTES * ((rows.shape[1] + _BYTES - 1) // _BYTES):  # It is in bytes.
                units[i] = _round(rows[first + i], block[i].view(np.uint8))
            else:
                for s in range(rows.shape[1]):
                    block[i, s] = rows[first + i, s]
        for p, panel in enumerate(matrix.panels):
            start = p * columns
            unit, excess, bias = matrix.unit[start:], matrix.excess[start:], matrix.bias[start:]
            for top in range(0, count, _ROWS):
                _tile(block[top:], panel, sums)
                for i in range(min(_ROWS, count - top)):
                    outputs, scale = result[first + top + i, start:], units[top + i]
                    for j in range(min(columns, len(outputs))):
                        outputs[j] = (np.float32(sums[i, j]) - excess[j]) * (scale * unit[j]) + bias[j]


@kernel
def _tanh(x: np.float32) -> np.float32:
    """By Lambert's continued fraction, to within 1e-5. The library's function does not run in vectors."""
    f = np.float32
    x = min(max(x, f(-6.3)), f(6.3))
    s = x * x
    above = (((s + f(990)) * s + f(135135)) * s + f(4729725)) * s + f(34459425)
    below = (((f(45) * s + f(13860)) * s + f(945945)) * s + f(16216200)) * s + f(34459425)
    return x * above / below


@kernel
def _step(gates: np.ndarray, more: np.ndarray, memory: np.ndarray, state: np.ndarray) -> None:
    """One word of one sentence. The gates are in torch's order: input, forget, candidate and output."""
    size, half = len(state), np.float32(0.5)
    for j in range(len(gates)):
        gates[j] += more[j]
    enter, keep, candidate, show = gates[:size], gates[size:], gates[2 * size :], gates[3 * size :]
    for j in range(size):
        kept = (half + half * _tanh(half * keep[j])) * memory[j]
        memory[j] = kept + (half + half * _tanh(half * enter[j])) * _tanh(candidate[j])
    for j in range(size):
        state[j] = (half + half * _tanh(half * show[j])) * _tanh(memory[j])


@kernel
def _normalise(row: np.ndarray, result: np.ndarray) -> None:
    """A layer norm with no weights. The two may be one array."""
    mean = variance = np.float32(0)
    for j in range(len(row)):
        mean += row[j]
    mean /= np.float32(len(row))
    for j in range(len(row)):
        variance += (row[j] - mean) * (row[j] - mean)
    scale = np.float32(1) / np.sqrt(variance / np.float32(len(row)) + np.float32(1e-5))
    for j in range(len(row)):
        result[j] = (row[j] - mean) * scale


@kernel
def bilstm(
    inputs: np.ndarray, row: np.ndarray, sizes: np.ndarray, matrices: tuple[Matrix, ...], is_last: bool
) -> np.ndarray:
    """For each token, `x + BiLSTM(norm(x))`, where x is `inputs[row[token]]`. The last layer's is normalised.

    `sizes` count tokens by sentence. `matrices` are of the input and the state, forwards and then backwards.
    """
    result, start = np.empty((len(row), inputs.shape[1]), np.float32), 0
    for first in range(0, len(sizes), _BLOCK):
        block_sizes = sizes[first : first + _BLOCK]
        roots = np.empty(len(block_sizes), np.int64)
        for i in range(len(block_sizes)):
            roots[i], start = start, start + block_sizes[i]
        for side in range(2):
            _read(inputs, row, roots, block_sizes, matrices[2 * side], matrices[2 * side + 1], side, result)
        for token in range(roots[0], start if is_last else 0):
            _normalise(result[token], result[token])
    return result


@kernel
def _read(
    inputs: np.ndarray,
    row: np.ndarray,
    roots: np.ndarray,
    sizes: np.ndarray,
    of_input: Matrix,
    of_state: Matrix,
    backwards: int,
    result: np.ndarray,
) -> None:
    """Fill in one half of the result for a block of sentences, which keep in step."""
    count, size = len(sizes), result.shape[1] // 2
    words, token = np.empty((count, 2 * size), np.float32), np.empty(count, np.int64)
    memory, state = np.zeros((count, size), np.float32), np.zeros((count, size), np.float32)
    gates, more = np.empty((count, 4 * size), np.float32), np.empty((count, 4 * size), np.float32)
    step = done = 0  # The sentences before this one have ended.
    while done < count:
        for i in range(done, count):
            position = min(step, sizes[i] - 1)
            token[i] = roots[i] + (sizes[i] - 1 - position if backwards else position)
            _normalise(inputs[row[token[i]]], words[i])
        _multiply(words[done:], of_input, gates[done:])
        _multiply(state[done:], of_state, more[done:])
        for i in range(done, count):
            if step < sizes[i]:
                _step(gates[i], more[i], memory[i], state[i])
                skipped = inputs[row[token[i]], size * backwards :]
                half = result[token[i], size * backwards :]
                for j in range(size):
                    half[j] = skipped[j] + state[i, j]
        step += 1
        while done < count and step >= sizes[done]:
            done += 1
