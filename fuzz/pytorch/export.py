"""Exports random programs with eager PyTorch's answers, for check.py.

    python export.py OUT [--seed N] [--cases N]

A case is a folder with the source, the archive, and the inputs and answers of each run.
"""

import argparse
import collections
import contextlib
import io
import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch

from generate import BATCH, Generator, Program

EXAMPLE_BATCH, OTHER_BATCHES, STATEMENTS = 5, [1, 2], 18
Answers = list[np.ndarray] | None  # None if PyTorch raises


def answers(module: torch.nn.Module, inputs: list[torch.Tensor]) -> Answers:
    """Leaves the module's state and the inputs as they were."""
    state = [buffer.clone() for buffer in module.buffers()]
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # a graph that raises prints itself
            return [np.array(y.numpy(), order="C") for y in module(*(x.clone() for x in inputs))]
    except (ArithmeticError, AssertionError, IndexError, RuntimeError, ValueError):
        return None
    finally:
        for buffer, before in zip(module.buffers(), state):
            buffer.copy_(before)


def same(first: Answers, second: Answers) -> bool:
    if first is None or second is None:
        return first is second
    return all(x.dtype == y.dtype and np.array_equal(x, y, equal_nan=True) for x, y in zip(first, second))


def export(program: Program, example: list[torch.Tensor], dynamic: bool, decompose: bool) -> torch.export.ExportedProgram:
    shapes = [{0: torch.export.Dim.AUTO} if dynamic and x.shape[:1] == (BATCH,) else None for x in program.inputs]
    exported = torch.export.export(program.module(), tuple(x.clone() for x in example), dynamic_shapes=shapes)
    return exported.run_decompositions() if decompose else exported


def write_case(folder: Path, seed: str, counts: collections.Counter[str]) -> None:
    generator = Generator(seed, EXAMPLE_BATCH)
    program = generator.generate(STATEMENTS)
    dynamic, decompose = generator.random.random() < 0.5, generator.random.random() < 0.15
    archive = io.BytesIO()
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # a failed export prints its graph
            exported = export(program, generator.example, dynamic, decompose)
            torch.export.save(exported, archive)
            graph = exported.module()
    except Exception:
        counts["programs that PyTorch cannot export"] += 1
        return
    batches = OTHER_BATCHES if dynamic else [EXAMPLE_BATCH]
    runs = {}
    for n, inputs in enumerate([generator.example] + [[x.draw(batch) for x in program.inputs] for batch in batches]):
        eager = answers(program.module(), inputs)
        # Amber sees only the graph, so a run counts only if PyTorch's own run of the graph agrees.
        if same(eager, answers(graph, inputs)):
            runs[n] = (inputs, eager)
        else:
            counts["runs in which the export departs from eager PyTorch"] += 1
    folder.mkdir(parents=True, exist_ok=True)
    for n, (inputs, eager) in runs.items():
        np.savez(folder / f"inputs.{n}.npz", *(x.numpy() for x in inputs))
        if eager is not None:
            np.savez(folder / f"expected.{n}.npz", *eager)
    (folder / "program.py").write_text(program.source())
    (folder / "program.pt2").write_bytes(archive.getvalue())
    (folder / "case.json").write_text(json.dumps({"results": program.results, "fuses": program.fuses}))
    counts["programs"] += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    counts: collections.Counter[str] = collections.Counter()
    for n in range(options.cases):
        name = f"{options.seed}-{n:05}"
        write_case(options.out / name, name, counts)
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
