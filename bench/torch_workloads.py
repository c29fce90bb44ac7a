"""Workloads exported from PyTorch, as .pt2 and as ONNX, and PyTorch's time on them.

    torch_workloads.py make DIR SIZE...    writes every workload under DIR
    torch_workloads.py time CASE SECONDS   times the exported program of one workload
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

from common import read_inputs, report, variants, write_case

type Workload = tuple[nn.Module, *tuple[Tensor, ...]]  # a model and its inputs


def conv(cin: int, cout: int, size: int, stride: int = 1, groups: int = 1, activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    layer = nn.Conv2d(cin, cout, size, stride, size // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear" if activation is nn.Identity else "relu")
    return nn.Sequential(layer, nn.BatchNorm2d(cout), activation())


def classifier(features: int) -> tuple[nn.Module, ...]:
    return nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, 1000)


class Residual(nn.Module):
    def __init__(self, body: nn.Module, skip: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.skip = body, skip or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


def resnet18(batch: int, side: int) -> Workload:
    layers, cin = [conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for cout in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = cout // cin
        body = nn.Sequential(conv(cin, cout, 3, stride), conv(cout, cout, 3, activation=nn.Identity))
        skip = conv(cin, cout, 1, stride, activation=nn.Identity) if stride > 1 else None
        layers += [Residual(body, skip), nn.ReLU()]
        cin = cout
    return nn.Sequential(*layers, *classifier(512)), torch.randn(batch, 3, side, side)


def mobilenet_v2(batch: int, side: int) -> Workload:
    layers, cin = [conv(3, 32, 3, 2, activation=nn.ReLU6)], 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, cout, repeats, first_stride in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = cin * expansion
            expand = [conv(cin, wide, 1, activation=nn.ReLU6)] if expansion > 1 else []
            depthwise = conv(wide, wide, 3, stride, wide, nn.ReLU6)
            body = nn.Sequential(*expand, depthwise, conv(wide, cout, 1, activation=nn.Identity))
            layers.append(Residual(body) if stride == 1 and cin == cout else body)
            cin = cout
    return nn.Sequential(*layers, conv(320, 1280, 1, activation=nn.ReLU6), *classifier(1280)), torch.randn(batch, 3, side, side)


def bert(batch: int, length: int) -> Workload:
    layers = [nn.TransformerEncoderLayer(384, 12, 1536, activation="gelu", batch_first=True) for _ in range(6)]
    return nn.Sequential(nn.Embedding(8000, 384), *layers), torch.randint(8000, (batch, length))


IMAGES = {"base": (1, 224), "odd": (1, 211), "10x": (10, 224)}
WORKLOADS = {
    "resnet18_nchw": (resnet18, IMAGES),
    "mobilenet_v2": (mobilenet_v2, IMAGES),
    "bert_mini_seq128": (bert, {"base": (1, 128), "odd": (1, 131), "10x": (10, 128)}),
}


def make(root: Path, workloads: Iterable[tuple[str, Workload]]) -> None:
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)
    for name, (model, *inputs) in workloads:
        folder = root / name
        write_case(folder, inputs, [model.eval()(*inputs).detach()], rtol=1e-3)
        torch.export.save(torch.export.export(model, tuple(inputs)), folder / "program.pt2")
        torch.onnx.export(model, tuple(inputs), folder / "program.onnx", dynamo=False)


def time_case(folder: Path, seconds: float) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    model = torch.export.load(folder / "program.pt2").module()
    inputs = [torch.from_numpy(x) for x in read_inputs(folder)]
    with torch.inference_mode():
        report(lambda: model(*inputs), seconds)


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), variants(WORKLOADS, sys.argv[3:]))
    else:
        time_case(Path(sys.argv[2]), float(sys.argv[3]))
