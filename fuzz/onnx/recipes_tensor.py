"""Random uses of the operators on plain tensors. Those with jumps take fresh inputs, which no rounding has touched."""

import math

import numpy as np
from onnx import numpy_helper

from graph import MICROSOFT, Graph, Value, element, recipe


@recipe("Abs Neg Exp Expm1 Sin Cos Atan Sinh Cosh Asinh Erf Relu Tanh Sigmoid Softsign Softplus Mish HardSwish Identity Dropout")
def smooth(g: Graph, op: str) -> None:
    g.add(op, g.operand())


@recipe("Sqrt Log Log1p Reciprocal Tan Asin Acos Atanh Acosh")
def partial(g: Graph, op: str) -> None:
    shift = op == "Acosh"
    g.add(op, g.floats(*g.shape(), low=0.05 + shift, high=0.95 + shift))


@recipe("Ceil Floor Round Sign IsNaN IsInf")
def stepped(g: Graph, op: str) -> None:
    x = g.input(g.rng.choice([-2.5, -1.5, -0.2, 0, 0.5, 1.7, 2.5, np.inf, -np.inf] + [np.nan] * (op != "Sign"), g.shape(1)), np.float32)
    g.add(op, x, **({"detect_negative": g.flip(), "detect_positive": g.flip()} if op == "IsInf" else {}))


@recipe("LeakyRelu Elu Celu Selu Swish HardSigmoid ThresholdedRelu")
def with_alpha(g: Graph, op: str) -> None:
    g.add(op, g.floats(*g.shape()), alpha=g.maybe(g.real(0.1, 1.5)))


@recipe("Shrink")
def shrink(g: Graph, op: str) -> None:
    g.add(op, g.floats(*g.shape()), bias=g.real(0, 1), lambd=g.real(0, 1))


@recipe("Gelu GeGLU SwiGLU")
def gated(g: Graph, op: str) -> None:
    x = g.operand()
    g.add(op, x, None if op == "Gelu" else g.floats(*x.shape), approximate=None if op == "SwiGLU" else g.pick("none", "tanh"))


@recipe("Add Sub Mul Div PRelu")
def arithmetic(g: Graph, op: str) -> None:
    x = g.operand()
    g.add(op, x, g.floats(*g.narrower(x.shape), low=0.5))


@recipe("Add Sub Mul Div Mod Equal Less Greater LessOrEqual GreaterOrEqual BitwiseAnd BitwiseOr BitwiseXor")
def on_integers(g: Graph, op: str) -> None:
    shape = g.shape()
    divisors = g.input(g.rng.choice([-3, -2, 1, 2, 5], g.narrower(shape)), np.int32)
    g.add(op, g.integers(g.narrower(shape), -6, 6, np.int32), divisors, fmod=g.flip() if op == "Mod" else None)


@recipe("Not And Or Xor Where")
def logic(g: Graph, op: str) -> None:
    shape = g.shape()
    condition = g.add("Not", g.integers(g.narrower(shape), 0, 1, bool))
    if op == "Where":
        g.add(op, condition, g.floats(*g.narrower(shape)), g.floats(*g.narrower(shape)))
    elif op != "Not":
        g.add(op, condition, g.integers(g.narrower(shape), 0, 1, bool))


@recipe("BitShift BitwiseNot BitCast")
def on_bits(g: Graph, op: str) -> None:
    x = g.integers(g.shape(), 0, 255, np.uint8)
    if op == "BitShift":
        g.add(op, x, g.integers(g.narrower(x.shape), 0, 7, np.uint8), direction=g.pick("LEFT", "RIGHT"))
    else:
        g.add(op, x, to=element(np.int8) if op == "BitCast" else None)


@recipe("Pow")
def power(g: Graph, op: str) -> None:
    x = g.floats(*g.shape(), low=0.1)
    g.add(op, x, g.pick(g.constant(g.pick(2, 3, 0.5), np.float32), g.floats(*g.narrower(x.shape))))


@recipe("Max Min Sum Mean", first=8)
def variadic(g: Graph, op: str) -> None:
    x = g.operand()
    g.add(op, x, *[g.floats(*g.narrower(x.shape)) for _ in range(g.between(0, 2))])


@recipe("Clip")
def clip(g: Graph, op: str) -> None:
    if g.opset < 11:
        g.add(op, g.operand(), min=g.maybe(-0.5), max=g.maybe(0.7))
    else:
        g.add(op, g.operand(), g.maybe(g.given(-0.5, np.float32)), g.maybe(g.given(0.7, np.float32)))


@recipe("Cast CastLike")
def cast(g: Graph, op: str) -> None:
    types = (np.float32, np.float64, np.float16, np.int8, np.uint8, np.int16, np.int32, np.int64, bool)
    x, to = g.floats(*g.shape(), low=0, high=100, dtype=g.pick(*types)), g.pick(*types)
    g.add(op, x, to=element(to)) if op == "Cast" else g.add(op, x, g.input(0, to))


@recipe("Softmax LogSoftmax Hardmax")
def softmax(g: Graph, op: str) -> None:
    x = g.floats(*g.shape(2)) if op == "Hardmax" else g.operand(2)
    g.add(op, x, axis=g.maybe(g.axis(x.rank)))


@recipe("ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp")
def reduce(g: Graph, op: str) -> None:
    x = g.floats(*g.shape(1), low=0.5, high=1.5) if op in ("ReduceLogSum", "ReduceProd") else g.operand(1)
    axes = g.maybe(g.axes(x.rank))
    if g.opset < (13 if op == "ReduceSum" else 18):
        g.add(op, x, axes=axes, keepdims=g.flip())
    else:
        g.add(op, x, axes and g.constant(axes), keepdims=g.flip(), noop_with_empty_axes=g.flip())


@recipe("ArgMax ArgMin")
def extreme(g: Graph, op: str) -> None:
    x = g.integers(g.shape(1), 0, 3, np.float32)
    g.add(op, x, axis=g.axis(x.rank), keepdims=g.flip(), select_last_index=g.since(12, g.flip()))


@recipe("CumSum CumProd LogCumSumExp")
def cumulative(g: Graph, op: str) -> None:
    x = g.operand(1)
    if op == "LogCumSumExp":
        g.add(op, x, axis=g.axis(x.rank))
    else:
        g.add(op, x, g.constant(g.axis(x.rank)), exclusive=g.flip(), reverse=g.flip())


@recipe("TopK")
def top(g: Graph, op: str) -> None:
    x = g.integers(g.shape(1), 0, 5, np.float32)
    axis = g.axis(x.rank)
    k = g.between(1, x.shape[axis])
    g.many(op, 2, x, g.sizes([k]) if g.opset >= 10 else None, k=k if g.opset < 10 else None, axis=axis, largest=g.since(11, g.flip()))


@recipe("Unique NonZero Compress")
def search(g: Graph, op: str) -> None:
    x = g.integers(g.shape(1, 3), 0, 2, np.float32)
    axis = g.maybe(g.axis(x.rank))
    if op == "Unique":
        g.many(op, 4, x, axis=axis, sorted=g.flip())
    elif op == "Compress":
        g.add(op, x, g.integers([g.between(1, x.data.size if axis is None else x.shape[axis])], 0, 1, bool), axis=axis)
    else:
        g.add(op, x)


@recipe("Constant ConstantOfShape Range EyeLike OneHot", first=11)
def create(g: Graph, op: str) -> None:
    if op == "Constant":
        g.add(op, **g.pick({"value": numpy_helper.from_array(np.arange(3.0))}, *[{"value_ints": [1, 2]}, {"value_float": 0.5}] * (g.opset > 11)))
    elif op == "ConstantOfShape":
        g.add(op, g.sizes(g.shape(1)), value=g.maybe(numpy_helper.from_array(np.array([7], np.int32))))
    elif op == "Range":
        dtype = g.pick(np.int64, np.int32, np.float32)
        g.add(op, g.given(g.between(-5, 5), dtype), g.given(g.between(-5, 9), dtype), g.given(g.pick(1, 2, -1, -3), dtype))
    elif op == "EyeLike":
        g.add(op, g.operand(2, 2), k=g.between(-2, 2), dtype=g.maybe(element(np.int32)))
    else:
        indices = g.integers(g.shape(1, 3), -5, 5)
        g.add(op, indices, g.given(4), g.given([0.5, 2], np.float32), axis=g.axis(indices.rank + 1))


@recipe("Shape Size Flatten Transpose")
def on_axes(g: Graph, op: str) -> None:
    x = g.operand(1)
    attributes = {
        "Shape": {"start": g.since(15, g.between(-5, 5)), "end": g.since(15, g.maybe(g.between(-5, 5)))},
        "Flatten": {"axis": g.pick(g.axis(x.rank), x.rank)},
        "Transpose": {"perm": g.maybe(g.rng.permutation(x.rank).tolist())},
    }
    g.add(op, x, **attributes.get(op, {}))


@recipe("Reshape")
def reshape(g: Graph, op: str) -> None:
    x = g.operand(1)
    kept = g.between(0, x.rank)
    shape = [g.pick(0, size) for size in x.shape[:kept]] + g.rng.permutation(x.shape[kept:] + [1]).tolist()
    sizes = shape.copy()
    if g.flip():
        sizes[g.between(0, len(shape) - 1)] = -1
    g.add(op, x, g.given(sizes) if 0 in sizes else g.sizes(sizes))


@recipe("Squeeze Unsqueeze")
def squeeze(g: Graph, op: str) -> None:
    x = g.operand()
    axes = (g.rng.permutation(x.rank + 2)[:2] - (x.rank + 2) * g.flip() * (g.opset >= 11)).tolist()
    for step in ("Unsqueeze", "Squeeze")[: 1 + (op == "Squeeze")]:
        x = g.add(step, x, g.constant(axes)) if g.opset >= 13 else g.add(step, x, axes=axes)


@recipe("Expand Tile")
def expand(g: Graph, op: str) -> None:
    x = g.operand(1, 3)
    wider = g.shape(0, 1) + [g.between(1, 3) if size == 1 else g.pick(1, size) for size in x.shape]
    g.add(op, x, g.sizes(wider if op == "Expand" else g.several(x.rank, 1, 2)))


@recipe("Concat Split")
def concat(g: Graph, op: str) -> None:
    x = g.operand(1)
    axis, shape = g.axis(x.rank), x.shape
    shape[axis] = g.between(1, 3)
    x = g.add("Concat", x, g.floats(*shape), x, axis=axis)
    lengths = [1, x.shape[axis] - 2, 1]
    if op == "Split" and g.opset >= 18 and g.flip():
        g.many(op, 2, x, axis=axis, num_outputs=2)
    elif op == "Split":
        g.many(op, 3, x, g.sizes(lengths), axis=axis) if g.opset >= 13 else g.many(op, 3, x, axis=axis, split=lengths)


@recipe("Slice")
def slice_(g: Graph, op: str) -> None:
    x = g.operand(1)
    axes = g.axes(x.rank)
    steps = [g.pick(1, 1, 2, -1, -2) if g.opset >= 10 else 1 for _ in axes]
    starts = [g.between(-5, 2) if step > 0 else g.between(-2, 5) for step in steps]
    ends = [g.pick(g.between(-5, 5), (2**63 - 1) * int(np.sign(step))) for step in steps]
    if g.opset < 10:
        g.add(op, x, starts=starts, ends=ends, axes=axes)
    else:
        g.add(op, x, g.sizes(starts), g.sizes(ends), g.constant(axes), g.sizes(steps))


@recipe("Pad")
def pad(g: Graph, op: str) -> None:
    x = g.floats(*g.several(g.between(1, 3), 3, 5))
    mode = g.pick("constant", "reflect", "edge", *["wrap"] * (g.opset >= 19))
    axes = g.since(18, g.maybe(g.axes(x.rank)))
    pads = g.several(2 * len(axes or x.shape), -1 if mode == "constant" else 0, 2)
    if g.opset < 11:
        g.add(op, x, pads=pads, mode=mode, value=0.5)
    else:
        g.add(op, x, g.sizes(pads), g.maybe(g.given(0.5, np.float32)), axes and g.constant(axes), mode=mode)


@recipe("CenterCropPad")
def crop(g: Graph, op: str) -> None:
    x = g.operand(1)
    axes = g.axes(x.rank)
    g.add(op, x, g.sizes(g.several(len(axes), 1, 6)), axes=axes)


@recipe("DepthToSpace SpaceToDepth")
def blocks(g: Graph, op: str) -> None:
    mode = g.since(11 if op == "DepthToSpace" else 28, g.pick("DCR", "CRD"))
    g.add(op, g.floats(g.between(1, 2), 8, 2, 4), blocksize=2, mode=mode)


@recipe("Trilu", domain=MICROSOFT)
@recipe("Trilu")
def triangle(g: Graph, op: str) -> None:
    g.add(op, g.operand(2), g.maybe(g.given(g.between(-2, 2))), upper=g.flip())


@recipe("ReverseSequence")
def reverse(g: Graph, op: str) -> None:
    x, time = g.operand(2), g.flip()
    g.add(op, x, g.integers([x.shape[1 - time]], 1, x.shape[time]), time_axis=time, batch_axis=1 - time)


def positions(g: Graph, shape: list[int], size: int) -> Value:
    return g.given(g.rng.integers(-size * (g.opset >= 11), size, shape))


@recipe("Gather GatherElements")
def gather(g: Graph, op: str) -> None:
    x = g.operand(1)
    axis = g.axis(x.rank)
    shape = g.shape(0, 2) if op == "Gather" else [g.between(1, size) for size in x.shape]
    g.add(op, x, positions(g, shape, x.shape[axis]), axis=axis)


@recipe("GatherND")
def gather_vectors(g: Graph, op: str) -> None:
    x = g.operand(1)
    batch = g.between(0, x.rank - 1) * (g.opset >= 12)
    shape, sizes = x.shape[:batch] + g.shape(0, 2), x.shape[batch : g.between(batch + 1, x.rank)]
    g.add(op, x, g.given(np.stack([g.rng.integers(-n, n, shape) for n in sizes], -1)), batch_dims=batch or None)


def reduction(g: Graph) -> str | None:
    return g.since(16, g.pick("none", "add", "mul", *["max", "min"] * (g.opset >= 18)))


@recipe("Scatter", last=10)
@recipe("ScatterElements")
def scatter(g: Graph, op: str) -> None:
    x = g.operand(1)
    axis = g.axis(x.rank)
    shape = [g.pick(size, g.between(1, size)) for size in x.shape]
    distinct = np.argsort(g.rng.random(x.shape), axis)[tuple(map(slice, shape))]
    g.add(op, x, g.input(distinct), g.floats(*shape), axis=axis, reduction=reduction(g))


@recipe("ScatterND")
def scatter_vectors(g: Graph, op: str) -> None:
    x = g.operand(1)
    depth = g.between(1, x.rank)
    places = g.rng.permutation(math.prod(x.shape[:depth]))[:3]
    indices = np.stack(np.unravel_index(places, x.shape[:depth]), -1) - np.array(x.shape[:depth]) * g.flip()
    g.add(op, x, g.given(indices), g.floats(len(places), *x.shape[depth:]), reduction=reduction(g))


@recipe("TensorScatter")
def write_cache(g: Graph, op: str) -> None:
    batch, mode = g.between(1, 3), g.pick("linear", "circular")
    g.add(op, g.floats(batch, 2, 5, 3), g.floats(batch, 2, 2, 3), g.maybe(g.integers([batch], 0, 3 + (mode == "circular"))), mode=mode)


@recipe("MatMul")
def matmul(g: Graph, op: str) -> None:
    x = g.operand(1)
    g.add(op, x, g.floats(*g.pick([x.shape[-1]], g.narrower(x.shape[:-2]) + [x.shape[-1], 3])))


@recipe("Gemm")
def gemm(g: Graph, op: str) -> None:
    x, first, second = g.operand(2, 2), g.flip(), g.flip()
    rows, depth = x.shape[:: 1 - 2 * first]
    y, bias = g.floats(*[depth, 3][:: 1 - 2 * second]), g.floats(*g.narrower([rows, 3]))
    g.add(op, x, y, bias if g.opset < 11 else g.maybe(bias), transA=first, transB=second, alpha=g.maybe(0.5), beta=g.maybe(2.0))


@recipe("Einsum Det GroupedMatMul")
def algebra(g: Graph, op: str) -> None:
    x = g.floats(2, 3, 3)
    if op == "Einsum":
        g.add(op, x, g.floats(2, 3, 4), equation=g.pick("bij,bjk->bik", "...ii,...ik->k...", "bij,bjk"))
    elif op == "GroupedMatMul":
        g.add(op, g.floats(4, 3), x, g.integers([4, 2], 0, 1), g.maybe(g.weights(2, 3)), transB=g.flip())
    else:
        g.add(op, x)


@recipe("DFT")
def fourier(g: Graph, op: str) -> None:
    parts, inverse, axis = g.between(1, 2), g.flip(), g.between(1, 2)
    x, length = g.floats(2, 5, 4, parts), g.maybe(g.given(g.between(3, 8)))
    attributes = {"inverse": inverse, "onesided": g.flip() * (parts == 1 and not inverse)}
    g.add(op, x, length, g.constant(axis), **attributes) if g.opset >= 20 else g.add(op, x, length, axis=axis, **attributes)


@recipe("STFT")
def short_time(g: Graph, op: str) -> None:
    length = g.between(4, 8)
    g.add(op, g.floats(2, 20, 1), g.given(g.between(1, 4)), g.maybe(g.weights(length)), g.given(length), onesided=g.flip())


@recipe("HannWindow HammingWindow BlackmanWindow")
def window(g: Graph, op: str) -> None:
    g.add(op, g.given(g.between(2, 9)), periodic=g.flip())


@recipe("MelWeightMatrix")
def mel(g: Graph, op: str) -> None:
    g.add(op, g.given(g.between(3, 8)), g.given(64), g.given(8000), g.given(g.real(0, 200), np.float32), g.given(3900, np.float32))


@recipe("TfIdfVectorizer")
def ngrams(g: Graph, op: str) -> None:
    g.add(
        op, g.integers(g.pick([7], [2, 7]), 0, 2), mode=g.pick("TF", "IDF", "TFIDF"), min_gram_length=g.between(1, 2), max_gram_length=2,
        max_skip_count=g.between(0, 2), ngram_counts=[0, 2], pool_int64s=[0, 2, 0, 1, 2, 2], ngram_indexes=[0, 1, 2, 3], weights=[0.5, 1, 2, 3.0],
    )  # fmt: skip


@recipe("Pack Unpack")
def packing(g: Graph, op: str) -> None:
    attributes = g.pick({"bits": g.between(2, 8)}, {"radix": 3, "group_size": g.between(1, 9)})
    x, axis = g.integers([g.between(1, 12), 3], 0, 2, np.uint8), g.axis(2)
    packed = g.add("Pack", x, axis=axis, output_type=element(g.pick(np.uint8, np.uint32)), **attributes)
    g.add("Unpack", packed, g.given(x.shape[axis]), axis=axis, **attributes)
