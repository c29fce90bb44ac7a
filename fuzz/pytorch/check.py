"""Runs the cases of export.py with the amber on the PATH. It needs NumPy, and not PyTorch.

    python check.py FOLDER [--first]

FOLDER holds cases, or is one. It prints each finding and a summary, and exits 1 if there is a finding.
"""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# An optimized run may join a product and a sum. Where that moves a last bit, a comparison or a remainder can
# turn it into any difference. Such a run is excused if the plain run is exact, but only this share may be.
MAX_EXCUSED = 0.03
FUSED_TOLERANCE = 1e-5


class Finding(Exception):
    pass


def amber(*args: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["amber", *map(str, args)], capture_output=True, text=True, timeout=60)


def difference(got: Path, want: Path, tolerances: dict[str, float], least: float) -> str | None:
    """Describes the first result that is not within its tolerance, or the least one."""
    with np.load(got) as ours, np.load(want) as theirs:
        if len(ours.files) != len(tolerances):
            return f"{len(ours.files)} results, expected {len(tolerances)}"
        for i, (name, tolerance) in enumerate(tolerances.items()):
            x, y = ours[f"arr_{i}"], theirs[f"arr_{i}"]
            if (x.dtype, x.shape) != (y.dtype, y.shape):
                return f"{name} is {x.dtype}{x.shape}, expected {y.dtype}{y.shape}"
            tolerance = max(tolerance, least)
            close = np.isclose(x, y, tolerance, tolerance, equal_nan=True) if x.dtype.kind == "f" else x == y
            if not close.all():
                place = tuple(np.argwhere(~close)[0].tolist())
                return f"{name} at {place} is {x[place]}, expected {y[place]}"
    return None


def check(case: Path, scratch: Path, counts: collections.Counter[str]) -> None:
    config = json.loads((case / "case.json").read_text())
    artifact, output = scratch / "program.bc", scratch / "output.npz"
    if (done := amber("compile", case / "program.pt2", "-o", artifact)).returncode:
        raise Finding(done.stderr.strip())
    for inputs in sorted(case.glob("inputs.*.npz")):
        expected = inputs.with_name(inputs.name.replace("inputs", "expected"))
        counts["runs"] += 1
        counts["runs that must trap"] += not expected.exists()
        for flags in (["--no-opt"], []):
            where = " ".join([inputs.name, *flags])
            done = amber("run", artifact, "--input", inputs, "--output", output, *flags)
            if not expected.exists():
                refused = "trap:" in done.stderr or "wrong inputs" in done.stderr  # the export may have fixed the batch
                if done.returncode != 1 or not refused:
                    raise Finding(f"{where}: PyTorch raises, but Amber gave exit {done.returncode} {done.stderr.strip()}")
                continue
            if done.returncode:
                raise Finding(f"{where}: {done.stderr.strip()}")
            may_fuse = config["fuses"] and not flags
            problem = difference(output, expected, config["results"], FUSED_TOLERANCE if may_fuse else 0)
            if problem and not may_fuse:
                raise Finding(f"{where}: {problem}")
            counts["runs excused by fusion"] += problem is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", action="store_true", help="stop at the first finding")
    options = parser.parse_args()
    cases = sorted(file.parent for file in options.folder.rglob("case.json"))
    if not cases:
        parser.error(f"no cases under {options.folder}")
    counts: collections.Counter[str] = collections.Counter()
    findings = []
    with tempfile.TemporaryDirectory() as scratch:
        for n, case in enumerate(cases):
            counts["cases"] += 1
            try:
                check(case, Path(scratch), counts)
            except (Finding, subprocess.TimeoutExpired) as finding:
                print(f"{case / 'program.py'}: {finding}", file=sys.stderr)
                findings.append({"case": n, "file": str(case), "signature": str(finding)})
                if options.first:
                    break
    print(json.dumps({**counts, "findings": findings}))
    too_many = counts["runs excused by fusion"] > max(MAX_EXCUSED * counts["runs"], 1)
    if too_many:
        print(f"more than {MAX_EXCUSED:.0%} of the runs were excused", file=sys.stderr)
    return int(bool(findings) or too_many)


if __name__ == "__main__":
    sys.exit(main())
