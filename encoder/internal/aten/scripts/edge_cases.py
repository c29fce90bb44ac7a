"""Programs at the edges of PyTorch's rules: views and copies, narrow floats, long sums, flat rows and resizing."""

import collections
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn, rand, randint, randn, tensor
from torch.export import Dim
from torch.utils import _pytree as pytree

from registry import program

A = torch.ops.aten
NAN, INF = math.nan, math.inf
torch.manual_seed(0)


@program(*[[randn(n, 3, 4)] for n in (3, 1, 2)], dynamic=({0: Dim("batch", min=1, max=64)},), tolerance=0)
def copies_at_some_sizes(x: Any) -> Any:
    bases = [x.clone() for _ in range(4)]
    flat = bases[0][:, :2].reshape(-1)
    flat.neg_()
    bases[0].mul_(2)
    bases[1].transpose(0, 1).contiguous()[0].zero_()
    bases[2][:, 0, ::2].reshape(-1).ravel().neg_()
    bases[3].transpose(1, 2).reshape(-1, 2, 2, 3).neg_()
    return bases, flat


@program([randn(6, 3)], [tensor([[1.0, 2, 3]] + [[-1.0] * 3] * 5)], tolerance=0)
def copies_by_data(x: Any) -> Any:
    rows = x[x[:, 0] > -0.5]
    return rows, rows.t().contiguous().add_(100)


@program([randn(3, 3), randn(3, dtype=torch.complex64)], tolerance=0)
def views_in_disguise(x: Any, z: Any) -> Any:
    h, w = x.clone(), z.clone()
    torch.einsum("ii->i", h).zero_()
    torch.einsum("ij->ji", h)[0].add_(1)
    torch.einsum("ij->i", h).zero_()
    torch.meshgrid(h[0], h[1, :2], indexing="ij")[0][:, 1].mul_(2)
    torch.cartesian_prod(h[2]).neg_()
    h.sum_to_size(3, 3)[1, 0] = 7
    h.conj_physical()[2, 1] = 8
    h[:, 0].ravel().zero_()
    h.expand(2, 3, 3)[0, 1].add_(3)
    windows = h.view(-1).unfold(0, 3, 1)
    windows[1, 1] = 9
    w.conj().resolve_conj().zero_()
    w.resolve_conj()[0] = 1j
    return h, w, windows * 1


@program([randn(4, 6)], tolerance=0)
class Addressed(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("columns", torch.arange(24.0).view(4, 6)[:, 2:4])

    def forward(self, x: Any) -> Any:
        h = x.clone()
        h.view(torch.int16)[1:].as_strided((2, 2), (1, 4)).zero_()
        return h, self.columns.as_strided((2, 3), (6, 1)) * 1, x.t().contiguous().as_strided((3,), (2,)), x[1].as_strided((2,), (7,))


@program([rand(64) * 9, tensor(0.3), tensor(70_000)], tolerance=0)
def narrow_floats_and_numbers(x: Any, fraction: Any, large: Any) -> Any:
    results = []
    for h in (x.half(), x.bfloat16()):
        results += [h + 0.3, 0.3 - h, h * 0.3, h / 0.3, h // 0.3, h % 0.3, h.fmod(0.3), torch.remainder(2.4, h), h**0.3, h + fraction,
                    h * fraction, fraction * h, h / 16 * large, h / large, h.add(h.flip(0), alpha=0.3), F.threshold(h * 0 + 0.3, 0.3, 5),
                    torch.isin(h * 0 + 0.7, 0.7), h * 300 // h.flip(0), (h * 300).div(h.flip(0), rounding_mode="trunc")]
    return [y.float() for y in results]


@program([rand(4) + 0.5], tolerance=1e-6)
def long_sums(x: Any) -> Any:
    terms, bins = x.repeat(1000), torch.arange(4000) % 2
    zeros = torch.zeros(2, dtype=torch.bfloat16)
    return [x.repeat(50_000).cumsum(0)[::9999], zeros.scatter_add(0, bins, terms.bfloat16()).float(),
            zeros.scatter_reduce(0, bins, terms.bfloat16(), "sum").float(), zeros[:, None].half().index_add(0, bins, terms[:, None].half() * 2)]


@program([tensor([0.1, 3.3, 25.1, 254.9])], tolerance=1e-4)
def flat_rows(levels: Any) -> Any:
    x = levels[:, None].repeat(1, 768)
    huge = torch.arange(384.0).sin() * 5e18 * levels[1]
    return F.layer_norm(x, (768,), eps=1e-12)[:, 0], x.std(1) == 0, x.double().var(1) < 1e-30, huge.std(), F.group_norm(x[None, :1], 1)[0, 0, 0].abs() < 1e-3


@program([tensor([0, 1e-38, 1e-30, 1e-7, 0.009, 0.3, 0.5, 0.9999, 1, 2])], tolerance=1e-6)
def normal_quantiles(p: Any) -> Any:
    return torch.special.ndtri(p), torch.special.ndtri(p.double() ** 7)


@program([randn(1, 1, 2, 3)], tolerance=0)
def nearest_pixels(x: Any) -> Any:
    wide = x[..., :2]
    return [F.interpolate(wide, (2, 82)), F.interpolate(wide.double(), (47, 82)), F.interpolate(x, scale_factor=3.0), F.interpolate(wide[0], 41, mode="nearest-exact"),
            F.interpolate(x.repeat(1, 1, 1, 3), scale_factor=(2.3, 1.1)), F.interpolate(x[0].repeat(1, 1, 3), scale_factor=1.1)]


def spoiled(*shape: int) -> Any:
    x = randn(*shape)
    x[..., 1, 2] = NAN
    return x


@program([spoiled(1, 1, 12, 23)], [spoiled(1, 1, 7, 9)], dynamic=({2: Dim.AUTO, 3: Dim.AUTO},))
def resized(x: Any) -> Any:
    return [F.interpolate(x[0], scale_factor=1.1, mode="linear").nan_to_num(0)[:, 2:], F.interpolate(x, scale_factor=1.1, mode="bilinear", antialias=True),
            F.interpolate(x, (3, 4), mode="bicubic", antialias=True), F.interpolate(x, (1, 7), mode="bilinear", align_corners=True, antialias=True)]


@program([randint(0, 2, (1, 2, 20, 24), dtype=torch.uint8) * 255], tolerance=0)
def resized_bytes(x: Any) -> Any:
    return [F.interpolate(x, size, mode=mode, antialias=antialias)
            for size in [(7, 9), (20, 31)] for mode in ["bilinear", "bicubic"] for antialias in [False, True]]


@program([randn(1, 1, 2, 3, 4), tensor([[NAN, 0.3, 0.1], [0.2, NAN, 0.5], [0.1, 0.2, NAN], [INF, 0, 0], [0.5, -INF, 0]])])
def sampled_at_nan(x: Any, points: Any) -> Any:
    planes = [F.grid_sample(x[0], points[None, None, :, :2], mode, padding, False) for mode in ["bilinear", "nearest"] for padding in ["zeros", "border"]]
    return planes, [F.grid_sample(x, points[None, None, None], "bilinear", padding, False) for padding in ["zeros", "border"]]


@program([torch.stack([torch.diag(tensor([4.0, 9, -1])), torch.eye(3) + 1, torch.ones(3, 3)])])
def failed_cholesky(a: Any) -> Any:
    factor, info = torch.linalg.cholesky_ex(a)
    return factor[:2], info, torch.linalg.cholesky_ex(a, upper=True).info


Pair = collections.namedtuple("Pair", ["keys", "values"])
pytree._register_namedtuple(Pair, serialized_type_name="edge_cases.Pair")


@program([randn(3, 2)], dynamic=({0: Dim("batch", min=3, max=64)},))
def named_results(x: Any) -> Any:
    return {"logits": x + 1, "absent": None, "cache": [Pair(torch.cat([x, x]), x[1:])]}


@program([randn(2, 3)], both=True)
def checked_solution(x: Any) -> Any:
    return torch.linalg.solve(x @ x.T, x)


@program([randn(3, 4)], [randn(1, 4)], dynamic=({0: Dim.AUTO},))
def shorter_than_assumed(x: Any) -> Any:
    return (x[:2] * 2).flatten(), x[-2:].sum(0)
