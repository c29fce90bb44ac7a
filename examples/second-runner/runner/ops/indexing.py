"""Ops that take positions from tensors (SPEC.md, "Gather and scatter")."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from ..elements import widen
from ..errors import trap_unless
from ..interpreter import Closure
from ..opset import op

AXES = (
    "window_axes: [int], collapsed_axes: [int], operand_batch: [int], index_batch: [int], index_map: [int], "
    "index_axis: int"
)


def block(starts: Sequence[int], shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(starts, shape))


def clamp(starts: Sequence[int], shape: Sequence[int], x: ndarray) -> list[int]:
    return [min(max(start, 0), limit - size) for start, size, limit in zip(starts, shape, x.shape)]


def check_fits(shape: Sequence[int], x: ndarray) -> None:
    trap_unless(all(0 <= size <= limit for size, limit in zip(shape, x.shape)), f"{shape} does not fit in {x.shape}")


@op(77, "dynamic_slice(x, starts...) shape: [size]")
def dynamic_slice(x: ndarray, *starts: ndarray, shape: Sequence[int]) -> ndarray:
    check_fits(shape, x)
    return x[block(clamp([int(widen(start)) for start in starts], shape, x), shape) + (...,)]


@op(78, "dynamic_update_slice(x, update, starts...)")
def dynamic_update_slice(x: ndarray, update: ndarray, *starts: ndarray) -> ndarray:
    result = x.copy()
    dynamic_slice(result, *starts, shape=update.shape)[...] = update
    return result


@dataclass
class Indexing:
    """How the indices place windows in the operand."""

    operand: ndarray
    indices: ndarray
    window_axes: list[int]
    collapsed_axes: list[int]
    operand_batch: list[int]
    index_batch: list[int]
    index_map: list[int]
    index_axis: int

    def __post_init__(self) -> None:
        for ours, theirs in zip(self.operand_batch, self.index_batch):
            trap_unless(self.operand.shape[ours] == self.indices.shape[theirs], "batch axes differ in size")
        indices = self.indices[..., None] if self.index_axis == self.indices.ndim else self.indices
        self.vectors = np.moveaxis(widen(indices), self.index_axis, -1)
        trap_unless(self.vectors.shape[-1] == len(self.index_map), "index vectors have the wrong length")
        self.positions = self.vectors.shape[:-1]
        dropped = self.collapsed_axes + self.operand_batch
        self.kept_axes = [axis for axis in range(self.operand.ndim) if axis not in dropped]
        # Where the window's axes are, once they have been moved behind those that pick a vector.
        self.last_axes = range(len(self.positions), len(self.positions) + len(self.window_axes))

    def starts(self) -> Iterator[tuple[tuple[int, ...], list[int]]]:
        """Yields the position of each index vector, in row-major order, and where its window starts."""
        for position in np.ndindex(self.positions):
            start = [0] * self.operand.ndim
            for axis, component in zip(self.index_map, self.vectors[position]):
                start[axis] = int(component)
            for axis, paired in zip(self.operand_batch, self.index_batch):
                start[axis] = position[paired - (paired > self.index_axis)]
            yield position, start


@op(79, f"gather(x, indices) {AXES}, window_shape: [size]")
def gather(x: ndarray, indices: ndarray, *, window_shape: list[int], **axes: Any) -> ndarray:
    indexing = Indexing(x, indices, **axes)
    check_fits(window_shape, x)
    kept_shape = [window_shape[axis] for axis in indexing.kept_axes]
    shape = [size if axis in indexing.kept_axes else 1 for axis, size in enumerate(window_shape)]
    trap_unless(all(size <= limit for size, limit in zip(window_shape, shape)), "a collapsed axis is longer than 1")
    result = np.zeros((*indexing.positions, *kept_shape), x.dtype)
    if x.size > 0:
        for position, start in indexing.starts():
            result[position] = x[block(clamp(start, shape, x), shape)].reshape(kept_shape)
    return np.moveaxis(result, indexing.last_axes, indexing.window_axes)


@op(80, f"scatter(operands...) {AXES} {{combine}}")
def scatter(*operands: ndarray, combine: Closure, **axes: Any) -> list[ndarray]:
    count = len(operands) // 2
    inputs, indices, updates = operands[:count], operands[count], operands[count + 1 :]
    for tensors in (inputs, updates):
        trap_unless(len({x.shape for x in tensors}) == 1, "the operands differ in shape")
    indexing = Indexing(inputs[0], indices, **axes)
    windows = [np.moveaxis(update, indexing.window_axes, indexing.last_axes) for update in updates]
    trap_unless(windows[0].shape[: len(indexing.positions)] == indexing.positions, "updates do not match the indices")
    shape = [1] * inputs[0].ndim
    for axis, window_axis in zip(indexing.kept_axes, indexing.window_axes):
        shape[axis] = updates[0].shape[window_axis]
        trap_unless(shape[axis] <= inputs[0].shape[axis], "the windows are larger than the inputs")

    results = [x.copy() for x in inputs]
    for position, start in indexing.starts():
        if all(0 <= first <= limit - size for first, size, limit in zip(start, shape, inputs[0].shape)):
            place = block(start, shape)
            old = [result[place].copy() for result in results]
            new = [window[position].reshape(shape) for window in windows]
            for result, combined in zip(results, combine.each(*old, *new)):
                result[place] = combined
    return results
