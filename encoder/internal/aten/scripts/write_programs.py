"""Exports the test programs with the installed PyTorch, as cases.

    python write_programs.py OUT [--extensions] [GLOB...]
"""

import argparse
import fnmatch
import importlib
from pathlib import Path

import torch

import registry


def write(folder: Path, only: list[str], extensions: bool) -> None:
    modules = ["programs", "edge_cases", "traps", "rare_operators"]
    if extensions:
        modules.append("extensions")
    if torch.__version__ >= "2.14":
        modules.append("newest")
    for module in modules:
        importlib.import_module(module)
    for name, program in registry.PROGRAMS.items():
        if any(fnmatch.fnmatch(name, glob) for glob in only):
            program.write(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("only", nargs="*", default=["*"])
    parser.add_argument("--extensions", action="store_true", help="also those that need torchvision and torchao")
    options = parser.parse_intermixed_args()
    write(options.out, options.only, options.extensions)


if __name__ == "__main__":
    main()
