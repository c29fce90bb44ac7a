package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/tensor"
)

// The operators of com.microsoft that do the work of a few standard ones.
var fusedOps = table{
	"Gelu BiasGelu": func(c *call) any { return c.plus(c.in(0), c.opt(1)).GELU(false) },
	"FastGelu":      func(c *call) any { return c.plus(c.in(0), c.opt(1)).GELU(true) },
	"GemmFastGelu":  func(c *call) any { return c.plus(c.matmul(c.in(0), c.in(1)), c.opt(2)).GELU(true) },
	"QuickGelu":     func(c *call) any { return swish(c.in(0).Wide(), c.float("alpha", 1.702)).To(c.in(0).DType) },
	"BiasAdd":       func(c *call) any { return c.plus(c.plus(c.in(0), c.in(1)), c.in(2)) },
	"BiasSplitGelu": func(c *call) any {
		x := c.plus(c.in(0), c.in(1))
		halves := c.split(x, -1, equalParts(c.dim(x, -1), 2))
		return halves[0].Mul(halves[1].GELU(false))
	},

	"SkipLayerNormalization": func(c *call) any {
		sum := c.plus(c.plus(c.in(0), c.in(1)), c.opt(4))
		return c.skipResults(sum.LayerNorm(1, c.in(2), c.opt(3), c.float("epsilon", 1e-12)), sum, true)
	},
	"SkipSimplifiedLayerNormalization": func(c *call) any {
		sum := c.plus(c.plus(c.in(0), c.in(1)), c.opt(3))
		return c.skipResults(sum.RMSNorm(1, c.in(2), c.float("epsilon", 1e-12)), sum, false)
	},
	"EmbedLayerNormalization": embed,
	"GroupNorm":               func(c *call) any { return c.activeGroupNorm(c.ranked(0, 4)) },
	"SkipGroupNorm": func(c *call) any {
		x, skip := c.ranked(0, 4), c.ranked(3, 2, 4)
		if skip.Rank() == 2 {
			skip = skip.Unsqueeze(1, 2)
		}
		sum := c.plus(c.plus(x, skip), c.opt(4))
		return []array{c.activeGroupNorm(sum), sum}
	},

	"FusedMatMul TransposeMatMul": func(c *call) any {
		factor := func(i int, side string) array {
			x := c.in(i)
			if c.flag("transBatch" + side) {
				x = x.Move(0, -2)
			}
			return c.transposedIf("trans"+side, x)
		}
		return scaled(c.matmul(factor(0, "A"), factor(1, "B")), c.float("alpha", 1))
	},
	"FusedGemm": func(c *call) any {
		return c.activate(c.activationNamed(c.text("activation", "")), c.gemm(), "activation_alpha", "activation_beta")
	},
	"FusedConv": func(c *call) any {
		y := c.plus(c.convolve(c.in(0), c.in(1), c.opt(2)), c.opt(3))
		parameters := append(slices.Clone(c.floats("activation_params")), 0, 0)
		switch name := c.text("activation", ""); name {
		case "":
			return y
		case "Clip":
			return y.Clamp(parameters[0], parameters[1])
		default:
			return c.activationNamed(name).apply(y.Wide(), parameters[0], parameters[1]).To(y.DType)
		}
	},
	"NhwcConv": func(c *call) any { return c.convolve(c.in(0).Move(-1, 1), c.in(1).Move(-1, 1), c.opt(2)).Move(1, -1) },
	// These became standard.
	"Trilu":      triangle,
	"GridSample": sampleGrid,

	"CDist": func(c *call) any {
		squares := squaredDistances(c.ranked(0, 2), c.ranked(1, 2))
		if c.choice("metric", "sqeuclidean", "euclidean") == "euclidean" {
			return squares.Sqrt()
		}
		return squares
	},
}

// squaredDistances gives the distance of each row of x from each row of y.
func squaredDistances(x, y array) array { return x.Unsqueeze(1).Sub(y.Unsqueeze(0)).Square().Sum(2) }

// skipResults returns the norm, its statistics if they are wanted, and the sum that it was applied to.
func (c *call) skipResults(y, sum array, centred bool) []array {
	if !c.wanted(1) && !c.wanted(2) {
		return []array{y, {}, {}, sum}
	}
	mean, variance, _ := sum.To(tensor.F32).Moments(-1)
	if !centred {
		mean, variance = mean.Filled(0), variance.Add(mean.Square())
	}
	return []array{y, mean.Unsqueeze(-1), variance.Add(c.float("epsilon", 1e-12)).Rsqrt().Unsqueeze(-1), sum}
}

// embed returns the norm of a sum of embeddings, the length of each sequence, and the sum.
func embed(c *call) any {
	const segments, words, places, kinds, scale, shift, mask, positionIDs = 1, 2, 3, 4, 5, 6, 7, 8
	ids := c.ranked(0, 2)
	rows := func(table int, at array) array { return c.ranked(table, 2).Take(0, at.Checked(c.in(table).Dim(0))) }
	positions := c.iota(tensor.I64, c.dim(ids, 1))
	if c.given(positionIDs) {
		positions = c.in(positionIDs)
	}
	sum := c.plus(rows(words, ids), rows(places, positions))
	if c.given(segments) {
		sum = c.plus(sum, rows(kinds, c.in(segments)))
	}
	lengths := c.full(lower.Scalar(c.Builder, tensor.I32, 0), c.dim(ids, 0))
	if c.given(mask) {
		lengths = c.ranked(mask, 2).Eq(1).To(tensor.I32).Sum(1)
	}
	return []array{sum.LayerNorm(1, c.in(scale), c.in(shift), c.float("epsilon", 1e-12)), lengths, sum}
}

func (c *call) activeGroupNorm(x array) array {
	channels := either(c.flagOn("channels_last"), 3, 1)
	y := c.groupNorm(x.Wide().Move(channels, 1), c.count("groups"), c.in(1), c.in(2)).Move(1, channels)
	if c.flag("activation") {
		y = swish(y, 1)
	}
	return y.To(x.DType)
}
