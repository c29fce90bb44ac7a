"""Random uses of the operators that ONNX Runtime's optimizers write."""

import numpy as np

from graph import MICROSOFT, Graph, Value, recipe


@recipe("Gelu QuickGelu BiasGelu FastGelu", domain=MICROSOFT)
def gelu(g: Graph, op: str) -> None:
    x = g.operand(1)
    g.add(op, x, g.weights(x.shape[-1]) if op.endswith(("BiasGelu", "FastGelu")) else None)


@recipe("SkipLayerNormalization SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_norm(g: Graph, op: str) -> None:
    vectors = [g.weights(4)] + [g.maybe(g.weights(4)) for _ in range(1 if "Simplified" in op else 2)]
    g.many(op, g.pick(1, 4), g.floats(2, 3, 4), g.floats(*g.pick([2, 3, 4], [1, 3, 4], [3, 4])), *vectors, skip=(1, 2), epsilon=g.maybe(0.01))


@recipe("EmbedLayerNormalization", domain=MICROSOFT)
def embed(g: Graph, op: str) -> None:
    def ids(high: int) -> Value:
        return g.integers([2, 3], 0, high, np.int32)

    segments, mask = g.maybe(ids(1)), g.input([[1, 1, 0], [1, 1, 1]], np.int32)
    tables = [g.weights(7, 4), g.weights(5, 4), segments and g.weights(2, 4)]
    g.many(op, 3, ids(6), segments, *tables, g.weights(4), g.weights(4), g.maybe(mask), g.maybe(ids(4)))


@recipe("FusedMatMul TransposeMatMul", domain=MICROSOFT)
def product(g: Graph, op: str) -> None:
    batches = {"transBatchA": g.flip(), "transBatchB": g.flip()} if "Fused" in op else {}
    g.add(op, g.floats(3, 3, 3), g.floats(3, 3, 3), transA=g.flip(), transB=g.flip(), alpha=g.maybe(0.5), **batches)


@recipe("FusedGemm FusedConv CDist", domain=MICROSOFT)
def fused(g: Graph, op: str) -> None:
    if op.endswith("Gemm"):
        g.add(op, g.floats(2, 3), g.weights(3, 4), g.weights(4), **g.pick({"activation": "Relu"}, {"activation": "LeakyRelu", "activation_alpha": 0.2}))
    elif op.endswith("Conv"):
        name, parameters = g.pick(("Relu", None), ("Clip", [0.0, 0.5]), ("HardSigmoid", [0.3, 0.4]))
        inputs = g.floats(1, 2, 4, 4), g.weights(3, 2, 2, 2), g.weights(3), g.maybe(g.floats(1, 3, 3, 3))
        g.add(op, *inputs, activation=name, activation_params=parameters)
    else:
        g.add(op, g.floats(2, 3), g.floats(4, 3), metric=g.pick("euclidean", "sqeuclidean"))


def key_mask(g: Graph, queries: int, keys: int) -> Value | None:
    flags = g.rng.integers(0, 2, g.pick([2, keys], [2, queries, keys]))
    flags[..., 0] = 1
    forms = [flags, g.rng.integers(1, keys + 1, 2), [keys, keys - 1, 0, 0]]
    return g.maybe(g.input(g.pick(*forms), np.int32))


@recipe("Attention", domain=MICROSOFT)
def attention(g: Graph, op: str) -> None:
    past, widths = g.pick((0, None), (2, None), (0, [4, 4, 6]))
    total = sum(widths or [12])
    inputs = [g.floats(2, 3, 5), g.weights(5, total), g.weights(total), key_mask(g, 3, 3 + past)]
    inputs += [g.floats(2, 2, 2, past, 2)] if past else [None, g.maybe(g.floats(g.between(1, 2), 2, 3, 3))]
    g.many(op, 2 if past else 1, *inputs, num_heads=2, unidirectional=g.flip(), qkv_hidden_sizes=widths, scale=g.maybe(0.3))


@recipe("MultiHeadAttention", domain=MICROSOFT)
def multi_head(g: Graph, op: str) -> None:
    queries, past, causal = g.between(1, 3), g.pick(0, 2), g.flip()
    keys = queries if causal or past else 4
    if past or causal or g.flip():
        inputs = [g.floats(2, queries, 4), g.floats(2, keys, 4), g.floats(2, keys, 4), g.maybe(g.weights(12))]
    else:
        inputs = [g.floats(2, queries, 4), g.floats(2, 2, keys, 2), g.floats(2, 2, keys, 2), None]
    inputs += [key_mask(g, queries, past + keys) if past + keys > 1 else None, g.maybe(g.floats(1, 2, queries, past + keys))]
    inputs += [g.floats(2, 2, past, 2) for _ in range(2 if past else 0)]
    g.many(op, 3 if past else 1, *inputs, num_heads=2, unidirectional=causal)


@recipe("GroupQueryAttention", domain=MICROSOFT)
def grouped(g: Graph, op: str) -> None:
    batch, fresh, past = g.pick((2, 3, 0), (1, 3, 0), (2, 1, 3), (1, 2, 3), (1, 1, 4))
    pasts = [past, max(past - g.flip(), 0)][:batch]
    inputs = g.pick([g.floats(batch, fresh, 16 * heads) for heads in (4, 2, 2)], [g.floats(batch, fresh, 16 * 8), None, None])
    for _ in range(2):
        cache = g.rng.uniform(-1, 1, [batch, 2, past, 16])
        cache[-1, :, pasts[-1] :] = 0
        inputs.append(g.input(cache, np.float32))
    inputs += [g.input([n + fresh - 1 for n in pasts], np.int32), g.given(past + fresh, np.int32)]
    rotary = g.flip()
    inputs += [g.weights(8, 8) if rotary else None for _ in range(2)]
    inputs += [None, g.maybe(g.floats(batch, 1, fresh, past + fresh)), g.maybe(g.weights(4))]
    g.many(
        op, 3, *inputs, num_heads=4, kv_num_heads=2, do_rotary=rotary, rotary_interleaved=g.flip(),
        local_window_size=g.maybe(2), softcap=g.maybe(1.5), smooth_softmax=g.maybe(1),
    )  # fmt: skip


@recipe("RotaryEmbedding", domain=MICROSOFT)
def rotary(g: Graph, op: str) -> None:
    pairs, positions = g.between(2, 3), g.pick(g.integers([2, 3], 0, 6), g.input([2], fixed=True))
    x, partial = g.input(g.rng.uniform(-1, 1, g.pick([2, 2, 3, 6], [2, 3, 12])), np.float32, fixed=True), pairs == 2
    g.add(op, x, positions, g.weights(7, pairs), g.weights(7, pairs), interleaved=g.flip(), num_heads=2 * partial, rotary_embedding_dim=4 * partial)
