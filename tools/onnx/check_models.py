"""Checks that real ONNX models give ONNX Runtime's answers, each from one artifact at several sizes.

    python check_models.py DIR [--amber PATH] [--only PATTERN...]

It downloads published files, trains classical models, and has ONNX Runtime's tools optimize and quantize some.
It also checks what export_models.py has left in DIR. See requirements.txt for what it needs.
"""

import argparse
import fnmatch
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper

sys.dont_write_bytecode = True
import classical  # noqa: E402

Feeds = dict[str, np.ndarray]
rng = np.random.default_rng(0)


@dataclass
class Case:
    # make returns the model's file, which it may write to the path that it is given.
    make: Callable[[Path], Path]
    inputs: Callable[[], list[Feeds]]
    # tolerance bounds the norm of the difference over the norm of the answer.
    tolerance: float = 1e-4


def published(repository: str, file: str) -> Callable[[Path], Path]:
    return lambda _: Path(hf_hub_download(repository, file))


def saved(model: onnx.ModelProto, path: Path) -> Path:
    onnx.save(model, path)
    return path


minilm = published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def sentences() -> list[Feeds]:
    def batch(rows: int, length: int) -> Feeds:
        ids = rng.integers(1000, 20000, (rows, length))
        mask = np.arange(length) < np.linspace(length, length // 2 + 1, rows)[:, None]
        return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": ids * 0}

    return [batch(1, 1), batch(1, 13), batch(4, 50)]


def piper(path: Path) -> Path:
    """Replaces each random draw by a fixed function of the position, so that both runtimes have the same noise."""
    model = onnx.load(hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"))
    noise = np.random.default_rng(1).standard_normal(1 << 18).astype(np.float32)
    model.graph.initializer.extend([numpy_helper.from_array(noise, "noise"), numpy_helper.from_array(np.array([0]), "origin")])
    nodes = []
    for node in model.graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        name = node.output[0]
        nodes += [
            helper.make_node("Shape", node.input, [name + "/shape"]),
            helper.make_node("ReduceProd", [name + "/shape"], [name + "/count"]),
            helper.make_node("Slice", ["noise", "origin", name + "/count"], [name + "/flat"]),
            helper.make_node("Reshape", [name + "/flat", name + "/shape"], [name]),
        ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return saved(model, path)


def phonemes() -> list[Feeds]:
    scales = np.array([0.667, 1, 0.8], np.float32)
    return [{"input": rng.integers(3, 100, (1, n)), "input_lengths": np.array([n]), "scales": scales} for n in (3, 21, 50)]


def kokoro(path: Path) -> Path:
    """Holds Kokoro's noise fixed. That is the phase of nearly empty bins of a spectrum, which rounding decides:
    with it, ONNX Runtime's own answer changes by a third when its optimizations are off. A smooth function takes its place."""
    model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    producers = {node.output[0]: node for node in model.graph.node}
    angle = next(node for node in model.graph.node if node.op_type == "Atan")
    phase = next(node for node in model.graph.node if node.op_type == "Where" and angle.output[0] in node.input)
    phase.CopyFrom(helper.make_node("Tanh", producers[angle.input[0]].input[:1], phase.output))
    return saved(model, path)


def styled_phonemes() -> list[Feeds]:
    style, speed = rng.normal(0, 0.03, (1, 256)).astype(np.float32), np.ones(1, np.float32)
    return [{"input_ids": np.pad(rng.integers(43, 130, (1, n)), ((0, 0), (1, 1))), "style": style, "speed": speed} for n in (4, 12)]


def fused(source: Callable[[Path], Path], kind: str, heads: int, width: int, half: bool = False) -> Callable[[Path], Path]:
    def make(path: Path) -> Path:
        from onnxruntime.transformers import optimizer

        model = optimizer.optimize_model(str(source(path)), kind, heads, width, opt_level=0)
        if half:
            model.convert_float_to_float16(keep_io_types=True)
        model.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return saved(model.model, path)

    return make


def dynamically_quantized(source: Callable[[Path], Path]) -> Callable[[Path], Path]:
    def make(path: Path) -> Path:
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(source(path), path, reduce_range=True, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
        return path

    return make


def four_bits(path: Path) -> Path:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(minilm(path)), block_size=32, is_symmetric=False)
    quantizer.process()
    return saved(quantizer.model.model, path)


def statically_quantized(folder: Path, form: str) -> Callable[[Path], Path]:
    def make(path: Path) -> Path:
        from onnxruntime import quantization

        class Reader(quantization.CalibrationDataReader):
            samples = iter(stored_inputs(folder)[1:])

            def get_next(self) -> Feeds | None:
                return next(self.samples, None)

        types = {"activation_type": quantization.QuantType.QUInt8, "per_channel": True, "reduce_range": True}
        quantization.quantize_static(folder / "model.onnx", path, Reader(), quantization.QuantFormat.from_string(form), **types)
        return path

    return make


def stored_inputs(folder: Path) -> list[Feeds]:
    return [dict(np.load(path)) for path in sorted(folder.glob("inputs_*.npz"))]


def rows(missing: bool) -> list[Feeds]:
    x = classical.data(10000, seed=1)[0]
    x[::5, 1] = np.nan if missing else 0
    return [{"X": x[:n]} for n in (1, 333, 10000)]


def cases(root: Path) -> dict[str, Case]:
    # Quantized activations round a few values the other way, and each layer spreads that.
    rounding = 0.05
    found = {
        "minilm": Case(minilm, sentences),
        "minilm_quantized": Case(published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), sentences, rounding),
        "minilm_fused": Case(fused(minilm, "bert", 12, 384), sentences),
        "minilm_fused_f16": Case(fused(minilm, "bert", 12, 384, half=True), sentences, 0.01),
        "minilm_fused_int8": Case(dynamically_quantized(fused(minilm, "bert", 12, 384)), sentences, rounding),
        "minilm_int4": Case(four_bits, sentences),
        "piper": Case(piper, phonemes, 1e-3),
        "kokoro": Case(kokoro, styled_phonemes, 0.01),
    }
    for name, train in classical.MODELS.items():
        found[name] = Case(lambda path, train=train: saved(train(), path), lambda name=name: rows(name in ("lightgbm", "xgboost")))
    for file in sorted(root.glob("*/model.onnx")):
        found[file.parent.name] = Case(lambda _, file=file: file, lambda file=file: stored_inputs(file.parent))
    if "resnet" in found:
        for form in ("QDQ", "QOperator"):
            found[f"resnet_{form.lower()}"] = Case(statically_quantized(root / "resnet", form), found["resnet"].inputs, rounding)
    return found


def session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # with more, it sums a forest's votes in another order, and breaks ties otherwise
    options.add_session_config_entry("session.x64quantprecision", "1")  # or else sums of bytes saturate without VNNI
    return onnxruntime.InferenceSession(model, options)


def as_array(answer: Any) -> np.ndarray:
    """Turns ZipMap's list of maps into the tensor that Amber gives."""
    return np.array([list(row.values()) for row in answer], np.float32) if isinstance(answer, list) else answer


def distance(got: np.ndarray, want: np.ndarray) -> float:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return np.inf
    return float(np.linalg.norm((got.astype(float) - want).ravel()) / max(np.linalg.norm(want.astype(float).ravel()), 1e-30))


def check(amber: str, name: str, case: Case, root: Path) -> bool:
    model, artifact, inputs, results = root / f"{name}.onnx", root / f"{name}.bc", root / "inputs.npz", root / "results.npz"
    model = model if model.exists() else case.make(model)
    if subprocess.run([amber, "compile", model, "-o", artifact]).returncode:
        print(f"FAIL {name:22} does not compile")
        return False
    peer, errors = session(model), []
    for feeds in case.inputs():
        np.savez(inputs, **feeds)
        if subprocess.run([amber, "run", artifact, "--input", inputs, "--output", results]).returncode:
            errors.append(np.inf)
            continue
        with np.load(results) as got:
            errors.append(max(distance(got[f"arr_{i}"], as_array(want)) for i, want in enumerate(peer.run(None, feeds))))
    passed = all(error <= case.tolerance for error in errors)
    print(f"{'ok  ' if passed else 'FAIL'} {name:22}", *(f"{error:.1e}" for error in errors), flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--amber", default="amber", help="the amber binary")
    parser.add_argument("--only", nargs="*", default=["*"], help="patterns of names")
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    chosen = {name: case for name, case in cases(args.dir).items() if any(fnmatch.fnmatch(name, p) for p in args.only)}
    return int(not all([check(args.amber, name, case, args.dir) for name, case in chosen.items()]) or not chosen)


if __name__ == "__main__":
    sys.exit(main())
