"""Ops that compute each element from the same element of each operand."""

import math
import operator
from collections.abc import Callable

import ml_dtypes
import numpy as np
from numpy import ndarray

from .. import elements
from ..elements import convert, from_bits, kind, part_type, to_bits, total_order, widen, width
from ..errors import trap_unless
from ..opset import op


def arithmetic(opcode: int, signature: str, function: Callable[..., ndarray]) -> None:
    """Registers a function of widened operands, whose result is rounded or wrapped to their type."""
    op(opcode, signature, pointwise=True)(lambda *xs: convert(function(*map(widen, xs)), xs[0].dtype))


def divide(x: ndarray, y: ndarray) -> ndarray:
    if x.dtype.kind in "fc":
        return x / y
    return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, y)) // y)


def remainder(x: ndarray, y: ndarray) -> ndarray:
    return np.fmod(x, y) if x.dtype.kind == "f" else np.where(y == 0, x, np.fmod(x, y))


def power(x: ndarray, y: ndarray) -> ndarray:
    if x.dtype.kind in "fc":
        # Given a scalar exponent of 0.5, NumPy takes a square root, which differs at -0 and -infinity.
        x, y = np.broadcast_arrays(x, y)
        return np.power(x.flatten(), y.flatten()).reshape(x.shape)
    wrapped = np.power(x.astype(np.uint64), y.astype(np.uint64)).astype(x.dtype)
    return np.where((y < 0) & (np.abs(x) != 1), 0, wrapped)


def less(x: ndarray, y: ndarray) -> ndarray:
    return np.where(x.real == y.real, x.imag < y.imag, x.real < y.real)


def extremum(x: ndarray, y: ndarray, greatest: bool) -> ndarray:
    y_is_greater = less(x, y) if x.dtype.kind == "c" else total_order(x) < total_order(y)
    chosen = np.where(y_is_greater == greatest, y, x)
    return np.where(np.isnan(x), x, np.where(np.isnan(y), y, chosen))


def atan2(x: ndarray, y: ndarray) -> ndarray:
    if x.dtype.kind == "f":
        return np.arctan2(x, y)
    return -1j * np.log((y + 1j * x) / np.sqrt(x * x + y * y))


def sign(x: ndarray) -> ndarray:
    return np.where(x == 0, x, x / np.abs(x) if x.dtype.kind == "c" else np.sign(x))


def round_away(x: ndarray) -> ndarray:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def logistic(x: ndarray) -> ndarray:
    return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


arithmetic(10, "add(x, y)", np.add)
arithmetic(11, "sub(x, y)", np.subtract)
arithmetic(12, "mul(x, y)", np.multiply)
arithmetic(13, "div(x, y)", divide)
arithmetic(14, "rem(x, y)", remainder)
arithmetic(15, "pow(x, y)", power)
arithmetic(16, "max(x, y)", lambda x, y: extremum(x, y, greatest=True))
arithmetic(17, "min(x, y)", lambda x, y: extremum(x, y, greatest=False))
arithmetic(18, "atan2(x, y)", atan2)
arithmetic(19, "and(x, y)", np.bitwise_and)
arithmetic(20, "or(x, y)", np.bitwise_or)
arithmetic(21, "xor(x, y)", np.bitwise_xor)
arithmetic(31, "neg(x)", np.negative)
arithmetic(32, "sign(x)", sign)
arithmetic(33, "not(x)", np.invert)
arithmetic(36, "ceil(x)", np.ceil)
arithmetic(37, "floor(x)", np.floor)
arithmetic(38, "round_away(x)", round_away)
arithmetic(39, "round_even(x)", np.rint)
arithmetic(41, "sqrt(x)", np.sqrt)
arithmetic(42, "rsqrt(x)", lambda x: 1 / np.sqrt(x))
arithmetic(43, "cbrt(x)", lambda x: np.cbrt(x) if x.dtype.kind == "f" else x ** (1 / 3))
arithmetic(44, "exp(x)", np.exp)
arithmetic(45, "expm1(x)", np.expm1)
arithmetic(46, "log(x)", np.log)
arithmetic(47, "log1p(x)", np.log1p)
arithmetic(48, "logistic(x)", logistic)
arithmetic(49, "tanh(x)", np.tanh)
arithmetic(50, "sin(x)", np.sin)
arithmetic(51, "cos(x)", np.cos)
arithmetic(52, "tan(x)", np.tan)
arithmetic(53, "erf(x)", np.vectorize(math.erf, otypes=[np.float64]))


@op(22, "shift_left(x, y)", pointwise=True)
def shift_left(x: ndarray, y: ndarray) -> ndarray:
    return from_bits(to_bits(x) << to_bits(y), x.dtype)  # NumPy gives 0 for a count of 64 or more.


@op(23, "shift_right_arithmetic(x, y)", pointwise=True)
def shift_right_arithmetic(x: ndarray, y: ndarray) -> ndarray:
    spare = 64 - width(x.dtype)
    signed = (to_bits(x) << spare).astype(np.int64) >> spare
    return from_bits(signed >> np.minimum(to_bits(y), 63).astype(np.int64), x.dtype)


@op(24, "shift_right_logical(x, y)", pointwise=True)
def shift_right_logical(x: ndarray, y: ndarray) -> ndarray:
    return from_bits(to_bits(x) >> to_bits(y), x.dtype)


@op(25, "complex(x, y)", pointwise=True)
def make_complex(x: ndarray, y: ndarray) -> ndarray:
    return np.stack(np.broadcast_arrays(x, y), axis=-1).copy().view(f"c{2 * x.itemsize}")[..., 0]


@op(26, "compare(x, y) direction: enum<eq ne ge gt le lt>, total: bool", pointwise=True)
def compare(x: ndarray, y: ndarray, *, direction: str, total: bool) -> ndarray:
    relation = getattr(operator, direction)
    if kind(x.dtype) == "c":
        return np.where(x.real == y.real, relation(x.imag, y.imag), relation(x.real, y.real))
    key = total_order if total else widen
    return relation(key(x), key(y))


@op(27, "select(condition, x, y)", pointwise=True)
def select(condition: ndarray, x: ndarray, y: ndarray) -> ndarray:
    return np.where(condition, x, y)


@op(30, "abs(x)", pointwise=True)
def magnitude(x: ndarray) -> ndarray:
    return convert(np.abs(widen(x)), part_type(x.dtype))


@op(34, "popcount(x)", pointwise=True)
def popcount(x: ndarray) -> ndarray:
    return from_bits(np.bitwise_count(to_bits(x)), x.dtype)


@op(35, "leading_zeros(x)", pointwise=True)
def leading_zeros(x: ndarray) -> ndarray:
    bits = to_bits(x)
    for distance in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> distance
    return from_bits(width(x.dtype) - np.bitwise_count(bits), x.dtype)


@op(40, "is_finite(x)", pointwise=True)
def is_finite(x: ndarray) -> ndarray:
    return np.isfinite(widen(x))


@op(54, "real(x)", pointwise=True)
def real(x: ndarray) -> ndarray:
    return convert(x, part_type(x.dtype))


@op(55, "imag(x)", pointwise=True)
def imag(x: ndarray) -> ndarray:
    return convert(widen(x).imag, part_type(x.dtype))


op(56, "convert(x) to: dtype", pointwise=True)(convert)


@op(57, "bitcast(x) to: dtype", pointwise=True)
def bitcast(x: ndarray, *, to: np.dtype) -> ndarray:
    return elements.unpack(elements.pack(x), to, x.size).reshape(x.shape)


@op(58, "reduce_precision(x) exponent_bits: int, mantissa_bits: int", pointwise=True)
def reduce_precision(x: ndarray, *, exponent_bits: int, mantissa_bits: int) -> ndarray:
    value = x if x.dtype == np.float64 else convert(x, np.dtype(np.float32))
    dropped = np.finfo(value.dtype).nmant - mantissa_bits
    if dropped > 0:
        bits = to_bits(value)
        rounded = (bits + (2 ** (dropped - 1) - 1) + (bits >> dropped & 1)) >> dropped << dropped
        value = np.where(np.isnan(value), value if mantissa_bits else np.inf, from_bits(rounded, value.dtype))
    value = widen(value)
    if exponent_bits < ml_dtypes.finfo(x.dtype).nexp:
        bias = 2 ** (exponent_bits - 1) - 1
        value = np.where(np.abs(value) >= 2.0 ** (bias + 1), value * np.inf, value)
        value = np.where(np.abs(value) < 2.0 ** (1 - bias), value * 0, value)
    return convert(value, x.dtype)


def checked(function: Callable[[ndarray, ndarray], ndarray]) -> Callable[..., ndarray]:
    def kernel(x: ndarray, y: ndarray, *, overflow: str) -> ndarray:
        result = convert(function(widen(x), widen(y)), x.dtype)
        if overflow == "trap":
            exact = function(widen(x).astype(object), widen(y).astype(object))
            trap_unless(np.all(exact == widen(result).astype(object)), "overflow")
        return result

    return kernel


op(161, "add_v2(x, y) overflow: enum<wrap trap>", since=(1, 1), pointwise=True)(checked(np.add))
op(162, "sub_v2(x, y) overflow: enum<wrap trap>", since=(1, 1), pointwise=True)(checked(np.subtract))
