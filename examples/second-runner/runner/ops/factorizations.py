"""Matrix ops that finish in a fixed number of steps: factorizations and solvers."""

import numpy as np
from numpy import ndarray

from ..errors import trap_unless
from .matrices import matrix_op, nan_like, order, reflect, reflection


@matrix_op(110, "cholesky(a)")
def cholesky(a: ndarray) -> list[ndarray]:
    for k in range(order(a)):
        a[k:, k] -= a[k:, :k] @ a[k, :k].conj()
        pivot = a[k, k].real
        if not pivot > 0:
            return [np.tril(nan_like(a))]
        a[k, k] = np.sqrt(pivot)
        a[k + 1 :, k] /= np.sqrt(pivot)
    return [np.tril(a)]


@matrix_op(
    111, "triangular_solve(a, b) left: bool, lower: bool, unit_diagonal: bool, transpose: bool, conjugate: bool", (2, 2)
)
def triangular_solve(
    a: ndarray, b: ndarray, *, left: bool, lower: bool, unit_diagonal: bool, transpose: bool, conjugate: bool
) -> list[ndarray]:
    # x op(a) = b is the transpose of a problem from the left.
    x = b if left else b.T
    trap_unless(order(a) == len(x), "b does not match a")
    if transpose == left:
        a = a.T
        lower = not lower
    if conjugate:
        a = a.conj()
    for row in range(len(a)) if lower else reversed(range(len(a))):
        known = slice(0, row) if lower else slice(row + 1, None)
        x[row] -= a[row, known] @ x[known]
        if not unit_diagonal:
            x[row] /= a[row, row]
    return [x if left else x.T]


@matrix_op(112, "tridiagonal_solve(lower, diagonal, upper, b)", (1, 1, 1, 2))
def tridiagonal_solve(lower: ndarray, diagonal: ndarray, upper: ndarray, b: ndarray) -> list[ndarray]:
    trap_unless(len(lower) == len(diagonal) == len(upper) == len(b), "the diagonals do not match b")
    if len(b) == 0:
        return [b]
    try:
        return [np.linalg.solve(np.diag(lower[1:], -1) + np.diag(diagonal) + np.diag(upper[:-1], 1), b)]
    except np.linalg.LinAlgError:
        return [nan_like(b)]


@matrix_op(113, "lu(a)")
def lu(a: ndarray) -> list[ndarray]:
    swaps = np.zeros(min(a.shape), int)
    for k in range(len(swaps)):
        swaps[k] = k + np.argmax(np.abs(a[k:, k].real) + np.abs(a[k:, k].imag))
        a[[k, swaps[k]]] = a[[swaps[k], k]]
        if a[k, k] != 0:
            a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return [a, swaps]


@matrix_op(114, "qr(a, leading)", (2, 1))
def qr(a: ndarray, leading: ndarray) -> list[ndarray]:
    trap_unless(len(leading) == a.shape[1], "leading does not have a flag for each column")
    columns = np.arange(a.shape[1])

    def swap(first: int, second: int) -> None:
        a[:, [first, second]] = a[:, [second, first]]
        columns[[first, second]] = columns[[second, first]]

    for place, column in enumerate(np.flatnonzero(leading)):
        swap(place, column)
    scales = np.zeros(min(a.shape), a.dtype)
    for k in range(len(scales)):
        if k >= leading.sum():
            swap(k, k + np.argmax(np.linalg.norm(a[k:, k:], axis=0)))
        scales[k] = reflect(a[k:, k])
        a[k:, k + 1 :] = reflection(a[k:, k], scales[k]).conj().T @ a[k:, k + 1 :]
    return [a, scales, columns]


@matrix_op(115, "householder_product(vectors, scales)", (2, 1))
def householder_product(vectors: ndarray, scales: ndarray) -> list[ndarray]:
    rows, columns = vectors.shape
    trap_unless(rows >= columns >= len(scales), "there are too many columns or scales")
    q = np.eye(rows, columns, dtype=vectors.dtype)
    for k in reversed(range(len(scales))):
        q[k:, k:] = reflection(vectors[k:, k], scales[k]) @ q[k:, k:]
    return [q]


@matrix_op(116, "hessenberg(a)")
def hessenberg(a: ndarray) -> list[ndarray]:
    scales = np.zeros(max(order(a) - 1, 0), a.dtype)
    for k in range(len(scales)):
        below = slice(k + 1, None)
        scales[k] = reflect(a[below, k])
        q = reflection(a[below, k], scales[k])
        a[:, below] = a[:, below] @ q
        a[below, below] = q.conj().T @ a[below, below]
    return [a, scales]
