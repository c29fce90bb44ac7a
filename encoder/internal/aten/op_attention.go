package aten

import (
	"fmt"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A trace records the kernel that a device chose for attention, and each of them means the same.
var attentionOps = table{
	"scaled_dot_product_attention": func(c *call) any { return c.attention().Emit() },
	"_scaled_dot_product_attention_math": func(c *call) any {
		c.Need(!c.has("dropout_mask"), "dropout_mask is not supported")
		a := c.attention()
		c.Need(a.Dropout == nil || !c.wanted(1), "the weights after dropout are not supported")
		return []array{a.Emit(), a.Weights()}
	},
	"_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention": fusedAttention,

	"_scaled_dot_product_flash_attention_for_cpu_backward": attentionBackward,

	"_native_multi_head_attention": func(c *call) any {
		y, a := c.multiHead(c.factor(0), c.factor(1), c.factor(2))
		switch {
		case !c.wanted(1) || !c.flag("need_weights"):
			return []array{y, y.Like(0).Expand(zero)}
		case c.flag("average_attn_weights"):
			return []array{y, a.Weights().Mean(1)}
		}
		return []array{y, a.Weights()}
	},
	"_transformer_encoder_layer_fwd": encoderLayer,
}

// attention reads the arguments that the attention operators share.
func (c *call) attention() lower.Attention {
	operand := func(name string) array { return c.typed(c.arg(name), c.dtype()) }
	a := lower.Attention{Query: operand("query"), Key: operand("key"), Value: operand("value")}
	a.Mask = c.tensor("attn_mask", "attn_bias")
	a.Causal = c.flag("is_causal")
	a.Grouped = c.flag("enable_gqa")
	if !c.takes("enable_gqa") { // the kernels go by the shapes
		a.Grouped = !ir.SizesAgree(a.Query.Shape[a.Query.Axis(-3)], a.Key.Shape[a.Key.Axis(-3)])
	}
	if a.Scale = defaultScale(a.Query); c.has("scale") {
		a.Scale = c.like(a.Scale, "scale")
	}
	if p := c.float("dropout_p"); p > 0 {
		a.Dropout = func(x array) array { return rescaled(x, c.kept(x.Sizes(), p), p) }
	}
	return a
}

func defaultScale(query array) array { return lower.Scalar(query.B, tensor.F64, query.Dim(-1)).Rsqrt() }

// fusedAttention also gives the logarithm of each softmax's denominator, or 0 for a query that sees nothing.
func fusedAttention(c *call) any {
	a := c.attention()
	if !c.wanted(1) {
		return a.Emit()
	}
	logs := logSumExp(a.Scores(), -1)
	logs = logs.Eq(-inf).Where(0, logs)
	if c.result(1).Rank() > logs.Rank() {
		logs = logs.Unsqueeze(-1)
	}
	return []array{a.Emit(), c.fitted(logs, 1)}
}

func attentionBackward(c *call) any {
	a, gradient := c.attention(), c.inexact()
	c.Need(a.Dropout == nil, "the gradient of attention with dropout is not supported")
	query, weights := a.Query.Wide(), a.Weights()
	heads := a.Key.Dim(-3)
	group := c.DivSize(query.Dim(-3), heads)
	forEachHead := func(x array) array { return x.Wide().Repeat(-3, group) }
	forEachGroup := func(x array) array { return x.Unflatten(-3, heads, group).Sum(-3) }

	byWeight := gradient.Matmul(forEachHead(a.Value).Swap(-1, -2))
	byScore := softmaxGradient(byWeight, weights, -1).Mul(a.Scale.To(query.DType))
	return []array{
		byScore.Matmul(forEachHead(a.Key)),
		forEachGroup(byScore.Swap(-1, -2).Matmul(query)),
		forEachGroup(weights.Swap(-1, -2).Matmul(gradient)),
	}
}

// multiHead is nn.MultiheadAttention on [batch, position, feature]. It returns the result, and the attention inside.
func (c *call) multiHead(query, key, value array) (array, lower.Attention) {
	const keyPadding = 1 // the mask_type of [batch, key]
	heads := c.size("num_head", "num_heads")
	project := func(x array, part int) array {
		weight := gate(c.like(x, "qkv_weight").Swap(0, 1), part, 3).Swap(0, 1)
		y := linear(x, weight, gate(c.tensor("qkv_bias"), part, 3)).To(x.DType)
		return y.Unflatten(-1, heads, c.DivSize(y.Dim(-1), heads)).Swap(-2, -3)
	}
	a := lower.Attention{Query: project(query, 0), Key: project(key, 1), Value: project(value, 2)}
	a.Scale = defaultScale(a.Query)
	if c.has("mask") {
		a.Mask = c.tensor("mask").To(tensor.Bool).Not()
		if a.Mask.Rank() == 2 && (c.is("mask_type", keyPadding) || !c.has("mask_type")) {
			a.Mask = a.Mask.Unsqueeze(1, 2)
		}
	}
	joined := a.Emit().Swap(-2, -3).Flatten(-2, -1)
	return c.project(joined, "proj_weight", "proj_bias"), a
}

// project applies the linear layer in the named arguments.
func (c *call) project(x array, weight, bias string) array {
	return linear(x, c.like(x, weight), c.tensor(bias)).To(x.DType)
}

func encoderLayer(c *call) any {
	attend := func(x array) array { y, _ := c.multiHead(x, x, x); return y }
	feedForward := func(x array) array {
		hidden := c.project(x, "ffn_weight_1", "ffn_bias_1")
		if c.flag("use_gelu") {
			hidden = hidden.GELU(false)
		} else {
			hidden = hidden.Max(0)
		}
		return c.project(hidden, "ffn_weight_2", "ffn_bias_2")
	}
	x := c.factor(0)
	for i, block := range []func(array) array{attend, feedForward} {
		norm := func(x array) array {
			return x.LayerNorm(1, c.tensor(fmt.Sprint("norm_weight_", i+1)), c.tensor(fmt.Sprint("norm_bias_", i+1)), c.float("eps"))
		}
		if c.flag("norm_first") {
			x = x.Add(block(norm(x)))
		} else {
			x = norm(x.Add(block(x)))
		}
	}
	return x
}
