"""What the matrix ops share: batches, and Householder reflections."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ..elements import convert, part_type, widen
from ..errors import trap_unless
from ..opset import Kernel, op


def matrix_op(opcode: int, signature: str, ranks: tuple[int, ...] = (2,)) -> Callable[[Kernel], Kernel]:
    """Registers a kernel that takes one widened item of the batch, with operands of these ranks, and returns a list."""

    def register(kernel: Kernel) -> Kernel:
        def batched(*operands: ndarray, **attributes: Any) -> list[ndarray]:
            batches = {x.shape[: x.ndim - rank] for x, rank in zip(operands, ranks)}
            trap_unless(len(batches) == 1, "the operands differ in their batch")
            batch = batches.pop()
            wide = [widen(x) for x in operands]
            items = [kernel(*(x[index].copy() for x in wide), **attributes) for index in np.ndindex(batch)]
            # An empty batch learns its results' shapes from an item of zeros.
            items = items or [kernel(*(np.zeros(x.shape[len(batch) :], x.dtype) for x in wide), **attributes)]
            stacks = [np.stack(results)[: math.prod(batch)] for results in zip(*items)]
            return [narrow(x, operands[0].dtype).reshape(batch + x.shape[1:]) for x in stacks]

        op(opcode, signature)(batched)
        return kernel

    return register


def narrow(x: ndarray, like: np.dtype) -> ndarray:
    """Rounds a real or complex result to the operands' precision."""
    if x.dtype.kind == "c":
        return x.astype(np.result_type(like, np.complex64))
    return convert(x, part_type(like)) if x.dtype.kind == "f" else x.astype(np.int32)


def order(a: ndarray) -> int:
    trap_unless(a.shape[0] == a.shape[1], "the matrix is not square")
    return len(a)


def nan_like(a: ndarray) -> ndarray:
    return np.full_like(a, complex(np.nan, np.nan) if a.dtype.kind == "c" else np.nan)


def reflect(column: ndarray) -> complex:
    """Replaces a column with its reflection's first entry and the rest of the vector, and returns the scale."""
    head = column[0]
    if not column[1:].any() and head.imag == 0:
        return 0
    image = -math.copysign(math.hypot(*np.abs(column)), head.real)
    column[1:] /= head - image
    column[0] = image
    return (image - head) / image


def reflection(column: ndarray, scale: complex) -> ndarray:
    """Returns I - s v v*, for a column that reflect has replaced."""
    vector = np.concatenate([[1], column[1:]])
    return np.eye(len(vector)) - scale * np.outer(vector, vector.conj())
