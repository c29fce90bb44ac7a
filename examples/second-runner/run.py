#!/usr/bin/env python3
"""Run an Amber artifact with NumPy."""

import argparse
import sys
from pathlib import Path

import numpy as np

from runner import decode, npz
from runner.errors import Refusal, Trap
from runner.interpreter import Session
from runner.program import NEWEST_VERSION


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("artifact", type=Path, metavar="FILE.bc")
    parser.add_argument("--func", help="the function to call (default: main, or the only one)")
    parser.add_argument("--input", type=Path, help="an .npz file of arguments, by name or as arr_0, arr_1, ...")
    parser.add_argument("--output", help="write the results to this .npz file, or - for standard output")
    parser.add_argument("--expect", type=Path, help="fail unless the results match this .npz file")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the session")
    parser.add_argument("--threads", type=int, help="ignored; amber-fuzz passes it")
    parser.add_argument("--version", action="version", version="second-runner, format %d.%d" % NEWEST_VERSION)
    return parser.parse_args()


def run(options: argparse.Namespace) -> None:
    module = decode.module(options.artifact.read_bytes())
    function = module.entry(options.func)
    arguments = npz.read(options.input, function.body.parameters, function.parameter_names)
    with np.errstate(all="ignore"):  # Overflows and NaNs are specified results.
        results = Session(module, options.seed).call(function, *arguments)
        if options.expect:
            npz.expect(options.expect, function.results, results)
    if options.output == "-":
        sys.stdout.buffer.write(npz.encode(results))
    elif options.output:
        Path(options.output).write_bytes(npz.encode(results))
    elif not options.expect:
        print(*results, sep="\n")


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except Trap as trap:
        sys.exit(f"second-runner: trap: {trap.op or 'call'}: {trap}")
    except (Refusal, OSError) as refusal:
        sys.exit(f"second-runner: {refusal}")
