"""Exports PyTorch's own samples of its operators and layers, as cases.

    python sweep.py OUT [--dtypes float32,int64] [--dynamic] [--decompose] [--backward] [GLOB...]
"""

import argparse
import fnmatch
import random
import sys
import types
import unittest
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

import cases

# PyTorch's test library imports expecttest for a base class, which the samples do not use.
sys.modules.setdefault("expecttest", types.ModuleType("expecttest")).TestCase = unittest.TestCase
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.testing._internal.common_modules import module_db  # noqa: E402

# The answers of these are random, uninitialised, sparse, or unique only up to sign or ties.
UNCOMPARABLE = [
    "*rand*", "*empty*", "*dropout*", "*sparse*", "normal*", "log_normal", "bernoulli", "cauchy", "exponential", "geometric", "uniform",
    "multinomial", "*rrelu", "*RReLU", "*ractional*", "jiterator*", "*svd*", "*eig*", "pca_lowrank", "resize*", "*_efficient_*",
    "*multi_head_attention_forward", "mode",
]
TOLERANCES = {torch.float16: (1e-2, 1e-2), torch.float64: (1e-9, 1e-10)}

Sample = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class Batch(torch.nn.Module):
    """Calls each sample in turn. Their tensors are the inputs, and everything else is fixed."""

    def __init__(self, samples: list[Sample]) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(f for f, _, _ in samples if isinstance(f, torch.nn.Module))
        self.functions = [f for f, _, _ in samples if not isinstance(f, torch.nn.Module)]
        leaves, self.spec = pytree.tree_flatten([sample[1:] for sample in samples])
        self.fixed = {i: x for i, x in enumerate(leaves) if not isinstance(x, torch.Tensor)}

    def forward(self, *tensors: torch.Tensor) -> list[Any]:
        given = iter(tensors)
        leaves = [self.fixed[i] if i in self.fixed else next(given) for i in range(self.spec.num_leaves)]
        calls = zip([*self.layers, *self.functions], pytree.tree_unflatten(leaves, self.spec))
        return [pytree.tree_leaves(f(*args, **kwargs)) for f, (args, kwargs) in calls]


def tensors(samples: list[Sample]) -> list[torch.Tensor]:
    return [x.detach().clone() for x in pytree.tree_leaves([s[1:] for s in samples]) if isinstance(x, torch.Tensor)]


def operator_samples(op: Any, dtype: torch.dtype) -> Iterator[Sample]:
    if dtype in op.supported_dtypes("cpu"):
        for sample in op.sample_inputs("cpu", dtype, requires_grad=op.supports_autograd and dtype.is_floating_point):
            if not sample.kwargs.get("dropout_p"):
                yield op.op, (sample.input, *sample.args), sample.kwargs


def layer_samples(info: Any, dtype: torch.dtype) -> Iterator[Sample]:
    if dtype == torch.float32:
        for sample in info.module_inputs_func(info, device="cpu", dtype=dtype, requires_grad=False, training=False):
            layer = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)
            yield layer.eval(), sample.forward_input.args, sample.forward_input.kwargs


def gradients(samples: list[Sample]) -> torch.nn.Module:
    """Returns the program that gives the gradients of the samples' results by their inputs."""
    originals = [x for x in pytree.tree_leaves([s[1:] for s in samples]) if isinstance(x, torch.Tensor)]

    def differentiate(*inputs: torch.Tensor) -> list[torch.Tensor]:
        with torch.enable_grad():
            given = [x.detach().requires_grad_(original.requires_grad) for x, original in zip(inputs, originals)]
            results = [y for y in pytree.tree_leaves(Batch(samples)(*given)) if getattr(y, "requires_grad", False)]
            seeds = [torch.arange(y.numel()).reshape(y.shape).cos().to(y.dtype) for y in results]
            found = torch.autograd.grad(results, [x for x in given if x.requires_grad], seeds, allow_unused=True)
        return [gradient for gradient in found if gradient is not None]

    return cases.traced(differentiate, *tensors(samples))


def write(folder: Path, samples: list[Sample], dtype: torch.dtype, options: argparse.Namespace) -> None:
    """Writes one case for all the samples or, if PyTorch cannot export that, one for each half."""
    inputs = tensors(samples)
    dynamic = (tuple([torch.export.Dim.AUTO] * x.dim() for x in inputs),) if options.dynamic and inputs else None
    try:
        module = gradients(samples) if options.backward else Batch(samples)
        cases.write(folder, module, [inputs], *TOLERANCES.get(dtype, (1e-4, 1e-4)), dynamic=dynamic, decompose=options.decompose)
    except Exception as error:
        print(f"{folder.name}: {type(error).__name__}: {str(error)[:80]!r}", flush=True)
        if len(samples) > 3 and not folder.name.endswith(("-0", "-1")):
            for half in range(2):
                write(folder.with_name(f"{folder.name}-{half}"), samples[half::2], dtype, options)


def sources(only: list[str]) -> dict[str, Callable[[torch.dtype], Iterator[Sample]]]:
    every = {op.full_name: partial(operator_samples, op) for op in op_db} | {info.name: partial(layer_samples, info) for info in module_db}
    return {name: source for name, source in every.items() if matches(name, only) and not matches(name, UNCOMPARABLE)}


def matches(name: str, globs: list[str]) -> bool:
    return any(fnmatch.fnmatch(name, glob) for glob in globs)


def draw(source: Callable[[torch.dtype], Iterator[Sample]], dtype: torch.dtype, count: int, sizes: range) -> list[Sample]:
    """Picks samples whose tensors together have a number of elements in the range."""
    torch.manual_seed(0)
    samples = [s for s in source(dtype) if sum(x.numel() for x in tensors([s])) in sizes]
    return random.Random(0).sample(samples, min(len(samples), count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("only", nargs="*", default=["*"], help="names such as 'nn.functional.*'")
    parser.add_argument("--dtypes", default="float32")
    parser.add_argument("--samples", type=int, default=12, help="the most to take for each operator and type")
    parser.add_argument("--dynamic", action="store_true", help="leave every size symbolic that can be")
    parser.add_argument("--decompose", action="store_true")
    parser.add_argument("--backward", action="store_true", help="export the gradients instead of the results")
    options = parser.parse_intermixed_args()
    for dtype_name in options.dtypes.split(","):
        dtype = getattr(torch, dtype_name)
        for name, source in sources(options.only).items():
            if samples := draw(source, dtype, options.samples, range(4097)):
                write(options.out / dtype_name / name, samples, dtype, options)


if __name__ == "__main__":
    main()
