"""Communication, on a grid of one process with no host (SPEC.md, "Processes")."""

import numpy as np
from numpy import ndarray

from ..errors import trap_unless
from ..interpreter import Session, check_types
from ..opset import op
from ..program import Type

SCOPE = "scope: enum<replicas partitions processes whole_replicas host>"
PAIRS = f"channel: int, {SCOPE}, sources: [int], targets: [int]"


def check_in_grid(numbers: list[int]) -> None:
    trap_unless(not any(numbers), f"the grid has one process, and the program names {numbers}")


def check_transfer(scope: str, numbers: list[int]) -> None:
    trap_unless(scope != "host", "there is no host")
    check_in_grid(numbers)


@op(140, f"process_id() {SCOPE}")
def process_id(*, scope: str) -> ndarray:
    return np.array(0, np.uint32)


@op(141, f"exchange(values...) purpose: string, channel: int, {SCOPE}, members: [int], lengths: [int]")
def exchange(
    *values: ndarray, purpose: str, channel: int, scope: str, members: list[int], lengths: list[int]
) -> list[ndarray]:
    check_in_grid(members)
    return [np.array(0, np.int32), *(value[None] for value in values)]


@op(142, f"send(values...) {PAIRS}", session=True)
def send(
    session: Session, *values: ndarray, channel: int, scope: str, sources: list[int], targets: list[int]
) -> list[ndarray]:
    check_transfer(scope, sources + targets)
    if sources:
        session.queues[channel].append(list(values))
    return []


@op(143, f"recv(otherwise...) {PAIRS}", session=True)
def recv(
    session: Session, *otherwise: ndarray, channel: int, scope: str, sources: list[int], targets: list[int]
) -> list[ndarray]:
    check_transfer(scope, sources + targets)
    if not targets:
        return list(otherwise)
    trap_unless(session.queues[channel], "the wait can never end")
    values = session.queues[channel].popleft()
    check_types([Type(x.dtype, x.shape) for x in otherwise], values)
    return values
