"""Writes random PyTorch programs as Python source, a statement at a time. PyTorch itself says which statements are valid."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F

BATCH = None  # stands in a shape for the size that changes between runs
SHAPES = [(BATCH, 3, 4), (BATCH, 3, 4), (BATCH, 4), (BATCH, 4, 2, 4), (3, 4), (4, 4), (4,), (1,), (), ()]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
NUMBERS = ["0.3", "-0.7", "2.5", "1e-3", "70000.0", "2", "3", "-5", "300", "2049", "True"]
MAX_ELEMENTS = 2000


@dataclass
class Input:
    shape: tuple[int | None, ...]
    dtype: str

    def draw(self, batch: int) -> torch.Tensor:
        """NumPy has no bfloat16, so the program converts such an input itself."""
        shape = [batch if size is BATCH else size for size in self.shape]
        if self.dtype in FLOATS:
            return (torch.randn(shape) * 4).to(torch.float32 if self.dtype == "bfloat16" else getattr(torch, self.dtype))
        return torch.randint(-20, 100, shape).to(getattr(torch, self.dtype)) if self.dtype != "bool" else torch.rand(shape) < 0.5


@dataclass
class Program:
    inputs: list[Input]
    statements: list[str] = field(default_factory=list)
    # results maps an expression to its tolerance. Most are exact.
    results: dict[str, float] = field(default_factory=dict)
    # fuses says that a product of f32 or f64 may join a sum, which moves its last bit.
    fuses: bool = False

    def source(self) -> str:
        header = f"def forward(self, {', '.join(f'v{i}' for i in range(len(self.inputs)))}):"
        return "\n    ".join([header, *self.statements, f"return {', '.join(self.results)},"]) + "\n"

    def module(self) -> torch.nn.Module:
        scope = {"torch": torch, "F": F}
        exec(self.source(), scope)
        module = type("Generated", (torch.nn.Module,), {"forward": scope["forward"]})()
        module.register_buffer("state", torch.arange(24.0).view(6, 4)[1:5])
        return module


class Generator:
    """Runs each statement as it is drawn, and keeps those that PyTorch accepts."""

    def __init__(self, seed: str, batch: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        torch.manual_seed(self.random.getrandbits(32))
        self.program = Program([Input(self.pick(SHAPES[: 4 if i == 0 else None]), self.pick(FLOATS * 2 + INTEGERS + ["bool"])) for i in range(4)])
        self.example = [x.draw(batch) for x in self.program.inputs]
        self.values = {f"v{i}": x.clone() for i, x in enumerate(self.example)}
        self.state = torch.arange(24.0).view(6, 4)[1:5]
        for i, x in enumerate(self.program.inputs):
            if x.dtype == "bfloat16":
                self.define(f"v{i}.bfloat16()")

    def generate(self, length: int) -> Program:
        kinds = [self.view] * 6 + [self.write] * 4 + [self.arithmetic] * 5 + [self.rearrangement] * 2 + [self.by_data]
        while len(self.program.statements) < length:
            self.pick(kinds)()
        for name, x in self.values.items():
            self.program.results[name + (".float()" if x.dtype == torch.bfloat16 else "")] = 0
        self.program.results["self.state * 1"] = 0
        for _ in range(2):
            self.approximation()
        return self.program

    def evaluate(self, expression: str) -> Any:
        try:
            return eval(expression, {"torch": torch, "F": F, "self": self} | self.values)
        except (ArithmeticError, AssertionError, IndexError, RuntimeError, TypeError, ValueError):
            return None

    def define(self, expression: str) -> torch.Tensor | None:
        x = self.evaluate(expression)
        if not isinstance(x, torch.Tensor) or x.numel() > MAX_ELEMENTS or x.dim() > 5 or x.is_complex():
            return None
        name = f"v{len(self.values)}"
        self.values[name] = x
        self.program.statements.append(f"{name} = {expression}")
        return x

    def tensor(self, wanted: Callable[[torch.Tensor], bool] = lambda x: True) -> str:
        """Favours the latest values, so that chains grow."""
        names = [name for name, x in self.values.items() if wanted(x)] or list(self.values)
        return self.pick(names[-3:] if self.random.random() < 0.5 else names)

    def axis(self, name: str) -> int:
        rank = max(self.values[name].dim(), 1)
        return self.random.randrange(-rank, rank)

    def operand(self) -> str:
        return self.pick([self.pick(NUMBERS), self.pick(NUMBERS), self.tensor(), self.tensor(), self.tensor(lambda x: x.dim() == 0), "v0.shape[0]"])

    def view(self) -> None:
        """Some of these are copies, by the strides of their operand."""
        x = self.tensor(lambda x: x.dim() > 0)
        a, b, rank = self.axis(x), self.axis(x), self.values[x].dim()
        order = self.random.sample(range(rank), rank)
        letters = "".join(self.pick("ijkl") for _ in range(rank))
        part = ", ".join(self.pick([":", ":", "1:", ":2", "::2", "0", "-1", "None"]) for _ in range(rank))
        self.define(self.pick([
            f"{x}[{part}]", f"{x}[{part}]", f"{x}.transpose({a}, {b})", f"{x}.permute({order})", f"{x}.reshape(-1)", f"{x}.reshape(-1, 2)",
            f"{x}[{part}].reshape(-1)", f"{x}.transpose({a}, {b}).reshape(-1, 2)", f"{x}.flatten({a})", f"{x}.ravel()", f"{x}.view(-1, 4)",
            f"{x}.contiguous()", f"{x}.permute({order}).contiguous()", f"{x}.contiguous(memory_format=torch.channels_last)",
            f"{x}.to({x}.dtype)", f"{x}.to(memory_format=torch.contiguous_format)", f"{x}.detach()", f"{x}.clone()", f"{x}[:, None].squeeze(1)",
            f"{x}.unsqueeze({a}).expand([2] + [-1] * {rank})", f"{x}.diagonal({self.pick([0, 1, -1])}, {a}, {b})", f"{x}.unfold({a}, 2, {self.pick([1, 2])})",
            f"{x}.chunk(2, {a})[-1]", f"{x}.unflatten({a}, (2, -1))", f"{x}.as_strided((2, 2), ({self.pick([0, 1, 3])}, 2))",
            f"torch.einsum('{letters}->{''.join(sorted(set(letters), reverse=True))}', {x})", f"torch.meshgrid({x}, {x}, indexing='xy')[{self.pick([0, 1])}]",
            f"{x}.sum_to_size({x}.shape)", f"{x}.conj_physical()", f"F.dropout({x}, 0.5, False)", "self.state[1:]",
            f"{self.tensor(is_integer)}.view(torch.{self.pick(INTEGERS)})" if any(map(is_integer, self.values.values())) else x,
        ]))

    def write(self) -> None:
        """PyTorch leaves a write undefined if its target overlaps itself or the source, so sources are copied."""
        x = self.tensor()
        target = self.pick([x, x, f"{x}[0]", f"{x}[..., -1]"])
        if (t := self.evaluate(target)) is None or overlaps(t):
            return
        y = self.operand()
        y += ".clone()" if y in self.values else ""
        call = self.pick([
            f"add_({y})", f"sub_({y})", f"mul_({y})", f"div_({y})", f"remainder_({y})", "neg_()", "zero_()", f"fill_({self.pick(NUMBERS)})", f"clamp_(max={y})",
            f"copy_({self.convertible(self.tensor())})", f"masked_fill_({target} > 1, {self.pick(NUMBERS)})", f"index_fill_({self.axis(x)}, torch.tensor([0]), 7)",
            f"index_put_((torch.tensor([-1]),), {target}[0].clone())", "tril_()", f"bitwise_xor_({y})",
        ])
        if self.evaluate(f"{target}.clone().{call}") is not None and self.evaluate(f"{target}.{call}") is not None:
            self.program.statements.append(f"{target}.{call}")
            self.note_products(call, t)

    def convertible(self, x: str) -> str:
        """What a float becomes in an integer type that cannot hold it depends on the processor."""
        return f"{x}.nan_to_num().clamp(-100, 100)" if self.values[x].is_floating_point() else f"{x}.clone()"

    def arithmetic(self) -> None:
        x, y, z = self.tensor(), self.operand(), self.operand()
        left, right = self.pick([(x, y), (x, y), (y, x)])
        dense = f"{y}.contiguous()" if y in self.values else y  # PyTorch's isin fails on some other layouts
        expression = self.pick([
            *(f"({left}) {sign} {right}" for sign in ["+", "-", "*", "*", "/", "/", "//", "%", "<", "==", ">=", "&"]),
            f"torch.fmod({x}, {y})", f"torch.where({x} > 0, {y}, {z})", f"torch.maximum({x}, {self.tensor()})", f"{x}.clamp({y}, {z})", f"torch.isin({x}, {dense})",
            f"{self.convertible(x)}.to(torch.{self.pick(FLOATS + INTEGERS)})", f"{x}.to(torch.{self.pick(FLOATS)})", f"{x}.abs()", f"{x}.round()", f"{x} ** 2",
            f"F.threshold({x}, {self.pick(NUMBERS)}, 1)", f"F.leaky_relu({x}, 0.3)",
        ])
        if (result := self.define(expression)) is not None:
            self.note_products(expression, result)

    def note_products(self, expression: str, result: torch.Tensor) -> None:
        is_wide = result.dtype in (torch.float32, torch.float64)
        self.program.fuses |= is_wide and any(word in expression for word in ["*", "/", "mul", "div", "leaky"])

    def rearrangement(self) -> None:
        x, y = self.tensor(), self.tensor()
        a = self.axis(x)
        self.define(self.pick([
            f"torch.cat([{x}, {y}], {a})", f"torch.stack([{x}, {y}], {a})", f"{x}.flip({a})", f"{x}.roll(1, {a})", f"{x}.amax({a})", f"{x}.argmin({a})",
            f"{x}.sort(dim={a}, stable=True).indices", f"({x} > 0).cumsum({a})", f"F.pad({x}, (1, -1))", f"{x}.repeat_interleave(2, {a})",
            f"F.interpolate({x}.flatten()[None, None, :2], {self.pick([6, 41, 82, 94])}, mode='{self.pick(['nearest', 'nearest-exact'])}')",
            f"F.interpolate({x}, scale_factor={self.pick([0.6, 1.1, 2.0, 2.3])})",
        ]))

    def by_data(self) -> None:
        """These have sizes that depend on data, or raise for some data."""
        x, number = self.tensor(), f"({self.convertible(self.tensor())}.flatten()[0].long() % 3).item()"
        self.define(self.pick([
            f"{x}[{x} > 1]", f"{x}[{x}.flatten(1)[:, 0] > 0].transpose(0, 1).contiguous()", f"{x}[{x} > 4].argmax()", f"{x} + 7 // {number}",
            f"{x}[({self.convertible(self.tensor())}.flatten()[:1].long() % 5)]", f"torch.bernoulli({x}.flatten()[0].float().sign())",
        ]))

    def approximation(self) -> None:
        """Adds a result that has a tolerance, and so is no operand of anything."""
        x = f"{self.tensor(lambda x: x.numel() > 1)}.float().nan_to_num().clamp(-250, 250)"
        terms, narrow = f"({x}.flatten()[:2].abs() / 500 + 0.5)", self.pick(["half", "bfloat16"])
        image = f"(({x}.flatten()[:1] + torch.arange(96.0) ** 2) * 37 % 256).view(1, 1, 8, 12)"
        mode = f"mode='{self.pick(['bilinear', 'bicubic'])}', antialias={self.pick([True, False])}"
        size = self.pick(["size=(3, 5)", "size=(8, 17)", "scale_factor=1.1", "scale_factor=(0.6, 2.0)"])
        expression, tolerance = self.pick([
            (f"F.layer_norm({x}.flatten()[:2, None].repeat(1, 768), (768,), eps=1e-12)[:, 0]", 1e-3),
            (f"{terms}.repeat(50_000).cumsum(0)[-1]", 1e-6),
            (f"torch.zeros(1).{narrow}().scatter_add(0, torch.zeros(6000).long(), {terms}.{narrow}().repeat(3000)).float()", 1e-2),
            (f"(({x}.flatten()[:1] + torch.arange(300.0)) * 1e17).std()", 1e-5),
            (f"F.interpolate({image} / 256, {size}, {mode})", 1e-5),
            (f"F.interpolate({image}.to(torch.uint8), {size}, {mode})", 0),
        ])
        if self.evaluate(expression) is not None:
            self.program.results[expression] = tolerance


def is_integer(x: torch.Tensor) -> bool:
    return not x.is_floating_point() and x.dtype != torch.bool


def overlaps(x: torch.Tensor) -> bool:
    reach = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride())) + 1
    return x.numel() > 0 and torch.arange(reach).as_strided(x.shape, x.stride()).unique().numel() < x.numel()
