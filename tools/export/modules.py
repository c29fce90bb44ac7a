"""Wrappers that give a transformers model plain tensors in and out, with its preprocessing and its cache inside."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel, StaticCache
from transformers.cache_utils import StaticLayer
from transformers.integrations.executorch import get_head_shapes

Results = dict[str, Tensor]


class Wrapper(nn.Module):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model


def tensors_of(output: Any) -> Results:
    return {name: value for name, value in output.items() if isinstance(value, Tensor)}


class TextEncoder(Wrapper):
    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Results:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return tensors_of(self.model(input_ids=input_ids, attention_mask=attention_mask, **types))


class ImageModel(Wrapper):
    """Takes an RGB image [height, width, 3] of any size, and scales, crops and normalizes it as its processor says."""

    def __init__(self, model: PreTrainedModel, processor: Any) -> None:
        super().__init__(model)
        self.mode = {2: "bilinear", 3: "bicubic"}[int(processor.resample)]
        self.edge = processor.size.get("shortest_edge")
        self.size = (self.edge, self.edge) if self.edge else (processor.size["height"], processor.size["width"])
        if getattr(processor, "crop_pct", None):
            self.edge = int(self.edge / processor.crop_pct) if self.edge < 384 else None
        elif getattr(processor, "do_center_crop", False):
            self.size = (processor.crop_size["height"], processor.crop_size["width"])
        self.register_buffer("mean", torch.tensor(processor.image_mean).reshape(3, 1, 1))
        self.register_buffer("std", torch.tensor(processor.image_std).reshape(3, 1, 1))

    def forward(self, image: Tensor) -> Results:
        height, width = self.size
        if self.edge:
            shortest = torch.sym_min(image.shape[0], image.shape[1])
            height, width = (torch.sym_max(size * self.edge // shortest, self.edge) for size in image.shape[:2])
        pixels = F.interpolate(image.permute(2, 0, 1)[None], (height, width), mode=self.mode, antialias=True)
        for axis, (scaled, kept) in enumerate(zip((height, width), self.size), start=2):
            pixels = pixels.index_select(axis, torch.arange(kept) + (scaled - kept) // 2)
        return tensors_of(self.model(pixel_values=(pixels / 255 - self.mean) / self.std))


class Decoder(Wrapper):
    """Takes the tokens from a position on, and returns the logits of the next. Earlier ones are in a cache, whose buffers become Amber's variables."""

    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        super().__init__(model)
        config = model.config.get_text_config(decoder=True)
        self.cache = StaticCache(config=config, max_cache_len=capacity)
        self.cache.layers = [StaticLayer(capacity) for _ in self.cache.layers]  # a sliding one cannot be exported
        self.cache.early_initialization(1, *self.head_shapes(config), torch.float32, model.device)
        for i, layer in enumerate(self.cache.layers):
            self.register_buffer(f"keys_{i}", layer.keys, persistent=False)
            self.register_buffer(f"values_{i}", layer.values, persistent=False)
            self.register_buffer(f"length_{i}", layer.cumulative_length, persistent=False)

    @staticmethod
    def head_shapes(config: Any) -> tuple[int, int]:
        heads, size = get_head_shapes(config)
        return heads, getattr(config, "d_kv", size)

    def seek(self, position: Tensor) -> None:
        for layer in self.cache.layers:
            layer.cumulative_length.copy_(position)

    def forward(self, input_ids: Tensor, position: Tensor) -> Results:
        self.seek(position)
        return {"logits": self.model(input_ids=input_ids, past_key_values=self.cache, use_cache=True, logits_to_keep=1).logits[0, -1]}


class CrossDecoder(Decoder):
    """A Decoder that also attends to an encoder's memory."""

    def forward(self, input_ids: Tensor, position: Tensor, memory: Tensor) -> Results:
        self.seek(position)
        cross = DynamicCache()
        for i, (keys, values) in enumerate(memory):
            cross.update(keys[:, :, :1], values[:, :, :1], i)
            cross.layers[i].keys = keys
            cross.layers[i].values = values
        cache = EncoderDecoderCache(self.cache, cross)
        # Only the shape of the encoder's output is read, since its keys and values are given.
        encoded = memory.new_zeros(1, memory.shape[4], self.model.config.d_model)
        output = self.model(encoder_outputs=(encoded,), decoder_input_ids=input_ids, past_key_values=cache, use_cache=True)
        return {"logits": output.logits[0, -1]}


def memory_of(model: PreTrainedModel, source: Tensor) -> Results:
    """Returns what a decoder needs of its source: [layers, keys and values, 1, heads, positions, features]."""
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    encoded = model.get_encoder()(source).last_hidden_state
    model.get_decoder()(input_ids=torch.zeros(1, 1, dtype=torch.int64), encoder_hidden_states=encoded, past_key_values=cache, use_cache=True)
    layers = cache.cross_attention_cache.layers
    both = torch.stack([part for layer in layers for part in (layer.keys, layer.values)])
    return {"memory": both.unflatten(0, (len(layers), 2))}


class TextMemory(Wrapper):
    def forward(self, input_ids: Tensor) -> Results:
        return memory_of(self.model, input_ids)


class SpeechMemory(Wrapper):
    """Takes up to 30 seconds of sound at 16 kHz, and computes Whisper's log-mel spectrogram first."""

    def __init__(self, model: PreTrainedModel, features: Any) -> None:
        super().__init__(model)
        self.length = features.n_samples
        self.hop = features.hop_length
        self.register_buffer("window", torch.hann_window(features.n_fft))
        self.register_buffer("filters", torch.tensor(features.mel_filters, dtype=torch.float32).T.contiguous())

    def forward(self, samples: Tensor) -> Results:
        padded = F.pad(samples, (0, self.length - samples.shape[0]))
        spectrum = torch.stft(padded, len(self.window), self.hop, window=self.window, return_complex=True)
        power = torch.view_as_real(spectrum[:, :-1]).square().sum(-1)
        decades = (self.filters @ power).clamp(min=1e-10).log10()
        return memory_of(self.model, (torch.maximum(decades, decades.max() - 8)[None] + 4) / 4)


class Spelling(Wrapper):
    """Takes sound at 16 kHz, and returns the logits of a letter for each frame."""

    def forward(self, samples: Tensor) -> Results:
        normalized = (samples - samples.mean()) / (samples.var(correction=0) + 1e-7).sqrt()
        return {"logits": self.model(normalized[None]).logits[0]}
