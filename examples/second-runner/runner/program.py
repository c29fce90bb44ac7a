"""What an artifact holds (SPEC.md, "Model")."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import refuse_unless
from .opset import Op

NEWEST_VERSION = (1, 1)


@dataclass(frozen=True)
class Type:
    dtype: np.dtype
    shape: tuple[int | None, ...]  # None is a dynamic size.

    def admits(self, value: np.ndarray) -> bool:
        if value.dtype != self.dtype or value.ndim != len(self.shape):
            return False
        return all(declared in (None, size) for declared, size in zip(self.shape, value.shape))

    def __str__(self) -> str:
        return "".join("?x" if size is None else f"{size}x" for size in self.shape) + self.dtype.name


@dataclass
class Instruction:
    """Registers are numbered from the bottom of the function's stack."""

    op: Op
    attributes: dict[str, Any]
    operands: list[int]
    size_operands: list[int]
    regions: list["Region"]
    results: list[Type]


@dataclass
class Region:
    parameters: list[Type]
    instructions: list[Instruction]
    results: list[int]


@dataclass
class Function:
    name: str | None  # None if the function is private.
    results: list[Type]
    body: Region
    parameter_names: list[str] = field(default_factory=list)


@dataclass
class Variable:
    type: Type
    initial: np.ndarray | None


@dataclass
class Module:
    variables: list[Variable]
    functions: list[Function]

    def entry(self, name: str | None) -> Function:
        public = {function.name: function for function in self.functions if function.name is not None}
        if name is None:
            name = next(iter(public)) if len(public) == 1 else "main"
        refuse_unless(name in public, f"no public function {name!r}; there are {list(public)}")
        return public[name]
