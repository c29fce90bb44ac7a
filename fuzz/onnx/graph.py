"""A random ONNX graph under construction, which knows the value of everything in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator

T = TypeVar("T")
NEWEST_OPSET = 29
# ONNX Runtime refuses a model of an opset that it does not know, even if no operator in it has changed.
RUNTIME_OPSET = 26
MICROSOFT, ML, PREVIEW = "com.microsoft", "ai.onnx.ml", "ai.onnx.preview"
onnxruntime.set_default_logger_severity(4)


class Rejected(Exception):
    """No oracle can run the node, so the case says nothing."""


@dataclass
class Value:
    name: str
    data: np.ndarray

    @property
    def shape(self) -> list[int]:
        return list(self.data.shape)

    @property
    def rank(self) -> int:
        return self.data.ndim


def element(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def evaluate(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Asks ONNX Runtime, or ONNX's reference evaluator for what ONNX Runtime has no kernel for."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")  # or else sums of bytes saturate without VNNI
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except Exception as error:
        lacking = ("NOT_IMPLEMENTED", "under development", "not a registered", "No Op registered")
        is_plain = len(model.graph.node) == 1 and not any(a.HasField("g") for a in model.graph.node[0].attribute)
        if not any(sign in str(error) for sign in lacking) or not (is_plain or model.graph.node[0].domain):
            raise Rejected(str(error)) from error
    try:
        return [np.asarray(x) for x in ReferenceEvaluator(model).run(None, feeds)]
    except Exception as error:
        raise Rejected(f"reference: {error}") from error


class Graph:
    def __init__(self, seed: Sequence[int], opset: int, dynamic: bool) -> None:
        self.rng = np.random.default_rng(seed)
        self.opsets = {"": opset}
        self.dynamic = dynamic
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.feeds: dict[str, np.ndarray] = {}
        self.constants: list[onnx.TensorProto] = []
        self.results: list[Value] = []
        self.count = 0
        # How far an integer result may be off, where it comes of rounding floats.
        self.slack = 0

    @property
    def opset(self) -> int:
        return self.opsets[""]

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def several(self, count: int, low: int, high: int) -> list[int]:
        return [self.between(low, high) for _ in range(count)]

    def real(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def flip(self) -> int:
        return self.between(0, 1)

    def pick(self, *options: T) -> T:
        return options[self.between(0, len(options) - 1)]

    def maybe(self, value: T) -> T | None:
        return self.pick(value, None)

    def since(self, opset: int, value: T) -> T | None:
        return value if self.opset >= opset else None

    def axis(self, rank: int) -> int:
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        chosen = self.rng.permutation(rank)[: self.between(least, rank)].tolist()
        return [axis - rank * self.flip() * (self.opset >= 11) for axis in chosen]

    def shape(self, least: int = 0, most: int = 4) -> list[int]:
        return self.several(self.between(least, most), 1, 4)

    def narrower(self, shape: Sequence[int]) -> list[int]:
        """Returns a shape that broadcasts to the given one."""
        return [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def name(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def input(self, data: Any, dtype: DTypeLike = None, fixed: bool = False) -> Value:
        value = Value(self.name(), np.asarray(data, dtype))
        loose = self.dynamic and not fixed
        shape = [self.pick(size, None, f"n{size}", f"n{size}") if loose else size for size in value.shape]
        self.inputs.append(helper.make_tensor_value_info(value.name, element(value.data.dtype), shape))
        self.feeds[value.name] = value.data
        return value

    def constant(self, data: Any, dtype: DTypeLike = None) -> Value:
        value = Value(self.name(), np.asarray(data, dtype))
        self.constants.append(numpy_helper.from_array(value.data, value.name))
        return value

    def given(self, data: Any, dtype: DTypeLike = None) -> Value:
        """Returns a constant, or an input of fixed shape."""
        return self.constant(data, dtype) if self.flip() else self.input(data, dtype, fixed=True)

    def floats(self, *shape: int, low: float = -2, high: float = 2, dtype: DTypeLike = np.float32) -> Value:
        return self.input(self.rng.uniform(low, high, shape), dtype)

    def weights(self, *shape: int, low: float = -1, high: float = 1) -> Value:
        return self.constant(self.rng.uniform(low, high, shape), np.float32)

    def integers(self, shape: Sequence[int], low: int, high: int, dtype: DTypeLike = np.int64) -> Value:
        return self.input(self.rng.integers(low, high + 1, shape), dtype)

    def operand(self, least: int = 0, most: int = 4) -> Value:
        """Returns an earlier result of moderate size if there is one, and otherwise a new input."""
        for value in reversed(self.results):
            usable = value.data.dtype == np.float32 and least <= value.rank <= most and 0 < value.data.size <= 400
            if usable and np.abs(value.data).max() < 10:
                return value
        return self.floats(*self.shape(least, most))

    def sizes(self, numbers: Sequence[int]) -> Value:
        """Returns integers as a constant, as data, or computed from a shape as exporters do."""
        if not numbers or max(map(abs, numbers)) > 99 or self.flip():
            return self.given(numbers, np.int64)
        source = self.integers([self.between(1, 3) for _ in numbers[:4]], 0, 0, np.uint8)
        picks = self.several(len(numbers), 0, source.rank - 1)
        chosen = self.add("Gather", self.add("Shape", source), self.constant(picks))
        return self.add("Add", chosen, self.constant(np.array(numbers) - chosen.data))

    def model(self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], inputs: Sequence[Value] | None = None) -> onnx.ModelProto:
        ports = self.inputs
        if inputs is not None:
            ports = [helper.make_tensor_value_info(x.name, element(x.data.dtype), x.shape) for x in inputs]
        read = {port.name for port in ports}
        constants = [t for t in self.constants if t.name not in read]
        graph = helper.make_graph(nodes, "case", ports, [onnx.ValueInfoProto(name=name) for name in outputs], constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def emit(self, nodes: Sequence[onnx.NodeProto], inputs: Sequence[Value], outputs: Sequence[str]) -> list[Value]:
        stored = {t.name for t in self.constants}
        fed = list({x.name: x for x in inputs if x.name not in stored}.values())
        model = self.model(nodes, outputs, fed)
        versions = [] if len(nodes) > 1 or nodes[0].domain else [s.since_version for s in SCHEMAS.get(nodes[0].op_type, [])]
        if not any(RUNTIME_OPSET < version <= self.opset for version in versions):
            model.opset_import[0].version = min(self.opset, RUNTIME_OPSET)
        arrays = evaluate(model, {x.name: x.data for x in fed})
        values = [Value(name, data) for name, data in zip(outputs, arrays)]
        self.nodes += nodes
        self.results += values
        return values

    def many(self, op: str, count: int, /, *inputs: Value | None, skip: Sequence[int] = (), **attributes: Any) -> list[Value]:
        """Adds a node with count outputs, less those to skip. Inputs and attributes that are None are left out."""
        domain, _, op = op.rpartition(".")
        self.opsets.setdefault(domain, 3 if domain == ML else 1)
        names = [x.name if x else "" for x in inputs]
        while names and not names[-1]:
            names.pop()
        outputs = ["" if i in skip else self.name() for i in range(count)]
        node = helper.make_node(op, names, outputs, domain=domain, **{k: v for k, v in attributes.items() if v is not None})
        return self.emit([node], [x for x in inputs if x], [name for name in outputs if name])

    def add(self, op: str, /, *inputs: Value | None, **attributes: Any) -> Value:
        return self.many(op, 1, *inputs, **attributes)[0]

    def text(self, lines: str, *outputs: str, **inputs: Value) -> list[Value]:
        """Adds nodes in ONNX's textual syntax, which read the keywords."""
        prefix = self.name()

        def rename(graph: onnx.GraphProto) -> None:
            def new(name: str) -> str:
                return inputs[name].name if name in inputs else name and f"{prefix}_{name}"

            for port in (*graph.input, *graph.output):
                port.name = new(port.name)
            for node in graph.node:
                node.input[:], node.output[:] = [new(x) for x in node.input], [new(x) for x in node.output]
                for attribute in node.attribute:
                    if attribute.HasField("g"):
                        rename(attribute.g)

        graph = parser.parse_graph(f"g () => () {{ {lines} }}")
        rename(graph)
        return self.emit(graph.node, list(inputs.values()), [f"{prefix}_{name}" for name in outputs])


@dataclass
class Recipe:
    op: str
    first: int
    last: int
    build: Callable[[Graph, str], Any]


RECIPES: list[Recipe] = []


def recipe(ops: str, first: int = 7, last: int = NEWEST_OPSET, domain: str = "") -> Callable[[T], T]:
    """Registers a function that adds a random use of any of the operators, in the opsets from first to last."""

    def register(build: Any) -> Any:
        for op in ops.split():
            since = 0 if domain else min(s.since_version for s in SCHEMAS.get(op, [onnx.defs.get_schema("Abs", 1)]))
            RECIPES.append(Recipe(f"{domain}.{op}" if domain else op, max(first, since), last, build))
        return build

    return register


SCHEMAS: dict[str, list[onnx.defs.OpSchema]] = {}
for schema in onnx.defs.get_all_schemas_with_history():
    SCHEMAS.setdefault(schema.name, []).append(schema)
