"""Inputs on which PyTorch raises."""

import math

import torch
import torch.nn.functional as F
from torch import ones, tensor
from torch.export import Dim

from registry import PROGRAMS, Program, trap

NAN = math.nan
HALF, ROWS = tensor([0.5]), ({0: Dim("rows", min=0)},)
SPOILED = torch.eye(3).fill_diagonal_(NAN)

trap("bernoulli", torch.bernoulli, [HALF], [tensor([1.5])], "not between 0 and 1")
trap("normal", lambda std: torch.normal(0.0, std), [HALF], [-HALF], "std is negative")
trap("poisson", torch.poisson, [HALF], [-HALF], "a rate is negative")
trap("cross_entropy", lambda x: F.binary_cross_entropy(x, x * 0), [HALF], [-HALF], "input is not between 0 and 1")
trap("histc", torch.histc, [HALF], [HALF / 0], "finite range")
trap("matrix_rank", torch.linalg.matrix_rank, [torch.eye(3)], [SPOILED], "NaN")
trap("eig", lambda a: torch.linalg.eig(a).eigenvalues, [torch.eye(3)], [SPOILED], "NaN")
trap("eigh", torch.linalg.eigvalsh, [torch.eye(3)], [ones(3, 3) * NAN], "NaN")
trap("cholesky_inverse", torch.cholesky_inverse, [torch.eye(2)], [ones(2, 2) * 0], "singular")
trap("istft", lambda w: torch.istft(ones(3, 4) * 1j, 4, 2, window=w), [ones(4)], [ones(4) * 0], "uncovered")
trap("embedding_bag", lambda o: F.embedding_bag(tensor([0, 1]), ones(2, 2), o), [tensor([0])], [tensor([1])], "first offset")
trap("floor_division", lambda x: x + 7 // x.item(), [tensor(2)], [tensor(0)], "division by zero")
trap("true_division", lambda x: x + 7 / x.item(), [tensor(2)], [tensor(0)], "division by zero")
trap("modulo", lambda x: x + 7 % x.item(), [tensor(2)], [tensor(0)], "division by zero")
trap("truncation", lambda x: x + math.trunc(x.item()), [tensor(2.5)], [tensor(NAN)], "cannot convert")
trap("resize", lambda x: F.interpolate(x[None], 3), [ones(4, 2)], [ones(0, 2)], "without channels", ROWS)
trap("argmax", lambda x: x.argmax(0), [ones(4, 2)], [ones(0, 2)], "at least one element", ROWS)
trap("amin", lambda x: x.amin(0), [ones(4, 2)], [ones(0, 2)], "at least one element", ROWS)
trap("max", lambda x: x.max(), [ones(4, 2)], [ones(0, 2)], "at least one element", ROWS)
trap("median", lambda x: x.median(0).values, [ones(4, 2)], [ones(0, 2)], "at least one element", ROWS)


class Cache(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(4, 2))

    def forward(self, position: torch.Tensor) -> torch.Tensor:
        return self.keys.index_copy_(0, position, ones(1, 2)).sum()


PROGRAMS["trap_full_cache"] = Program(Cache(), [[tensor([3])], [tensor([4])]], trap='position 4 is past the capacity of the buffer "keys", which is 4')
