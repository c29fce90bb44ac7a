#!/usr/bin/env python3
"""Checks pretrained models from end to end, and prints the table in docs/models.md.

    python tools/export/check.py FOLDER [MODEL...]

Each is exported into FOLDER, compiled, and run on a real input whose sizes are not the export's.
The answer to match is that of the model as published, with its own tokenizer or processor.
Needs what export.py does, scikit-learn for its photograph, and amber and espeak-ng on the PATH.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.io import wavfile
from scipy.signal import resample_poly
from sklearn.datasets import load_sample_image
from torch import Tensor

from export import write
from tasks import TASKS

MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": "feature-extraction",
    "sentence-transformers/all-mpnet-base-v2": "feature-extraction",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "text-classification",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "text-classification",
    "dslim/bert-base-NER": "token-classification",
    "distilbert/distilbert-base-cased-distilled-squad": "question-answering",
    "FacebookAI/roberta-base": "fill-mask",
    "distilbert/distilgpt2": "text-generation",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "text-generation",
    "google/flan-t5-small": "text2text-generation",
    "microsoft/resnet-50": "image-classification",
    "google/vit-base-patch16-224": "image-classification",
    "facebook/dinov2-small": "image-feature-extraction",
    "openai/whisper-tiny": "automatic-speech-recognition",
    "facebook/wav2vec2-base-960h": "automatic-speech-recognition",
}
TOLERANCE = 1e-3  # of the largest value in a result
TEXTS = [
    "Ada Lovelace wrote the first published program in London in 1843, for an engine that was never built.",
    "It rained.",
    "Amber is fossil resin, and sometimes holds an insect that is forty million years old.",
]
SPEECH = "Please close the window and open the door."


def speak(path: Path) -> np.ndarray:
    """Writes SPEECH to a WAV file at 16 kHz, and returns its samples."""
    subprocess.run(["espeak-ng", "-s", "140", "-w", path, SPEECH], check=True)
    rate, spoken = wavfile.read(path)
    samples = resample_poly(spoken.astype(np.float64), 16000, rate).clip(-32768, 32767).astype(np.int16)
    wavfile.write(path, 16000, samples)
    return (samples / 32768).astype(np.float32)


def case(name: str, task: str, model: transformers.PreTrainedModel, folder: Path) -> tuple[dict[str, Tensor], Callable[[], Tensor]]:
    """Returns Amber's inputs, and the function that gives the first result as transformers does."""
    if task.startswith("image"):
        image, processor = torch.tensor(load_sample_image("flower.jpg")), transformers.AutoImageProcessor.from_pretrained(name)
        return {"image": image}, lambda: model(**processor(image.permute(2, 0, 1), return_tensors="pt"))[0]
    if task == "automatic-speech-recognition":
        samples, features = speak(folder / "speech.wav"), transformers.AutoFeatureExtractor.from_pretrained(name)
        source, inputs = lambda: features(samples, sampling_rate=16000, return_tensors="pt"), {"samples": torch.tensor(samples)}
        if not model.config.is_encoder_decoder:
            return inputs, lambda: model(**source()).logits[0]
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if "generation" not in task:
            inputs = dict(tokenizer(TEXTS, padding=True, return_tensors="pt"))
            return inputs, lambda: model(**inputs)[0]
        inputs = {"input_ids": tokenizer(TEXTS[0], return_tensors="pt").input_ids}
        if not model.config.is_encoder_decoder:
            return inputs | {"position": torch.tensor(0)}, lambda: model(**inputs, logits_to_keep=1).logits[0, -1]
        source = lambda: inputs
    return inputs, lambda: model(**source(), decoder_input_ids=decoder_start(model)).logits[0, -1]


def decoder_start(model: transformers.PreTrainedModel) -> Tensor:
    return torch.tensor([[model.generation_config.decoder_start_token_id, 37, 1000, 1001]])


def run(artifact: Path, function: str, inputs: dict[str, Tensor]) -> tuple[Tensor, float]:
    """Returns a function's first result, and the median of its times in seconds."""
    given, results = artifact.with_name("inputs.npz"), artifact.with_name("results.npz")
    np.savez(given, **{name: value.numpy() for name, value in inputs.items()})
    command = ["amber", "bench", artifact, "--func", function, "--input", given, "--output", results, "--time", "500ms", "--json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return torch.tensor(np.load(results)["arr_0"]), report["median_ns"] / 1e9


def median_time(work: Callable[[], Tensor]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def check(name: str, folder: Path) -> tuple[float, float]:
    """Returns a model's largest error, relative to its largest result, and Amber's time over PyTorch's."""
    export, artifact = TASKS[MODELS[name]](name, 2048), folder / "model.bc"
    if not artifact.exists():
        subprocess.run(["amber", "compile", *write(export, folder), "-o", artifact], check=True)
        for source in folder.glob("*.pt2"):
            source.unlink()
    inputs, reference = case(name, MODELS[name], export.model, folder)
    if "encode" in export.functions:
        memory, encoding = run(artifact, "encode", inputs)
        found, seconds = run(artifact, "decode", {"input_ids": decoder_start(export.model), "position": torch.tensor(0), "memory": memory})
        seconds += encoding
    else:
        found, seconds = run(artifact, "main", inputs)
    with torch.no_grad():
        expected = reference()
        return float((found - expected).abs().max() / expected.abs().max()), seconds / median_time(reference)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the artifacts are kept; one that is there is not made again")
    parser.add_argument("models", nargs="*", default=list(MODELS))
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print("| Model | Task | Largest error | Time over PyTorch's |\n| --- | --- | --- | --- |")
    passed = True
    for name in args.models:
        error, ratio = check(name, args.folder / name.split("/")[1])
        passed &= error <= TOLERANCE
        print(f"| `{name}` | `{MODELS[name]}` | {error:.0e} | {ratio:.2f} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
