"""Writes this folder's files with the libraries that people use. Needs numpy, ml_dtypes, safetensors and flax."""

from pathlib import Path

import ml_dtypes
import numpy as np
from flax import serialization
from safetensors.numpy import save_file

np.save("fortran_big_endian.npy", np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)))
np.savez_compressed(
    "compressed.npz",
    np.float64(2.5),
    complex=np.array([1 + 2j, complex(0, -3)], ">c8"),
    empty=np.zeros((0, 3), np.uint8),
    größe=np.array([True, False]),
    half=np.float16(0.1),
    bf16=np.array([1.5, -2], ml_dtypes.bfloat16),
    i4=np.array([-8, -1, 7], ml_dtypes.int4),
    f8=np.array([0.5, -np.inf], ml_dtypes.float8_e5m2),
)
save_file(
    {
        "dense.w": np.array([[1, 2], [3, 4]], np.float32),
        "step": np.array(7, np.int64),
        "half": np.array([1.5, -2], ml_dtypes.bfloat16),
        "f8": np.array([448], ml_dtypes.float8_e4m3fn),
    },
    "weights.safetensors",
    metadata={"format": "np"},
)
np.savez("notes.npz", w=np.float32([1, 2]), version="v2", config={"depth": 2}, rows=np.zeros(1, [("a", "f4")]))
serialization.MAX_CHUNK_SIZE = 16  # so that the kernel is saved in pieces, as an array of over 1 GiB is
dense = {"bias": np.array([1.5, -2], ml_dtypes.bfloat16), "kernel": np.arange(6, dtype=np.float32).reshape(2, 3)}
tree = {"params": {"Dense_0": dense}, "scale": np.float32(0.5), "step": 7, "note": "v2"}
Path("flax.msgpack").write_bytes(serialization.to_bytes(tree))
