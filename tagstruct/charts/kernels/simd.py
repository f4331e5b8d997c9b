"""Semiring arithmetic on eight chart items at once, for the Numba kernels.

Spans of one width do not depend on each other. So a chart is laid out as `[item, width, start]`, and in
a kernel `chart[item, w, s]` is the vector of items that start at `s, ..., s + 7`. On these vectors `+` and
`*` are those of the chart's semiring, which lets one recurrence compile to Viterbi or to inside.
`chart.cells[item, w, s]` is one plain number. Nothing checks bounds: rows end in a margin of `LANES` cells.

LLVM lowers the vectors to whatever the processor has. Its own vectoriser leaves `max` and `exp` scalar.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

LANES = 8

_intrinsic: Any = extending.intrinsic  # Callers leave out the first argument, which its own types deny.


class _Fields(NamedTuple):
    cells: np.ndarray
    zero: float = -math.inf
    one: float = 0.0


class Chart(_Fields):
    """Working memory for one sentence at a time. The subclass names the semiring."""

    if TYPE_CHECKING:

        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, lanes: Any) -> None: ...


class MaxChart(Chart):
    """Best scores: `+` is max and `*` adds."""


class LogChart(Chart):
    """Log-probabilities: `+` is log-add-exp and `*` adds."""


class RealChart(Chart):
    """Probabilities, with ordinary arithmetic."""


class CeilingChart(Chart):
    """Upper bounds on probabilities: what would underflow, or nearly overflow, is rounded up."""


@register_jitable
def as_numbers(array: np.ndarray) -> RealChart:
    """Any contiguous array of float64, for ordinary arithmetic on its vectors."""
    return RealChart(array, 0.0, 1.0)


def allocate(semiring: type[Chart], tables: int, rows: int, columns: int) -> Chart:
    """An uninitialised chart, with a margin after its columns."""
    # Rows start on a cache line and take an odd number of them, so that columns spread over the cache.
    row = ((columns + 2 * LANES - 1) // LANES | 1) * LANES
    memory = np.empty(tables * rows * row + LANES)
    start = -memory.ctypes.data // memory.itemsize % LANES
    cells = memory[start : start - LANES].reshape(tables, rows, row)
    return semiring(cells, 0.0, 1.0) if semiring in _REAL else semiring(cells)


@register_jitable
def as_scores(chart: Chart) -> MaxChart:
    """The same memory in the max semiring, for work on scores before they become weights."""
    return MaxChart(chart.cells, -math.inf, 0.0)


@register_jitable
def score_of(chart: Chart, weight: float) -> float:
    """One of the semiring's weights, as a score."""
    return weight if chart.one == 0 else math.log(weight)


@register_jitable
def weight_of(chart: Chart, score: float) -> float:
    """One score, as a weight of the semiring."""
    return score if chart.one == 0 else math.exp(score)


@register_jitable
def times(chart: Chart, x: float, y: float) -> float:
    """The semiring's product of two weights."""
    return x + y if chart.one == 0 else x * y


@_intrinsic
def zeros(_: Any, chart: Any) -> Any:
    """A vector of the semiring's zero."""
    zero = _constant(0.0 if chart.instance_class in _REAL else -math.inf)
    return _Lanes(chart.instance_class)(chart), lambda *_: zero


@_intrinsic
def repeated(_: Any, chart: Any, weight: Any) -> Any:
    """A vector with one weight in every lane."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        first = builder.insert_element(_constant(0.0), values[1], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _Lanes(chart.instance_class)(chart, types.float64), generate


@_intrinsic
def summed(_: Any, lanes: Any) -> Any:
    """The semiring's sum of a vector's lanes."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        total, step = values[0], LANES
        while step := step // 2:
            others = _shuffle(builder, total, [lane ^ step for lane in range(LANES)])
            total = _PLUS[lanes.semiring](builder, total, others)
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(lanes), generate


@_intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The weight in a vector's first lane."""
    lane = ir.IntType(32)(0)
    return types.float64(lanes), lambda context, builder, _, values: builder.extract_element(*values, lane)


@_intrinsic
def to_weights(_: Any, lanes: Any) -> Any:
    """The semiring's weights for a vector of scores, none above 700."""
    convert = _WEIGHTS[lanes.semiring]
    return lanes(lanes), lambda context, builder, signature, values: convert(builder, *values)


@_intrinsic
def to_probabilities(_: Any, lanes: Any) -> Any:
    """The probabilities that a vector of weights stands for."""
    convert = _exp if lanes.semiring is LogChart else _same
    return lanes(lanes), lambda context, builder, signature, values: convert(builder, *values)


@_intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    """The larger number in each lane, or the second if either is NaN."""
    return first(first, second), lambda context, builder, signature, values: _max(builder, *values)


@_intrinsic
def logarithms(_: Any, lanes: Any) -> Any:
    """Of a vector of numbers, none below 1."""
    return lanes(lanes), lambda context, builder, signature, values: _log(builder, *values)


# Arithmetic, in LLVM's terms. An instruction with a flag of its own escapes Numba's reassociation.

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_SMALL_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)


def _constant(value: float) -> ir.Value:
    return ir.Constant(_VECTOR, [value] * LANES)


def _same(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return x


def _shuffle(builder: ir.IRBuilder, x: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(x, x, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _add(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.fadd(x, y, flags=_FUSE)


def _subtract(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.fsub(x, y, flags=_FUSE)


def _multiply(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.fmul(x, y, flags=_FUSE)


def _divide(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.fdiv(x, y, flags=_FUSE)


def _max(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
    """By Estrin's scheme, whose products do not wait for each other as Horner's do."""
    terms = [_constant(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        unpaired = terms[-1:] if len(terms) % 2 else []
        terms = [_add(builder, low, _multiply(builder, high, x)) for low, high in pairs] + unpaired
        x = _multiply(builder, x, x)
    return terms[0]


def _exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """exp(x) = 2^k exp(x - k log 2), with k the nearest integer to x / log 2. Denormals become 0."""
    rounder = _constant(1.5 * 2**52 + 1023)  # Adding this leaves k's biased exponent in the lowest bits.
    rounded = _add(builder, _multiply(builder, x, _constant(1 / math.log(2))), rounder)
    power = builder.shl(builder.bitcast(rounded, _BITS), ir.Constant(_BITS, [52] * LANES))
    rest = _subtract(
        builder, x, _multiply(builder, _subtract(builder, rounded, rounder), _constant(math.log(2)))
    )
    series = _polynomial(builder, rest, [1 / math.factorial(i) for i in range(13)])
    result = _multiply(builder, series, builder.bitcast(power, _VECTOR))
    return builder.select(builder.fcmp_ordered("<", x, _constant(-708.0)), _constant(0.0), result)


def _log_one_plus(builder: ir.IRBuilder, t: ir.Value) -> ir.Value:
    """log(1 + t) = 2 artanh(t / (2 + t)), for t from 0 to 1."""
    z = _divide(builder, t, _add(builder, t, _constant(2.0)))
    series = _polynomial(builder, _multiply(builder, z, z), [2 / (2 * i + 1) for i in range(15)])
    return _multiply(builder, z, series)


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """log(2^k (1 + t)) = k log 2 + log(1 + t). The bits of x hold k + 1023, and below it the 52 of t."""
    bits, fraction_bits = builder.bitcast(x, _BITS), ir.Constant(_BITS, [52] * LANES)
    biased = builder.lshr(bits, fraction_bits)
    power = builder.bitcast(builder.shl(biased, fraction_bits), _VECTOR)
    t = _subtract(builder, _divide(builder, x, power), _constant(1.0))
    k = _subtract(builder, builder.sitofp(builder.trunc(biased, _SMALL_INTEGERS), _VECTOR), _constant(1023.0))
    return _add(builder, _multiply(builder, k, _constant(math.log(2))), _log_one_plus(builder, t))


def _log_add_exp(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    """high + log(1 + exp(low - high))."""
    greater = builder.fcmp_ordered(">", x, y)
    high, low = builder.select(greater, x, y), builder.select(greater, y, x)
    t = _exp(builder, _subtract(builder, low, _max(builder, high, _constant(-1e308))))
    return _add(builder, high, _log_one_plus(builder, t))


def _call_log_add_exp(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    """A copy of `_log_add_exp` at every `+` would be slow to compile."""
    signature = ir.FunctionType(_VECTOR, [_VECTOR, _VECTOR])
    function = cgutils.get_or_insert_function(builder.module, signature, "tagstruct_log_add_exp")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        body = ir.IRBuilder(function.append_basic_block())
        body.ret(_log_add_exp(body, *function.args))
    return builder.call(function, [x, y])


def _round_up(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    x = _max(builder, _constant(math.exp(-700)), x)
    return builder.select(builder.fcmp_ordered(">", x, _constant(math.exp(670))), _constant(math.inf), x)


def _multiply_up(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
    return _round_up(builder, _multiply(builder, x, y))


def _exp_up(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return _round_up(builder, _exp(builder, x))


_REAL = RealChart, CeilingChart
_PLUS = {MaxChart: _max, LogChart: _call_log_add_exp, RealChart: _add, CeilingChart: _add}
_TIMES = {MaxChart: _add, LogChart: _add, RealChart: _multiply, CeilingChart: _multiply_up}
_WEIGHTS = {MaxChart: _same, LogChart: _same, RealChart: _exp, CeilingChart: _exp_up}


# Teaching Numba the vector type and its operators.


class _Lanes(types.Type):
    def __init__(self, semiring: type[Chart]) -> None:
        self.semiring = semiring
        super().__init__(f"Lanes({semiring.__name__})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


def _define(operation: Callable[..., Any], by_semiring: dict[Any, Any]) -> None:
    @type_callable(operation)
    def infer(_: Any) -> Any:
        return lambda x, y: x if isinstance(x, _Lanes) and x == y else None

    @lower_builtin(operation, _Lanes, _Lanes)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return by_semiring[signature.return_type.semiring](builder, *values)


_define(operator.add, _PLUS)
_define(operator.iadd, _PLUS)
_define(operator.mul, _TIMES)
_define(operator.sub, {RealChart: _subtract})
_define(operator.truediv, {RealChart: _divide})


def _lanes_of(chart: Any, index: Any) -> _Lanes | None:
    semiring = getattr(chart, "instance_class", None)
    return _Lanes(semiring) if semiring in _PLUS and isinstance(index, types.BaseTuple) else None


@type_callable(operator.getitem)
def _infer_load(_: Any) -> Any:
    return _lanes_of


@type_callable(operator.setitem)
def _infer_store(_: Any) -> Any:
    return lambda chart, index, lanes: types.none if _lanes_of(chart, index) == lanes else None


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    array = signature.args[0][0]
    cells = context.make_array(array)(context, builder, builder.extract_value(values[0], 0))
    given = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    cell = cgutils.get_item_pointer(context, builder, array, cells, index)
    return builder.bitcast(cell, _VECTOR.as_pointer())


@lower_builtin(operator.getitem, types.NamedTuple, types.BaseTuple)
def _load(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return builder.load(_address(context, builder, signature, values), align=8)


@lower_builtin(operator.setitem, types.NamedTuple, types.BaseTuple, _Lanes)
def _store(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    builder.store(values[2], _address(context, builder, signature, values), align=8)
    return context.get_dummy_value()
