package onnx

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func (im *importer) number(n int) term { return im.sym.Int(int64(n)) }

func (im *importer) dims(x array) []term { return im.sym.Dims(x.Value) }

func (im *importer) dim(x array, axis int) term { return im.dims(x)[x.Axis(axis)] }

func (im *importer) reshape(x array, sizes ...term) array {
	if slices.Equal(sizes, im.dims(x)) {
		return x
	}
	return x.Reshape(symbolic.Sizes(sizes)...)
}

// full returns a tensor of the shape, filled with a scalar.
func (im *importer) full(element array, sizes ...term) array {
	return element.Expand(symbolic.Sizes(sizes)...)
}

// iota returns 0, 1, ..., n-1.
func (im *importer) iota(dtype tensor.DType, n term) array {
	return im.Array(im.Iota(dtype, []ir.Size{n.Size()}, 0))
}

// elements returns the terms of a short list, such as a shape.
func (im *importer) elements(x array) []term {
	if !x.IsStatic() {
		im.failUnknown("the length of a list of sizes, which is a rank,", im.dims(x)...)
	}
	im.Need(symbolic.Small(x.Value), "expected a list of at most %d numbers, found %s", symbolic.MaxElements, x.Type)
	return slices.Clone(im.sym.Elements(x.Value))
}

// integers is elements in i64.
func (im *importer) integers(x array) []term {
	im.Need(x.DType.IsInteger(), "expected integers, found %s", x.Type)
	return each(im.elements(x), func(t term) term { return t.To(tensor.I64) })
}

// integer returns the one element of x in i64.
func (im *importer) integer(x array) term { return im.elements(x.Reshape())[0].To(tensor.I64) }

// uniform returns the number that x, a constant of one element, holds.
func (im *importer) uniform(x array) (n float64, known bool) {
	if !x.Present() || !symbolic.Small(x.Value) || x.Len() != 1 || im.sources[x.Value] == fromData {
		return 0, false
	}
	return im.sym.Elements(x.Value)[0].Float()
}

// filledWith reports whether x is a constant whose elements all equal n.
func (im *importer) filledWith(x array, n float64) bool {
	if !x.Is(ir.OpConstant) || x.DType.IsComplex() {
		found, known := im.uniform(x)
		return known && found == n
	}
	blob := x.Def.Literal()
	data, err := blob.Peek()
	for i := 0; err == nil && i < x.Len(); i++ {
		if scalar.Float(x.DType, scalar.Get(x.DType, data, i)) != n {
			return false
		}
	}
	_, err = blob.Bytes() // the code will rely on the value, so the weight must not be replaced
	return err == nil
}

// sizeList returns integers that older opsets have in an attribute, and newer ones in an input. It is nil for neither.
func (c *call) sizeList(attribute string, input int) []term {
	if c.given(input) {
		return c.integers(c.in(input))
	}
	if !c.has(attribute) {
		return nil
	}
	return each(c.int64s(attribute), c.sym.Int)
}

// axisList is sizeList for axes, which must be known now.
func (c *call) axisList(attribute string, input int) []int {
	return c.known("the axes", c.sizeList(attribute, input))
}

// axisInput returns an input that holds one axis.
func (c *call) axisInput(i int) int { return c.known("the axis", []term{c.integer(c.in(i))})[0] }

func (c *call) known(what string, terms []term) []int {
	return each(terms, func(t term) int {
		n, known := t.Int()
		if !known {
			c.failUnknown(what, terms...)
		}
		return c.small(what, n)
	})
}

// staticDim returns a size that must be known now, such as the number of channels of a kernel.
func (c *call) staticDim(x array, axis int) int {
	size := x.Shape[x.Axis(axis)]
	if size == ir.Dynamic {
		c.failUnknown(fmt.Sprintf("the size of axis %d of %s", axis, x.Type), c.dim(x, axis))
	}
	return size
}

// check traps unless a condition on sizes holds, or refuses the model if it cannot hold.
func (im *importer) check(condition term, message string, values ...term) {
	if condition.Is(1) {
		return
	}
	im.Assert(condition.Scalar().Value, message, each(values, func(t term) *ir.Value { return t.Scalar().Value })...)
}

// wrapped traps unless the positions lie in [-n, n), and returns them counted from the front.
func (im *importer) wrapped(positions array, n term) array {
	im.Need(positions.DType.IsInteger(), "expected integer indices, found %s", positions.Type)
	const few = 64
	if im.sources[positions.Value] == fromData || !symbolic.Small(positions.Value) || positions.Len() > few {
		return positions.Wrapped(n.Size())
	}
	terms := im.integers(positions)
	for i, t := range terms {
		if !t.Lt(n).Is(1) || !t.Add(n).Lt(0).Is(0) {
			return positions.Wrapped(n.Size())
		}
		terms[i] = t.Lt(0).Where(t.Add(n), t)
	}
	return im.sym.Tensor(positions.With(tensor.I64), terms)
}

// repeat is lower.Repeat for a body that may emit terms.
func (im *importer) repeat(n ir.Size, initial []array, body func(i array, state []array) []array) []array {
	final := lower.Repeat(im.Builder, n, initial, func(i array, state []array) (next []array) {
		im.keepDims(state, initial)
		im.sym.InRegion(func() { next = body(i, state) })
		return next
	})
	im.keepDims(final, initial)
	return final
}

// keepDims records that the arrays have the shapes of the originals.
func (im *importer) keepDims(arrays, originals []array) {
	for i, x := range arrays {
		im.sym.Assume(x.Value, im.dims(originals[i]))
	}
}
