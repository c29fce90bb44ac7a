"""Calls, loops, branches, checks and variables."""

import re

import numpy as np
from numpy import ndarray

from ..errors import Trap, trap_unless
from ..interpreter import Closure, Session, check_types
from ..opset import op
from ..program import Type


@op(130, "call(args...) callee: function", session=True)
def call(session: Session, *args: ndarray, callee: int) -> list[ndarray]:
    return session.call(session.module.functions[callee], *args)


@op(131, "composite(args...) name: string, version: int, attributes: string, callee: function", session=True)
def composite(session: Session, *args: ndarray, name: str, version: int, attributes: str, callee: int) -> list[ndarray]:
    return call(session, *args, callee=callee)


@op(132, "while(initial...) {condition, body}")
def loop(*initial: ndarray, condition: Closure, body: Closure) -> list[ndarray]:
    state = list(initial)
    while condition(*state)[0]:
        state = body(*state)
    return state


@op(133, "case(index) {regions...}")
def case(index: ndarray, *, regions: list[Closure]) -> list[ndarray]:
    number = int(index)
    return regions[number if 0 <= number < len(regions) else -1]()


def fill_in(message: str, values: list[ndarray]) -> str:
    texts = {f"{{{number}}}": str(value) for number, value in enumerate(values)}
    return re.sub(r"\{\d+\}", lambda match: texts.get(match[0], match[0]), message)


@op(134, "assert(condition, values...) message: string")
def assertion(condition: ndarray, *values: ndarray, message: str) -> list[ndarray]:
    if not condition:
        raise Trap(fill_in(message, list(values)))
    return []


@op(135, "unreachable() message: string, results: [type]")
def unreachable(*, message: str, results: list[Type]) -> None:
    raise Trap(message)


@op(137, "load() variable: variable", session=True)
def load(session: Session, *, variable: int) -> ndarray:
    value = session.variables[variable]
    if value is None:
        raise Trap(f"variable {variable} has no value yet")
    return value


@op(138, "store(x) variable: variable", session=True)
def store(session: Session, x: ndarray, *, variable: int) -> list[ndarray]:
    check_types([session.module.variables[variable].type], [x])
    session.variables[variable] = x
    return []


@op(160, "require(x, condition, values...) message: string", since=(1, 1))
def require(x: ndarray, condition: ndarray, *values: ndarray, message: str) -> ndarray:
    for value in values:
        fits = all(size in (1, full) for size, full in zip(value.shape, condition.shape))
        trap_unless(fits, "a value does not match the condition")
    if not condition.all():
        index = tuple(np.argwhere(~condition)[0].tolist())
        there = [np.broadcast_to(value, condition.shape)[index] for value in values]
        raise Trap(f"{fill_in(message, there)}, at {list(index)}")
    return x
