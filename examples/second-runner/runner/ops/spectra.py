"""Matrix ops that find eigenvalues or singular values."""

import numpy as np
from numpy import ndarray

from .matrices import matrix_op, nan_like, order


def nan_unless_finite(a: ndarray, results: list[ndarray]) -> list[ndarray]:
    return results if np.isfinite(a).all() else [nan_like(result) for result in results]


def finite(a: ndarray) -> ndarray:
    """Returns a, or zeros in its place if LAPACK would refuse it."""
    return a if np.isfinite(a).all() else np.zeros_like(a)


@matrix_op(117, "schur(a)")
def schur(a: ndarray) -> list[ndarray]:
    """NumPy has no Schur form, so this splits off one eigenvector, or one conjugate pair, at a time."""
    t = finite(a).copy()
    z = np.eye(order(a), dtype=a.dtype)
    k = 0
    while k < len(a):
        values, vectors = np.linalg.eig(t[k:, k:])
        basis = vectors[:, :1]
        if a.dtype.kind == "f":
            basis = np.hstack([basis.real, basis.imag]) if values[0].imag else basis.real
        q = np.linalg.qr(basis, mode="complete").Q
        t[k:] = q.conj().T @ t[k:]
        t[:, k:] = t[:, k:] @ q
        z[:, k:] = z[:, k:] @ q
        k += basis.shape[1]
        t[k:, :k] = 0
    return nan_unless_finite(a, [t, z])


@matrix_op(118, "eigh(a)")
def eigh(a: ndarray) -> list[ndarray]:
    order(a)
    lower = np.tril(a)
    return nan_unless_finite(lower, list(np.linalg.eigh(finite(lower))))


@matrix_op(119, "eig(a) left: bool, right: bool")
def eig(a: ndarray, *, left: bool, right: bool) -> list[ndarray]:
    order(a)
    values, vectors = (x.astype(complex) for x in np.linalg.eig(finite(a)))
    results = [values]
    if left:
        results.append(normalize(np.linalg.pinv(vectors, rcond=0).conj().T))
    if right:
        results.append(normalize(vectors))
    return nan_unless_finite(a, results)


def normalize(vectors: ndarray) -> ndarray:
    """Gives each column a norm of 1, and makes its greatest entry real."""
    for column in vectors.T:
        column /= column[np.argmax(np.abs(column))]
        column /= np.linalg.norm(column)
    return vectors


@matrix_op(120, "svd(a) vectors: bool, full: bool")
def svd(a: ndarray, *, vectors: bool, full: bool) -> list[ndarray]:
    u, values, v_adjoint = np.linalg.svd(finite(a), full_matrices=full)
    return nan_unless_finite(a, [values, u, v_adjoint] if vectors else [values])
