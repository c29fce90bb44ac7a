package onnx

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// ONNX-ML's operators that prepare features, and the one that labels scores.
var featureOps = table{
	"ArrayFeatureExtractor": func(c *call) any {
		x := c.atLeast(0, 1).AtLeast(2)
		return x.Take(-1, c.in(1).Flat().Checked(x.Dim(-1)))
	},
	"Binarizer": func(c *call) any { return inexact(c.in(0)).Gt(c.float("threshold", 0)).To(c.in(0).DType) },
	"Scaler": func(c *call) any {
		x := inexact(c.in(0))
		if c.has("offset") {
			x = x.Sub(c.floatVector("offset", x.DType))
		}
		if c.has("scale") {
			x = x.Mul(c.floatVector("scale", x.DType))
		}
		return x.To(tensor.F32)
	},
	"Normalizer": func(c *call) any {
		x := c.ranked(0, 1, 2).To(tensor.F32)
		norms := x.Reduce(ir.OpMax, -1)
		switch c.choice("norm", "MAX", "L1", "L2") {
		case "L1":
			norms = x.Abs().Sum(-1)
		case "L2":
			norms = x.Square().Sum(-1).Sqrt()
		}
		return divideUnlessZero(x, norms.Across(x, -1))
	},
	"Imputer": func(c *call) any {
		x := c.in(0)
		if x.DType.IsInteger() {
			missing := single(c, "replaced_value_int64", c.int64s("replaced_value_int64"), 0)
			return x.Eq(missing).Where(lower.Vector(c.Builder, x.DType, c.int64s("imputed_value_int64s")), x)
		}
		missing := x.Like(c.float("replaced_value_float", 0))
		return equalOrBothNaN(x, missing).Where(c.floatVector("imputed_value_floats", x.DType), x)
	},
	"FeatureVectorizer": func(c *call) any {
		parts, widths := c.all(), c.perAxis("inputdimensions", len(c.inputs), 0)
		for i, x := range parts {
			parts[i] = c.padTo(x.AtLeast(2).Flatten(1, -1).To(tensor.F32), 1, c.number(widths[i]))
		}
		return lower.Concat(1, parts...)
	},
	"OneHotEncoder": func(c *call) any {
		c.Need(!c.has("cats_strings"), noStrings)
		matches := c.in(0).To(tensor.I64).Unsqueeze(-1).Eq(lower.Vector(c.Builder, tensor.I64, c.int64s("cats_int64s")))
		if !c.flagOn("zeros") {
			c.Assert(matches.Reduce(ir.OpOr, -1).ReduceAll(ir.OpAnd).Value, "a value is not among the categories")
		}
		return matches.To(tensor.F32)
	},
	"LabelEncoder": encodeLabels,
	"ZipMap": func(c *call) any {
		c.Warnf("ZipMap gives the plain tensor of probabilities, with a column for each class in order, and not a list of maps")
		return c.in(0)
	},
}

func (c *call) floatVector(name string, dtype tensor.DType) array {
	return lower.Vector(c.Builder, dtype, c.attribute(name).Floats)
}

func equalOrBothNaN(x, y array) array { return x.Eq(y).Or(x.IsNaN().And(y.IsNaN())) }

// labelList returns the keys or the values of a LabelEncoder, from whichever attribute has them.
func (c *call) labelList(prefix string) array {
	switch {
	case c.has(prefix + "_tensor"):
		return c.tensorAttribute(prefix + "_tensor").Flat()
	case c.has(prefix + "_floats"):
		return c.floatVector(prefix+"_floats", tensor.F32)
	}
	c.Need(c.has(prefix+"_int64s"), noStrings)
	return lower.Vector(c.Builder, tensor.I64, c.int64s(prefix+"_int64s"))
}

func encodeLabels(c *call) any {
	x, keys, values := c.in(0), c.labelList("keys"), c.labelList("values")
	c.Need(keys.Len() == values.Len(), "expected a value for each of %d keys, found %d", keys.Len(), values.Len())
	fallback := values.Like(single(c, "default_int64", c.int64s("default_int64"), -1))
	switch {
	case c.has("default_tensor"):
		fallback = c.tensorAttribute("default_tensor")
	case values.DType.IsFloat():
		fallback = values.Like(c.float("default_float", math.Copysign(0, -1)))
	}
	matches := equalOrBothNaN(x.Unsqueeze(-1), keys.To(x.DType))
	last := matches.Where(matches.Positions(-1), -1).Reduce(ir.OpMax, -1).Max(-1)
	return lower.Concat(0, fallback.Reshape(one), values).Take(0, last.Add(1))
}
