"""Writes this folder's files with the libraries that people use. Needs numpy, ml_dtypes and safetensors."""

import ml_dtypes
import numpy as np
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
