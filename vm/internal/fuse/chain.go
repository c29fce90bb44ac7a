package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// Attention is a product, a program over its rows, and a product that contracts them.
// The rows are independent, so a block of them can go through all three, and the
// scores, which grow with the square of the length, are never stored whole.
const (
	// minChained is the size of scores, in elements, below which they stay in cache anyway.
	minChained = 1 << 15
	// A block has about blockElements scores, but enough rows to pay for packing the keys and values.
	blockElements = 1 << 15
	minBlockRows  = 96
	// maxRowLength keeps a block within a thread's scratch memory.
	maxRowLength = 1 << 15
	minBlocks    = 4
)

func chainAttention(s *Schedule) {
	writer, readers := map[*ir.Value]*Step{}, map[*ir.Value]int{}
	s.each(func(s *Schedule) {
		for _, p := range s.Results {
			readers[p.Value]++
		}
		for _, step := range s.Steps {
			for _, p := range step.Reads {
				readers[p.Value]++
			}
		}
	})
	s.each(func(s *Schedule) {
		clear(writer)
		taken := map[*Step]bool{}
		for _, last := range s.Steps {
			if c := findChain(last, writer); c != nil && c.divide() {
				taken[c.stages[0].Step], taken[c.stages[1].Step] = true, true
			} else if last.Kind == Fused && len(last.Writes) == 1 && last.Updates == 0 && readers[last.Writes[0].Value] == 1 {
				writer[last.Writes[0].Value] = last
			} else if last.Updates > 0 {
				delete(writer, last.Writes[0].Value)
			}
		}
		s.Steps = slices.DeleteFunc(s.Steps, func(step *Step) bool { return taken[step] })
	})
}

func (s *Schedule) each(visit func(*Schedule)) {
	visit(s)
	for _, step := range s.Steps {
		for _, r := range step.Regions {
			r.each(visit)
		}
	}
}

// A chain is three steps whose work divides along the leading axes of shape.
type chain struct {
	shape  []int
	stages [3]stage
	// passed holds the scores before and after the middle step.
	passed [2]*ir.Value

	reads []Place
	// block is the shape of the block being described, start its first row, and ok whether it can be.
	block []int
	start int
	ok    bool
}

type stage struct {
	*Step
	// axes gives, for each leading axis of the chain, the axis of the step's result.
	axes []int
}

// findChain looks back from last for the other two steps, among those whose one result has one reader.
func findChain(last *Step, writer map[*ir.Value]*Step) *chain {
	second := dotOf(last)
	if second == nil {
		return nil
	}
	for side, view := range []kernel.View{second.Lhs, second.Rhs} {
		weights := last.Reads[view.Buffer].Value
		middle := writer[weights]
		if middle == nil {
			continue
		}
		rows, isProgram := middle.Spec.(*kernel.Program)
		if !isProgram || rows.RowAxes != 1 || len(rows.Shape) < 2 || weights.Len() != ir.Product(rows.Shape) {
			continue
		}
		leading := len(rows.Shape) - 1
		operand := matchingAxes(second.Instr.Args[side].Shape, rows.Shape)
		for _, read := range middle.Reads {
			first := writer[read.Value]
			if operand == nil || dotOf(first) == nil || read.Value.Len() != weights.Len() {
				continue
			}
			scores := matchingAxes(first.Instr.Results[0].Shape, rows.Shape)
			axes := ir.Pick(resultAxes(second.Instr, side), operand[:leading])
			if scores != nil && !slices.Contains(axes, -1) {
				return &chain{
					shape: rows.Shape, passed: [2]*ir.Value{read.Value, weights},
					stages: [3]stage{{first, scores[:leading]}, {middle, ir.Axes(leading)}, {last, axes}},
				}
			}
		}
	}
	return nil
}

func dotOf(s *Step) *kernel.Product {
	if s != nil {
		if p, ok := s.Spec.(*kernel.Product); ok && p.Instr.Op == ir.OpDot {
			return p
		}
	}
	return nil
}

// matchingAxes returns the axes of shape that are not of size 1, if their sizes are those wanted.
func matchingAxes(shape, wanted []int) []int {
	axes := ir.WideAxes(shape)
	if !slices.Equal(ir.Pick(shape, axes), wanted) {
		return nil
	}
	return axes
}

// resultAxes gives the axis of a dot's result for each axis of one operand, or -1 if it is contracted.
func resultAxes(in *ir.Instr, side int) []int {
	a := in.Attrs.(*ir.Dot)
	batch, contracted, next := a.LhsBatch, a.LhsContract, len(a.LhsBatch)
	if side == 1 {
		batch, contracted, next = a.RhsBatch, a.RhsContract, in.Args[0].Rank()-len(a.LhsContract)
	}
	axes := make([]int, in.Args[side].Rank())
	for axis := range axes {
		if axes[axis] = slices.Index(batch, axis); axes[axis] < 0 && !slices.Contains(contracted, axis) {
			axes[axis] = next
			next++
		}
	}
	return axes
}

// divide makes the last step do all three, and reports whether that was possible and worthwhile.
func (c *chain) divide() bool {
	rowAxis := len(c.shape) - 2
	rows, length := c.shape[rowAxis], c.shape[rowAxis+1]
	blockRows := kernel.CeilDiv(rows, max(rows/max(blockElements/length, minBlockRows), 1))
	if ir.Product(c.shape) < minChained || length > maxRowLength || ir.Product(c.shape[:rowAxis])*(rows/blockRows) < minBlocks {
		return false
	}
	spec := &kernel.Chain{}
	for _, v := range c.passed {
		spec.Temporaries = append(spec.Temporaries, blockRows*length*v.DType.Size())
	}
	c.ok = true
	for c.start < rows {
		blockRows = min(blockRows, rows-c.start)
		grid := kernel.Grid{Shape: append(slices.Clone(c.shape[:rowAxis]), (rows-c.start)/blockRows)}
		c.block = append(slices.Repeat([]int{1}, rowAxis), blockRows)
		for _, s := range c.stages {
			grid.Stages = append(grid.Stages, c.cut(s))
		}
		spec.Grids = append(spec.Grids, grid)
		c.start += grid.Shape[rowAxis] * blockRows
	}
	if c.ok {
		last := c.stages[2].Step
		original := *last
		last.Spec, last.Reads, last.Chained = spec, c.reads, []*Step{c.stages[0].Step, c.stages[1].Step, &original}
	}
	return c.ok
}
