"""Random uses of the quantized operators."""

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from graph import MICROSOFT, Graph, Value, recipe
from recipes_network import motion


def codes(g: Graph, shape: list[int], dtype: DTypeLike) -> np.ndarray:
    """Keeps to small numbers, whose products no kernel of ONNX Runtime saturates."""
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(g.rng.integers(max(limits.min, -63), min(limits.max, 63) + 1, shape)).astype(dtype)


def parameters(g: Graph, dtype: DTypeLike, *shape: int, scale: float = 0.02) -> list[Value]:
    zero = codes(g, list(shape), dtype) if g.flip() else np.zeros(shape, dtype)
    return [g.weights(*shape, low=scale / 2, high=scale), g.constant(zero)]


def activation(g: Graph, dtype: DTypeLike, *shape: int) -> list[Value]:
    return [g.input(codes(g, list(shape), dtype)), *parameters(g, dtype)]


def weight(g: Graph, dtype: DTypeLike, shape: list[int], *per: int) -> list[Value]:
    return [g.constant(codes(g, shape, dtype)), *parameters(g, dtype, *per)]


def byte_types(g: Graph) -> tuple[DTypeLike, DTypeLike]:
    return g.pick((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))


@recipe("QuantizeLinear DequantizeLinear")
@recipe("QuantizeLinear DequantizeLinear", first=13, last=20, domain=MICROSOFT)
def linear(g: Graph, op: str) -> None:
    shape, axis = [3, 5], g.since(13, g.axis(2))
    dtype = g.pick(np.uint8, np.int8, *[np.int16] * (g.opset >= 21))
    per, block = g.pick([], [shape[axis]]) if axis is not None else [], g.since(21, g.maybe(2))
    if block:
        per = shape.copy()
        per[axis] = (shape[axis] + 1) // 2
    if "Dequantize" not in op:
        g.add(op, g.floats(*shape), *parameters(g, dtype, *per), axis=axis, block_size=block)
    else:
        dtype = g.pick(dtype, *[ml_dtypes.int4, ml_dtypes.uint4] * (g.opset >= 21))
        g.add(op, *weight(g, dtype, shape, *per), axis=axis, block_size=block)


@recipe("DynamicQuantizeLinear")
def dynamic(g: Graph, op: str) -> None:
    g.many(op, 3, g.floats(*g.shape(1), low=g.pick(-2, 0), high=g.pick(0, 3)))


@recipe("MatMulInteger QLinearMatMul")
@recipe("MatMulIntegerToFloat DynamicQuantizeMatMul QGemm", domain=MICROSOFT)
def product(g: Graph, op: str) -> None:
    left, right = byte_types(g)
    x, w = activation(g, left, *g.shape(0, op[-5:] != "QGemm"), 3, 6), weight(g, right, [6, 4], *g.pick([], [4]))
    g.slack = int(op.endswith(("QLinearMatMul", "QGemm")))
    if op == "MatMulInteger":
        g.add(op, x[0], w[0], x[2], w[2])
    elif op == "QLinearMatMul":
        g.add(op, *x, *w, *parameters(g, left, scale=0.1))
    elif op.endswith("ToFloat"):
        g.add(op, x[0], w[0], x[1], w[1], x[2], w[2], g.maybe(g.weights(4)))
    elif op.endswith("QGemm"):
        g.add(op, *x, *w, g.maybe(g.constant(codes(g, [4], np.int32))), *g.pick([], parameters(g, left, scale=0.1)), alpha=g.maybe(0.5))
    else:
        g.add(op, g.floats(*x[0].shape), *w, g.maybe(g.weights(4)))


@recipe("ConvInteger QLinearConv")
def convolution(g: Graph, op: str) -> None:
    (left, right), kernel, groups = byte_types(g), g.several(2, 1, 3), g.between(1, 2)
    x = activation(g, left, 1, 2 * groups, 6, 5)
    if op == "ConvInteger":
        w = weight(g, right, [4, 2, *kernel])
        g.add(op, x[0], w[0], x[2], w[2], group=groups, **motion(g, kernel))
        return
    g.slack = 1
    w = [g.constant(codes(g, [4, 2, *kernel], right)), g.weights(4, low=0.01, high=0.02), g.constant([g.pick(0, 3)] * 4, right)]
    g.add(op, *x, *w, *parameters(g, left, scale=0.1), g.maybe(g.constant(codes(g, [4], np.int32))), group=groups, **motion(g, kernel))


@recipe(
    "QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu QLinearSoftmax QLinearAveragePool QLinearGlobalAveragePool QLinearConcat QLinearWhere",
    domain=MICROSOFT,
)
def through_reals(g: Graph, op: str) -> None:
    g.slack = 1
    dtype, name = g.pick(np.uint8, np.int8), op.split("QLinear")[1]
    x, y, result = activation(g, dtype, 2, 3, 4, 4), activation(g, dtype, 2, 3, 4, 4), parameters(g, dtype)
    if name == "Softmax":
        result = [g.constant(1 / 256, np.float32), g.constant(np.iinfo(dtype).min, dtype)]
    attributes = {
        "LeakyRelu": {"alpha": 0.2},
        "Softmax": {"axis": 1, "opset": g.pick(11, 13)},
        "AveragePool": {"kernel_shape": [2, 2], "channels_last": g.flip()},
        "GlobalAveragePool": {"channels_last": g.flip()},
        "Concat": {"axis": 1},
    }
    inputs = {"Add": x + y + result, "Mul": x + y + result, "Concat": result + x + y, "Where": [g.integers([4], 0, 1, bool), *x, *y, *result]}
    g.add(op, *inputs.get(name, x + result), **attributes.get(name, {}))


@recipe("QAttention", domain=MICROSOFT)
def attention(g: Graph, op: str) -> None:
    x, w = activation(g, np.uint8, 2, 3, 4), weight(g, g.pick(np.uint8, np.int8), [4, 12])
    g.add(op, x[0], w[0], g.weights(12), x[1], w[1], g.maybe(g.integers([2], 1, 3, np.int32)), x[2], w[2], num_heads=2)


@recipe("QEmbedLayerNormalization", domain=MICROSOFT)
def embed(g: Graph, op: str) -> None:
    tables, scales, zeros = zip(*[weight(g, np.uint8, shape) for shape in ([7, 4], [5, 4], [2, 4], [4], [4])])
    ids, segments, mask = g.integers([2, 3], 0, 6, np.int32), g.integers([2, 3], 0, 1, np.int32), g.input([[1, 1, 0], [1, 1, 1]], np.int32)
    g.many(op, 2, ids, segments, *tables, g.maybe(mask), *scales, *zeros)


@recipe("DynamicQuantizeLSTM", domain=MICROSOFT)
def recurrent(g: Graph, op: str) -> None:
    ways, per = g.between(1, 2), g.pick([], [12])
    w, r = [[g.constant(codes(g, [ways, n, 12], np.int8)), g.weights(ways, *per, low=0.005, high=0.01)] for n in (2, 3)]
    zero = g.constant(np.zeros([ways, *per], np.int8))
    inputs = [g.floats(3, 1, 2), w[0], r[0], g.weights(ways, 24), None, None, None, None, w[1], zero, r[1], zero]
    g.many(op, 3, *inputs, hidden_size=3, direction="bidirectional" if ways == 2 else "forward")


def random_bytes(g: Graph, *shape: int) -> Value:
    return g.constant(g.rng.integers(0, 256, shape), np.uint8)


@recipe("MatMulNBits", domain=MICROSOFT)
def block_product(g: Graph, op: str) -> None:
    bits, depth = g.pick(2, 4, 4, 8), g.pick(32, 40, 48)
    blocks = -(-depth // 16)
    zeros = g.pick(None, random_bytes(g, 3, -(-blocks * bits // 8)), *[g.weights(3, blocks, low=0, high=9)] * (bits == 4))
    inputs = [g.floats(2, 2, depth), random_bytes(g, 3, blocks, 2 * bits), g.weights(3, blocks, low=-0.05, high=0.05), zeros]
    g.add(op, *inputs, None, g.maybe(g.weights(3)), K=depth, N=3, bits=bits, block_size=16)


@recipe("MatMulBnb4", domain=MICROSOFT)
def codebook_product(g: Graph, op: str) -> None:
    g.add(op, g.floats(2, 24), random_bytes(g, 36), g.weights(5), K=24, N=3, block_size=16, quant_type=g.flip())


@recipe("GatherBlockQuantized", first=21, domain=MICROSOFT)
def block_gather(g: Graph, op: str) -> None:
    dtype, bits = g.pick((ml_dtypes.int4, 4), (ml_dtypes.uint4, 4), (np.uint8, 4), (np.uint8, 8))
    per_byte = 2 if dtype is np.uint8 and bits == 4 else 1
    table, zeros = g.constant(codes(g, [5, 32 // per_byte], dtype)), g.maybe(g.constant(codes(g, [5, 2 // per_byte], dtype)))
    g.add(op, table, g.integers([2, 2], 0, 4), g.weights(5, 2), zeros, block_size=16, bits=bits)


@recipe("DequantizePacked")
def packed(g: Graph, op: str) -> None:
    # Each format's bytes in a block, and where its scales have their high bytes.
    small = {"q4_0": (18, [1]), "q4_1": (20, [1, 3]), "q5_0": (22, [1]), "q5_1": (24, [1, 3]), "q8_0": (34, [1]), "q8_1": (36, [1])}
    large = {"q2_k": (84, [81, 83]), "q3_k": (110, [109]), "q4_k": (144, [1, 3]), "q5_k": (176, [1, 3]), "q6_k": (210, [209]), "q8_k": (292, [3])}
    for name, (size, exponents) in (small | large).items():
        blocks = g.rng.integers(0, 256, [1 + (name in small), size])
        blocks[:, exponents] = 0x3B
        g.add(op, g.constant(blocks.ravel(), np.uint8), format="gguf:" + name, shape=[len(blocks), 32 if name in small else 256])
