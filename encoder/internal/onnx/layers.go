package onnx

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
)

// A finder looks for a layer that ends in the node, and emits it. It returns the zero array if there is none.
// The layer's other nodes have been lowered already, and are dropped later if nothing else uses them.
type finder func(c *call) array

// orLayer tries the finders before a lowering.
func orLayer(l lowering, finders ...finder) lowering {
	return func(c *call) any {
		for _, find := range finders {
			if !c.in(1).DType.IsFloat() {
				break
			}
			if y := find(c); y.Present() {
				return y
			}
		}
		return l(c)
	}
}

// from returns the inputs of the node that gave x, if that is a use of op with count of them.
func (im *importer) from(x array, op string, count int) []array {
	c := im.producers[x.Value]
	if !c.is(op) || len(c.inputs) != count || c.version < 7 {
		return nil
	}
	return c.all()
}

// operand is from for an operator of one input.
func (im *importer) operand(x array, op string) array { return ir.At(im.from(x, op, 1), 0) }

// orders returns both orders of a pair, for an operator that commutes.
func orders(pair []array) [][]array {
	if len(pair) != 2 {
		return nil
	}
	return [][]array{pair, {pair[1], pair[0]}}
}

// near reports whether x is one number that is n, as closely as exporters write it, and adds no axes to like.
func (im *importer) near(x array, n float64, like array) bool {
	found, known := im.uniform(x)
	tolerance := either(scalar.Narrow(x.DType) == nil, 1e-6, 1e-3)
	return known && math.Abs(found-n) <= tolerance*math.Abs(n) && x.Rank() <= like.Rank()
}

// beside returns y, if x is y op n or n op y.
func (im *importer) beside(x array, op string, n float64) array {
	for _, p := range orders(im.from(x, op, 2)) {
		if im.near(p[1], n, p[0]) {
			return p[0]
		}
	}
	return array{}
}

// squared returns y, if x is y times itself.
func (im *importer) squared(x array) array {
	if p := im.from(x, "Mul", 2); p != nil && p[0] == p[1] {
		return p[0]
	}
	if p := im.from(x, "Pow", 2); p != nil && im.near(p[1], 2, p[0]) {
		return p[0]
	}
	return array{}
}

// averaged returns y and a count, if x is the mean of y over that many last axes, which it keeps.
func (im *importer) averaged(x array) (y array, count int) {
	c := im.producers[x.Value]
	if !c.is("ReduceMean") || !c.flagOn("keepdims") {
		return array{}, 0
	}
	y, axes := c.in(0), c.reducedAxes()
	if !slices.Equal(axes, y.LastAxes(len(axes))) {
		return array{}, 0
	}
	return y, len(axes)
}

// rootMeanSquare returns the count of axes and the epsilon, if root is sqrt(mean(x * x) + epsilon).
func (im *importer) rootMeanSquare(root, x array) (count int, epsilon float64) {
	for _, p := range orders(im.from(im.operand(root, "Sqrt"), "Add", 2)) {
		squares, count := im.averaged(p[0])
		if count == 0 || im.squared(squares) != x || p[1].Rank() > x.Rank() {
			continue
		}
		if epsilon, known := im.uniform(p[1]); known {
			return count, epsilon
		}
	}
	return 0, 0
}

// normalized emits x / root as a norm. It is a layer norm if x is something less its mean.
func (im *importer) normalized(x, root array) array {
	count, epsilon := im.rootMeanSquare(root, x)
	if count == 0 {
		return array{}
	}
	if p := im.from(x, "Sub", 2); p != nil {
		if y, axes := im.averaged(p[1]); y == p[0] && axes == count {
			return y.LayerNorm(count, array{}, array{}, epsilon)
		}
	}
	return x.RMSNorm(count, array{}, epsilon)
}

// findNorm finds x / sqrt(mean(x * x) + epsilon).
func findNorm(c *call) array { return c.normalized(c.in(0), c.in(1)) }

// findRMSNorm finds x * (1 / sqrt(mean(x * x) + epsilon)).
func findRMSNorm(c *call) array {
	for _, p := range orders(c.all()) {
		root := c.operand(p[1], "Reciprocal")
		quotient := c.from(p[1], "Div", 2)
		if quotient != nil && c.operand(quotient[1], "Sqrt").Present() && c.near(quotient[0], 1, p[0]) {
			root = quotient[1]
		}
		if y := c.normalized(p[0], root); y.Present() {
			return y
		}
	}
	return array{}
}

// findGELU finds the product of x, 0.5 and 1 + erf(x / sqrt(2)), or of its approximation by tanh, in any grouping.
func findGELU(c *call) array {
	for _, outer := range orders(c.all()) {
		inner := c.from(outer[0], "Mul", 2)
		if inner == nil {
			continue
		}
		factors := []array{inner[0], inner[1], outer[1]}
		for i, factor := range factors {
			x, approximate := c.normalDistribution(factor)
			for _, p := range orders(slices.Delete(slices.Clone(factors), i, i+1)) {
				if x.Present() && p[0] == x && c.near(p[1], 0.5, x) {
					return x.GELU(approximate)
				}
			}
		}
	}
	return array{}
}

// normalDistribution returns x, if y is 1 + erf(x / sqrt(2)) or 1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)).
func (im *importer) normalDistribution(y array) (x array, approximate bool) {
	// The shape of the graph is tested first, since a weight whose value is read can no longer be replaced.
	isOdd := func(x array) bool { return im.operand(x, "Erf").Present() || im.operand(x, "Tanh").Present() }
	if !slices.ContainsFunc(im.from(y, "Add", 2), isOdd) {
		return array{}, false
	}
	odd := im.beside(y, "Add", 1)
	if argument := im.operand(odd, "Erf"); argument.Present() {
		if p := im.from(argument, "Div", 2); p != nil && im.near(p[1], math.Sqrt2, p[0]) {
			return p[0], false
		}
		return im.beside(argument, "Mul", 1/math.Sqrt2), false
	}
	for _, p := range orders(im.from(im.beside(im.operand(odd, "Tanh"), "Mul", math.Sqrt2/math.SqrtPi), "Add", 2)) {
		if im.isCube(im.beside(p[1], "Mul", 0.044715), p[0]) {
			return p[0], true
		}
	}
	return array{}, false
}

func (im *importer) isCube(y, x array) bool {
	if p := im.from(y, "Pow", 2); p != nil {
		return p[0] == x && im.near(p[1], 3, x)
	}
	return slices.ContainsFunc(orders(im.from(y, "Mul", 2)), func(p []array) bool {
		return p[0] == x && im.squared(p[1]) == x
	})
}

// findAttention finds softmax(query key * scale + mask) value. PyTorch scales both factors
// instead, and replaces the NaNs of a query that sees nothing by zeros, as the layer does.
func findAttention(c *call) array {
	weights, values := c.in(0), c.in(1)
	guarded := false
	if p := c.from(weights, "Where", 3); p != nil && c.operand(p[0], "IsNaN") == p[2] && c.near(p[1], 0, p[2]) {
		weights, guarded = p[2], true
	}
	softmax := c.producers[weights.Value]
	if !softmax.is("Softmax") || weights.Rank() < 3 || values.Rank() != weights.Rank() {
		return array{}
	}
	if axis := softmax.int("axis", either(softmax.version < 13, 1, -1)); weights.Axis(axis) != weights.Rank()-1 {
		return array{}
	}
	for _, p := range append([][]array{{softmax.in(0), {}}}, orders(c.from(softmax.in(0), "Add", 2))...) {
		product, scale := c.unscaled(p[0], weights.Like(1).Wide())
		factors := c.from(product, "MatMul", 2)
		if factors == nil || !slices.Equal(c.dims(product), c.dims(weights)) {
			continue
		}
		a := lower.Attention{Value: values, Mask: c.booleanMask(p[1])}
		a.Query, scale = c.unscaled(factors[0], scale)
		a.Key, a.Scale = c.unscaled(factors[1], scale)
		batch := func(x array) []term { return c.dims(x)[:max(x.Rank()-2, 0)] }
		broadcasts := func(x array) bool { return !slices.Equal(batch(x), batch(weights)) }
		if slices.ContainsFunc([]array{a.Query, a.Key, a.Value}, broadcasts) {
			continue
		}
		a.Key = a.Key.Swap(-1, -2)
		a.Mask = c.stretchDynamic(a.Mask, c.dims(weights))
		a.Unguarded = !guarded
		return a.Emit()
	}
	return array{}
}

// unscaled returns y and scale times n, if x is y times, or over, one number n. Otherwise it returns its arguments.
func (im *importer) unscaled(x, scale array) (array, array) {
	isFactor := func(p []array) bool { return p[1].IsStatic() && p[1].Len() == 1 && p[1].Rank() <= p[0].Rank() }
	if p := im.from(x, "Div", 2); p != nil && isFactor(p) {
		return p[0], scale.Div(scale.Like(p[1].Reshape()))
	}
	for _, p := range orders(im.from(x, "Mul", 2)) {
		if isFactor(p) {
			return p[0], scale.Mul(scale.Like(p[1].Reshape()))
		}
	}
	return x, scale
}

// booleanMask returns the condition of where(condition, 0, -inf), and any other mask as it is.
func (im *importer) booleanMask(mask array) array {
	if p := im.from(mask, "Where", 3); p != nil && im.near(p[1], 0, p[0]) && p[2].Rank() <= p[0].Rank() {
		if hidden, _ := im.uniform(p[2]); hidden == -inf {
			return p[0]
		}
	}
	return mask
}
