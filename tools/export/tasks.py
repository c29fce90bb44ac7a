"""What to export for each task: the functions, and the files that go with them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.export import Dim

import modules


@dataclass
class Function:
    module: nn.Module
    # Export treats a size of 1 as fixed, so no dynamic size is 1 here.
    example: dict[str, Tensor]
    sizes: dict[str, dict[int, Any] | None]


@dataclass
class Export:
    # The model as published, for checking against.
    model: transformers.PreTrainedModel
    functions: dict[str, Function]
    attachments: dict[str, str] = field(default_factory=dict)


def load(kind: str, name: str) -> transformers.PreTrainedModel:
    return getattr(transformers, kind).from_pretrained(name, dtype=torch.float32).eval()


def tokenizer_file(name: str) -> dict[str, str]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer
    tokenizer.no_padding()
    return {"tokenizer.json": tokenizer.to_str()}


def labels_file(model: transformers.PreTrainedModel) -> dict[str, str]:
    return {"labels.txt": "".join(f"{label}\n" for _, label in sorted(model.config.id2label.items()))}


def generation_file(model: transformers.PreTrainedModel, capacity: int, **more: Any) -> dict[str, str]:
    config = model.generation_config
    ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
    settings = {
        "capacity": capacity,
        "start": config.decoder_start_token_id,
        "ends": ends,
        "suppressed": config.suppress_tokens or [],
        "suppressed_first": config.begin_suppress_tokens or [],
    }
    return {"generation.json": json.dumps(settings | more)}


def text_encoder(kind: str, name: str, _capacity: int) -> Export:
    model, tokenizer = load(kind, name), transformers.AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(["An example.", "And a longer one, to pad to."], padding=True, return_tensors="pt")
    # In the order of published ONNX files, not the tokenizer's: the three have one type, so a caller who swaps two gets no error.
    example = {key: tokens[key] for key in ("input_ids", "attention_mask", "token_type_ids") if key in tokens}
    longest = min(tokenizer.model_max_length, model.config.max_position_embeddings)
    sizes = {0: Dim("batch"), 1: Dim("length", max=longest)}
    attachments = tokenizer_file(name) | (labels_file(model) if "Classification" in kind else {})
    return Export(model, {"main": Function(modules.TextEncoder(model), example, dict.fromkeys(example, sizes))}, attachments)


def image_model(kind: str, name: str, _capacity: int) -> Export:
    model = load(kind, name)
    module = modules.ImageModel(model, transformers.AutoImageProcessor.from_pretrained(name))
    function = Function(module, {"image": torch.zeros(300, 400, 3, dtype=torch.uint8)}, {"image": {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}})
    return Export(model, {"main": function}, labels_file(model) if "Classification" in kind else {})


def capacity_of(model: transformers.PreTrainedModel, wanted: int) -> int:
    limits = [getattr(model.config, key, wanted) for key in ("max_position_embeddings", "max_target_positions")]
    return min(wanted, *limits)


def decoding(module: nn.Module, capacity: int, **more: tuple[Tensor, dict[int, Any] | None]) -> Function:
    count = Dim("count", max=capacity - 1)
    example = {"input_ids": torch.ones(1, 3, dtype=torch.int64), "position": torch.tensor(0)}
    sizes = {"input_ids": {1: count}, "position": None}
    return Function(module, example | {name: value for name, (value, _) in more.items()}, sizes | {name: size for name, (_, size) in more.items()})


def chat_parts(name: str) -> dict[str, str]:
    """Returns the text that a chat template puts before the first question, after a question, and before a later one."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if not tokenizer.chat_template:
        return {}

    def render(*texts: str) -> str:
        turns = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
        return tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)

    opening, asking = render("@first@").split("@first@")
    continuing = render("@first@", "@answer@", "@second@").split("@answer@")[1].split("@second@")[0]
    return {"opening": opening, "asking": asking, "continuing": continuing}


def text_generation(name: str, capacity: int) -> Export:
    model = load("AutoModelForCausalLM", name)
    capacity = capacity_of(model, capacity)
    attachments = tokenizer_file(name) | generation_file(model, capacity, **chat_parts(name))
    return Export(model, {"main": decoding(modules.Decoder(model, capacity), capacity)}, attachments)


def encoder_decoder(model: transformers.PreTrainedModel, name: str, capacity: int, encode: Function, memory_sizes: dict[int, Any] | None) -> Export:
    capacity = capacity_of(model, capacity)
    with torch.no_grad():
        memory = encode.module(**encode.example)["memory"]
    decode = decoding(modules.CrossDecoder(model, capacity), capacity, memory=(memory, memory_sizes))
    return Export(model, {"encode": encode, "decode": decode}, tokenizer_file(name) | generation_file(model, capacity))


def text_to_text(name: str, capacity: int) -> Export:
    model = load("AutoModelForSeq2SeqLM", name)
    length = Dim("length", max=capacity_of(model, 1 << 16))
    encode = Function(modules.TextMemory(model), {"input_ids": torch.ones(1, 5, dtype=torch.int64)}, {"input_ids": {1: length}})
    return encoder_decoder(model, name, capacity, encode, {4: length})


def speech_recognition(name: str, capacity: int) -> Export:
    example = {"samples": torch.zeros(16000)}
    if transformers.AutoConfig.from_pretrained(name).model_type != "whisper":
        model = load("AutoModelForCTC", name)
        vocabulary = sorted(transformers.AutoTokenizer.from_pretrained(name).get_vocab().items(), key=lambda entry: entry[1])
        labels = "".join(f"{token}\n" for token, _ in vocabulary)
        return Export(model, {"main": Function(modules.Spelling(model), example, {"samples": {0: Dim.DYNAMIC}})}, {"labels.txt": labels})
    model, features = load("AutoModelForSpeechSeq2Seq", name), transformers.AutoFeatureExtractor.from_pretrained(name)
    encode = Function(modules.SpeechMemory(model, features), example, {"samples": {0: Dim("samples", max=features.n_samples)}})
    return encoder_decoder(model, name, capacity, encode, None)


TASKS: dict[str, Callable[[str, int], Export]] = {
    "feature-extraction": partial(text_encoder, "AutoModel"),
    "text-classification": partial(text_encoder, "AutoModelForSequenceClassification"),
    "token-classification": partial(text_encoder, "AutoModelForTokenClassification"),
    "question-answering": partial(text_encoder, "AutoModelForQuestionAnswering"),
    "fill-mask": partial(text_encoder, "AutoModelForMaskedLM"),
    "text-generation": text_generation,
    "text2text-generation": text_to_text,
    "image-classification": partial(image_model, "AutoModelForImageClassification"),
    "image-feature-extraction": partial(image_model, "AutoModel"),
    "automatic-speech-recognition": speech_recognition,
}
