package gemm

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

// The choices in this file can move bits, so they are made for a nominal CPU,
// with vectors of micro.GroupBytes. Costs are in its cycles.

const (
	// fewVectors is the most rows for which inner products beat packing.
	fewVectors = 4
	// innerDepth is the least depth at which they do, and longestCopy the most at which an operand may be copied.
	innerDepth  = 16
	longestCopy = 1 << 16
	// streamedBytes is the size from which a constant is read in place by inner products.
	streamedBytes = 256 << 10
)

// routines returns the routines to multiply with. Only a small complex product
// rounds as complex multiplication does, since that takes many times longer.
func (c *Contraction) routines(isa kernel.ISA) *micro.Set {
	const fewProducts = 1 << 15
	if rows := count(c.Rows); c.Sum.IsComplex() && rows > fewVectors && rows*count(c.Cols) > fewProducts/count(c.Depth) {
		return micro.FusedComplex(isa, c.Sum)
	}
	return micro.Lookup(isa, c.Lhs.DType, c.Sum)
}

// packsOnce reports whether Rhs is a constant that is not much larger when packed,
// as it would be if it were broadcast, or if long columns were too few to fill a vector.
func (c *Contraction) packsOnce() bool {
	stored, batches, cols, depth := c.Rhs.Constant, count(c.Batch), count(c.Cols), count(c.Depth)
	return stored != nil && batches*cols <= stored.Len()/c.Rhs.DType.Size()/depth && (cols > fewVectors || batches*depth <= longestCopy)
}

// hasInnerProducts reports whether there are few rows, and the depth of Rhs has long runs.
func (c *Contraction) hasInnerProducts() bool {
	run := inRhs(c.Depth).last()
	return c.Sum.IsFloat() && c.Rhs.DType == c.Sum && count(c.Rows) <= fewVectors && run.stride == 1 && run.size >= innerDepth
}

// byInnerProducts reports whether the columns of Rhs are best taken as vectors along the depth.
func (c *Contraction) byInnerProducts() bool {
	rows, cols, depth := count(c.Rows), count(c.Cols), count(c.Depth)
	switch {
	case !c.hasInnerProducts() || !inRhs(c.Cols).even():
		return false
	case depth > longestCopy && (c.Lhs.DType != c.Sum || !inLhs(c.Depth).adjacent() || !inRhs(c.Depth).even()):
		return false
	case c.packsOnce() && cols > fewVectors:
		return rows == 1 && depth >= 8*innerDepth && cols*depth >= streamedBytes/c.Sum.Size()
	}
	return true
}

// partDepth returns the length of the parts that are summed apart. A product is
// split if it is so deep, and its result so small, that threads could not share it otherwise.
func (c *Contraction) partDepth() int {
	const mostParts, shortestPart, fewSums, unit = 16, 2048, 1 << 15, 64
	depth, sums := count(c.Depth), count(c.Batch)*count(c.Rows)*count(c.Cols)
	parts := min(depth/shortestPart, mostParts)
	if sums > min(fewSums, 2*depth) || parts < 2 || c.packsOnce() || c.byInnerProducts() && !inRhs(c.Depth).even() {
		return depth
	}
	return RoundUp(kernel.CeilDiv(depth, parts), unit)
}

// elements counts those of the operands and the result of one product of the batch.
func (c *Contraction) elements() int {
	rows, cols := count(c.Rows), count(c.Cols)
	return rows*cols + (rows+cols)*count(c.Depth)
}

// isTiny reports whether there are many products, each of which takes longer to start than to transpose.
func (c *Contraction) isTiny() bool {
	const manyProducts, fewElements = 16, 256
	return count(c.Batch) >= manyProducts && count(c.Depth) < fewElements && c.elements() <= fewElements
}

// cost estimates the time of the contraction with Lhs as A.
func (c *Contraction) cost() float64 {
	lanes, cycles := micro.GroupBytes/c.Sum.Size(), float64(productCycles)
	// The conversion forbids fusing, which could tip a choice on one architecture only.
	spend := func(times, each float64) { cycles += float64(times * each) }
	rows, cols, depth := float64(count(c.Rows)), float64(count(c.Cols)), float64(count(c.Depth))
	spend(rows*depth, readCost(c.Lhs.DType != c.Sum, inLhs(c.Depth), inLhs(c.Rows), lanes))
	if c.byInnerProducts() {
		const perTotal = 6
		run := inRhs(c.Depth).last().size
		spend(rows*cols, float64(count(c.Depth)/run*kernel.CeilDiv(run, lanes)+perTotal))
	} else {
		// A step is bound by its multiplies, by its loads, or by the latency of one chain.
		const fewestVectors, latency = 1.4, 4
		vectors := float64(kernel.CeilDiv(count(c.Cols), lanes))
		spend(depth, max(rows*max(vectors, fewestVectors)/2, vectors, latency))
		if !c.packsOnce() {
			spend(cols*depth, readCost(c.Rhs.DType != c.Sum, inRhs(c.Cols), inRhs(c.Depth), lanes))
		}
	}
	inOutput := func(axes []Axis) walk {
		return walkOf(c.Epilogue.Shape, c.Epilogue.Outputs[0].View.Strides, inResult(axes))
	}
	spend(2*rows*cols, readCost(false, inOutput(c.Cols), inOutput(c.Rows), lanes))
	if c.Lhs.Constant != nil && c.Rhs.Constant == nil {
		spend(cycles, 0.1) // weights are better as B, where they are prefetched and their biases are vectors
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
