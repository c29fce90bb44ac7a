package gemm

import "github.com/amber/amber/internal/format/ir"

// The choices in this file move bits. They look at the depth and at static sizes
// alone: never at strides, constants, the CPU, or a size that the batch may change.

const (
	// unknownSize stands for a size that the program does not fix.
	unknownSize = 256
	// partDepth is the length of the parts of a deep product that are summed apart.
	partDepth = 2048
)

// An order says how the terms of each sum are added.
type order struct {
	// inParts is set if the result is so small that threads could not share a deep product otherwise.
	inParts bool
	// fusedComplex is set unless a complex product is small enough to round as
	// complex multiplication does, which takes many times longer.
	fusedComplex bool
}

func (c *Contraction) chooseOrder() order {
	const fewSums, fewProducts = 1 << 13, 1 << 15
	batches, rows, cols := c.nominal(c.Batch), c.nominal(c.Rows), c.nominal(c.Cols)
	depth := count(c.Depth)
	return order{
		inParts:      depth > partDepth && batches*rows*cols <= fewSums,
		fusedComplex: c.Sum.IsComplex() && rows > fewVectors && rows*cols*float64(depth) > fewProducts,
	}
}

// isInner reports whether a product of floats has so few sums that vectors must run along its depth.
func (c *Contraction) isInner() bool {
	const shortestDepth = 32
	rows, anyRows := c.static(c.Rows)
	cols, anyCols := c.static(c.Cols)
	mayBeWide := anyRows > 0 && anyCols > 0
	return c.Sum.IsFloat() && count(c.Depth) >= shortestDepth && rows*cols <= fewVectors && !mayBeWide
}

// static multiplies the sizes that the program fixes, and counts those that it does not.
func (c *Contraction) static(axes []Axis) (product float64, unknown int) {
	product = 1
	for _, a := range axes {
		if size := c.StaticShape[a.Result]; size == ir.Dynamic {
			unknown++
		} else {
			product *= float64(size)
		}
	}
	return product, unknown
}

func (c *Contraction) nominal(axes []Axis) float64 {
	product, unknown := c.static(axes)
	for range unknown {
		product *= unknownSize
	}
	return product
}
