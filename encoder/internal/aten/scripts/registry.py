"""Collects the test programs that the other scripts define."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn

import cases


@dataclass
class Program:
    module: nn.Module
    runs: list[list[Any]]
    options: dict[str, Any] = field(default_factory=dict)
    tolerance: float = 2e-5
    trap: str | None = None  # a part of the message with which the second run fails

    def write(self, folder: Path) -> None:
        if self.trap is None:
            cases.write(folder, self.module, self.runs, self.tolerance, self.tolerance, **self.options)
        else:
            cases.write_trap(folder, self.module, *self.runs, self.trap, **self.options)


PROGRAMS: dict[str, Program] = {}
UNANSWERED: dict[str, Callable[[], bytes]] = {}


def program(*runs: list[Any], dynamic: Any = None, both: bool = False, tolerance: float = 2e-5) -> Callable[[Any], None]:
    """Registers a function or a module class. With both, it is also exported decomposed."""

    def register(source: Any) -> None:
        is_class = isinstance(source, type)
        module = source().eval() if is_class else cases.Function(source)
        options = {"dynamic": dynamic if is_class or not dynamic else (dynamic,)}
        PROGRAMS[source.__name__] = Program(module, list(runs), options, tolerance)
        if both:
            PROGRAMS[source.__name__ + "_decomposed"] = Program(module, list(runs), options | {"decompose": True}, tolerance)

    return register


def trap(name: str, function: Callable[..., Any], example: list[Any], failing: list[Any], message: str, dynamic: Any = None) -> None:
    """Registers a function that raises on the failing inputs."""
    options = {"dynamic": dynamic and (dynamic,)}
    PROGRAMS["trap_" + name] = Program(cases.Function(function), [example, failing], options, trap=message)


def unanswered(name: str, module: nn.Module, example: list[Any], **options: Any) -> None:
    """Registers a program that is exported without answers, for a test in Go to judge."""
    UNANSWERED[name] = lambda: cases.export(module, example, **options)
