"""The custom calls with which programs check themselves (SPEC.md, "Composites and custom calls")."""

import numpy as np
from numpy import ndarray

from ..elements import convert, kind, to_bits, widen
from ..errors import trap_unless
from ..interpreter import check_types
from ..opset import op
from ..program import Type


def almost_equal(x: ndarray, y: ndarray, config: str) -> bool:
    return np.allclose(widen(x), widen(y), rtol=0, atol=float(config), equal_nan=True)


def steps_from_zero(x: ndarray) -> ndarray:
    steps = to_bits(convert(np.abs(widen(x)), x.dtype)).astype(object)
    return np.where(widen(x) < 0, -steps, steps)


def close(x: ndarray, y: ndarray, config: str) -> bool:
    least, most = map(int, config.split())
    same = (widen(x) == widen(y)) | (np.isnan(widen(x)) & np.isnan(widen(y)))
    finite = np.isfinite(widen(x)) & np.isfinite(widen(y))
    distance = np.where(finite, np.abs(steps_from_zero(x) - steps_from_zero(y)), 2**64 - 1)
    farther_part = np.where(same, 0, distance).max(axis=0)
    return bool(np.all((least <= farther_part) & (farther_part <= most)))


# Each says whether floats agree. The first axis of its operands runs over the real and imaginary parts.
CHECKS = {
    "check.expect_eq": lambda x, y, config: almost_equal(x, y, "0"),
    "check.expect_almost_eq": almost_equal,
    "check.expect_close": close,
}


def parts(x: ndarray) -> ndarray:
    return np.stack([x.real, x.imag]) if kind(x.dtype) == "c" else x[None]


@op(136, "custom_call(args...) name: string, config: string, results: [type], pure: bool")
def custom_call(*args: ndarray, name: str, config: str, results: list[Type], pure: bool) -> list[ndarray]:
    trap_unless(name in CHECKS, f"nothing is bound to {name!r}")
    trap_unless(len(args) == 2, f"{name} takes a value and the expected one")
    found, expected = args
    check_types([Type(expected.dtype, expected.shape)], [found])
    if kind(found.dtype) in "fc":
        agree = CHECKS[name](parts(found), parts(expected), config)
    else:
        agree = np.array_equal(found, expected)
    trap_unless(agree, f"{name}: expected {expected}, found {found}")
    return []
