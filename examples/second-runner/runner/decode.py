"""The CODE and META sections (SPEC.md, "CODE" and "META")."""

import re
from typing import Any

import msgpack
import numpy as np

from . import container, elements, ops  # Importing ops fills the table.
from .errors import Refusal
from .opset import OPS
from .program import Function, Instruction, Module, Region, Type, Variable
from .wire import Reader

INLINE_BYTES = 256


def module(file: bytes) -> Module:
    version, sections = container.read(file)
    constants = container.LargeConstants(sections)
    code = CodeReader(sections[b"CODE"], version, constants)
    result = Module(code.repeated(code.variable), code.repeated(code.function))
    code.finish()
    constants.finish()
    if b"META" in sections:
        name_parameters(result, sections[b"META"])
    return result


def name_parameters(result: Module, meta: bytes) -> None:
    try:
        for function, names in zip(result.functions, msgpack.unpackb(meta, strict_map_key=False).get("functions", [])):
            function.parameter_names = names.get("params", [])
    except (ValueError, TypeError, AttributeError) as error:
        raise Refusal(f"META is malformed: {error}") from error


def count_dynamic(value: Any) -> int:
    return sum(map(count_dynamic, value)) if isinstance(value, list) else int(value is None)


class CodeReader(Reader):
    """Has a method for each rule of the grammar."""

    def __init__(self, data: bytes, version: tuple[int, int], constants: container.LargeConstants) -> None:
        super().__init__(data, "CODE")
        self.version = version
        self.constants = constants
        self.height = 0  # Of the stack of registers.

    def variable(self) -> Variable:
        declared = self.type()
        if not self.boolean():
            return Variable(declared, None)
        data = self.constant()
        initial = np.broadcast_to(data[0], declared.shape) if data.size == 1 else data.reshape(declared.shape)
        return Variable(declared, initial)

    def function(self) -> Function:
        name = self.string() if self.boolean() else None
        results = self.repeated(self.type)
        self.repeated(self.uint)  # Donation changes no result.
        return Function(name, results, self.region())

    def region(self) -> Region:
        base = self.height
        parameters = self.repeated(self.type)
        self.height += len(parameters)
        region = Region(parameters, self.repeated(self.instruction), self.repeated(self.register))
        self.height = base
        return region

    def instruction(self) -> Instruction:
        opcode = self.uint()
        self.check(opcode in OPS and OPS[opcode].since <= self.version, f"unknown opcode {opcode}")
        op = OPS[opcode]
        attributes = {}
        if op.fields:
            attributes = self.pooled(op.name, lambda: {name: self.field(kind) for name, kind in op.fields.items()})
        operands = self.repeated(self.register, op.operands)
        size_operands = self.repeated(self.register, count_dynamic(list(attributes.values())))
        regions = self.repeated(self.region, op.region_count)
        results = self.repeated(self.type)
        self.height += len(results)
        return Instruction(op, attributes, operands, size_operands, regions, results)

    def field(self, kind: str) -> Any:
        if kind.startswith("["):
            return self.repeated(lambda: self.field(kind[1:-1]))
        if kind.startswith("enum"):
            names = re.findall(r"\w+", kind)[1:]
            return names[self.below(len(names), "enum value")]
        readers = {
            "int": self.signed,
            "size": self.size,
            "bool": self.boolean,
            "string": self.string,
            "dtype": self.dtype,
            "type": self.type,
            "constant": self.constant,
            "function": self.uint,
            "variable": self.uint,
        }
        return readers[kind]()

    def register(self) -> int:
        return self.height - 1 - self.below(self.height, "register")

    def dtype(self) -> np.dtype:
        return elements.DTYPES[self.below(len(elements.DTYPES), "element type")]

    def type(self) -> Type:
        return self.pooled("type", lambda: Type(self.dtype(), tuple(self.repeated(self.size))))

    def constant(self) -> np.ndarray:
        return self.pooled("stored constant", self.new_constant)

    def new_constant(self) -> np.ndarray:
        dtype = self.dtype()
        count = self.uint()
        size = (count * elements.width(dtype) + 7) // 8
        data = self.take(size) if size <= INLINE_BYTES else self.constants.take(size)
        return elements.unpack(data, dtype, count)
