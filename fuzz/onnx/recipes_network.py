"""Random uses of the operators of neural networks."""

import math
from typing import Any

import numpy as np
from onnx import parser

from graph import MICROSOFT, PREVIEW, Graph, Value, recipe


def image(g: Graph, channels: int, axes: int) -> Value:
    return g.floats(g.between(1, 2), channels, *g.several(axes, 5, 7 if axes < 3 else 5))


def motion(g: Graph, kernel: list[int], dilated: bool = True) -> dict[str, Any]:
    axes = len(kernel)
    if g.between(0, 2) == 0:
        return {"strides": [g.between(1, size) for size in kernel], "auto_pad": g.pick("VALID", "SAME_UPPER", "SAME_LOWER")}
    pads = [g.between(0, size - 1) for size in kernel * 2]
    return {"strides": g.several(axes, 1, 3), "pads": pads, "dilations": g.several(axes, 1, 2) if dilated else None}


@recipe("Conv ConvTranspose")
def convolution(g: Graph, op: str) -> None:
    kernel, groups = g.several(g.between(1, 3), 1, 3), g.between(1, 2)
    x, attributes = image(g, 2 * groups, len(kernel)), motion(g, kernel)
    weights = g.weights(3 * groups, 2, *kernel) if op == "Conv" else g.weights(2 * groups, 3, *kernel)
    if op == "ConvTranspose" and "pads" in attributes:
        attributes["output_padding"] = [g.between(0, stride - 1) for stride in attributes["strides"]]
    elif op == "ConvTranspose" and g.flip():
        attributes["output_shape"] = [size * stride for size, stride in zip(x.shape[2:], attributes["strides"])]
        attributes["auto_pad"] = g.pick("SAME_UPPER", "SAME_LOWER", None)
    g.add(op, x, weights, g.maybe(g.weights(3 * groups)), group=groups, **attributes)


@recipe("DeformConv")
def deformable(g: Graph, op: str) -> None:
    groups, shared = g.between(1, 2), g.between(1, 2)
    offsets, mask = g.floats(2, shared * 8, 4, 3), g.maybe(g.floats(2, shared * 4, 4, 3))
    x, weights = g.floats(2, 4, 4, 4), g.weights(2, 4 // groups, 2, 2)
    g.add(op, x, weights, offsets, g.maybe(g.weights(2)), mask, group=groups, offset_group=shared, pads=[1, 0, 0, 0])


@recipe("Col2Im")
def columns(g: Graph, op: str) -> None:
    stride, pad = g.between(1, 2), g.flip()
    places = ((5 + 2 * pad - 2) // stride + 1) * ((4 + 2 * pad - 3) // stride + 1)
    g.add(op, g.floats(2, 12, places), g.sizes([5, 4]), g.sizes([2, 3]), strides=[stride] * 2, pads=[pad] * 4)


@recipe("MaxPool AveragePool LpPool")
def pool(g: Graph, op: str) -> None:
    kernel = g.several(g.between(1, 3), 1, 3)
    attributes = motion(g, kernel, g.opset >= {"MaxPool": 10, "AveragePool": 19, "LpPool": 18}[op])
    if "pads" in attributes:
        attributes["ceil_mode"] = g.since(18 if op == "LpPool" else 10, g.flip())
    attributes |= {
        "MaxPool": {"storage_order": g.since(8, g.flip())},
        "AveragePool": {"count_include_pad": g.flip()},
        "LpPool": {"p": g.between(1, 3)},
    }[op]
    g.many(op, 1 + g.flip() * (op == "MaxPool" and g.opset >= 8), image(g, 2, len(kernel)), kernel_shape=kernel, **attributes)


@recipe("MaxUnpool")
def unpool(g: Graph, op: str) -> None:
    size = g.between(4, 5)
    x, attributes = g.floats(2, 2, size, 4), {"kernel_shape": [2, 2], "strides": [2, 2]}
    g.add(op, *g.many("MaxPool", 2, x, **attributes), g.sizes(x.shape) if size == 5 else None, **attributes)


@recipe("GlobalAveragePool GlobalMaxPool")
@recipe("GlobalLpPool", last=21)
def global_pool(g: Graph, op: str) -> None:
    g.add(op, g.operand(3))


@recipe("BatchNormalization InstanceNormalization GroupNormalization LRN MeanVarianceNormalization")
def channel_norm(g: Graph, op: str) -> None:
    x = image(g, 4, 2)
    if op == "BatchNormalization":
        training = g.since(14, g.flip())
        g.many(op, 3 if training else 1, x, g.weights(4), g.weights(4), g.weights(4), g.weights(4, low=0.1), training_mode=training)
    elif op == "GroupNormalization":
        count = 4 if g.opset >= 21 else 2
        g.add(op, x, g.weights(count), g.weights(count), num_groups=2)
    elif op == "InstanceNormalization":
        g.add(op, x, g.weights(4), g.weights(4), epsilon=g.maybe(0.1))
    else:
        g.add(op, x, **({"size": 3, "alpha": 0.3} if op == "LRN" else {"axes": g.maybe([1, 2])}))


@recipe("LayerNormalization RMSNormalization SimplifiedLayerNormalization LpNormalization")
def layer_norm(g: Graph, op: str) -> None:
    x = g.operand(1)
    axis = g.axis(x.rank)
    if op == "LpNormalization":
        g.add(op, g.floats(*x.shape), axis=axis, p=g.between(1, 2))
    elif op == "LayerNormalization":
        g.many(op, g.pick(1, 3), x, g.weights(*x.shape[axis:]), g.maybe(g.weights(*x.shape[axis:])), axis=axis, epsilon=0.01)
    else:
        g.add(op, x, g.weights(*x.shape[axis:]), axis=axis, epsilon=0.01)


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(g: Graph, op: str) -> None:
    extra = g.shape(0, 2)
    x, targets = g.floats(6, 3, *extra), g.input(np.resize([0, 1, 2, 2, 0], [6, *extra]))
    g.add(op, x, targets, g.maybe(g.weights(3, low=0.1)), reduction=g.pick("mean", "sum", "none"), ignore_index=g.maybe(1))


@recipe("Upsample", last=9)
@recipe("Resize", last=10)
def old_resize(g: Graph, op: str) -> None:
    scales = [1.0, 1.0] + [g.pick(1.0, 2.0, 1.5, *[0.5, 0.7] * (op == "Resize")) for _ in range(2)]
    x, mode = image(g, 2, 2), g.pick("nearest", "linear")
    g.add(op, x, scales=scales, mode=mode) if g.opset < 9 else g.add(op, x, g.given(scales, np.float32), mode=mode)


@recipe("Resize", first=11)
def resize(g: Graph, op: str) -> None:
    x, mode = image(g, 2, 2), g.pick("nearest", "linear", "cubic")
    coordinates = g.pick("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize")
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = g.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif coordinates == "half_pixel":
        attributes["antialias"] = g.since(18, g.flip())
    if mode == "cubic":
        attributes |= {"exclude_outside": g.flip(), "cubic_coeff_a": g.maybe(-0.5)}
    region = g.given([0, 0, 0.11, -0.13, 1, 1, 0.83, 1.21], np.float32) if coordinates == "tf_crop_and_resize" else None
    nothing = g.constant([], np.float32) if g.opset < 13 else None
    region = region or nothing
    if g.flip():
        g.add(op, x, region, g.given([1, 1, g.pick(2, 0.6, 1.7), g.pick(3, 0.5, 1.3)], np.float32), **attributes)
    else:
        g.add(op, x, region, nothing, g.sizes(x.shape[:2] + [g.pick(2, 3, 4, 9), g.pick(3, 8, 2 * x.shape[3])]), **attributes)


@recipe("GridSample", last=19, domain=MICROSOFT)
@recipe("GridSample")
def sample(g: Graph, op: str) -> None:
    axes = g.between(2, 2 + (g.opset >= 20))
    x, prefix = image(g, 2, axes), "bi" * (g.opset < 20)
    grid = g.floats(x.shape[0], *g.several(axes, 1, 3), axes, low=-1.4, high=1.4)
    mode = g.pick("nearest", prefix + "linear", *[prefix + "cubic"] * (axes == 2))
    g.add(op, x, grid, mode=mode, padding_mode=g.pick("zeros", "border", "reflection"), align_corners=g.flip())


@recipe("AffineGrid")
def affine(g: Graph, op: str) -> None:
    axes = g.between(2, 3)
    g.add(op, g.floats(2, axes, axes + 1), g.sizes([2, 1] + g.several(axes, 2, 4)), align_corners=g.flip())


@recipe("RoiAlign")
@recipe("MaxRoiPool", last=21)
def regions(g: Graph, op: str) -> None:
    x, corners, images = g.floats(2, 2, 6, 7), g.rng.uniform(-1, 6, (3, 2)), g.rng.integers(0, 2, 3)
    boxes = np.concatenate([corners, corners + g.rng.uniform(0.3, 8, (3, 2))], 1)
    if op == "MaxRoiPool":
        g.add(op, x, g.input(np.column_stack([images, boxes]), np.float32), pooled_shape=[2, 3], spatial_scale=0.7)
        return
    g.add(
        op, x, g.input(boxes, np.float32), g.input(images), output_height=2, output_width=3, spatial_scale=0.7, mode=g.pick("avg", "max"),
        sampling_ratio=g.between(0, 2), coordinate_transformation_mode=g.since(16, g.pick("half_pixel", "output_half_pixel")),
    )  # fmt: skip


@recipe("NonMaxSuppression")
def suppress(g: Graph, op: str) -> None:
    batch, count = g.between(1, 2), g.between(1, 9)
    boxes, scores = g.floats(batch, count, 4, low=0.1), g.floats(batch, 2, count)
    limits = g.given([g.pick(0, 2, 2**62)]), g.given([g.real(0, 0.5)], np.float32), g.maybe(g.given([g.real(-1, 1)], np.float32))
    g.add(op, boxes, scores, *limits, center_point_box=g.flip())


@recipe("RNN GRU LSTM")
def recurrent(g: Graph, op: str) -> None:
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[op]
    direction, time, batch, width = g.pick("forward", "reverse", "bidirectional"), g.between(1, 4), g.between(1, 3), 3
    ways = 1 + (direction == "bidirectional")
    inputs = [g.floats(time, batch, 2), g.weights(ways, gates * width, 2), g.weights(ways, gates * width, width)]
    inputs += [g.maybe(g.weights(ways, 2 * gates * width)), g.maybe(g.integers([batch], 1, time, np.int32))]
    inputs += [g.maybe(g.floats(ways, batch, width)) for _ in range(1 + (op == "LSTM"))]
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": width, "clip": g.maybe(0.8)}
    attributes["activations"] = g.maybe([g.pick("Tanh", "Sigmoid", "Softsign") for _ in range(ways * functions)])
    if op == "LSTM":
        inputs.append(g.maybe(g.weights(ways, 3 * width)))
        attributes["input_forget"] = g.flip()
    if op == "GRU":
        attributes["linear_before_reset"] = g.flip()
    g.many(op, 2 + (op == "LSTM"), *inputs, **attributes)


@recipe("Attention")
def attention(g: Graph, op: str) -> None:
    batch, heads, shared, queries, keys, past = g.between(1, 2), 4, g.pick(1, 2, 4), g.between(1, 3), g.between(3, 4), g.pick(0, 2)
    queries = max(queries, past)  # ONNX Runtime lets a lone query see all the new keys, though it is causal
    shapes = [(batch, heads, queries, 4), (batch, shared, keys, 4), (batch, shared, keys, 3)]
    attributes: dict[str, Any] = {"scale": g.maybe(0.3), "softcap": g.maybe(1.5), "is_causal": g.flip()}
    if g.flip():
        shapes = [(b, n, h * d) for b, h, n, d in shapes]
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    scores = g.rng.uniform(-1, 1, g.pick([], [batch, 1], [1, heads]) + [queries, past + keys])
    scores[..., 0] = 1
    mask = g.pick(None, g.input(scores, np.float32), g.input(scores > 0))
    cache = [g.floats(batch, shared, past, 4), g.floats(batch, shared, past, 3)] if past else [None, None]
    valid = None if past else g.since(24, g.maybe(g.integers([batch], 3, keys)))
    g.many(op, 3 if past else 1, *[g.floats(*shape) for shape in shapes], mask, *cache, valid, **attributes)


@recipe("FlexAttention", first=26, domain=PREVIEW)
def flexible(g: Graph, op: str) -> None:
    modifier = parser.parse_graph("m (float[a, b, c, d] s) => (float[a, b, c, d] t) { t = Tanh(s) }")
    g.add(op, g.floats(2, 4, 3, 4), g.floats(2, 2, 5, 4), g.floats(2, 2, 5, 3), score_mod=g.maybe(modifier), prob_mod=g.maybe(modifier))


@recipe("RotaryEmbedding")
def rotary(g: Graph, op: str) -> None:
    pairs, ids = g.between(2, 3), g.maybe(g.integers([2, 3], 0, 6))
    x, table = g.floats(*g.pick([2, 2, 3, 6], [2, 3, 12])), [7, pairs] if ids else [2, 3, pairs]
    g.add(op, x, g.weights(*table), g.weights(*table), ids, interleaved=g.flip(), num_heads=2, rotary_embedding_dim=4 * (pairs == 2))


@recipe("CausalConvWithState", last=26, domain=MICROSOFT)
@recipe("CausalConvWithState")
def causal(g: Graph, op: str) -> None:
    dilation = g.since(29, g.between(1, 2))
    x, past = g.floats(2, 3, g.between(1, 5)), g.maybe(g.floats(2, 3, 2 * (dilation or 1)))
    g.many(op, 2, x, g.weights(3, 1, 3), g.maybe(g.weights(3)), past, activation=g.pick("none", "silu"), dilation=dilation)


@recipe("LinearAttention", last=26, domain=MICROSOFT)
@recipe("LinearAttention")
def linear_attention(g: Graph, op: str) -> None:
    rule, time = g.pick("linear", "gated", "delta", "gated_delta"), g.between(1, 4)
    queries, values = g.pick((4, 2), (2, 2), *[(2, 4)] * (g.opset >= 29))
    inputs = [g.floats(2, time, queries * 3), g.floats(2, time, 6, low=-0.5, high=0.5), g.floats(2, time, values * 2)]
    inputs.append(g.maybe(g.floats(2, values, 3, 2)))
    inputs.append(g.floats(2, time, values * g.pick(1, 3), high=0) if "gated" in rule else None)
    inputs.append(g.floats(2, time, g.pick(1, values), low=0, high=1) if "delta" in rule else None)
    g.many(op, 2 + (g.opset >= 29), *inputs, q_num_heads=queries, kv_num_heads=2, v_num_heads=4 if values == 4 else None, update_rule=rule)


@recipe("Erf Tanh", first=9)
def spelled_gelu(g: Graph, op: str) -> None:
    x = g.operand()

    def with_number(op: str, y: Value, n: float) -> Value:
        return g.add(op, *[y, g.constant(n, np.float32)][:: g.pick(1, -1) if op in ("Add", "Mul") else 1])

    if op == "Erf":
        inner = with_number("Div", x, math.sqrt(2))
    else:
        inner = with_number("Mul", g.add("Add", x, with_number("Mul", with_number("Pow", x, 3), 0.044715)), math.sqrt(2 / math.pi))
    factors = [x, with_number("Add", g.add(op, inner), 1), g.constant(g.pick(0.5, 0.5, 0.6), np.float32)]
    first, second, third = (factors[i] for i in g.rng.permutation(3))
    g.add("Mul", g.add("Mul", first, second), third)


@recipe("Sqrt", first=11, last=17)
def spelled_norm(g: Graph, op: str) -> None:
    x = g.operand(2)
    axes = g.pick([-1], [-1], [-2, -1], [0])
    if g.flip():
        x = g.add("Sub", x, g.add("ReduceMean", x, axes=g.pick(axes, [-1])))
    squares = g.add("Mul", x, x) if g.flip() else g.add("Pow", x, g.constant(2, np.float32))
    root = g.add(op, g.add("Add", g.add("ReduceMean", squares, axes=axes), g.constant(0.01, np.float32)))
    g.add("Div", x, root) if g.flip() else g.add("Mul", g.add("Reciprocal", root), x)


@recipe("Softmax", first=13)
def spelled_attention(g: Graph, op: str) -> None:
    query, key, scale = g.floats(2, 2, 3, 4), g.floats(2, g.pick(2, 2, 1), 4, 5), g.constant(0.7, np.float32)
    if g.flip():
        scores = g.add("MatMul", g.add("Mul", query, scale), g.add("Mul", key, scale))
    else:
        scores = g.add(g.pick("Div", "Mul"), g.add("MatMul", query, key), scale)
    zero, shape = g.constant(0, np.float32), g.narrower([2, 2, 3, 5])
    mask = g.floats(*shape) if g.flip() else g.add("Where", g.integers(shape, 0, 1, bool), zero, g.constant(-np.inf, np.float32))
    weights = g.add(op, g.add("Add", scores, mask), axis=g.pick(-1, 3, 2))
    if g.flip():
        weights = g.add("Where", g.add("IsNaN", weights), zero, weights)
    g.add("MatMul", weights, g.floats(2, 2, 5, 3))
