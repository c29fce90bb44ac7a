"""Ops that make tensors or rearrange their elements."""

import math

import numpy as np
from numpy import ndarray

from .. import elements
from ..errors import trap_unless
from ..opset import op


def check_shape(shape: list[int]) -> None:
    trap_unless(all(size >= 0 for size in shape), f"a size of {shape} is negative")
    trap_unless(math.prod(max(size, 1) for size in shape) <= 2**56, f"{shape} is too large")


@op(1, "constant() dtype: dtype, shape: [int], data: constant")
def constant(*, dtype: np.dtype, shape: list[int], data: ndarray) -> ndarray:
    return reshape(data, shape=shape)


@op(2, "iota() dtype: dtype, shape: [size], axis: int")
def iota(*, dtype: np.dtype, shape: list[int], axis: int) -> ndarray:
    check_shape(shape)
    return broadcast(elements.convert(np.arange(shape[axis]), dtype), shape=shape, axes=[axis])


@op(3, "dim(x) axis: int")
def dim(x: ndarray, *, axis: int) -> ndarray:
    return np.array(x.shape[axis], np.int64)


@op(70, "broadcast(x) shape: [size], axes: [int]")
def broadcast(x: ndarray, *, shape: list[int], axes: list[int]) -> ndarray:
    check_shape(shape)
    trap_unless(all(size in (1, shape[axis]) for size, axis in zip(x.shape, axes)), f"{x.shape} cannot fill {shape}")
    new_axes = tuple(axis for axis in range(len(shape)) if axis not in axes)
    return np.broadcast_to(np.expand_dims(x.transpose(np.argsort(axes)), new_axes), shape)


@op(71, "reshape(x) shape: [size]")
def reshape(x: ndarray, *, shape: list[int]) -> ndarray:
    check_shape(shape)
    trap_unless(x.size == math.prod(shape), f"{x.size} elements cannot have the shape {shape}")
    return x.reshape(shape)


@op(72, "transpose(x) perm: [int]")
def transpose(x: ndarray, *, perm: list[int]) -> ndarray:
    return x.transpose(perm)


@op(73, "reverse(x) axes: [int]")
def reverse(x: ndarray, *, axes: list[int]) -> ndarray:
    return np.flip(x, tuple(axes))


@op(74, "slice(x) start: [size], limit: [size], stride: [size]")
def strided_slice(x: ndarray, *, start: list[int], limit: list[int], stride: list[int]) -> ndarray:
    for first, end, step, size in zip(start, limit, stride, x.shape):
        trap_unless(0 <= first <= end <= size and step > 0, f"{first}:{end}:{step} is no slice of {size}")
    return x[tuple(map(slice, start, limit, stride))]


@op(75, "pad(x, value) low: [size], high: [size], interior: [size]")
def pad(x: ndarray, value: ndarray, *, low: list[int], high: list[int], interior: list[int]) -> ndarray:
    trap_unless(all(gap >= 0 for gap in interior), "interior padding is negative")
    spread = [size + max(size - 1, 0) * gap for size, gap in zip(x.shape, interior)]
    shape = [before + size + after for before, size, after in zip(low, spread, high)]
    check_shape(shape)
    sources, targets = [], []
    for size, gap, before, padded_size in zip(x.shape, interior, low, shape):
        places = before + np.arange(size) * (gap + 1)
        kept = (places >= 0) & (places < padded_size)
        sources.append(np.flatnonzero(kept))
        targets.append(places[kept])
    result = np.full(shape, value)
    result[np.ix_(*targets)] = x[np.ix_(*sources)]
    return result


@op(76, "concat(operands...) axis: int")
def concat(*operands: ndarray, axis: int) -> ndarray:
    trap_unless(len({x.shape[:axis] + x.shape[axis + 1 :] for x in operands}) == 1, "the operands differ in shape")
    return np.concatenate(operands, axis)


@op(81, "repack(x) to: dtype")
def repack(x: ndarray, *, to: np.dtype) -> ndarray:
    old, new = elements.width(x.dtype), elements.width(to)
    if new < old:
        shape = (*x.shape, old // new)
    else:
        trap_unless(x.shape[-1] * old == new, "the last axis does not hold one element's pieces")
        shape = x.shape[:-1]
    return elements.unpack(elements.pack(x), to, math.prod(shape)).reshape(shape)
