"""The table of ops. Each enters it under its signature from SPEC.md, which tells the decoder what to read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Takes the operands by position, and the attributes and regions by name. Returns a tensor or a list of them.
Kernel = Callable[..., Any]


@dataclass(frozen=True)
class Op:
    name: str
    operands: int | None  # None if each instruction stores the count.
    fields: dict[str, str]  # The kind of each attribute, in order.
    regions: list[str]
    kernel: Kernel
    since: tuple[int, int]
    pointwise: bool
    takes_session: bool

    @property
    def region_count(self) -> int | None:
        return None if any(name.endswith("...") for name in self.regions) else len(self.regions)


OPS: dict[int, Op] = {}


def op(
    opcode: int, signature: str, *, since: tuple[int, int] = (1, 0), pointwise: bool = False, session: bool = False
) -> Callable[[Kernel], Kernel]:
    """Registers a kernel. With `session`, it gets the session before its operands."""
    name, operands, rest = re.split(r"[()]", signature)
    fields, _, regions = rest.partition("{")

    def register(kernel: Kernel) -> Kernel:
        OPS[opcode] = Op(
            name=name,
            operands=None if "..." in operands else len(re.findall(r"\w+", operands)),
            fields=dict(re.findall(r"(\w+): ([^,]*[^, ])", fields)),
            regions=re.findall(r"[\w.]+", regions),
            kernel=kernel,
            since=since,
            pointwise=pointwise,
            takes_session=session,
        )
        return kernel

    return register
