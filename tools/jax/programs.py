"""JAX programs to compare Amber with XLA on. export_cases.py turns them into cases. Some need a recent JAX."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import lax
from jax.experimental import sparse
from jax.experimental.ode import odeint
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

Array = jax.Array
random = np.random.default_rng(7)
VERSION = tuple(int(part) for part in jax.__version__.split(".")[:3])


@dataclass
class Program:
    function: Callable[..., Any]
    calls: list[tuple[Any, ...]]
    shapes: list[str | None] | None = None  # symbolic, for each argument
    tolerance: float = 1e-5
    x64: bool = False
    only_export: bool = False  # its calling convention is not that of the bare module
    options: dict[str, Any] = field(default_factory=dict)
    gspmd: bool = False  # partition it without Shardy


PROGRAMS: dict[str, Program] = {}


def program(*calls: tuple[Any, ...], **settings: Any) -> Callable[[Callable[..., Any]], None]:
    return lambda function: PROGRAMS.update({function.__name__: Program(function, list(calls), **settings)})


def normal(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    values = random.normal(size=shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * random.normal(size=shape)
    return values.astype(dtype)


def uniform(low: float, high: float, *shape: int, dtype: Any = np.float32) -> np.ndarray:
    return random.uniform(low, high, shape).astype(dtype)


def integers(high: int, *shape: int) -> np.ndarray:
    return random.integers(0, high, shape, dtype=np.int32)


def adjoint(a: Array) -> Array:
    return jnp.conj(jnp.swapaxes(a, -1, -2))


def mesh() -> Mesh:
    return Mesh(np.reshape(jax.devices(), (2, 2)), ("x", "y"))


def shard_map(body: Callable[..., Any], in_specs: Any, out_specs: Any, check: bool = True) -> Callable[..., Any]:
    if VERSION >= (0, 7):
        return jax.shard_map(body, mesh=mesh(), in_specs=in_specs, out_specs=out_specs, check_vma=check)
    from jax.experimental.shard_map import shard_map as experimental

    return experimental(body, mesh(), in_specs, out_specs, check_rep=check)


# Models and gradients.


@program((normal(2, 12, 6), normal(6, 4), normal(6, 4), normal(6, 4), normal(6)), tolerance=1e-4)
def selective_state_space_gradient(x: Array, a: Array, b: Array, c: Array, dt: Array) -> Any:
    def loss(a: Array, b: Array, dt: Array) -> Array:
        step = jax.nn.softplus(x + dt)[..., None]
        decay, drive = jnp.exp(-step * jnp.exp(a)), step * x[..., None] * (x @ b)[:, :, None]
        _, state = lax.associative_scan(lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (decay, drive), axis=1)
        return jnp.mean(jnp.einsum("btdn,btn->btd", state, x @ c) ** 2)

    return jax.value_and_grad(loss, (0, 1, 2))(a, b, dt)


@program((normal(9, 5), integers(9, 30), integers(9, 30), normal(5, 7), normal(14)), tolerance=1e-4)
def graph_attention_gradient(nodes: Array, senders: Array, receivers: Array, w: Array, attend: Array) -> Any:
    def loss(w: Array, attend: Array) -> Array:
        h = nodes @ w
        logits = jax.nn.leaky_relu(jnp.concatenate([h[senders], h[receivers]], -1) @ attend)
        weight = jnp.exp(logits - jax.ops.segment_max(logits, receivers, 9)[receivers])
        weight /= jax.ops.segment_sum(weight, receivers, 9)[receivers]
        return jax.nn.elu(jax.ops.segment_sum(weight[:, None] * h[senders], receivers, 9)).std()

    return jax.value_and_grad(loss, (0, 1))(w, attend)


@program((normal(2, 8, 8, 3), normal(3, 3, 3, 4), normal(2, 2, 4, 3)), tolerance=1e-4)
def unet_gradient(x: Array, down: Array, up: Array) -> Any:
    def loss(down: Array, up: Array) -> Array:
        h = lax.conv_general_dilated(x, down, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        h = jax.nn.silu(jax.nn.standardize(h.reshape(2, 64, 2, 2), axis=(1, 3)).reshape(h.shape))
        h = lax.reduce_window(h, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        return jnp.abs(lax.conv_transpose(h, up, (2, 2), "VALID") - x).mean()

    return jax.value_and_grad(loss, (0, 1))(down, up)


@program((normal(10, 6), integers(5, 4) + 1), tolerance=1e-4)
def ctc_loss_gradient(logits: Array, labels: Array) -> Any:
    extended = jnp.zeros(9, jnp.int32).at[1::2].set(labels)
    may_skip = (extended != 0) & (extended != jnp.roll(extended, 2))

    def loss(logits: Array) -> Array:
        def step(alpha: Array, frame: Array) -> tuple[Array, None]:
            one, two = (jnp.pad(alpha, (n, 0), constant_values=-1e5)[:-n] for n in (1, 2))
            return jsp.special.logsumexp(jnp.stack([alpha, one, jnp.where(may_skip, two, -1e5)]), 0) + frame[extended], None

        alpha, _ = lax.scan(step, jnp.full(9, -1e5).at[0].set(0), jax.nn.log_softmax(logits))
        return -jnp.logaddexp(alpha[-1], alpha[-2])

    return jax.value_and_grad(loss)(logits)


@program((uniform(0, 8, 12, 2), uniform(1, 4, 12, 2), uniform(0, 1, 12)))
def non_maximum_suppression(corner: Array, size: Array, scores: Array) -> Any:
    order = jnp.argsort(-scores)
    low, high, area = corner[order], (corner + size)[order], size.prod(-1)[order]
    overlap = jnp.clip(jnp.minimum(high[:, None], high) - jnp.maximum(low[:, None], low), 0).prod(-1)
    iou = overlap / (area[:, None] + area - overlap)
    keep = lax.fori_loop(0, 12, lambda i, keep: keep & ~(keep[i] & (iou[i] > 0.1) & (jnp.arange(12) > i)), jnp.ones(12, bool))
    return order[jnp.nonzero(keep, size=8, fill_value=-1)[0]], keep


@program((normal(7, 2), normal(5, 2)), tolerance=1e-4)
def sinkhorn_gradient(x: Array, y: Array) -> Any:
    def distance(x: Array) -> Array:
        cost = jnp.sum((x[:, None] - y) ** 2, -1)

        def sweep(_: int, g: Array) -> Array:
            f = -jsp.special.logsumexp(g - cost, 1, b=1 / 5)
            return -jsp.special.logsumexp(f[:, None] - cost, 0, b=1 / 7)

        return lax.fori_loop(0, 15, sweep, jnp.zeros(5)).mean()

    return jax.value_and_grad(distance)(x)


@program((normal(3, dtype=np.float64), normal(3, 3, dtype=np.float64)), x64=True, tolerance=1e-6)
def neural_ode_gradient(y: Array, w: Array) -> Any:
    return jax.value_and_grad(lambda w: odeint(lambda y, t: jnp.tanh(w @ y) - t * y, y, jnp.linspace(0, 1, 4)).sum())(w)


@program((normal(4, dtype=np.float64),), x64=True, tolerance=1e-4)
def bfgs(start: Array) -> Any:
    from jax.scipy.optimize import minimize

    return minimize(lambda x: jnp.sum(jnp.cosh(x - jnp.arange(4)) + 0.1 * x * jnp.roll(x, 1)), start, method="BFGS").x


@program((normal(11, 6), normal(3, 6, 5), np.array([4, 0, 6], np.int32)), tolerance=1e-4)
def ragged_experts(tokens: Array, experts: Array, sizes: Array) -> Any:
    return jax.value_and_grad(lambda t, e: jnp.sum(jnp.tanh(lax.ragged_dot(t, e, sizes))), (0, 1))(tokens, experts)


@program((normal(6, 8) * (uniform(0, 1, 6, 8) < 0.3), normal(8, 3)))
def sparse_products(a: Array, x: Array) -> Any:
    m = sparse.BCOO.fromdense(a, nse=24)
    return m @ x, (m.T @ m).sum_duplicates(nse=64).todense(), m.sum(0).todense()


# Linear algebra. Results are those that the choice of signs and order cannot change.


def eig_invariants(a: Array) -> Any:
    values, left, right = lax.linalg.eig(a)
    return jnp.poly(values.reshape(-1, 5)[0]), a @ right - right * values[..., None, :], adjoint(left) @ a - values[..., None] * adjoint(left)


def other_factorizations(a: Array) -> Any:
    square = a[..., :4, :]
    t, z = jsp.linalg.schur(square)
    factors, taus = jnp.linalg.qr(a, mode="raw")
    hermitian = square + adjoint(square)
    return (
        jsp.linalg.qr(a, pivoting=True, mode="economic"), factors, taus, jsp.linalg.hessenberg(square, calc_q=True),
        z @ t @ adjoint(z), lax.linalg.tridiagonal(hermitian, lower=True), lax.linalg.tridiagonal(hermitian, lower=False),
        jnp.linalg.eigvalsh(square, UPLO="U", symmetrize_input=False), jnp.linalg.svd(a, compute_uv=False),
        lax.linalg.tridiagonal_solve(a[..., 0].at[..., 0].set(0), a[..., 1] + 4, a[..., 2].at[..., -1].set(0), a),
    )  # fmt: skip


for kind in (np.float32, np.float64, np.complex64, np.complex128):
    double = np.finfo(kind).bits == 64
    for body, shape in ((eig_invariants, (2, 5, 5)), (other_factorizations, (2, 6, 4))):
        PROGRAMS[f"{body.__name__}_{kind.__name__}"] = Program(body, [(normal(*shape, dtype=kind),)], x64=double, tolerance=1e-10 if double else 1e-4)


@program((normal(4, 4),), tolerance=1e-3)
def matrix_functions(a: Array) -> Any:
    positive = a @ a.T + jnp.eye(4)
    return (
        jsp.linalg.sqrtm(positive), jsp.linalg.polar(a, method="svd"), jsp.linalg.polar(a), jnp.linalg.matrix_power(positive, -2),
        jnp.linalg.cond(a), jnp.linalg.matrix_rank(a), jsp.linalg.solve_sylvester(positive, positive, a),
        jsp.sparse.linalg.gmres(positive, a[0])[0], jnp.polyfit(a[0], a[1], 2),
    )  # fmt: skip


@program((np.ones((3, 3), np.float32),), (np.full((3, 3), np.nan, np.float32),), (np.zeros((3, 3), np.float32),), tolerance=1e-4)
def singular_and_nan(a: Array) -> Any:
    solved = lax.linalg.tridiagonal_solve(a[0].at[0].set(0), a[1] * 0, a[2].at[2].set(0), a)
    return jnp.linalg.cholesky(-a), jnp.linalg.slogdet(a), jnp.linalg.svd(a, compute_uv=False), jnp.linalg.pinv(a), jnp.isfinite(jnp.linalg.inv(a)), solved


@program((normal(5, 3, dtype=np.float64),), x64=True, tolerance=1e-9)
def factorization_gradients(a: Array) -> Any:
    losses = (
        lambda a: jnp.linalg.norm(a, "nuc"), lambda a: jnp.sum(jnp.linalg.qr(a)[1] ** 3),
        lambda a: jnp.sum(jnp.linalg.eigh(a.T @ a)[1] ** 4), lambda a: jnp.linalg.det(a[:3]),
    )  # fmt: skip
    return [jax.grad(loss)(a) for loss in losses]


# Special functions, random numbers and signals.


def special_functions(x: Array, p: Array) -> Any:
    s = jsp.special
    return (
        s.erfc(3 * x), s.erfinv(2 * p - 1), s.ndtri(p), s.log_ndtr(8 * x), s.gammaln(5 * x), s.digamma(9 * p), s.polygamma(2, 4 * p),
        s.zeta(1 + 3 * p, 2 + p), s.i0e(9 * x), s.i1e(9 * x), s.betaln(p, 3 + p), s.gammaincc(3 * p, jnp.abs(x)), s.expi(x), s.spence(3 * p),
        s.hyp1f1(p, 1 + p, x), s.entr(p), s.fresnel(x), jnp.sinc(x), jnp.nextafter(x, p), jnp.arcsinh(1e9 * x), jnp.arctanh(p),
    )  # fmt: skip


PROGRAMS["special_functions_f32"] = Program(special_functions, [(normal(64), uniform(0.01, 0.99, 64))], tolerance=1e-4)
PROGRAMS["special_functions_f64"] = Program(
    special_functions, [(normal(64, dtype=np.float64), uniform(0.01, 0.99, 64, dtype=np.float64))], x64=True, tolerance=1e-11
)


@program((normal(40, dtype=np.complex64),))
def complex_functions(z: Array) -> Any:
    return [f(z) for f in (jnp.arcsin, jnp.arccos, jnp.arctan, jnp.arcsinh, jnp.arccosh, jnp.arctanh, jnp.sinh, jnp.cosh, jnp.tan, jnp.square, jnp.sign, jnp.expm1)]


@program((np.uint32(3),), tolerance=1e-4)
def distributions(seed: Array) -> Any:
    r, keys = jax.random, iter(jax.random.split(jax.random.key(seed), 12))
    return (
        r.gamma(next(keys), 0.7, (20,)), r.beta(next(keys), 2.0, 3.0, (20,)), r.poisson(next(keys), jnp.array([0.5, 30.0]), (10, 2)),
        r.dirichlet(next(keys), jnp.ones(4)), r.truncated_normal(next(keys), -1, 2, (20,)), r.permutation(next(keys), 30),
        r.choice(next(keys), 20, (5,), replace=False, p=jnp.arange(20) / 190), r.binomial(next(keys), 40, 0.3, (10,)),
        r.multivariate_normal(next(keys), jnp.zeros(3), jnp.eye(3) + 0.5, (4,)), r.t(next(keys), 3.0, (10,)), r.orthogonal(next(keys), 4),
    )  # fmt: skip


@program((np.uint32(5), normal(4, 3)), tolerance=1e-4)
def hamiltonian_monte_carlo(seed: Array, starts: Array) -> Any:
    def energy(q: Array) -> Array:
        return -jsp.stats.t.logpdf(q, 5).sum()

    def draw(q: Array, key: Array) -> tuple[Array, Array]:
        def leap(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
            p = state[1] - 0.1 * jax.grad(energy)(state[0])
            return state[0] + 0.2 * p, p - 0.1 * jax.grad(energy)(state[0] + 0.2 * p)

        p = jax.random.normal(key, q.shape)
        q2, p2 = lax.fori_loop(0, 5, leap, (q, p))
        accept = jnp.log(jax.random.uniform(jax.random.fold_in(key, 1))) < energy(q) - energy(q2) + (p @ p - p2 @ p2) / 2
        return jnp.where(accept, q2, q), q

    return jax.vmap(lambda q, key: lax.scan(draw, q, jax.random.split(key, 6)))(starts, jax.random.split(jax.random.key(seed), 4))


@program((normal(200), normal(9, 11), normal(3, 4)), tolerance=1e-4)
def signals(x: Array, image: Array, kernel: Array) -> Any:
    spectrum = jsp.signal.stft(x, nperseg=30)[2]
    return (
        spectrum, jsp.signal.istft(spectrum, nperseg=30)[1], jsp.signal.welch(x, nperseg=64)[1], jsp.signal.detrend(x),
        jsp.signal.fftconvolve(image, kernel), jsp.signal.correlate2d(image, kernel, mode="same"), jsp.fft.dctn(image, norm="ortho"),
        jsp.ndimage.map_coordinates(image, [3 * kernel + 4, 5 - 4 * kernel], order=1, mode="mirror"), jnp.unwrap(5 * x), jnp.fft.hfft(x[:7]),
    )  # fmt: skip


@program((normal(6, 15), integers(7, 40)), tolerance=1e-4)
def statistics(x: Array, n: Array) -> Any:
    holes = jnp.where(x > 1, jnp.nan, x)
    return (
        jnp.nanquantile(holes, jnp.array([0.1, 0.5]), axis=1), jnp.corrcoef(x), jnp.histogram2d(x[0], x[1], 4), jnp.bincount(n, length=7),
        jsp.stats.rankdata(n), jsp.stats.mode(n), jnp.partition(x, 4), jnp.lexsort((n[:20], n[20:])), jnp.packbits(n > 3), jnp.gcd(n, 12),
        jnp.isin(n, n[:3]), lax.cumlogsumexp(x, 1, reverse=True), jsp.stats.gaussian_kde(x[0])(x[1]), jnp.frexp(x), lax.approx_min_k(x, 3),
    )  # fmt: skip


# Polymorphic shapes.


@program((normal(3, 5, 8), normal(8, 8)), (normal(1, 9, 8), normal(8, 8)), shapes=["b, t, _", None], tolerance=1e-4)
def any_size_attention_gradient(x: Array, w: Array) -> Any:
    def loss(w: Array) -> Array:
        heads = (x @ w).reshape(*x.shape[:2], 2, 4)
        return jnp.tanh(jax.nn.dot_product_attention(heads, heads, heads, is_causal=True)).mean()

    return jax.value_and_grad(loss)(w)


@program((normal(2, 4, 3),), (normal(3, 7, 3),), shapes=["b, m + 3, _"], tolerance=1e-4)
def any_size_factorizations(a: Array) -> Any:
    gram = a @ adjoint(a) + jnp.eye(a.shape[1])
    return jnp.linalg.qr(a), jnp.linalg.svd(a, compute_uv=False), jnp.linalg.eigvalsh(gram), jnp.linalg.cholesky(gram), jnp.abs(jnp.linalg.eigvals(gram)).max(-1)


@program((normal(2, 6), np.uint32(1)), (normal(5, 12), np.uint32(2)), shapes=["b, 2 * n + 4", None], tolerance=1e-4)
def any_size_signals(x: Array, seed: Array) -> Any:
    half = x.shape[1] // 2
    return (
        jax.random.bits(jax.random.key(seed, impl="rbg"), x.shape), jax.random.normal(jax.random.key(seed), x.shape),
        lax.approx_max_k(x, half), lax.top_k(x, half), jnp.roll(x, half, 1), jnp.tile(x, (1, x.shape[0])), lax.cummax(x, 1),
        jnp.diff(x[:, ::-2]), jnp.tril(x), jax.image.resize(x, (x.shape[0], 3 * half), "linear"), jnp.take_along_axis(x, jnp.argsort(x), 1),
    )  # fmt: skip


@program((normal(1, 6, 8, 2), normal(3, 3, 2, 3)), (normal(2, 10, 6, 2), normal(3, 3, 2, 3)), shapes=["b, 2 * h + 4, 2 * w + 4, _", None], tolerance=1e-4)
def any_size_convolution_gradient(x: Array, kernel: Array) -> Any:
    def loss(x: Array, kernel: Array) -> Array:
        h = lax.conv_general_dilated(x, kernel, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        return jnp.square(lax.reduce_window(h, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 1, 1, 1), "VALID")).mean()

    return jax.grad(loss, (0, 1))(x, kernel)


@program((normal(5, 3, dtype=np.float64), integers(3, 5)), (normal(2, 3, dtype=np.float64), integers(3, 2)), shapes=["n, _", "n"], x64=True, tolerance=1e-9)
def any_size_scan_gradient(x: Array, labels: Array) -> Any:
    def loss(x: Array) -> Array:
        _, states = lax.scan(jax.checkpoint(lambda h, row: (jnp.tanh(h[::-1] + row),) * 2), jnp.zeros(3), x, reverse=True)
        return jax.nn.log_softmax(states)[jnp.arange(x.shape[0]), labels].sum() / x.shape[0]

    return jax.value_and_grad(loss)(x), jnp.zeros((x.shape[0], 3)).at[labels].max(x, mode="drop"), jnp.eye(x.shape[0], k=1), jnp.linspace(0, 1, 4) * x.shape[0]


@program((normal(6, 4), np.int32(2)), (normal(9, 8), np.int32(40)), shapes=["n + 3, 4 * m", None], tolerance=1e-4)
def any_size_indexing(x: Array, at: Array) -> Any:
    n = x.shape[0]
    return (
        lax.dynamic_slice_in_dim(x, at, n - 2), lax.dynamic_update_slice(x, -x[1:, :2], (at, at)), lax.pad(x, 3.0, ((n, 1, 1), (-1, 2, 0))),
        jnp.repeat(x, 2, 0), jnp.fft.rfft(x.T.reshape(-1, n, 4)), jnp.nonzero(x > 0, size=n), jnp.argmin(x, 0),
        jax.vmap(lambda row: lax.while_loop(lambda v: jnp.abs(v).sum() < 20, lambda v: 2 * v, row))(x), jax.nn.one_hot(at, n), jnp.median(x[:, :4], 1),
        lax.switch(at, [jnp.sin, jnp.cos, jnp.flip], x), jnp.einsum("ij,kj->ik", x, x).trace(), jnp.diagonal(x[:, :1] * x[:, 0]),
    )  # fmt: skip


# Narrow types and JAX's own transformations.


@program((normal(16, 8), normal(8, 8)), tolerance=2e-2)
def quantized_training(x: Array, w: Array) -> Any:
    def rounded(v: Array, dtype: Any) -> Array:
        return v + lax.stop_gradient(v.astype(dtype).astype(v.dtype) - v)

    def loss(w: Array) -> Array:
        h = jnp.dot(rounded(x, jnp.float8_e4m3fn).astype(jnp.bfloat16), rounded(2 * w, jnp.int4).astype(jnp.bfloat16), preferred_element_type=jnp.float32)
        return jsp.special.erfc(h.astype(jnp.float16)).astype(jnp.float32).mean()

    return jax.value_and_grad(loss)(w), jnp.nextafter(x.astype(jnp.bfloat16), 0).view(jnp.int16), lax.reduce_precision(x, 4, 2)


@program((normal(5), np.int32(7)), only_export=True, tolerance=1e-4)
def transformations(x: Array, index: Array) -> Any:
    from jax.experimental import checkify, jet, pallas

    def kernel(source: Any, target: Any) -> None:
        target[...] = jnp.cumsum(source[...]) + pallas.program_id(0)

    def in_place(x: Array) -> Array:
        ref = jax.new_ref(x)
        ref[1:3] += x[:2]
        return ref[...]

    error, _ = checkify.checkify(lambda x: jnp.log(x)[index], checkify.all_checks)(x)
    root = lax.custom_root(lambda y: y**3 - x, x, lambda _, y: jnp.cbrt(x), lambda g, y: y / g(jnp.ones(5)))
    return (
        jet.jet(lambda x: jnp.exp(jnp.sin(x)), (x,), ((x, x, x),)), jax.tree.leaves(error._pred), root, in_place(x),
        pallas.pallas_call(kernel, jax.ShapeDtypeStruct((5,), x.dtype), grid=2, interpret=True)(x), lax.map(jnp.tanh, x, batch_size=2),
        jax.jacfwd(jax.jacrev(lambda x: jnp.prod(jnp.sort(x)[1:])))(x), lax.optimization_barrier(x), lax.empty((3,), x.dtype).at[:].set(1),
    )  # fmt: skip


@program((normal(4, 5),))
def padded_windows(x: Array) -> Any:
    def larger(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        return jnp.maximum(a[0], b[0]), a[1] + b[1]

    return (
        lax.reduce_window(x, np.float32(10), lax.add, (3, 3), (1, 2), "SAME"),
        lax.reduce_window(x, np.float32(2), lax.mul, (2, 2), (1, 1), ((1, 0), (2, 2)), base_dilation=(2, 1)),
        lax.reduce_window((x, x), (np.float32(0), np.float32(1)), larger, (3, 2), (1, 1), "SAME"),
    )


@program((normal(9), uniform(0.1, 9, 9)), tolerance=1e-4)
def base_two_and_order(x: Array, positive: Array) -> Any:
    holes = jnp.where(x > 1, jnp.nan, jnp.where(x < -1, -0.0, x))
    return jnp.exp2(x), jnp.log2(positive), jnp.argsort(holes), jnp.searchsorted(jnp.sort(holes), holes), lax.lgamma(positive), lax.digamma(positive)


def portable_factorizations(a: Array) -> Any:
    gram = adjoint(a) @ a + jnp.eye(4)
    values, vectors = jnp.linalg.eigh(gram)
    q, r = jnp.linalg.qr(a)
    products = [(u * s[..., None, :]) @ vt for u, s, vt in (jnp.linalg.svd(m, full_matrices=False) for m in (a, adjoint(a)))]
    return values, (vectors * values[..., None, :]) @ adjoint(vectors), q @ r, lax.linalg.lu(a), jnp.linalg.cholesky(gram), jnp.linalg.inv(gram), products


for platform in ("cpu", "tpu", "cuda"):
    for kind in (np.float32, np.complex64):
        PROGRAMS[f"factorizations_for_{platform}_{kind.__name__}"] = Program(
            portable_factorizations, [(normal(2, 6, 4, dtype=kind),)], tolerance=1e-3, only_export=True, options={"platforms": [platform]}
        )


# Calling conventions and several devices.


@program((normal(4, 3),), tolerance=1e-4)
def pmap_ring(x: Array) -> Any:
    def ring(x: Array) -> Array:
        return lax.fori_loop(0, 3, lambda _, held: lax.ppermute(held, "i", [(i, (i + 1) % 4) for i in range(4)]) * 2 + x, x) / lax.pmean(x * x, "i")

    return jax.pmap(ring, "i")(x)


@program(({"used": normal(3), "unused": normal(2, 2)}, integers(3, 4), normal(3)), only_export=True, options={"platforms": ["tpu", "cpu"]})
def dropped_arguments_on_two_platforms(parameters: dict[str, Array], _: Array, x: Array) -> Any:
    return lax.platform_dependent(parameters["used"], cpu=lambda p: p * x, default=lambda p: p - x)


@program((normal(8, 8), normal(8, 4)), tolerance=1e-4)
def shard_map_collectives(x: Array, w: Array) -> Any:
    @partial(shard_map, in_specs=(P("x", "y"), P("y")), out_specs=(P("x"), P(("y", "x")), P("x", "y"), P("x", "y"), P("y"), P()), check=False)
    def body(x: Array, w: Array) -> Any:
        return (
            lax.psum(x @ w, "y"), lax.all_to_all(x, "x", 1, 0, tiled=True) + lax.axis_index("y"), lax.ppermute(x, "y", [(0, 1)]),
            lax.psum_scatter(x, "y", scatter_dimension=1, tiled=True), lax.all_gather(x, "x"), lax.pmax(x.max(), ("x", "y")),
        )  # fmt: skip

    return body(x, w)


@program((normal(8, 6), normal(6, 4)), tolerance=1e-4)
def data_parallel_gradient(x: Array, w: Array) -> Any:
    @partial(shard_map, in_specs=(P(), P(("x", "y"))), out_specs=P())
    def loss(w: Array, x: Array) -> Array:
        return lax.pmean(jnp.mean(jnp.tanh(x @ w) ** 2), ("x", "y"))

    value, gradient = jax.value_and_grad(loss)(w, x)
    return value, lax.with_sharding_constraint(gradient, NamedSharding(mesh(), P("x", "y")))


@program((normal(4, 6),), tolerance=1e-4)
def nested_and_partial_shard_map(x: Array) -> Any:
    def inner(x: Array) -> Array:
        return jnp.tanh(x + lax.psum(x, "x")) * (1 + lax.axis_index("y"))

    def outer(x: Array) -> Array:
        nested = jax.shard_map(inner, in_specs=P(None, "y"), out_specs=P(None, "y"), axis_names={"y"})
        return jnp.cumsum(jax.jit(nested)(x), 1) + lax.axis_index("x")

    return jax.shard_map(outer, mesh=mesh(), in_specs=P("x"), out_specs=P("x"), axis_names={"x"})(x)


for name in ("shard_map_collectives", "data_parallel_gradient"):
    PROGRAMS[f"{name}_gspmd"] = replace(PROGRAMS[name], gspmd=True)
