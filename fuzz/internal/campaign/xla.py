"""Runs StableHLO on XLA's CPU backend, for `amber-fuzz differential --xla`.

Each line of input is a JSON request, and each line of output its reply. Tensors travel as .npz files in base64.
"""

import base64
import io
import json
import resource
import sys
from typing import Any

# These make LLVM's part of compiling five times quicker. XLA's own passes still run.
QUICK = {
    "xla_backend_optimization_level": 0,
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
}


def run(request: dict[str, str]) -> dict[str, str]:
    import jax
    import numpy as np
    from jax.extend.backend import get_backend, get_compile_options

    backend: Any = get_backend("cpu")
    options = get_compile_options(1, 1, env_options_overrides=QUICK)
    try:
        executable = backend.compile_and_load(request["source"], backend.local_devices()[:1], options)
    except jax.errors.JaxRuntimeError as error:
        return {"error": str(error).partition(":")[0]}
    with np.load(io.BytesIO(base64.b64decode(request["inputs"]))) as file:
        inputs = [jax.device_put(file[f"arr_{i}"]) for i in range(len(file.files))]
    results = io.BytesIO()
    np.savez(results, *[np.asarray(result) for result in executable.execute(inputs)])
    return {"results": base64.b64encode(results.getvalue()).decode()}


def main() -> None:
    # The limit on address space is meant for Amber.
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    import jax

    jax.config.update("jax_enable_x64", True)
    print("{}", flush=True)
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line))), flush=True)


main()
