"""Programs for the operators that PyTorch's own samples leave out, or try on too few values."""

import math
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # registers quantized_decomposed
import torch.nn.functional as F
from torch import nn, rand, randint, randn, special, tensor

from registry import program

A, Q = torch.ops.aten, torch.ops.quantized_decomposed
INT8 = (-128, 127, torch.int8)
torch.manual_seed(0)


@program([tensor([-30, -5, -2, -0.5, 0, 1e-20, 0.01, 0.9, 2.19, 2.21, 3, 5.5, 20, 300, math.nan], dtype=torch.float64)], tolerance=1e-6)
def bessel_functions(x: Any) -> Any:
    return [special.bessel_j0(x), special.bessel_j1(x), special.bessel_y0(x), special.bessel_y1(x), special.airy_ai(x),
            special.scaled_modified_bessel_k0(x), special.scaled_modified_bessel_k1(x), special.modified_bessel_k0(x), special.modified_bessel_k1(x)]


@program([tensor([-1, 0, 1e-3, 0.5, 1, 3.7, 40, 1e4, 1.01e4, 1e8, 1.0001e8, math.inf], dtype=torch.float64)], tolerance=1e-8)
def incomplete_gamma(x: Any) -> Any:
    return torch.igamma(x[:, None], x), torch.igammac(x[:, None], x)


@program([randn(2, 5, 5), randn(5, 2), randn(4, 4, dtype=torch.complex64)], tolerance=2e-4)
def indefinite_matrices(a: Any, b: Any, z: Any) -> Any:
    symmetric, hermitian = (a + a.mT) * (1.01 - torch.eye(5)), (z + z.mH) * (1.01 - torch.eye(4))
    real, imaginary = torch.linalg.ldl_factor(symmetric), torch.linalg.ldl_factor(hermitian, hermitian=True)
    return *real, *imaginary, torch.linalg.ldl_solve(*real, b), torch.linalg.ldl_solve(*imaginary, z, hermitian=True)


@program([randn(2, 4, 3, 8), randn(2, 2, 5, 8), randn(2, 2, 5, 8), randn(3, 5)])
def attention_kernels(q: Any, k: Any, v: Any, mask: Any) -> Any:
    y, logs = A._scaled_dot_product_flash_attention_for_cpu(q, k, v, attn_mask=mask, scale=0.3)
    return [y, logs, A._scaled_dot_product_flash_attention_for_cpu_backward(q.cos(), q, k, v, y, logs, 0.0, False, attn_mask=mask, scale=0.3),
            A._scaled_dot_product_attention_math(q[:, :2], k, v, is_causal=True)]


@program([randn(2, 3, 4), tensor([[False, False, True], [False, True, False]])])
class FusedLayers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 2, 6).requires_grad_(False)
        for parameter in self.layer.parameters():
            parameter.normal_(0, 0.5)

    def forward(self, x: Any, padding: Any) -> Any:
        layer, later = self.layer, torch.ones(3, 3, dtype=torch.bool).triu(1)
        attention = (4, 2, *layer.self_attn.parameters())
        rest = [p for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2) for p in part.parameters()]
        return [A._transformer_encoder_layer_fwd(x, *attention, True, True, 1e-5, *rest, padding, 1),
                A._transformer_encoder_layer_fwd(x, *attention, False, False, 1e-5, *rest, later, 0),
                A._native_multi_head_attention(x, x.sin(), x.cos(), *attention, padding, True, True, 1)]


@program([randn(2, 3, 4), randn(2, 4, 2), rand(2, 3)])
def private_operators(x: Any, w: Any, u: Any) -> Any:
    weight, norms = A._weight_norm_interface(u, u[:, :1] + 1, 0)
    return [A.conv_tbc(x, w, u[0, :2], 1), A.norm_except_dim(x, 2, 1), A.nuclear_norm(u),
            nn.utils.rnn.pad_sequence([x[0], x[1, :1]], padding_value=2), torch.vander(u[0], 4), F.rrelu(x),
            A._weight_norm_interface_backward(weight.sin(), u, u[:, :1] + 1, norms, 0), A.affine_grid_generator_backward(x.view(1, 3, 4, 2), [1, 1, 3, 4], False),
            A.rrelu_with_noise_backward(x.sin(), x, x, 0.1, 0.3, False, False), A.fake_quantize_per_tensor_affine_cachemask_backward(x, x > 0),
            A._embedding_bag_per_sample_weights_backward(u, x[0].T, tensor([3, 0, 1]), tensor([0, 1]), tensor([0, 1, 1]), 0)]


@program([randn(1, 2, 6, 7, 8), rand(1, 2, 3)])
def fractional_pools(x: Any, samples: Any) -> Any:
    return (A.fractional_max_pool3d(x, [2, 2, 3], [3, 1, 4], samples), A.fractional_max_pool2d(x[0, :, 0], [2, 3], [4, 3], samples[..., :2].contiguous()))


@program([randn(1, 1, 3, 4), randn(5, 2)])
def more_private_operators(x: Any, points: Any) -> Any:
    sizes = ([3, 4], [1, 1, 7, 3], False)
    return [A._upsample_bilinear2d_aa_backward(x, *sizes), A._upsample_bicubic2d_aa_backward(x, *sizes), A.native_dropout_backward(x, x > 0, 2.0),
            A._histogramdd_bin_edges(points, [2, 3]), F.embedding(tensor([0, 3]), points.clone(), max_norm=0.5)]


@program([torch.ones(4000)])
def poisson_draws(x: Any) -> Any:
    """Each bound is at least 6 standard errors wide."""
    draws = [(torch.poisson(x * rate), rate) for rate in (0.3, 40.0)]
    return [((y.mean() - rate).abs() < 0.1 * rate**0.5) & ((y.var() / rate - 1).abs() < 0.25) for y, rate in draws], torch.poisson(x[:2] * 0)


@program([randn(3, 16), rand(3, 2) / 50 + 0.01, randint(-3, 3, (3, 2), dtype=torch.int8)], tolerance=1e-6)
def quantized_rows(x: Any, scales: Any, zeros: Any) -> Any:
    ties = ((torch.arange(-100, 100).double() + 0.5) * 0.007).float()
    token_grid = Q.choose_qparams_per_token_asymmetric(x, torch.int8)
    tokens, groups = Q.quantize_per_token(x, *token_grid, *INT8), Q.quantize_per_channel_group(x / 9, scales, zeros, -8, 7, torch.int8, 8)
    return [Q.quantize_per_tensor(ties, 0.007, 3, *INT8), token_grid, tokens, Q.dequantize_per_token(tokens, *token_grid, *INT8, torch.float32),
            groups, Q.dequantize_per_channel_group(groups, scales, zeros, -8, 7, torch.int8, 8, torch.float32),
            Q.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8), Q.choose_qparams_symmetric.tensor(x, 0, 255, 1e-7, torch.uint8),
            Q.choose_qparams_per_token(x, torch.int8), torch.fake_quantize_per_channel_affine(x, scales[:, 0], zeros[:, 0].int(), 0, -8, 7)]


@program([randn(2, 64), randint(0, 16, (32, 64), dtype=torch.int32), rand(2, 32, 2) / 20], tolerance=1e-4)
def quantized_products(x: Any, levels: Any, parameters: Any) -> Any:
    pack, fp8 = A._convert_weight_to_int4pack_for_cpu, torch.float8_e4m3fn
    return [A._weight_int8pack_mm(x, levels.to(torch.int8), parameters[0, :, 0].contiguous()), A._weight_int4pack_mm_for_cpu(x, pack(levels, 1), 32, parameters),
            A._weight_int4pack_mm_for_cpu(x, pack(levels[:16], 1).clone(), 32, parameters[:, :16].contiguous()),
            torch._scaled_mm(x.to(fp8), levels.to(fp8).T, tensor(0.5), tensor(0.25), out_dtype=torch.float32)]
