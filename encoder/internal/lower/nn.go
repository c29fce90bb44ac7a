package lower

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// layer emits the composite "amber.name" over the operands that are present. The body
// finds them widened, at the same places, and its result takes the type of the first.
func layer(name, attributes string, operands []Array, body func([]Array) Array) Array {
	first := operands[0]
	present := slices.DeleteFunc(slices.Clone(operands), func(x Array) bool { return !x.Present() })
	return first.of(first.B.Composite("amber."+name, attributes, Values(present), func(params []*ir.Value) []*ir.Value {
		inner := make([]Array, len(operands))
		for i, x := range operands {
			if x.Present() {
				inner[i], params = first.of(params[0]).Wide(), params[1:]
			}
		}
		return []*ir.Value{body(inner).To(first.DType).Value}
	})[0])
}

// Softmax normalizes exp(x) to sum to 1 along an axis.
func (x Array) Softmax(axis int) Array {
	return layer("softmax", fmt.Sprintf("axis=%d", x.Axis(axis)), []Array{x}, func(p []Array) Array {
		powers := p[0].lessMax(axis).Exp()
		return powers.Div(powers.Sum(axis).Across(powers, axis))
	})
}

// LogSoftmax is the logarithm of Softmax.
func (x Array) LogSoftmax(axis int) Array {
	return layer("log_softmax", fmt.Sprintf("axis=%d", x.Axis(axis)), []Array{x}, func(p []Array) Array {
		shifted := p[0].lessMax(axis)
		return shifted.Sub(shifted.Exp().Sum(axis).Log().Across(shifted, axis))
	})
}

func (x Array) lessMax(axis int) Array { return x.Sub(x.Reduce(ir.OpMax, axis).Across(x, axis)) }

// MaskedSoftmax is Softmax, but gives zeros where a whole row is -inf.
func (x Array) MaskedSoftmax(axis int) Array {
	return layer("masked_softmax", fmt.Sprintf("axis=%d", x.Axis(axis)), []Array{x}, func(p []Array) Array {
		x := p[0]
		peak := x.Reduce(ir.OpMax, axis).Max(-Largest(x.DType))
		powers := x.Sub(peak.Across(x, axis)).Exp()
		return powers.Div(powers.Sum(axis).Max(1).Across(x, axis)) // any other row has exp(0) in its sum
	})
}

// LayerNorm gives the last count axes a mean of 0 and a variance of 1, then applies the optional scale and shift.
func (x Array) LayerNorm(count int, scale, shift Array, epsilon float64) Array {
	axes := x.LastAxes(count)
	attributes := fmt.Sprintf("axes=%d epsilon=%v scale=%v shift=%v", count, epsilon, scale.Present(), shift.Present())
	return layer("layer_norm", attributes, []Array{x, scale, shift}, func(p []Array) Array {
		_, variance, centered := p[0].Moments(axes...)
		return centered.Mul(variance.Add(epsilon).Rsqrt().Across(centered, axes...)).Affine(p[1], p[2])
	})
}

// RMSNorm gives the last count axes a mean square of 1, then applies the optional scale.
func (x Array) RMSNorm(count int, scale Array, epsilon float64) Array {
	axes := x.LastAxes(count)
	return layer("rms_norm", fmt.Sprintf("axes=%d epsilon=%v", count, epsilon), []Array{x, scale}, func(p []Array) Array {
		return p[0].Mul(p[0].Square().Mean(axes...).Add(epsilon).Rsqrt().Across(p[0], axes...)).Affine(p[1], Array{})
	})
}

// GELU returns x times the normal distribution function of x, or its approximation by tanh.
func (x Array) GELU(approximate bool) Array {
	return layer("gelu", fmt.Sprintf("approximate=%v", approximate), []Array{x}, func(p []Array) Array {
		x := p[0]
		var odd Array
		if approximate {
			odd = x.Square().Mul(x).Mul(0.044715).Add(x).Mul(math.Sqrt2 / math.SqrtPi).Tanh()
		} else {
			odd = x.Mul(1 / math.Sqrt2).Unary(ir.OpErf)
		}
		return x.Mul(0.5).Mul(odd.Add(1))
	})
}

// Attention is scaled dot-product attention over [..., positions, features].
type Attention struct {
	Query, Key, Value Array
	// Scale is a scalar that multiplies the scores.
	Scale Array
	// Mask is optional: booleans that say what may be seen, or floats to add to the scores.
	// A query that sees nothing gives zeros.
	Mask Array
	// Unguarded makes a query that sees nothing give NaN instead, as a plain softmax does.
	Unguarded bool
	// Causal hides the keys after each query's position.
	Causal bool
	// Grouped lets runs of query heads, on the third axis from the end, share a key and a value head.
	Grouped bool
	// Dropout, if set, is applied to the weights.
	Dropout func(Array) Array
}

// Emit appends the attention.
func (a Attention) Emit() Array {
	attributes := fmt.Sprintf("causal=%v grouped=%v dropout=%v", a.Causal, a.Grouped, a.Dropout != nil)
	if a.Unguarded {
		attributes += " unguarded=true"
	}
	return layer("attention", attributes, []Array{a.Query, a.Key, a.Value, a.Scale, a.Mask}, func(p []Array) Array {
		a.Query, a.Key, a.Value, a.Scale, a.Mask = p[0], p[1], p[2], p[3], p[4]
		return a.product(a.Weights(), a.Value)
	})
}

// Scores returns the scaled products of queries and keys, with -inf for what is hidden. Narrow floats are widened.
func (a Attention) Scores() Array {
	query, key := a.Query.Wide(), a.Key.Wide()
	scores := a.product(query, key.Swap(-1, -2)).Mul(a.Scale.To(query.DType))
	if a.Causal {
		visible := Range(query.B, query.Dim(-2)).Unsqueeze(1).Ge(Range(key.B, key.Dim(-2)))
		scores = visible.Where(scores, math.Inf(-1))
	}
	switch {
	case !a.Mask.Present():
		return scores
	case a.Mask.DType == tensor.Bool:
		return a.Mask.Where(scores, math.Inf(-1))
	}
	return scores.Add(a.Mask.To(scores.DType))
}

// Weights returns how much of each value each query takes.
func (a Attention) Weights() Array {
	softmax := Array.Softmax
	if a.Mask.Present() && !a.Unguarded {
		softmax = Array.MaskedSoftmax
	}
	weights := softmax(a.Scores(), -1)
	if a.Dropout != nil {
		return a.Dropout(weights)
	}
	return weights
}

// product multiplies each head of x by its head of shared.
func (a Attention) product(x, shared Array) Array {
	if !a.Grouped {
		return x.Matmul(shared)
	}
	heads := shared.Dim(-3)
	return x.Unflatten(-3, heads, x.B.DivSize(x.Dim(-3), heads)).Matmul(shared.Unsqueeze(-3)).Flatten(-4, -3)
}
