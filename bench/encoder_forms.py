"""Writes the encoder workload in f32, in bf16, and for any length, to be timed against one another with `amber bench`.

    encoder_forms.py DIR
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jax_workloads


def write(path: Path, dtype: type, shape: str) -> None:
    jax_workloads.rng = np.random.default_rng(0)
    encoder, (x,) = jax_workloads.encoder(128, 384, 12, dtype)
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    path.write_bytes(jax.export.export(jax.jit(lambda x: encoder(x.astype(dtype)).astype(np.float32)))(spec).serialize())
    np.save(path.with_name("x.npy"), x)


if __name__ == "__main__":
    for name, dtype, shape in ("f32", np.float32, "128, 384"), ("bf16", jnp.bfloat16, "128, 384"), ("polymorphic", np.float32, "length, 384"):
        write(Path(sys.argv[1], f"{name}.jaxexport"), dtype, shape)
