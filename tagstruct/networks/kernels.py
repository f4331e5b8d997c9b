"""Matrix products and the LSTM for parsing on a CPU, in float32 or in 8-bit integers.

Torch's LSTM has no integers, and lays its weights out afresh at each call, which costs more than a sentence.
Here they are packed once. Each row is worked out alone, so a parse does not depend on its batch.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.registry import cpu_target

from tagstruct.runtime.jit import kernel

_ROWS = 6  # A tile of a product has so many rows, and as many columns as leave it in the registers.
_PANELS = 4  # That of a single row, as in the LSTM of one sentence, has so many times the columns.
_BLOCK = 8 * _ROWS  # A panel of the weights stays in the nearest cache for so many rows.
_LARGEST, _SHIFT = 127, 128  # The instruction for bytes takes unsigned inputs, so they are shifted.

_intrinsic: Any = extending.intrinsic  # Callers leave out the first argument, which its own types deny.


class _Processor(NamedTuple):
    """Attributes:
    integer: What holds an 8-bit integer, if any instruction multiplies them. Without VNNI that is 16 bits.
    """

    lanes: int
    vectors: int  # across a tile
    integer: type | None


@cache
def _processor() -> _Processor:
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    if "+avx512bw" in features:
        return _Processor(16, 4, np.int8 if "+avx512vnni" in features else np.int16)
    return _Processor(8, 2, np.int8 if "+avxvnni" in features else np.int16 if "+avx2" in features else None)


def has_integers() -> bool:
    return _processor().integer is not None


class Matrix(NamedTuple):
    """A linear layer, in panels as wide as a tile.

    Attributes:
        panels: `[panel, step, column, input]`. A step has as many inputs as fill four bytes.
        unit: For each output, what a weight of 1 stands for.
        excess: For each output, what the shift of the inputs adds to its sum.
    """

    panels: np.ndarray
    unit: np.ndarray
    excess: np.ndarray
    bias: np.ndarray


def packed(weight: np.ndarray, bias: np.ndarray, int8: bool) -> Matrix:
    """From `weight[output, input]`. It is in float32 after all if the processor lacks the instruction."""
    lanes, vectors, integer = _processor()
    columns = lanes * vectors
    weight = np.pad(weight, ((0, -len(weight) % columns), (0, -weight.shape[1] % 4)))
    unit, excess = np.ones(len(weight), np.float32), np.zeros(len(weight), np.float32)
    if int8 and integer:
        unit = np.abs(weight).max(1).clip(min=1e-12) / _LARGEST
        weight = (weight / unit[:, None]).round().astype(integer)
        excess = _SHIFT * weight.sum(1, dtype=np.float32)
    by_panel = weight.reshape(len(weight) // columns, columns, -1, 4 // weight.itemsize).swapaxes(1, 2)
    memory = np.empty(weight.nbytes + 64, np.uint8)  # Panels start on a line of the cache.
    panels = memory[-memory.ctypes.data % 64 :][: weight.nbytes].view(weight.dtype).reshape(by_panel.shape)
    panels[:] = by_panel
    return Matrix(panels, unit, excess, bias)


def product(rows: np.ndarray, matrix: Matrix) -> np.ndarray:
    """`rows @ weight.T + bias`"""
    result = np.empty((len(rows), len(matrix.bias)), np.float32)
    _multiply(np.ascontiguousarray(rows), matrix, result)
    return result


@_intrinsic(prefer_literal=True)
def _tile(_: Any, block: Any, panels: Any, sums: Any, top: Any, first: Any, height: Any, width: Any) -> Any:
    """Fill in the `sums` of so many rows from `top` on, and of so many panels from `first` on."""
    lanes, vectors, _integer = _processor()
    bits = panels.dtype.bitwidth
    floats, integers = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(ir.IntType(32), lanes)
    vector = floats if bits == 32 else integers
    zero, everywhere = ir.Constant(vector, None), ir.Constant(integers, None)

    def plus_product(builder: ir.IRBuilder, total: ir.Value, x: ir.Value, w: ir.Value) -> ir.Value:
        def call(name: str, *arguments: ir.Value) -> ir.Value:
            kind = ir.FunctionType(vector, [argument.type for argument in arguments])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

        if bits == 32:
            return builder.fadd(total, builder.fmul(x, w, flags=["contract"]), flags=["contract"])
        if bits == 8:
            return call(f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", total, x, w)
        pairs = (builder.bitcast(factor, ir.VectorType(ir.IntType(16), 2 * lanes)) for factor in (x, w))
        name = "llvm.x86.avx2.pmadd.wd" if lanes == 8 else "llvm.x86.avx512.pmaddw.d.512"
        return builder.add(total, call(name, *pairs))

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        arrays = [context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3)]
        number = partial(context.get_constant, types.intp)
        rows = [builder.add(values[3], number(i)) for i in range(height.literal_value)]
        of_panels = [builder.add(values[4], number(i)) for i in range(width.literal_value)]
        columns = [(panel, number(j * lanes)) for panel in of_panels for j in range(vectors)]

        def cell(which: int, kind: ir.Type, *index: ir.Value) -> ir.Value:
            pointer = cgutils.get_item_pointer(context, builder, signature.args[which], arrays[which], index)
            return builder.bitcast(pointer, kind.as_pointer())

        totals = [[cgutils.alloca_once_value(builder, zero) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 1)) as loop:
            places = (cell(1, vector, panel, loop.index, column, number(0)) for panel, column in columns)
            weights = [builder.load(place, align=4) for place in places]
            for row, of_row in zip(rows, totals, strict=True):
                step = builder.load(cell(0, vector.element, row, builder.mul(loop.index, number(32 // bits))))
                x = builder.shuffle_vector(builder.insert_element(zero, step, number(0)), zero, everywhere)
                for total, w in zip(of_row, weights, strict=True):
                    builder.store(plus_product(builder, builder.load(total), x, w), total)
        for row, of_row in zip(rows, totals, strict=True):
            for (panel, column), total in zip(columns, map(builder.load, of_row), strict=True):
                column = builder.add(builder.mul(panel, number(vectors * lanes)), column)
                total = total if bits == 32 else builder.sitofp(total, floats)
                builder.store(total, cell(2, floats, row, column), align=4)
        return context.get_dummy_value()

    return types.none(block, panels, sums, top, first, height, width), generate


@kernel
def _round(row: np.ndarray, rounded: np.ndarray) -> np.float32:
    """Scale the row to fill the range of a byte, and return what 1 then stands for."""
    bits, largest = row.view(np.int32), np.int32(1 << 23)  # Unlike floats, integers are compared in vectors.
    for i in range(len(bits)):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = np.int32(largest).view(np.float32) / np.float32(_LARGEST) + np.float32(1e-30)
    for i in range(len(row)):
        rounded[i] = np.int32(row[i] / unit + np.float32(_SHIFT + 0.5))
    return unit


@kernel
def _multiply(rows: np.ndarray, matrix: Matrix, result: np.ndarray) -> None:
    panels, unit, excess, bias = matrix
    height = min(_BLOCK, len(rows) + _ROWS)
    block = np.zeros((height, panels.shape[1] * panels.shape[3]), panels.dtype)
    sums, units = np.empty((height, len(unit)), np.float32), np.ones(height, np.float32)
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for i in range(count):
            row = rows[first + i]
            if panels.shape[3] > 1:  # It is in integers.
                units[i] = _round(row, block[i])
            else:
                for j in range(len(row)):
                    block[i, j] = row[j]
        if count == 1 and len(panels) % _PANELS == 0:
            for panel in range(0, len(panels), _PANELS):
                _tile(block, panels, sums, np.intp(0), panel, 1, _PANELS)
        else:
            for panel in range(len(panels)):
                for top in range(0, count, _ROWS):
                    _tile(block, panels, sums, top, panel, _ROWS, 1)
        for i in range(count):
            outputs, scale = result[first + i], units[i]
            for j in range(len(bias)):
                outputs[j] = (sums[i, j] - excess[j]) * (scale * unit[j]) + bias[j]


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
def normalised(rows: np.ndarray) -> np.ndarray:
    """A layer norm with no weights."""
    result, size = np.empty_like(rows), np.float32(rows.shape[1])
    for i, row in enumerate(rows):
        mean = variance = np.float32(0)
        for j in range(len(row)):
            mean += row[j]
        mean /= size
        for j in range(len(row)):
            variance += (row[j] - mean) * (row[j] - mean)
        scale = np.float32(1) / np.sqrt(variance / size + np.float32(1e-5))
        for j in range(len(row)):
            result[i, j] = (row[j] - mean) * scale
    return result


def bilstm(inputs: np.ndarray, row: np.ndarray, sizes: np.ndarray, matrices: Sequence[Matrix]) -> np.ndarray:
    """For each token, `x + BiLSTM(norm(x))`, where x is `inputs[row[token]]`.

    `sizes` count tokens by sentence. `matrices` are of the input and the state, forwards and then backwards.
    """
    normal, result = normalised(inputs), np.empty((len(row), inputs.shape[1]), np.float32)
    for backwards in 0, 1:
        of_input, of_state = matrices[2 * backwards : 2 * backwards + 2]
        _read(inputs, product(normal, of_input), row, sizes, sizes.cumsum(), of_state, backwards, result)
    return result


@kernel
def _read(
    inputs: np.ndarray,
    of_inputs: np.ndarray,
    row: np.ndarray,
    sizes: np.ndarray,
    ends: np.ndarray,
    of_state: Matrix,
    backwards: int,
    result: np.ndarray,
) -> None:
    """Fill in one half of the result, for a block of sentences at a time. `of_inputs` go into the gates."""
    count, size = len(sizes), result.shape[1] // 2
    memory, state = np.zeros((count, size), np.float32), np.zeros((count, size), np.float32)
    gates = np.empty((_BLOCK, 4 * size), np.float32)
    for first in range(0, count, _BLOCK):
        last, step = min(count, first + _BLOCK), 0
        while first < last:
            _multiply(state[first:last], of_state, gates)
            for i in range(first, last):
                if step < sizes[i]:
                    token = ends[i] - 1 - step if backwards else ends[i] - sizes[i] + step
                    _step(gates[i - first], of_inputs[row[token]], memory[i], state[i])
                    skipped, half = inputs[row[token], size * backwards :], result[token, size * backwards :]
                    for j in range(size):
                        half[j] = skipped[j] + state[i, j]
            step += 1
            while first < last and step >= sizes[first]:  # The shorter sentences usually come first.
                first += 1
