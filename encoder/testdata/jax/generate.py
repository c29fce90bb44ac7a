"""Writes the files here that come from JAX: other forms of the programs written as text, and some exports.

Needs jax 0.12.2 and flatbuffers.
"""

import os
from functools import partial
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax  # noqa: E402
import numpy as np  # noqa: E402
from jax._src.interpreters.mlir import make_ir_context  # noqa: E402
from jax.sharding import AxisType, PartitionSpec  # noqa: E402
from jaxlib.mlir import ir  # noqa: E402
from jaxlib.mlir.dialects import stablehlo  # noqa: E402

HERE = Path(__file__).parent
jax.config.update("jax_traceback_in_locations_limit", 0)


def write_plain(text: str, name: str, version: int = 6) -> None:
    with open(HERE / f"{name}.mlirbc", "wb") as file:
        ir.Module.parse(text).operation.write_bytecode(file, version)


with make_ir_context():
    text = (HERE / "old.mlir").read_text()
    # One for each version of the bytecode that StableHLO has used.
    for version in ("0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0"):
        artifact = stablehlo.serialize_portable_artifact_str(text, version)
        (HERE / f"old.{version}.mlirbc").write_bytes(artifact)
    (HERE / "old.vhlo.mlir").write_text(str(ir.Module.parse(artifact)))
    for version in (2, 5, 6):
        write_plain(text, f"old.plain{version}", version)
    resource = (HERE / "resource.mlir").read_text()
    write_plain(resource, "resource")
    write_plain(resource.replace("<weights>", "<__elided__>"), "elided")
    artifact = stablehlo.serialize_portable_artifact_str((HERE / "new.mlir").read_text(), "1.15.0")
    (HERE / "new.1.15.0.mlirbc").write_bytes(artifact)
    (HERE / "new.vhlo.mlir").write_text(str(ir.Module.parse(artifact)))
    text = (HERE / "newest.mlir").read_text()
    artifact = stablehlo.serialize_portable_artifact_str(text, "1.27.0")
    (HERE / "newest.1.27.0.mlirbc").write_bytes(artifact)
    (HERE / "newest.vhlo.mlir").write_text(str(ir.Module.parse(artifact)))
    write_plain(text, "newest.plain6")


def scale(parameters: dict[str, jax.Array], key: jax.Array, *, x: jax.Array) -> jax.Array:
    return jax.lax.platform_dependent(x, cpu=lambda x: x * parameters["gain"], default=lambda x: x)


def spec(shape: str) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)


exported = jax.export.export(jax.jit(scale), platforms=["tpu", "cpu"])({"gain": spec(""), "spare": spec("3")}, jax.random.key(0), x=spec("2"))
(HERE / "scale.jaxexport").write_bytes(exported.serialize())

mesh = jax.make_mesh((2, 2), ("a", "b"), axis_types=(AxisType.Auto,) * 2)


@jax.jit
@partial(jax.shard_map, mesh=mesh, in_specs=PartitionSpec(("b", "a")), out_specs=PartitionSpec("b"))
def sharded(x: jax.Array) -> jax.Array:
    return jax.lax.psum(x, "a") + 100 * jax.lax.axis_index("b")


exported = jax.export.export(sharded)(spec("8"))
(HERE / "sharded.jaxexport").write_bytes(exported.serialize())
(HERE / "sharded.mlir").write_text(sharded.lower(spec("8")).as_text())


def cubes(x: jax.Array, gain: jax.Array) -> dict[str, jax.Array]:
    return {"cubes": gain * x**3}


shape = jax.export.symbolic_shape("batch, 2 * pairs", constraints=["batch <= 64", "batch >= 2"])
exported = jax.export.export(jax.jit(cubes))(jax.ShapeDtypeStruct(shape, np.float32), spec(""))
(HERE / "cubes.jaxexport").write_bytes(exported.serialize(vjp_order=2))
(HERE / "cubes.mlirbc").write_bytes(exported.mlir_module_serialized)
