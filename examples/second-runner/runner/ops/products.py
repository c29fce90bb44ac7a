"""Sums of products: dot, conv and fft."""

import math

import numpy as np
from numpy import ndarray

from ..elements import convert, kind, part_type, widen
from ..errors import trap_unless
from ..opset import op
from . import windows


def factor(x: ndarray, result: np.dtype) -> ndarray:
    """Returns an operand in the type in which its products are summed."""
    return widen(convert(x, result) if kind(result) in "iu" else x)


@op(96, "dot(lhs, rhs) lhs_batch: [int], rhs_batch: [int], lhs_contract: [int], rhs_contract: [int], result: dtype")
def dot(
    lhs: ndarray,
    rhs: ndarray,
    *,
    lhs_batch: list[int],
    rhs_batch: list[int],
    lhs_contract: list[int],
    rhs_contract: list[int],
    result: np.dtype,
) -> ndarray:
    for left, right in zip(lhs_batch + lhs_contract, rhs_batch + rhs_contract):
        trap_unless(lhs.shape[left] == rhs.shape[right], "paired axes differ in size")
    left, left_shape = as_matrices(factor(lhs, result), lhs_batch, lhs_contract)
    right, right_shape = as_matrices(factor(rhs, result), rhs_batch, rhs_contract)
    batch_shape = [lhs.shape[axis] for axis in lhs_batch]
    return convert(left @ right.mT, result).reshape(batch_shape + left_shape + right_shape)


def as_matrices(x: ndarray, batch: list[int], contracted: list[int]) -> tuple[ndarray, list[int]]:
    """Returns x as [batch, free, contracted], and the sizes that were merged into the free axis."""
    free = [axis for axis in range(x.ndim) if axis not in batch + contracted]
    sizes = [math.prod(x.shape[axis] for axis in axes) for axes in (batch, free, contracted)]
    return x.transpose(batch + free + contracted).reshape(sizes), [x.shape[axis] for axis in free]


@op(97, f"conv(x, kernel) {windows.FIELDS}, groups: int, result: dtype")
def conv(x: ndarray, kernel: ndarray, *, groups: int, result: np.dtype, **fields: list[int]) -> ndarray:
    *spatial, inputs, outputs = kernel.shape
    trap_unless(x.shape[-1] == inputs * groups and outputs % groups == 0, "the channels do not match the groups")
    # The window slides over the batch and the channels too, one element at a time.
    neutral = {"strides": 1, "low": 0, "high": 0, "input_dilation": 1, "window_dilation": 1}
    window = windows.Window([1, *spatial, 1], **{name: [edge, *fields[name], edge] for name, edge in neutral.items()})
    x = factor(x, result)
    weights = factor(kernel, result).reshape(math.prod(spatial), inputs, groups, outputs // groups)
    positions = window.positions(x.shape)[:-1]
    total = np.zeros((*positions, groups, outputs // groups), x.dtype)
    for tap, weight in zip(window.taps(x, np.zeros((), x.dtype)), weights):
        total += np.einsum("...gi,igo->...go", tap.reshape(*positions, groups, inputs), weight)
    return convert(total, result).reshape(*positions, outputs)


@op(98, "fft(x) kind: enum<fft ifft rfft irfft>, lengths: [size]")
def fft(x: ndarray, *, kind: str, lengths: list[int]) -> ndarray:
    trap_unless(min(lengths) >= 0, "a length is negative")
    signal = (*x.shape[: -len(lengths)], *lengths)
    spectrum = signal
    if kind in ("rfft", "irfft") and lengths[-1] > 0:
        spectrum = (*signal[:-1], lengths[-1] // 2 + 1)
    source, target = (spectrum, signal) if kind.startswith("i") else (signal, spectrum)
    trap_unless(x.shape == source, f"the operand's shape is {x.shape}, not {source}")
    dtype = part_type(x.dtype) if kind == "irfft" else np.result_type(x.dtype, np.complex64)
    if x.size == 0:
        return np.zeros(target, dtype)
    transform = getattr(np.fft, kind + "n")
    return transform(widen(x), lengths, range(-len(lengths), 0)).astype(dtype)
