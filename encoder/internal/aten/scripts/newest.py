"""Programs that only PyTorch 2.14 and later can export."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import rand, randint, randn, tensor
from torch._higher_order_ops.out_dtype import out_dtype

from registry import program

A = torch.ops.aten
torch.manual_seed(0)


@program([randn(3, 3)], both=True, tolerance=1e-4)
def newest_effects(x: Any) -> Any:
    A._print("solving")
    return torch.linalg.solve(x + 4 * torch.eye(3), x[0])


@program([tensor([1, 4_000_000_000], dtype=torch.uint32), tensor([2**63 + 5], dtype=torch.uint64), tensor([0.25, 8.0])])
def newest_types(narrow: Any, wide: Any, powers: Any) -> Any:
    return narrow.double(), wide.double(), powers.to(torch.float8_e8m0fnu).float(), torch.hash_tensor(powers), torch.hash_tensor(narrow.long(), 0)


@program([randn(3, 5), rand(2)], tolerance=1e-4)
def newest_operators(x: Any, q: Any) -> Any:
    spoiled = torch.where(x > 1, math.nan, x)
    quantiles = [spoiled.nanquantile(q, 1, True, interpolation=how) for how in ["linear", "lower", "higher", "midpoint", "nearest"]]
    return [quantiles, spoiled.quantile(0.3, 0), x.quantile(q), torch.combinations(x[0], 3), torch.combinations(x[:, 0], 2, True),
            tuple(torch.linalg.polar(x.T)), torch.linalg.matrix_sqrth(x @ x.T)]


@program([randn(1, 1, 9, 6), randint(0, 256, (1, 1, 9, 6), dtype=torch.uint8)])
def newest_lanczos(x: Any, image: Any) -> Any:
    resized = [F.interpolate(y, (4, 8), mode="lanczos", antialias=True) for y in (x, image)]
    return resized, A._upsample_lanczos2d_aa_backward(resized[0], [4, 8], x.shape, False)


@program([randint(-100, 100, (2, 9), dtype=torch.int8)])
def newest_wide_result(x: Any) -> Any:
    return out_dtype(A.mm.default, torch.int32, x, x.T)
