"""Element types, their bits, and conversions between them (SPEC.md, "Element types")."""

import ml_dtypes
import numpy as np

OPAQUE = np.dtype([])
SIGNED = [np.dtype(name) for name in "int2 int4 int8 int16 int32 int64".split()]
UNSIGNED = [np.dtype(name) for name in "uint2 uint4 uint8 uint16 uint32 uint64".split()]
FLOATS = [
    np.dtype(name)
    for name in """float4_e2m1fn float6_e2m3fn float6_e3m2fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz
    float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu bfloat16 float16 float32 float64""".split()
]
COMPLEX = [np.dtype("complex64"), np.dtype("complex128")]
DTYPES = [OPAQUE, np.dtype(bool), *SIGNED, *UNSIGNED, *FLOATS, *COMPLEX]  # By number.

WIDEST = {dtype: family[-1] for family in ([np.dtype(bool)], SIGNED, UNSIGNED, FLOATS, COMPLEX) for dtype in family}


def kind(dtype: np.dtype) -> str:
    """Returns b, i, u, f or c, as NumPy does for its own types."""
    return WIDEST[dtype].kind


def width(dtype: np.dtype) -> int:
    if dtype == bool:
        return 1
    if dtype in SIGNED or dtype in UNSIGNED:
        return ml_dtypes.iinfo(dtype).bits
    return ml_dtypes.finfo(dtype).bits if dtype in FLOATS else 8 * dtype.itemsize


def part_type(dtype: np.dtype) -> np.dtype:
    return np.finfo(dtype).dtype if dtype in COMPLEX else dtype


def widen(x: np.ndarray) -> np.ndarray:
    """Returns x in the widest type of its kind. Kernels compute there, and convert back."""
    return x.astype(WIDEST[x.dtype])


def to_bits(x: np.ndarray) -> np.ndarray:
    """Returns the pattern of each real element, as a u64."""
    return x.view(f"u{x.itemsize}").astype(np.uint64) & np.uint64(2 ** width(x.dtype) - 1)


def from_bits(bits: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Returns the real elements whose patterns are the low bits of these integers."""
    low = np.asarray(bits).astype(np.uint64) & np.uint64(2 ** width(dtype) - 1)
    return np.asarray(low).astype(f"u{dtype.itemsize}").view(dtype)


def pack(x: np.ndarray) -> bytes:
    if width(x.dtype) >= 8:
        return x.tobytes()
    bits = np.unpackbits(x.reshape(-1, 1).view(np.uint8), axis=1, count=width(x.dtype), bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()


def unpack(data: bytes, dtype: np.dtype, count: int) -> np.ndarray:
    if width(dtype) >= 8:
        return np.frombuffer(data, dtype, count)
    bits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * width(dtype), bitorder="little")
    return np.packbits(bits.reshape(count, width(dtype)), axis=1, bitorder="little").reshape(count).view(dtype)


def convert(x: np.ndarray, to: np.dtype) -> np.ndarray:
    x = np.asarray(x)
    if x.dtype == to:
        return x
    x = widen(x)
    if to in COMPLEX:
        return x.astype(to)
    x = x.real
    if to == bool:
        return np.asarray(x != 0)
    if to in FLOATS:
        return round_to_float(x, to)
    return from_bits(saturate(x, to) if x.dtype.kind == "f" else x, to)


def saturate(x: np.ndarray, to: np.dtype) -> np.ndarray:
    limits = ml_dtypes.iinfo(to)
    too_large = x >= float(limits.max + 1)
    in_range = np.maximum(np.where(too_large | np.isnan(x), 0, x), float(limits.min))
    return np.where(too_large, WIDEST[to].type(limits.max), in_range.astype(WIDEST[to]))


def round_to_float(x: np.ndarray, to: np.dtype) -> np.ndarray:
    if to in (np.float32, np.float64):
        return x.astype(to)
    if x.dtype.kind in "iu":
        x = x.astype(np.float32).astype(np.float64)
    # Round here, because ml_dtypes would round twice, by way of f32.
    info = ml_dtypes.finfo(to)
    last_place = np.maximum(np.frexp(x)[1] - 1, info.minexp) - info.nmant
    rounded = np.ldexp(np.rint(np.ldexp(x, -last_place)), last_place)
    if to == ml_dtypes.float8_e8m0fnu:
        exponent = np.frexp(np.maximum(rounded, 2.0**-127))[1] - 1
        return from_bits(np.where((x > 0) & (rounded <= 2.0**127), exponent + 127, 255), to)
    if info.bits < 8:
        rounded = np.where(np.isnan(x), -0.0, np.clip(rounded, -float(info.max), float(info.max)))
    return np.asarray(rounded).astype(to)


def total_order(x: np.ndarray) -> np.ndarray:
    """Returns keys that compare as the real elements of x do in the total order."""
    if x.dtype not in FLOATS:
        return widen(x)
    value = widen(x)
    if x.dtype.name.endswith(("fnuz", "fnu")):  # Their one NaN counts as positive.
        value = np.where(np.isnan(value), np.nan, value)
    bits = value.view(np.int64)
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)
