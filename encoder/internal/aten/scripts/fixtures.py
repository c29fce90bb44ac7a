"""Writes testdata/cases.zip.gz: the test programs, and small samples of each operator that Amber supports and of its gradient.

    python fixtures.py NEWEST_PYTHON

Run it with PyTorch 2.10, torchvision and torchao. NEWEST_PYTHON has PyTorch 2.14.
"""

import gzip
import io
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch

import cases
import registry
import sweep
import write_programs

PACKAGE = Path(__file__).resolve().parent.parent
SUPPORTED = {line.partition("(")[0].replace("::", ".") for line in (PACKAGE / "schemas.tsv").read_text().splitlines()}
# These repeat other samples, or fail in PyTorch itself once exported.
LEFT_OUT = ["nn.[A-Z]*", "masked.*", "*_copy", "__r*__", "polygamma.*_[1-4]", "masked_select"]
# The gradients of these have operators of their own.
DIFFERENTIATED = ["nn.functional.*", "*softmax", "sigmoid", "tanh", "logit", "select", "slice", "diagonal", "unfold", "masked_scatter",
                  "cdist", "grid_sampler_*", "_upsample_*", "_segment_reduce.*", "linalg.det", "linalg.solve"]


def operators(case: Path) -> set[str]:
    graph = zipfile.ZipFile(case / "program.pt2").read("archive/models/model.json").decode()
    return {target.removesuffix(".default") for target in re.findall(r'"target": "torch\.ops\.([\w.]+)"', graph)}


def write_samples(folder: Path) -> None:
    """Keeps a case only if it brings in an overload that no earlier one has."""
    seen: set[str] = set()

    def keep_if_new(name: str, build: Callable[[list[sweep.Sample]], torch.nn.Module], samples: list[sweep.Sample]) -> None:
        try:
            cases.write(folder / name, build(samples), [sweep.tensors(samples)], 1e-4, 1e-4)
        except Exception as error:
            print(f"{name}: {type(error).__name__}")
            return
        used = operators(folder / name)
        if used <= seen or not used <= SUPPORTED:
            shutil.rmtree(folder / name)
        else:
            seen.update(used)

    for name, source in sweep.sources(["*"]).items():
        if sweep.matches(name, LEFT_OUT):
            continue
        choices = ((dtype, sizes) for dtype in (torch.float32, torch.int64, torch.complex64) for sizes in (range(2, 80), range(300), range(1500)))
        if samples := next(filter(None, (sweep.draw(source, dtype, 3, sizes) for dtype, sizes in choices)), None):
            keep_if_new(name, sweep.Batch, samples)
            if sweep.matches(name, DIFFERENTIATED):
                keep_if_new(name + ".gradient", sweep.gradients, samples)


def bundle(root: Path) -> None:
    """Compresses the zip as a whole, since its members are small and alike."""
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        for file in sorted(p for p in root.rglob("*") if p.is_file()):
            archive.writestr(zipfile.ZipInfo(file.relative_to(root).as_posix()), file.read_bytes())
    (PACKAGE / "testdata/cases.zip.gz").write_bytes(gzip.compress(stored.getvalue(), mtime=0))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_programs.write(root / "programs", ["*"], extensions=True)
        subprocess.run([sys.argv[1], write_programs.__file__, root / "programs", "newest_*"], check=True)
        for name, export in registry.UNANSWERED.items():
            (root / f"{name}.pt2").write_bytes(export())
        write_samples(root / "operators")
        bundle(root)


if __name__ == "__main__":
    main()
