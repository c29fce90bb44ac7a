"""Programs that need torchvision, torchao or an operator of their own, and exports that are mistakes."""

import io
from typing import Any

import torch
from torch import Tensor, nn, rand, randn
from torch.export.pt2_archive._package import package_pt2
from torchao import quantization
from torchao.utils import unwrap_tensor_subclass
from torchvision import ops

import cases
from registry import UNANSWERED, program, unanswered

torch.manual_seed(0)


def boxes(count: int) -> Tensor:
    """Some reach beyond an image of 8 by 9 pixels at half scale."""
    corner = rand(count, 2) * 16 - 3
    return torch.cat([corner, corner + rand(count, 2) * 12], 1)


@program([randn(2, 4, 8, 9), boxes(12), rand(12)], [randn(2, 4, 8, 9), boxes(12), rand(12) / 10],
         [randn(2, 4, 8, 9), boxes(12), torch.eye(12)[3]])
def detection(x: Any, candidates: Any, scores: Any) -> Any:
    likely = scores > 0.2
    kept = candidates[likely][ops.nms(candidates[likely], scores[likely], 0.2)]
    regions = torch.cat([(kept[:, :1] > 4).float(), kept], 1)
    return kept, ops.roi_align(x, regions, (2, 3), 0.5), ops.roi_align(x, regions, 2, 0.5, sampling_ratio=2, aligned=True)


@program([randn(1, 8, 8, 9), boxes(6)])
def pooled_regions(x: Any, corners: Any) -> Any:
    regions = nn.functional.pad(corners, (1, 0))
    return ops.roi_pool(x, regions, (2, 3), 0.5), ops.ps_roi_pool(x, regions, 2, 0.5), ops.ps_roi_align(x, regions, 2, 0.5)


@program([randn(2, 6, 5, 4), randn(2, 36, 3, 2) * 2, randn(4, 3, 3, 2), rand(2, 18, 3, 2)])
def deformed(x: Any, offsets: Any, weight: Any, mask: Any) -> Any:
    return ops.deform_conv2d(x, offsets, weight, weight[:, 0, 0, 0], (2, 1), (1, 0), (1, 2), mask)


@program([randn(2, 64)], tolerance=1e-4)
class TorchAO(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        groups = quantization.PerGroup(32)
        configs = [quantization.Int8WeightOnlyConfig(), quantization.Int8DynamicActivationInt8WeightConfig(), quantization.IntxWeightOnlyConfig(torch.int4, groups),
                   quantization.Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=groups)]
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(64, 8)) for _ in configs)
        for layer, config in zip(self.layers, configs):
            quantization.quantize_(layer, config)
            unwrap_tensor_subclass(layer)

    def forward(self, x: Any) -> Any:
        return [layer(x) for layer in self.layers]


@torch.library.custom_op("demo::shift", mutates_args=())
def shift(x: Tensor, by: float, label: str) -> Tensor:
    return x + by


@torch.library.custom_op("demo::fill", mutates_args=("target",))
def fill(target: Tensor, source: Tensor) -> None:
    target.copy_(source)


shift.register_fake(lambda x, by, label: torch.empty_like(x))


def custom_operators(x: Any) -> Any:
    h = x.clone()
    fill(h[2:], shift(x[:2], 0.5, "a"))
    return h


unanswered("custom", cases.Function(custom_operators), [randn(4)])
unanswered("custom_decomposed", cases.Function(custom_operators), [randn(4)], decompose=True)
unanswered("meta", nn.Linear(2, 2, device="meta"), [randn(2, device="meta")])
unanswered("training", nn.Sequential(nn.BatchNorm1d(2), nn.Dropout()), [randn(3, 2)])


class Total(nn.Module):
    def __init__(self, adds: bool) -> None:
        super().__init__()
        self.adds = adds
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x: Any) -> Any:
        return self.total.add_(x) * 1 if self.adds else self.total * x


def two_programs() -> bytes:
    programs = {name: cases.exported(Total(name == "add"), [randn(2)]) for name in ["add", "read"]}
    archive = io.BytesIO()
    package_pt2(archive, exported_programs=programs)
    return archive.getvalue()


UNANSWERED["two_programs"] = two_programs
