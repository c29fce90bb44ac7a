"""Exports the digit classifier for any batch size, with its weights as named arguments.

    python export.py digits.mlir
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def classify(
    images: Array, conv1: Array, bias1: Array, conv2: Array, bias2: Array, hidden: Array, bias3: Array, output: Array, bias4: Array
) -> tuple[Array, Array]:
    x = images[..., None].astype(jnp.float32) / 16
    for kernel, bias in (conv1, bias1), (conv2, bias2):
        x = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = lax.reduce_window(jax.nn.relu(x + bias), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    scores = jax.nn.relu(x.reshape(x.shape[0], -1) @ hidden + bias3) @ output + bias4
    return scores.argmax(-1), jax.nn.softmax(scores).max(-1)


if __name__ == "__main__":
    jax.config.update("jax_traceback_in_locations_limit", 0)
    images = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 8, 8"), np.uint8)
    exported = jax.export.export(jax.jit(classify))(images, **np.load(Path(__file__).with_name("weights.npz")))
    Path(sys.argv[1]).write_text(exported.mlir_module())
