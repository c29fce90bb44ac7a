"""Exports small instances of well-known architectures from transformers, with random weights, as cases.

    python architectures.py OUT [--decompose] [--dynamic] [NAME...]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

import cases

Inputs = Callable[[int], dict[str, torch.Tensor]]


def text(batch: int) -> dict[str, torch.Tensor]:
    length = 9 + batch
    mask = torch.arange(length) < length - 2 * torch.arange(batch)[:, None]
    return {"input_ids": torch.randint(3, 50, (batch, length)), "attention_mask": mask.long()}


def translation(batch: int) -> dict[str, torch.Tensor]:
    return text(batch) | {"decoder_input_ids": torch.randint(3, 50, (batch, 5))}


def image(batch: int) -> dict[str, torch.Tensor]:
    return {"pixel_values": torch.randn(batch, 3, 32, 32)}


def captioned(batch: int) -> dict[str, torch.Tensor]:
    return text(batch) | image(batch)


def waveform(batch: int) -> dict[str, torch.Tensor]:
    return {"input_values": torch.randn(batch, 400)}


def speech(batch: int) -> dict[str, torch.Tensor]:
    return {"input_features": torch.randn(batch, 8, 24), "decoder_input_ids": torch.randint(3, 50, (batch, 5))}


LAYERS = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=48)
TOKENS = dict(vocab_size=50, pad_token_id=0, bos_token_id=1, eos_token_id=2, use_cache=False)
ENCODER = LAYERS | TOKENS
DECODER = ENCODER | dict(num_key_value_heads=2, head_dim=8)
SEQ2SEQ = TOKENS | dict(d_model=32, encoder_layers=1, decoder_layers=1, encoder_attention_heads=4, decoder_attention_heads=4,
                        encoder_ffn_dim=48, decoder_ffn_dim=48, decoder_start_token_id=1)
VISION = LAYERS | dict(image_size=32, patch_size=8)
AUDIO = LAYERS | dict(conv_dim=(16, 16), conv_stride=(5, 2), conv_kernel=(10, 3), num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=2)

ARCHITECTURES: dict[str, tuple[Inputs, dict[str, Any]]] = {
    "GPT2LMHeadModel": (text, TOKENS | dict(n_embd=32, n_layer=2, n_head=4, n_positions=32)),
    "LlamaForCausalLM": (text, DECODER),
    "MistralForCausalLM": (text, DECODER | dict(sliding_window=4)),
    "MixtralForCausalLM": (text, DECODER | dict(num_local_experts=4)),
    "Qwen3ForCausalLM": (text, DECODER),
    "Gemma2ForCausalLM": (text, DECODER | dict(sliding_window=4)),
    "PhiForCausalLM": (text, ENCODER),
    "GPTNeoXForCausalLM": (text, ENCODER),
    "GPTJForCausalLM": (text, TOKENS | dict(n_embd=32, n_layer=2, n_head=4, n_positions=32, rotary_dim=4)),
    "BloomForCausalLM": (text, TOKENS | dict(hidden_size=32, n_layer=2, n_head=4)),
    "OPTForCausalLM": (text, ENCODER | dict(ffn_dim=48, word_embed_proj_dim=16, max_position_embeddings=32)),
    "MambaForCausalLM": (lambda batch: {"input_ids": torch.randint(3, 50, (batch, 7))}, TOKENS | dict(hidden_size=16, num_hidden_layers=1, state_size=4)),
    "RobertaModel": (text, ENCODER),
    "DebertaV2Model": (text, ENCODER | dict(relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"])),
    "ModernBertModel": (text, ENCODER | dict(local_attention=4, cls_token_id=1, sep_token_id=2)),
    "FNetModel": (lambda batch: {"input_ids": text(batch)["input_ids"]}, TOKENS | dict(hidden_size=32, num_hidden_layers=2, intermediate_size=48)),
    "T5ForConditionalGeneration": (translation, TOKENS | dict(d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)),
    "BartForConditionalGeneration": (translation, SEQ2SEQ | dict(max_position_embeddings=32)),
    "WhisperForConditionalGeneration": (speech, SEQ2SEQ | dict(num_mel_bins=8, max_source_positions=12, max_target_positions=16)),
    "Wav2Vec2ForCTC": (waveform, AUDIO),
    "WavLMModel": (waveform, AUDIO),
    "Wav2Vec2ConformerModel": (waveform, AUDIO | dict(conv_depthwise_kernel_size=5, max_source_positions=64)),
    "ViTForImageClassification": (image, VISION),
    "BeitModel": (image, VISION | dict(use_relative_position_bias=True)),
    "Dinov2Model": (image, VISION | dict(image_size=48)),
    "CLIPModel": (captioned, dict(text_config=ENCODER, vision_config=VISION, projection_dim=16)),
    "SwinForImageClassification": (image, dict(image_size=32, patch_size=2, embed_dim=8, depths=[2, 2], num_heads=[2, 4], window_size=4)),
    "ConvNextV2ForImageClassification": (image, dict(num_stages=2, hidden_sizes=[8, 16], depths=[1, 2])),
    "EfficientNetForImageClassification": (image, dict(image_size=32, width_coefficient=0.25, depth_coefficient=0.25, hidden_dim=320)),
    "RegNetForImageClassification": (image, dict(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2], groups_width=8)),
    "MobileViTForImageClassification": (image, dict(image_size=32, hidden_sizes=[8, 8, 8], neck_hidden_sizes=[4, 4, 8, 8, 8, 8, 16], output_stride=16)),
    "SegformerForSemanticSegmentation": (image, dict(num_encoder_blocks=2, depths=[1, 1], sr_ratios=[2, 1], hidden_sizes=[8, 16], patch_sizes=[7, 3],
                                                     strides=[4, 2], num_attention_heads=[1, 2], mlp_ratios=[2, 2], decoder_hidden_size=16)),
    "YolosForObjectDetection": (image, VISION | dict(image_size=[48, 64], num_detection_tokens=4)),
}


class Positional(torch.nn.Module):
    """Takes a model's inputs by position, and returns the tensors among its outputs."""

    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *args: torch.Tensor) -> list[torch.Tensor]:
        return [x for x in self.model(**dict(zip(self.names, args))).values() if isinstance(x, torch.Tensor)]


@torch.no_grad()
def randomize(model: torch.nn.Module) -> torch.nn.Module:
    """Replaces the initial weights, whose zeros and small values would hide errors."""
    for parameter in model.parameters():
        if parameter.dim() < 2:
            parameter.add_(torch.randn_like(parameter) * 0.2)
        else:
            parameter.normal_(0, parameter[0].numel() ** -0.5)
    for layer in model.modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.weight.uniform_(0.7, 1.3)
            layer.running_mean.normal_(0, 0.2)
            layer.running_var.uniform_(0.5, 1.5)
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("only", nargs="*", default=list(ARCHITECTURES))
    parser.add_argument("--decompose", action="store_true")
    parser.add_argument("--dynamic", action="store_true", help="leave sizes symbolic, and run a second batch of another size")
    options = parser.parse_intermixed_args()
    for name in options.only:
        inputs, config = ARCHITECTURES[name]
        torch.manual_seed(0)
        runs = [list(inputs(batch).values()) for batch in ((2, 3) if options.dynamic else (2,))]
        dynamic = (tuple([torch.export.Dim.AUTO] * x.dim() for x in runs[0]),) if options.dynamic else None
        try:
            architecture = getattr(transformers, name)
            model = Positional(randomize(architecture(architecture.config_class(**config))), list(inputs(2)))
            cases.write(options.out / name, model, runs, 2e-4, 5e-5, dynamic=dynamic, decompose=options.decompose)
        except Exception as error:
            print(f"{name}: PyTorch failed: {type(error).__name__}: {str(error)[:200]!r}", flush=True)


if __name__ == "__main__":
    main()
