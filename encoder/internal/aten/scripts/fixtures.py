"""Writes testdata/cases.zip.gz: the programs of programs.py, and small samples of each operator that Amber supports.

    python fixtures.py
"""

import gzip
import io
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import torch

import cases
import programs
import sweep

PACKAGE = Path(__file__).resolve().parent.parent
SUPPORTED = {line.partition("(")[0].replace("::", ".") for line in (PACKAGE / "schemas.tsv").read_text().splitlines()}
# These repeat other samples, or fail in PyTorch itself once exported.
LEFT_OUT = ["nn.[A-Z]*", "masked.*", "*_copy", "__r*__", "polygamma.*_[1-4]", "masked_select"]


def operators(case: Path) -> set[str]:
    graph = zipfile.ZipFile(case / "program.pt2").read("archive/models/model.json").decode()
    return {target.removesuffix(".default") for target in re.findall(r'"target": "torch\.ops\.([\w.]+)"', graph)}


def write_samples(folder: Path) -> None:
    """Keeps a case only if it brings in an overload that no earlier one has."""
    seen: set[str] = set()
    for name, source in sweep.sources(["*"]).items():
        choices = ((dtype, sizes) for dtype in (torch.float32, torch.int64, torch.complex64) for sizes in (range(2, 80), range(300), range(1500)))
        samples = next(filter(None, (sweep.draw(source, dtype, 3, sizes) for dtype, sizes in choices)), None)
        if not samples or sweep.matches(name, LEFT_OUT):
            continue
        try:
            cases.write(folder / name, sweep.Batch(samples), [sweep.tensors(samples)], 1e-4, 1e-4)
        except Exception as error:
            print(f"{name}: {type(error).__name__}")
            continue
        used = operators(folder / name)
        if used <= seen or not used <= SUPPORTED:
            shutil.rmtree(folder / name)
        else:
            seen |= used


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
        for name, p in programs.PROGRAMS.items():
            cases.write(root / "programs" / name, p.module, p.runs, p.tolerance, p.tolerance, **p.options)
        write_samples(root / "operators")
        bundle(root)


if __name__ == "__main__":
    main()
