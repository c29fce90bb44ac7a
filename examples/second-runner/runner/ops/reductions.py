"""Ops that combine, order or map elements with a region."""

import functools
import math

import numpy as np
from numpy import ndarray

from ..elements import total_order
from ..errors import trap_unless
from ..interpreter import Closure
from ..opset import op
from . import windows


def common_shape(operands: tuple[ndarray, ...]) -> tuple[int, ...]:
    trap_unless(len({x.shape for x in operands}) == 1, "the operands differ in shape")
    return operands[0].shape


def halves(operands: tuple[ndarray, ...]) -> tuple[tuple[ndarray, ...], tuple[ndarray, ...]]:
    return operands[: len(operands) // 2], operands[len(operands) // 2 :]


@op(90, "reduce(operands...) axes: [int] {combine}")
def reduce(*operands: ndarray, axes: list[int], combine: Closure) -> list[ndarray]:
    inputs, initial = halves(operands)
    shape = common_shape(inputs)
    kept = [size for axis, size in enumerate(shape) if axis not in axes]
    count = math.prod(shape[axis] for axis in axes)
    rows = [np.moveaxis(x, sorted(axes), range(len(axes))).reshape(count, *kept) for x in inputs]
    # Neighbors are combined in pairs, which takes few passes and keeps a long sum accurate.
    rows = [np.concatenate([np.broadcast_to(value, (1, *kept)), row]) for value, row in zip(initial, rows)]
    while len(rows[0]) > 1:
        paired = len(rows[0]) // 2 * 2
        combined = combine.each(*(row[0:paired:2] for row in rows), *(row[1:paired:2] for row in rows))
        rows = [np.concatenate([pairs, row[paired:]]) for pairs, row in zip(combined, rows)]
    return [row[0] for row in rows]


@op(91, f"reduce_window(operands...) shape: [size], {windows.FIELDS} {{combine}}")
def reduce_window(*operands: ndarray, combine: Closure, **fields: list[int]) -> list[ndarray]:
    inputs, initial = halves(operands)
    window = windows.Window(**fields)
    trap_unless(all(size >= 1 for size in window.shape), "the window is empty")
    totals = [np.broadcast_to(value, window.positions(common_shape(inputs))) for value in initial]
    for taps in zip(*map(window.taps, inputs, initial)):
        totals = combine.each(*totals, *taps)
    return totals


@op(92, f"select_and_scatter(x, source, initial) shape: [size], {windows.FIELDS} {{select, combine}}")
def select_and_scatter(
    x: ndarray, source: ndarray, initial: ndarray, *, select: Closure, combine: Closure, **fields: list[int]
) -> ndarray:
    window = windows.Window(**fields)
    trap_unless(all(size >= 1 for size in window.shape), "the window is empty")
    trap_unless(source.shape == window.positions(x.shape), "source does not have an element for each window")
    values = x.ravel()
    hole = np.array(-1)
    taps = list(window.taps(np.arange(x.size).reshape(x.shape), hole))
    result = np.full(x.size, initial)
    for position in np.ndindex(source.shape):
        places = [tap[position] for tap in taps if tap[position] != hole]
        if places:
            chosen = functools.reduce(lambda it, new: it if select(values[it], values[new])[0] else new, places)
            result[chosen] = combine(result[chosen], source[position])[0]
    return result.reshape(x.shape)


@op(93, "sort(operands...) axis: int {less}")
def sort(*operands: ndarray, axis: int, less: Closure) -> list[ndarray]:
    common_shape(operands)
    lines = [np.moveaxis(x, axis, -1) for x in operands]
    order = np.empty(lines[0].shape, np.int64)
    for line in np.ndindex(order.shape[:-1]):

        def compare(first: int, second: int) -> int:
            pairs = [x[line][index] for x in lines for index in (first, second)]
            return -1 if less(*pairs)[0] else 0  # Python's sort only asks what is less.

        order[line] = sorted(range(order.shape[-1]), key=functools.cmp_to_key(compare))
    return [np.moveaxis(np.take_along_axis(x, order, -1), -1, axis) for x in lines]


@op(94, "top_k(x) k: size")
def top_k(x: ndarray, *, k: int) -> list[ndarray]:
    trap_unless(0 <= k <= x.shape[-1], f"there are no {k} elements")
    order = np.argsort(~total_order(x), axis=-1, kind="stable")[..., :k]
    return [np.take_along_axis(x, order, -1), order.astype(np.int32)]


@op(95, "map(operands...) {apply}")
def map_elements(*operands: ndarray, apply: Closure) -> list[ndarray]:
    common_shape(operands)
    return apply.each(*operands)
