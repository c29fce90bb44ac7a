"""Exports the programs of programs.py, in every form, with XLA's results.

    python export_cases.py FOLDER [NAME ...]

Each case is a folder of program.*, inputs.N.npz, expected.N.npz and case.json. Needs jax, scipy and flatbuffers.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
sys.dont_write_bytecode = True

import jax  # noqa: E402
import numpy as np  # noqa: E402
from jax import export  # noqa: E402
from programs import PROGRAMS, VERSION, Program  # noqa: E402


def write(folder: Path, program: Program) -> None:
    def flat(*args: Any) -> list[jax.Array]:
        return jax.tree.leaves(program.function(*args))

    function = jax.jit(flat, keep_unused=not program.only_export)
    specs = program.calls[0]
    if program.shapes:
        specs = export.symbolic_args_specs(specs, tuple(program.shapes))
    # JAX makes no promise for this call, and so asks before exporting it.
    pivoted_qr = [export.DisabledSafetyCheck.custom_call(f"lapack_{p}geqp3_ffi") for p in "sdcz"]
    exported = export.export(function, disabled_checks=pivoted_qr, **program.options)(*specs)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.jaxexport").write_bytes(exported.serialize())
    if not program.only_export:
        # Lowered text keeps the CHLO ops that an export has expanded.
        (folder / "program.mlir").write_text(exported.mlir_module() if program.shapes else function.lower(*specs).as_text())
    (folder / "case.json").write_text(json.dumps({"rtol": program.tolerance, "atol": program.tolerance}))
    for n, args in enumerate(program.calls):
        np.savez(folder / f"inputs.{n}.npz", *jax.tree.leaves(args))
        np.savez(folder / f"expected.{n}.npz", *function(*args))


def main() -> None:
    for name in sys.argv[2:] or PROGRAMS:
        program = PROGRAMS[name]
        jax.config.update("jax_enable_x64", program.x64)
        if VERSION >= (0, 7):
            jax.config.update("jax_use_shardy_partitioner", not program.gspmd)
        write(Path(sys.argv[1], name), program)


if __name__ == "__main__":
    main()
