"""Writes an exported program with eager PyTorch's answers, as a folder that check-cases reads."""

import copy
import io
import json
import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
torch.set_num_threads(1)
torch.backends.mkldnn.enabled = False  # it approximates some activations
torch.backends.mha.set_fastpath_enabled(False)  # it zeroes padded positions, which export does not


class Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *args: Any) -> Any:
        return self.function(*args)


def traced(function: Callable[..., Any], *args: Any) -> torch.nn.Module:
    """Records the operators that reach the kernels, which include those of a backward pass."""
    return make_fx(function)(*cloned(args))


def arrays(tree: Any) -> list[np.ndarray]:
    leaves = [leaf for leaf in pytree.tree_leaves(tree) if leaf is not None]
    plain = [x.detach().resolve_conj().resolve_neg().numpy() if isinstance(x, torch.Tensor) else x for x in leaves]
    return [np.array(x, order="C") for x in plain]


def cloned(tree: Any) -> Any:
    return pytree.tree_map_only(torch.Tensor, torch.clone, tree)


def exported(module: torch.nn.Module, args: Sequence[Any], dynamic: Any = None, decompose: bool = False) -> torch.export.ExportedProgram:
    """Returns the program, less the stack traces, which name this machine's files."""
    program = torch.export.export(copy.deepcopy(module), tuple(cloned(args)), dynamic_shapes=dynamic)
    if decompose:
        program = program.run_decompositions()
    for graph in program.graph_module.modules():
        for node in graph.graph.nodes if isinstance(graph, torch.fx.GraphModule) else ():
            node.meta.pop("stack_trace", None)
    program.example_inputs = None
    return program


def export(module: torch.nn.Module, args: Sequence[Any], **options: Any) -> bytes:
    archive = io.BytesIO()
    torch.export.save(exported(module, args, **options), archive)
    return archive.getvalue()


def write(folder: Path, module: torch.nn.Module, runs: Sequence[Sequence[Any]], rtol: float, atol: float, **options: Any) -> None:
    """Exports the module on the first run's inputs, and records its answers to each."""
    with torch.no_grad():
        answers = [arrays(copy.deepcopy(module)(*cloned(args))) for args in runs]
    archive = export(module, runs[0], **options)
    folder.mkdir(parents=True, exist_ok=True)
    for n, (args, answer) in enumerate(zip(runs, answers)):
        suffix = f".{n}.npz" if n else ".npz"
        np.savez(folder / f"inputs{suffix}", *arrays(args))
        np.savez(folder / f"expected{suffix}", *answer)
    (folder / "case.json").write_text(json.dumps({"rtol": rtol, "atol": atol}) + "\n")
    (folder / "program.pt2").write_bytes(archive)


def write_trap(folder: Path, module: torch.nn.Module, example: Sequence[Any], failing: Sequence[Any], message: str, **options: Any) -> None:
    """Exports the module on the example, and records that PyTorch raises on the failing inputs."""
    try:
        copy.deepcopy(module)(*cloned(failing))
    except (ArithmeticError, IndexError, RuntimeError, ValueError):
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "inputs.npz", *arrays(failing))
        (folder / "case.json").write_text(json.dumps({"error": message}) + "\n")
        (folder / "program.pt2").write_bytes(export(module, example, **options))
    else:
        raise AssertionError(f"{folder.name}: PyTorch accepts the inputs that should fail")
