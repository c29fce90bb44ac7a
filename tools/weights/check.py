#!/usr/bin/env python3
"""Checks quantizing and rebinding on pretrained models, and prints the figures of docs/quantization.md.

    check.py FOLDER [CHECK...] [--runner OLD-AMBER-RUN]

Needs torch, transformers, and amber on the PATH. Exported models are kept in FOLDER.
"""

import argparse
import json
import pydoc_data.topics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The text is the start of these chapters of Python's reference, which every Python has.
TOPICS = ("execmodel", "objects", "exceptions", "import")
TOKENS = 384
CHOICES = {
    "f32": [],
    "int8": ["--quantize", "int8"],
    "int4": ["--quantize", "int4"],
}
failures: list[str] = []


def expect(holds: bool, claim: str) -> None:
    if not holds:
        failures.append(claim)


def amber(*args: object, status: int = 0) -> str:
    done = subprocess.run(["amber", *map(str, args)], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"amber {args[0]}: exit status {done.returncode}")
    return done.stdout


def call(artifact: Path, inputs: dict[str, torch.Tensor], runner: str = "amber-run") -> list[np.ndarray]:
    given, results = artifact.with_suffix(".inputs.npz"), artifact.with_suffix(".results.npz")
    np.savez(given, **{name: value.numpy() for name, value in inputs.items()})
    subprocess.run([runner, artifact, "--input", given, "--output", results], check=True)
    with np.load(results) as arrays:
        return [arrays[f"arr_{i}"] for i in range(len(arrays))]


def export(path: Path, module: torch.nn.Module, inputs: dict[str, torch.Tensor]) -> Path:
    if not path.exists():
        sizes = {name: {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC} for name in inputs}
        torch.export.save(torch.export.export(module, (), inputs, dynamic_shapes=sizes), path)
    return path


def texts() -> list[str]:
    return [" ".join(pydoc_data.topics.topics[topic].split("\n", 2)[2].split()) for topic in TOPICS]


class Scorer(torch.nn.Module):
    """Gives the log-probability of each next token, and the likeliest one."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL, dtype=torch.float32).eval()

    def forward(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.model(tokens, use_cache=False).logits[:, :-1]
        return logits.gather(-1, tokens[:, 1:, None])[..., 0] - logits.logsumexp(-1), logits.argmax(-1)


def round_as_llama_cpp(model: torch.nn.Module) -> None:
    """Rounds the weights as Q4_0 does, with Q8_0 for the tied embedding. llama.cpp rounds activations too, which only adds error."""
    for name, weight in model.named_parameters():
        if weight.ndim == 2:
            groups = weight.view(-1, 32)
            extreme = groups.gather(1, groups.abs().argmax(1, keepdim=True))
            scale, low, high = (extreme.abs() / 127, -127, 127) if "embed" in name else (extreme / -8, -8, 7)
            groups.copy_((groups / scale).nan_to_num().round().clamp(low, high) * scale.half())


def check_perplexity(folder: Path, _: str | None) -> None:
    tokenizer, scorer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL), Scorer()
    tokens = torch.tensor([tokenizer(text)["input_ids"][:TOKENS] for text in texts()])
    source = export(folder / "scorer.pt2", scorer, {"tokens": tokens[:2, :9].clone()})
    perplexity, size = {}, {}
    for name, flags in CHOICES.items():
        artifact = folder / f"scorer.{name}.bc"
        amber("compile", source, "-o", artifact, *flags)
        perplexity[name] = np.exp(-call(artifact, {"tokens": tokens})[0].mean())
        size[name] = f"{artifact.stat().st_size / 2**20:.1f} MiB"

    prompt = tokenizer("The capital of France is", return_tensors="pt")
    greedy = scorer.model.generate(**prompt, do_sample=False, min_new_tokens=0, max_new_tokens=24)
    likeliest, start = call(folder / "scorer.f32.bc", {"tokens": greedy.repeat(2, 1)})[1][0], prompt["input_ids"].shape[1]
    expect(likeliest[start - 1 :].tolist() == greedy[0, start:].tolist(), "greedy text in f32 is transformers' own")

    round_as_llama_cpp(scorer.model)
    perplexity["Q4_0"] = np.exp(-scorer(tokens)[0].mean().item())
    for name, value in perplexity.items():
        print(f"SmolLM2 {name:5} perplexity {value:.3f} {value / perplexity['f32'] - 1:+7.2%}  {size.get(name, '')}")
    expect(perplexity["int8"] <= 1.01 * perplexity["f32"], "int8 raises perplexity by at most 1%")
    expect(perplexity["int4"] <= perplexity["Q4_0"], "int4 raises perplexity by no more than Q4_0")


class Embedder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(ENCODER).eval()

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.bert(input_ids, attention_mask).last_hidden_state
        return torch.nn.functional.normalize((states * attention_mask[..., None]).sum(1))


def export_embedder(folder: Path) -> tuple[Embedder, Path, dict[str, torch.Tensor]]:
    sentences = [sentence for text in texts() for sentence in text.split(". ")[:8]]
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    inputs = dict(tokenizer(sentences, padding=True, truncation=True, max_length=64, return_token_type_ids=False, return_tensors="pt"))
    embedder = Embedder()
    return embedder, export(folder / "embedder.pt2", embedder, inputs), inputs


def check_embeddings(folder: Path, runner: str | None) -> None:
    embedder, source, inputs = export_embedder(folder)
    want, size = embedder(**inputs).numpy(), {}
    for name, flags in CHOICES.items():
        artifact = folder / f"embedder.{name}.bc"
        amber("compile", source, "-o", artifact, *flags)
        got, size[name] = call(artifact, inputs)[0], artifact.stat().st_size
        cosine, share = (got * want).sum(1).min(), size[name] / size["f32"]
        print(f"MiniLM  {name:5} least cosine {cosine:.4f}  {size[name] / 2**20:.1f} MiB, {share:.1%}")
        if name == "int8":
            expect(cosine >= 0.99 and share < 0.3, "MiniLM in int8 keeps a cosine of 0.99 in under 30% of the bytes")
        if runner:
            expect((call(artifact, inputs, runner)[0] * got).sum(1).min() > 0.999, f"{runner} agrees on {name}")


def check_rebinding(folder: Path, runner: str | None) -> None:
    embedder, source, inputs = export_embedder(folder)
    first, second, checkpoint = folder / "first.bc", folder / "second.bc", folder / "tuned.safetensors"
    amber("compile", source, "-o", first)
    before = embedder(**inputs).numpy()
    tuned = dict(embedder.bert.encoder.layer[-1].output.named_parameters("bert.encoder.layer.5.output"))
    with torch.enable_grad():
        loss = embedder(**inputs)[:, 0].sum()
        for weight, gradient in zip(tuned.values(), torch.autograd.grad(loss, list(tuned.values()))):
            weight.data -= 0.01 * gradient
    want = embedder(**inputs).numpy()
    expect(np.abs(want - before).max() > 1e-2, "tuning changes the answers")
    safetensors.torch.save_file(embedder.bert.state_dict(), checkpoint)  # whose names lack "bert."

    amber("convert", first, "--bind", checkpoint, "-o", second)
    for command in filter(None, ["amber-run", runner]):
        error = np.abs(call(second, inputs, command)[0] - want).max()
        print(f"MiniLM  rebound, on {command}: largest error {error:.1e}")
        expect(error < 1e-5, f"{command} gives PyTorch's answers for the new weights")
    report = json.loads(amber("diff", first, second, "--json", status=1))
    expect({weight["name"] for weight in report["weights"]} == set(tuned) and not report["code"], "diff names exactly the tuned weights")


CHECKS: dict[str, Callable[[Path, str | None], None]] = {
    "rebinding": check_rebinding,
    "embeddings": check_embeddings,
    "perplexity": check_perplexity,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"any of {', '.join(CHECKS)} (default: all)")
    parser.add_argument("--runner", help="the amber-run of an earlier release, which must agree")
    args = parser.parse_args()
    if unknown := set(args.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(unknown)}")
    args.folder.mkdir(parents=True, exist_ok=True)
    torch.set_grad_enabled(False)
    for name in args.checks or CHECKS:
        CHECKS[name](args.folder, args.runner)
    for claim in failures:
        print("it is not so that", claim, file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
