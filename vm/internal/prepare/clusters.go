package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// maxUnrolledElements is the size of the largest tensor that may be taken apart into cells.
const maxUnrolledElements = 64

// A cluster is the instructions in loops that pass small tensors to one another. Since moving a tensor between
// cells and memory takes time, they all go one way: as kernels, as scalars or as strips, whichever is quickest.
type cluster struct {
	merged *cluster
	// Each cost counts the machine's instructions, or the time that as many would take.
	kernels, scalars, strips int
}

func (c *cluster) root() *cluster {
	for c.merged != nil {
		if c.merged.merged != nil {
			c.merged = c.merged.merged
		}
		c = c.merged
	}
	return c
}

func (c *cluster) join(other *cluster) {
	if c, other = c.root(), other.root(); c != other {
		other.merged = c
		c.kernels += other.kernels
		c.scalars += other.scalars
		c.strips += other.strips
	}
}

// width returns how many elements go in each cell, or 0 to leave the tensors to kernels.
func (c *cluster) width() int {
	const firstKernel = 40
	switch c = c.root(); {
	case c.kernels == 0 || c.kernels+firstKernel < min(c.scalars, c.strips):
		return 0
	case c.scalars <= c.strips:
		return 1
	}
	return cell.Lanes
}

// clusters gives that of each result of an instruction that could be unrolled, and of each loop state and branch result.
type clusters map[*ir.Value]*cluster

func (cs clusters) width(v *ir.Value) int {
	if cs[v] == nil {
		return 0
	}
	return cs[v].width()
}

func isSmall(v *ir.Value) bool {
	return v.IsStatic() && 0 < v.Len() && v.Len() <= maxUnrolledElements && 0 < v.DType.Size() && v.DType.Size() <= 8
}

func hasSeveral(v *ir.Value) bool { return v.Len() > 1 }

func (b *builder) findClusters(cs clusters, r *ir.Region, inLoop bool) {
	isLocal := map[*ir.Value]bool{}
	for _, in := range r.Body {
		b.Poll()
		if inLoop && len(in.Results) > 0 {
			isLocal[in.Results[0]] = true
		}
		switch {
		case isControl(in):
			b.findInControl(cs, in, inLoop || in.Op == ir.OpWhile)
		case inLoop && b.canUnroll(in):
			c := costsOf(in)
			for _, v := range in.Results {
				cs[v] = c
			}
			for _, arg := range in.Args {
				cs.link(c, arg)
				if cs[arg] == nil && isLocal[arg] && hasSeveral(arg) && !b.constant[arg] { // it must be loaded
					c.root().scalars += arg.Len()
					c.root().strips += kernel.CeilDiv(arg.Len(), cell.Lanes)
				}
			}
		}
	}
}

// link joins c with the cluster that makes a tensor. Scalars are in cells in any case.
func (cs clusters) link(c *cluster, v *ir.Value) {
	if c != nil && cs[v] != nil && hasSeveral(v) {
		c.join(cs[v])
	}
}

func (b *builder) findInControl(cs clusters, in *ir.Instr, inLoop bool) {
	yielding := in.Regions
	if in.Op == ir.OpWhile {
		yielding = in.Regions[1:]
	}
	for i, v := range in.Results {
		// What a kernel or an indexed store makes is best left in memory.
		staysInMemory := func(r *ir.Region) bool {
			def := r.Results[i].Def
			return def != nil && !isControl(def) && !b.constant[r.Results[i]] && !b.canUnroll(def)
		}
		if !inLoop || !isSmall(v) || !hasSeveral(v) || slices.ContainsFunc(yielding, staysInMemory) {
			continue
		}
		cs[v] = &cluster{}
		if in.Op == ir.OpWhile {
			cs[in.Regions[0].Params[i]], cs[in.Regions[1].Params[i]] = cs[v], cs[v]
			cs.link(cs[v], in.Args[i])
		}
	}
	for _, r := range in.Regions {
		b.findClusters(cs, r, inLoop)
	}
	for _, r := range yielding {
		for i, v := range r.Results {
			cs.link(cs[in.Results[i]], v)
		}
	}
}

func (b *builder) canUnroll(in *ir.Instr) bool {
	values := slices.Concat(in.Args, in.Results)
	isLarge := func(v *ir.Value) bool { return !isSmall(v) }
	isOnSmallTensors := !slices.ContainsFunc(values, isLarge) && slices.ContainsFunc(values, hasSeveral)
	if len(in.Results) == 0 || b.constant[in.Results[0]] || !isOnSmallTensors {
		return false
	}
	if hasSymbols(in) { // such as a slice whose size is known, but not its start
		return false
	}
	// Kernels sum narrow floats in f32.
	isNarrow := func(v *ir.Value) bool { return v.DType.IsFloat() && v.DType.Size() < 4 }
	switch result := in.Results[0]; in.Op {
	case ir.OpReduce:
		return isPointwise(in.Regions[0]) && !isOpen(in.Regions[0]) && !slices.ContainsFunc(values, isNarrow)
	case ir.OpDot:
		isOneType := in.Args[0].DType == result.DType && in.Args[1].DType == result.DType
		return isOneType && result.DType.Size() >= 4
	}
	moved, isMove := movedOperands(in)
	for i, arg := range in.Args {
		if isIndex := !slices.Contains(moved, i); isMove && isIndex && (!b.constant[arg] || b.KeepConstants) {
			return false
		}
	}
	return isMove || in.Op.Has(ir.Pointwise) && in.Op.Info().Effect == ir.Pure
}

// movedOperands lists the operands whose elements are those of the result, for an op that only moves elements.
// The others are indices.
func movedOperands(in *ir.Instr) (operands []int, isMove bool) {
	switch {
	case in.Op.Has(ir.ViewCopy), in.Op == ir.OpConcat, in.Op == ir.OpPad:
		return ir.Axes(len(in.Args)), true
	case in.Op == ir.OpDynamicSlice, in.Op == ir.OpGather:
		return []int{0}, true
	case in.Op == ir.OpDynamicUpdateSlice:
		return []int{0, 1}, true
	case in.Op == ir.OpScatter && replaces(in.Regions[0]):
		return []int{0, 2}, true
	}
	return nil, false
}

// pointwiseCost returns the time that an instruction on cells takes, in those of an addition.
func pointwiseCost(in *ir.Instr) int {
	switch {
	case in.Op == ir.OpConstant:
		return 0
	case in.Op == ir.OpDiv, in.Op == ir.OpRem, in.Op == ir.OpSqrt, in.Op == ir.OpRsqrt:
		return 3
	case ir.OpCbrt <= in.Op && in.Op <= ir.OpErf, in.Op == ir.OpPow, in.Op == ir.OpAtan2:
		return 10
	}
	return 1
}

func costsOf(in *ir.Instr) *cluster {
	strips := func(elements int) int { return kernel.CeilDiv(elements, cell.Lanes) }
	n := in.Results[0].Len()
	switch {
	case in.Op.Has(ir.Pointwise):
		cost := pointwiseCost(in)
		return &cluster{kernels: 8 + n*cost/24, scalars: n * cost, strips: strips(n) * cost}
	case in.Op == ir.OpReduce:
		terms, steps := in.Args[0].Len(), len(in.Regions[0].Body)
		return &cluster{kernels: 100 + 20*steps, scalars: terms * steps, strips: (strips(terms)+2)*steps + 4}
	case in.Op == ir.OpDot:
		products := n * ir.Product(ir.Pick(in.Args[0].Shape, in.Attrs.(*ir.Dot).LhsContract))
		return &cluster{kernels: 130 + products/16, scalars: products, strips: 2*strips(products) + 4}
	case in.Op == ir.OpReshape:
		return &cluster{}
	case in.Op.Has(ir.ViewCopy), in.Op == ir.OpDynamicSlice:
		return &cluster{strips: strips(n) + 1}
	}
	return &cluster{kernels: 25 * len(in.Args), strips: 3 * strips(n)}
}
