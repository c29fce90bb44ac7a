#!/usr/bin/env python3
"""Exports a Hugging Face model for Amber, and prints the command that compiles it.

    python tools/export/export.py microsoft/resnet-50 image-classification /tmp/resnet

The folder gets a .pt2 file for each function, with dynamic sizes, and what the model needs beside
them: its tokenizer, labels or generation settings. docs/models.md says what each task's functions take.
Needs torch, torchvision, transformers 5 and pillow.
"""

import argparse
import shlex
import subprocess
from pathlib import Path

import torch

from tasks import TASKS, Export


def write(export: Export, folder: Path) -> list[str]:
    """Writes the sources and attachments, and returns the arguments of `amber compile` for them."""
    folder.mkdir(parents=True, exist_ok=True)
    arguments = []
    for name, function in export.functions.items():
        with torch.no_grad():
            program = torch.export.export(function.module.eval(), (), function.example, dynamic_shapes=function.sizes)
        program.example_inputs = None
        torch.export.save(program, folder / f"{name}.pt2")
        arguments.append(f"{name}={folder / name}.pt2")
    for name, text in export.attachments.items():
        (folder / name).write_text(text, encoding="utf-8")
        arguments += ["--attach", f"{name}={folder / name}"]
    return arguments


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capacity", type=int, default=2048, help="the most tokens that a cache holds (default: 2048, or the model's limit)")
    parser.add_argument("--quantize", choices=["int8", "int4"], help="add this flag to the command")
    parser.add_argument("--compile", action="store_true", help="run the command too, which writes FOLDER/model.bc")
    args = parser.parse_args()

    command = ["amber", "compile", *write(TASKS[args.task](args.model, args.capacity), args.folder), "-o", str(args.folder / "model.bc")]
    if args.quantize:
        command += ["--quantize", args.quantize]
    print(shlex.join(command), flush=True)
    if args.compile:
        raise SystemExit(subprocess.run(command, check=False).returncode)


if __name__ == "__main__":
    main()
