"""Arguments and results in NumPy's .npz files, as amber-run reads and writes them."""

import io
from pathlib import Path

import numpy as np

from . import elements
from .errors import refuse_unless
from .program import Type

RTOL = 1e-4
ATOL = 1e-6


def is_native(dtype: np.dtype) -> bool:
    """Whether .npy can name the type. Others are saved as plain bytes, a whole number of them for each element."""
    return dtype.type.__module__ == "numpy"


def read(path: Path | None, types: list[Type], names: list[str]) -> list[np.ndarray]:
    members = dict(np.load(path)) if path else {}
    refuse_unless(len(members) == len(types), f"expected {len(types)} tensors, found {len(members)}")
    values = []
    for position, declared in enumerate(types):
        name = names[position] if names and names[position] in members else f"arr_{position}"
        refuse_unless(name in members, f"{path} has no {name}")
        value = members[name]
        if value.dtype.kind == "V" and value.itemsize == declared.dtype.itemsize:
            value = value.view(declared.dtype)
        refuse_unless(declared.admits(value), f"{path}: {name} is {Type(value.dtype, value.shape)}, not {declared}")
        values.append(value)
    return values


def encode(values: list[np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, *(x if is_native(x.dtype) else x.view(f"V{x.itemsize}") for x in values))
    return file.getvalue()


def expect(path: Path, types: list[Type], results: list[np.ndarray]) -> None:
    for position, (expected, found) in enumerate(zip(read(path, types, []), results)):
        expected, found = elements.widen(expected), elements.widen(found)
        if expected.shape == found.shape and expected.dtype.kind in "fc":
            agree = np.allclose(found, expected, RTOL, ATOL, equal_nan=True)
        else:
            agree = np.array_equal(found, expected)
        refuse_unless(agree, f"result {position}: expected {expected}, found {found}")
