"""Runs functions and regions, one instruction at a time."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import Trap, trap_unless
from .program import Function, Instruction, Module, Region, Type

Values = list[np.ndarray]


class Session:
    """What persists between calls."""

    def __init__(self, module: Module, seed: int) -> None:
        self.module = module
        self.seed = seed
        self.draws = 0
        self.variables = [variable.initial for variable in module.variables]
        self.queues: dict[int, deque[Values]] = defaultdict(deque)

    def call(self, function: Function, *arguments: np.ndarray) -> Values:
        try:
            results = Closure(self, function.body, [])(*arguments)
        except RecursionError:
            raise Trap("calls are nested too deeply") from None
        check_types(function.results, results)
        return results


@dataclass
class Closure:
    """A region, with the registers that are visible to it."""

    session: Session
    region: Region
    visible: Values

    def __call__(self, *arguments: np.ndarray) -> Values:
        check_types(self.region.parameters, list(arguments))
        return self.run(list(arguments), checked=True)

    def each(self, *arrays: np.ndarray) -> Values:
        """Applies a region of scalars to each element of arrays of one shape."""
        shape = arrays[0].shape
        if arrays[0].size > 0 and all(map(works_on_arrays, self.region.instructions)):
            return [np.broadcast_to(result, shape) for result in self.run(list(arrays), checked=False)]
        results = [np.empty(shape, dtype) for dtype in self.result_dtypes()]
        for index in np.ndindex(shape):
            for result, value in zip(results, self(*(np.asarray(array[index]) for array in arrays))):
                result[index] = value
        return results

    def result_dtypes(self) -> list[np.dtype]:
        defined = self.region.parameters + [t for instruction in self.region.instructions for t in instruction.results]
        registers = [*self.visible, *defined]
        return [registers[number].dtype for number in self.region.results]

    def run(self, arguments: Values, checked: bool) -> Values:
        stack = self.visible + [np.asarray(argument) for argument in arguments]
        for instruction in self.region.instructions:
            try:
                results = self.execute(instruction, stack)
                if checked:
                    check_types(instruction.results, results)
            except Trap as trap:
                trap.op = trap.op or instruction.op.name
                raise
            stack += results
        return [stack[number] for number in self.region.results]

    def execute(self, instruction: Instruction, stack: Values) -> Values:
        op = instruction.op
        operands = [stack[number] for number in instruction.operands]
        if op.pointwise:
            trap_unless(len({x.shape for x in operands} - {()}) <= 1, "the operands differ in shape")
        named = fill_sizes(instruction.attributes, [int(stack[number]) for number in instruction.size_operands])
        regions = [Closure(self.session, region, stack) for region in instruction.regions]
        named |= {"regions": regions} if op.region_count is None else dict(zip(op.regions, regions))
        session = [self.session] if op.takes_session else []
        results = op.kernel(*session, *operands, **named)
        return [np.asarray(result) for result in (results if isinstance(results, list) else [results])]


def works_on_arrays(instruction: Instruction) -> bool:
    """Whether an instruction on scalars does the same to each element, if it is given arrays."""
    elementwise = instruction.op.pointwise or instruction.op.name == "constant"
    return elementwise and all(result.shape == () for result in instruction.results)


def fill_sizes(attributes: dict[str, Any], sizes: list[int]) -> dict[str, Any]:
    """Replaces the dynamic sizes among the attributes, in order."""
    remaining = iter(sizes)

    def fill(value: Any) -> Any:
        if isinstance(value, list):
            return [fill(entry) for entry in value]
        return next(remaining) if value is None else value

    return {name: fill(value) for name, value in attributes.items()}


def check_types(declared: list[Type], values: Values) -> None:
    trap_unless(len(declared) == len(values), "the number of values is not as declared")
    for expected, value in zip(declared, values):
        if not expected.admits(value):
            raise Trap(f"expected {expected}, found {Type(value.dtype, value.shape)}")
