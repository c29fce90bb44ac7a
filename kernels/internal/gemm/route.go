package gemm

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

// The choices in this file move no bit. Costs are in cycles of a nominal CPU, with vectors of micro.GroupBytes.

const (
	// fewVectors is the most rows or columns that count as a few vectors, rather than a matrix.
	fewVectors = 4
	// heavyBytes is the size from which a constant must not be resident in two forms.
	heavyBytes = 32 << 10
)

// oriented returns the contraction with the better operand as B. Heavy weights are B
// whatever the other sizes, so that one packed form serves them all.
func (c Contraction) oriented() Contraction {
	straight := c.regrouped()
	if c.fusedComplex || straight.hasHeavyB() { // the former has an order of its own for each operand
		return straight
	}
	if turned := c.transposed().regrouped(); turned.hasHeavyB() || turned.cost() < straight.cost() {
		return turned
	}
	return straight
}

func (c *Contraction) hasHeavyB() bool {
	return c.packsOnce() && count(c.Batch)*count(c.Cols)*count(c.Depth) >= heavyBytes/c.Rhs.DType.Size()
}

// routines returns the routines to multiply with.
func (c *Contraction) routines(isa kernel.ISA) *micro.Set {
	switch {
	case c.fusedComplex:
		return micro.FusedComplex(isa, c.Sum)
	case c.Lhs.DType == c.Rhs.DType:
		return micro.Lookup(isa, c.Lhs.DType, c.Sum)
	case c.Lhs.DType.Size() == 1 && c.Rhs.DType.Size() == 1:
		return micro.Lookup(isa, tensor.I16, c.Sum) // which holds both
	}
	return micro.Lookup(isa, c.Sum, c.Sum)
}

// packsOnce reports whether Rhs is a constant that is not much larger when packed,
// as it would be if it were broadcast, or if long columns were too few to fill a vector.
func (c *Contraction) packsOnce() bool {
	const longestPadded = 1 << 16
	repeats := func(a Axis) bool { return a.Size > 1 && a.Rhs == 0 }
	if !c.Rhs.Constant || slices.ContainsFunc(c.Cols, repeats) || slices.ContainsFunc(c.Depth, repeats) {
		return false
	}
	return count(c.Cols) > fewVectors || count(c.Batch)*count(c.Depth) <= longestPadded
}

// liesAlongDepth reports whether each column of Rhs is adjacent elements, which so few rows meet that packing would not pay.
func (c *Contraction) liesAlongDepth() bool {
	const mostRows, widestVector = 8, 16
	return c.Sum.IsFloat() && count(c.Rows) <= mostRows && count(c.Depth) >= widestVector && inRhs(c.Depth).adjacent() && inRhs(c.Cols).even()
}

// elements counts those of the operands and the result of one product of the batch.
func (c *Contraction) elements() int {
	rows, cols := count(c.Rows), count(c.Cols)
	return rows*cols + (rows+cols)*count(c.Depth)
}

// isTiny reports whether there are many products, each of which takes longer to start than to transpose.
func (c *Contraction) isTiny() bool {
	const manyProducts, fewElements = 16, 256
	return !c.fusedComplex && count(c.Batch) >= manyProducts && count(c.Depth) < fewElements && c.elements() <= fewElements
}

// cost estimates the time of the contraction with Lhs as A.
func (c *Contraction) cost() float64 {
	lanes, cycles := micro.GroupBytes/c.Sum.Size(), float64(productCycles)
	rows, cols, depth := float64(count(c.Rows)), float64(count(c.Cols)), float64(count(c.Depth))
	cycles += rows * depth * readCost(c.Lhs.DType != c.Sum, inLhs(c.Depth), inLhs(c.Rows), lanes)
	// A step is bound by its multiplies, by its loads, or by the latency of one chain.
	const fewestVectors, latency = 1.4, 4
	vectors := float64(kernel.CeilDiv(count(c.Cols), lanes))
	if packed := c.packsOnce(); !packed && c.liesAlongDepth() {
		const perSquare = 4 // for each of its rows
		cycles += depth * vectors * (perSquare*math.Ceil(rows/fewVectors) + rows/2)
	} else {
		cycles += depth * max(rows*max(vectors, fewestVectors)/2, vectors, latency)
		if !packed {
			cycles += cols * depth * readCost(c.Rhs.DType != c.Sum, inRhs(c.Cols), inRhs(c.Depth), lanes)
		}
	}
	inOutput := func(axes []Axis) walk {
		return walkOf(c.Epilogue.Shape, c.Epilogue.Outputs[0].View.Strides, inResult(axes))
	}
	cycles += 2 * rows * cols * readCost(false, inOutput(c.Cols), inOutput(c.Rows), lanes)
	if c.Lhs.Constant && !c.Rhs.Constant {
		cycles *= 1.1 // weights are better as B, where they are prefetched and their biases are vectors
	}
	return cycles * float64(count(c.Batch))
}

// readCost estimates what it adds per element to bring a matrix into runs along one of its walks.
func readCost(converted bool, along, across walk, lanes int) float64 {
	cost := 0.0
	switch {
	case along.last().stride == 1 && along.even():
	case along.last().stride == 1:
		cost = 1 / float64(along.last().size)
	case across.last().stride == 1 && min(across.last().size, along.last().size) >= lanes:
		cost = 1
	default:
		cost = 3
	}
	if converted {
		cost += 2 / float64(lanes)
	}
	return cost
}
