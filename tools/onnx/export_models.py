"""Exports pretrained models from PyTorch for check_models.py, each with inputs of several sizes.

    python export_models.py DIR [NAME...]

It needs torch, transformers, timm, onnx and onnxscript, and downloads the weights from Hugging Face.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

Inputs = dict[str, torch.Tensor]
Axes = dict[str, dict[int, str]]
Export = tuple[torch.nn.Module, list[Inputs], Axes]


class Wrapped(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(self.model, *inputs)


def tokens(batch: int, length: int, past: int = 0) -> Inputs:
    mask = torch.ones(batch, past + length, dtype=torch.int64)
    mask[1:, -2:] = 0 if length > 2 else 1
    return {"input_ids": torch.randint(1000, 20000, (batch, length)), "attention_mask": mask}


TEXT_AXES = {name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask")}


def bert_tagger() -> Export:
    model = transformers.AutoModelForTokenClassification.from_pretrained("dslim/bert-base-NER")
    return Wrapped(model, lambda m, ids, mask: m(ids, mask).logits), [tokens(2, 9), tokens(1, 1), tokens(3, 40)], TEXT_AXES


def whisper() -> Export:
    def transcribe(model: torch.nn.Module, features: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        return model(features, decoder_input_ids=ids, decoder_attention_mask=torch.ones_like(ids), use_cache=False).logits

    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    inputs = [{"features": torch.randn(b, 80, 3000) / 2, "input_ids": tokens(b, n)["input_ids"]} for b, n in ((2, 4), (1, 17))]
    axes = {"features": {0: "batch"}, "input_ids": {0: "batch", 1: "length"}}
    return Wrapped(model, transcribe), inputs, axes


def detr() -> Export:
    def detect(model: torch.nn.Module, images: torch.Tensor) -> Any:
        found = model(images)
        return found.logits, found.pred_boxes

    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs = [{"images": torch.randn(*shape)} for shape in ((2, 3, 96, 128), (1, 3, 213, 167))]
    return Wrapped(model, detect), inputs, {"images": {0: "batch", 2: "height", 3: "width"}}


def with_cache(name: str) -> Export:
    def step(model: torch.nn.Module, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        positions = (mask.cumsum(1) - 1)[:, past[0].shape[2] :]
        logits = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    config = model.config
    heads, width = getattr(config, "num_key_value_heads", config.num_attention_heads), config.hidden_size // config.num_attention_heads
    names = [f"past_{i}" for i in range(2 * config.num_hidden_layers)]
    sizes = ((2, 3, 4), (1, 7, 0), (1, 1, 7))
    inputs = [tokens(b, n, past) | {name: torch.randn(b, heads, past, width) / 2 for name in names} for b, n, past in sizes]
    axes = TEXT_AXES | {"attention_mask": {0: "batch", 1: "total"}} | {name: {0: "batch", 2: "past"} for name in names}
    return Wrapped(model, step), inputs, axes


def resnet() -> Export:
    import timm

    inputs = [{"images": torch.randn(*shape)} for shape in ((2, 3, 64, 64), (1, 3, 224, 224))]
    return timm.create_model("resnet18.a1_in1k", pretrained=True), inputs, {"images": {0: "batch", 2: "height", 3: "width"}}


# Those that end in _dynamo go through torch.export, which is PyTorch's default, and the others through TorchScript.
MODELS: dict[str, Callable[[], Export]] = {
    "bert_tagger": bert_tagger,
    "whisper": whisper,
    "whisper_dynamo": whisper,
    "detr": detr,
    "gpt2": lambda: with_cache("openai-community/gpt2"),
    "resnet": resnet,
}


def export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    model, inputs, axes = MODELS[name]()
    folder.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"dynamo": False, "dynamic_axes": axes, "opset_version": 17}
    if name.endswith("_dynamo"):
        options = {"dynamo": True, "dynamic_shapes": (tuple(axes.values()),)}
    with torch.no_grad():
        torch.onnx.export(model.eval(), tuple(inputs[0].values()), folder / "model.onnx", input_names=list(inputs[0]), **options)
    for i, arrays in enumerate(inputs):
        np.savez(folder / f"inputs_{i}.npz", **{key: x.numpy() for key, x in arrays.items()})


if __name__ == "__main__":
    for chosen in sys.argv[2:] or MODELS:
        export(chosen, Path(sys.argv[1], chosen))
