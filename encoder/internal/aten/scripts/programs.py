"""Programs for what PyTorch's operator samples leave out: aliasing, state, control flow, sizes, and the rarer operators."""

from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # registers quantized_decomposed
import torch.nn.functional as F
from torch import nn, randint, randn, tensor
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan
from torch.export import Dim

from registry import program

A, Q = torch.ops.aten, torch.ops.quantized_decomposed
torch.manual_seed(0)


@program([randn(4, 6), randn(6)])
def writes_through_views(x: Any, v: Any) -> Any:
    h = x + 1
    early, column, pairs = h * 1, h[:, 2], h.view(4, 3, 2)
    h[1] = v
    h.t()[::2].mul_(2)
    pairs[..., 1].clamp_(max=0.5)
    h.diagonal(-1).neg_()
    h.chunk(2, 1)[1].add_(column[:, None].clone())
    h.unbind()[3].copy_(v)
    h.unfold(1, 2, 3)[:, :, 0].sub_(4)
    h.as_strided((3,), (7,), 1).fill_(9)
    h.t().flatten().zero_()  # a copy
    h.flatten().narrow(0, -2, 2).exp_()  # a view
    h.to(torch.float32).detach()[0, 0] = -1
    h.t().contiguous().zero_()
    return early, h, column, pairs


@program([randn(2, 3), randint(0, 9, (3,))])
def derived_forms(x: Any, i: Any) -> Any:
    base, bits = x.clone(), i.clone()
    copied, viewed = A.view_copy(base, [6]), base.view(6)
    turned = base.detach().t_().unsqueeze_(0)
    turned.mul_(3)
    bits |= 4
    bits <<= 1
    values, places = torch.empty(2), torch.empty(2, dtype=torch.int64)
    torch.max(x, 1, out=(values, places))
    return copied, viewed, turned, bits, values, places, torch.add(x, i, out=torch.empty(0)), x.clone().resize_(2, 2), x.clone().fill_diagonal_(7)


@program([randn(3, 2), randn(3, dtype=torch.complex64)])
def reinterpreted(x: Any, z: Any) -> Any:
    h, w = x.clone(), z.clone()
    h.view(torch.int32)[0].bitwise_and_(0x7FFFFFFF)
    torch.view_as_complex(h)[1].mul_(1j)
    w.real.add_(1)
    w.imag.neg_()
    torch.view_as_real(w)[2, 0] = 5
    return h, w, w.conj() * 2, x.view(torch.uint8), x.view(torch.int64), x.view(torch.int16).view(torch.float32)


@program([randn(3), randn((), dtype=torch.float64), tensor([200, 3, 77], dtype=torch.uint8), tensor([-100, 5, 99], dtype=torch.int8), randn(3).half()],
         tolerance=1e-3)
def promotion(x: Any, double: Any, byte: Any, char: Any, half: Any) -> Any:
    return [x * double, byte * double, byte + char, byte + 100, byte > char, byte / char, byte * 0.5, (x > 0) + 1, half * 1e-5 * 1e5, half + x, half < 0.1,
            char // 7, char % -7, char ** 2, x * 1j, torch.where(x > 0, char, 0.5), (x * 100).to(torch.uint8), half.bfloat16().mul(half).float()]


@program([randn(2, 3)], both=True)
class Counter(nn.Module):
    """Keeps a running sum, one row of which is a buffer too, and counts its calls."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", torch.zeros(2, 3))
        self.register_buffer("calls", tensor(10))
        self.register_buffer("fixed", tensor([1.0, 2.0, 3.0]))

    def forward(self, x: Any) -> Any:
        self.total[0] += x[0] * self.fixed
        self.calls += 1
        return self.total.sum(), self.calls * 1


@program([randint(0, 40, (3,)), randn(1, 2, 3, 3)])
class Weights(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.head = nn.Embedding(40, 8), nn.Linear(8, 40, bias=False)
        self.head.weight = self.table.weight
        self.conv = nn.Conv2d(2, 3, 2).to(memory_format=torch.channels_last)
        self.register_buffer("whole", randn(4, 5))
        self.register_buffer("part", self.whole[1:3, ::2])
        self.register_buffer("repeated", randn(3).expand(2, 3), persistent=False)

    def forward(self, tokens: Any, image: Any) -> Any:
        self.part.mul_(2)
        return self.head(self.table(tokens)), self.conv(image), self.whole + 0, self.part * self.repeated


@program([randn(3), tensor(4)], [-randn(3).abs(), tensor(0)], both=True)
def control_flow(x: Any, n: Any) -> Any:
    chosen = torch.cond(x.sum() > -1, lambda t: t.sin(), lambda t: t * 2, (x,))
    return chosen, torch.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, h.cos() + x), (torch.zeros_like(n), x.clone()))


@program([randn(4, 3)])
def scans(x: Any) -> Any:
    return scan(lambda carry, row: (carry * 0.5 + row, carry.sum()), torch.zeros(3), x), map_rows(lambda row, k: row * k, x, x[0].clone())


@program([randn(3, 4), randn(4, 4)], tolerance=2e-2)
def contexts(x: Any, w: Any) -> Any:
    with torch.autocast("cpu", torch.bfloat16):
        y = F.gelu(F.linear(x, w, w[0])) @ w
    with torch.no_grad():
        z = x.clone().add_(1)
    return y.float(), z


ROWS = Dim("rows", min=3, max=20)


@program(*[[randn(2 * n + 1), randn(n, 2)] for n in (4, 3, 9)], dynamic=({0: 2 * ROWS + 1}, {0: ROWS}))
def derived_sizes(odd: Any, x: Any) -> Any:
    n = x.shape[0]
    return odd[1:].view(n, 2) * x, torch.arange(n - 1, -1, -2), x / n ** 0.5, torch.full((torch.sym_max(n, 5),), n % 3), x.roll(n - 1, 0), x.stride(0) * n


@program([randn(6)], [randn(9)], dynamic=({0: Dim.DYNAMIC},))
def guarded(x: Any) -> Any:
    return x.view(-1, 3).sum(0) if x.shape[0] % 3 == 0 else x


@program([randn(4), 3], [randn(4), 6], dynamic=(None, Dim.DYNAMIC))
def integer_input(x: Any, n: int) -> Any:
    return x.repeat(n), n + 1


@program([randn(5, 3), tensor(2)], [-randn(5, 3).abs(), tensor(0)], both=True)
def data_dependent(x: Any, k: Any) -> Any:
    n = k.item()
    torch._check(n >= 0)
    torch._check(n <= 3)
    h = x.clone()
    h[x > 0] = x[x > 0] * 2
    return h, x[x[:, 0] > 0].softmax(1).sum(0), x[:n].cumsum(0), x.narrow(0, n, 2), x[n], torch.where(x > 0), x[:, 0].repeat_interleave(k)


@program([randn(5, 3), tensor([0, 4, -5]), tensor([1, 2]), tensor(3)])
def indexed(x: Any, wrapping: Any, plain: Any, divisor: Any) -> Any:
    return x[wrapping], F.embedding(plain, x), plain // divisor


@program([randn(3, 3), tensor([[2, 0, 2], [1, 1, 0]])], both=True, tolerance=2e-4)
def assorted(x: Any, i: Any) -> Any:
    A._assert_async.msg(x.isfinite().all(), "finite")
    A._linalg_check_errors(torch.linalg.inv_ex(x).info, "inv", is_matrix=True)
    return [A.sym_is_contiguous(x.t()) * x, i.mode(1).values, F.one_hot(i, 4), x.masked_select(x > 0), x.slice_scatter(x[:, 1:], 1, step=2),
            torch.linalg.solve(x, x[0]), F.interpolate(x[None, None], (2, 5), mode="bilinear", antialias=True)]


@program([randn(3, 2)], [randn(4, 5)], dynamic=({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},))
def first_size(x: Any) -> Any:
    return x.shape[0]


@program([randn(3, 2, 4)], both=True)
class Training(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", randn(2))
        self.register_buffer("variance", torch.ones(2))

    def forward(self, x: Any) -> Any:
        return F.batch_norm(x, self.mean, self.variance, training=True), self.mean * self.variance


def between(x: Any, low: float, high: float) -> Any:
    return (low < x) & (x < high)


@program([torch.ones(4000)])
def distributions(x: Any) -> Any:
    """Each bound is at least 7 standard errors wide."""
    draws = [(torch.rand_like(x), 0.5, 0.289), (torch.randn(4000), 0, 1), (x.clone().uniform_(2, 4), 3, 0.577), (x.clone().exponential_(2), 0.5, 0.5),
             (torch.normal(x, 2.0), 1, 2), (x.clone().normal_(3, 0.5), 3, 0.5), (x.clone().log_normal_(0, 0.25), 1.032, 0.262),
             (x.clone().geometric_(0.5), 2, 1.414), (x.clone().cauchy_().atan(), 0, 0.907), (torch.bernoulli(x / 4), 0.25, 0.433),
             (torch.randint(2, 6, (4000,)).float(), 3.5, 1.118), (torch.randperm(4000).float(), 1999.5, 1155), (F.dropout(x, 0.75), 1, 1.732),
             (F.dropout1d(x.view(1, -1, 1), 0.5), 1, 1), (F.alpha_dropout(torch.randn(4000), 0.3, True), 0, 1), (F.rrelu(-x, 0.2, 0.4, True), -0.3, 0.0577),
             (F.feature_alpha_dropout(torch.randn(1, 4000, 1), 0.3, True), 0, 1), (A.native_dropout(x, 0.5, True)[0], 1, 1),
             (torch.multinomial(tensor([1.0, 0.0, 3.0]), 4000, True).float(), 1.5, 0.866)]
    distinct = torch.multinomial(tensor([1.0, 0.0, 3.0, 2.0]), 3).sort().values
    return distinct, [between((y.mean() - mean) / std, -0.12, 0.12) & between(y.std() / std, 0.83, 1.17) for y, mean, std in draws]


@program([randn(8)], tolerance=1)
def noise(x: Any) -> Any:
    return x + 1, torch.rand_like(x), torch.rand_like(x)


@program([randn(2)], both=True)
def writes_its_input(x: Any) -> Any:
    x[0] += 10
    return x.sum()


@program([randn(1, 2, 5, 6), randn(4, 1, 2, 3), randn(1, 4, 2, 6), randn(2)])
def gradients(x: Any, w: Any, g: Any, scale: Any) -> Any:
    pooled, where = A.max_pool2d_with_indices(x, [2, 2])
    _, mean, rstd = A.native_layer_norm(x, [6], x[0, 0, 0], x[0, 0, 1], 1e-5)
    _, group_mean, group_rstd = A.native_group_norm(x, scale, scale, 1, 2, 30, 1, 1e-5)
    return [A.convolution_backward(g, x, w, [4], [2, 1], [0, 1], [1, 1], False, [0, 0], 2, [True] * 3),
            A.max_pool2d_with_indices_backward(pooled, x, [2, 2], [], [0], [1], False, where),
            A.avg_pool2d_backward(pooled, x, [3, 2], [2, 2], [0, 0], True, False, None), A._adaptive_avg_pool2d_backward(pooled, x),
            A.native_layer_norm_backward(x.sin(), x, [6], mean, rstd, x[0, 0, 0], x[0, 0, 1], [True] * 3),
            A.native_group_norm_backward(x.sin(), x, group_mean, group_rstd, scale, 1, 2, 30, 1, [True] * 3),
            A.embedding_dense_backward(x[0, 0], tensor([1, 0, 1, 2, 1]), 4, 2, True)]


@program([randn(1, 2, 4, 5), randn(2, 2, 2, 2), randn(1, 2, 3)], both=True, tolerance=1e-4)
def images(x: Any, w: Any, theta: Any) -> Any:
    return [F.conv_transpose2d(x, w, None, 2, 1, 1), F.fold(F.unfold(x, 2, padding=1), (4, 5), 2, padding=1), F.affine_grid(theta, (1, 1, 2, 3), True),
            F.interpolate(x, (3, 2), mode="bicubic", antialias=True), F.pad(x, (1, -1, 2, 0), "replicate"), A.reflection_pad2d(x, [1, 2, 0, 1]),
            A.replication_pad1d(x[0], [2, 1]), F.batch_norm(x, w[0, 0, 0], w[0, 0, 1].exp()), F.max_pool2d(x, 2, ceil_mode=True)]


@program([randn(2, 40)], tolerance=2e-4)
def signals(x: Any) -> Any:
    window = torch.hann_window(8)
    spectrum = torch.stft(x, 8, 2, window=window, return_complex=True)
    return [spectrum, torch.istft(spectrum * 1j, 8, 2, window=window), torch.hamming_window(5, False), torch.blackman_window(6), torch.bartlett_window(1),
            torch.kaiser_window(7, True, 5.0), torch.fft.fftfreq(5, 0.5), torch.fft.rfftfreq(6), A._fft_r2c(x, [1], 1, True),
            A._fft_c2c(spectrum, [0, 1], 2, False), A._fft_c2r(spectrum, [1], 0, 8)]


@program([randn(2, 3, 3)], tolerance=2e-4)
def factorizations(a: Any) -> Any:
    u, s, vh = torch.linalg.svd(a)
    old_u, old_s, v = torch.svd(a)
    values, vectors = torch.linalg.eigh(a + a.mT)
    roots, modes = torch.linalg.eig(a)
    return [s, u * s[:, None] @ vh, old_u * old_s[:, None] @ v.mT, values, vectors * values[:, None] @ vectors.mT, torch.linalg.svdvals(a),
            torch.linalg.eigvalsh(a, "U"), torch.linalg.eigvals(a).prod(1), modes * roots[:, None] @ modes.inverse(), A.frobenius_norm(a, [1, 2])]


@program([randn(2, 3), tensor([0.02, 0.05]), tensor([1, -3])])
def quantized(x: Any, scales: Any, zeros: Any) -> Any:
    whole, rows = (0.01, 3, -128, 127, torch.int8), (scales, zeros, 0, -128, 127, torch.int8)
    q, r = Q.quantize_per_tensor(x, *whole), Q.quantize_per_channel(x, *rows)
    return q, r, Q.dequantize_per_tensor(q, *whole), Q.dequantize_per_channel(r, *rows), torch.fake_quantize_per_tensor_affine(x, 0.1, 2, 0, 15)


@program([randn(6, 8).bfloat16().float(), randn(2, 8, 8).bfloat16().float(), tensor([2, 6], dtype=torch.int32)], tolerance=2e-2)
def experts(x: Any, w: Any, ends: Any) -> Any:
    return torch._grouped_mm(x.bfloat16(), w.bfloat16(), ends).float()


@program([randn(2, 3, 4)], [randn(3, 5, 4)], dynamic=({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},), both=True)
class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 3, padding="same", groups=2))
        self.layer, self.norm = nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", batch_first=True), nn.RMSNorm(4)

    def forward(self, x: Any) -> Any:
        h = self.norm(self.layer(self.mix(x.mT).mT))
        heads = h.unflatten(2, (2, 2)).transpose(1, 2)
        return F.scaled_dot_product_attention(heads, heads[:, :1], heads[:, 1:], is_causal=True, enable_gqa=True)


@program([randn(2, 3, 2)])
class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.LSTM(2, 3, 2, bidirectional=True, proj_size=2, batch_first=True), nn.GRU(2, 2, bias=False),
                                     nn.RNN(2, 2), nn.RNN(2, 2, 2, nonlinearity="relu")])
        self.cells = nn.ModuleList([nn.LSTMCell(2, 2), nn.GRUCell(2, 2), nn.RNNCell(2, 2), nn.RNNCell(2, 2, False, "relu")])

    def forward(self, x: Any) -> Any:
        return [layer(x) for layer in self.layers], [cell(x[0]) for cell in self.cells]
