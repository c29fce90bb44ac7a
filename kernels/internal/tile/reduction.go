package tile

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// reducedExtent returns the side of a tile that reductions run over, unless it has one element.
func (c *compiler) reducedExtent() extent {
	if c.down {
		return perRow & c.varying
	}
	return perColumn & c.varying
}

// reduceTile reduces the operand of n within a tile, and leaves out the initial value.
func (c *compiler) reduceTile(n *node) *register {
	if r := c.dot(n); r != nil {
		return r
	}
	x := c.value(n.args[0])
	return c.reduce(n, c.expand(x, x.extent|c.reducedExtent()))
}

func (c *compiler) reduce(n *node, x *register) *register {
	if c.reducedExtent() == single {
		return x
	}
	f := newFolder(c.isa, n)
	if !c.down {
		return c.foldRows(n, f, x, x)
	}
	s := step{kind: foldColumns, extent: x.extent, folder: f}
	return c.emit(instr{step: s, dst: c.newSlot(x.extent&perColumn, x.size), args: arguments{x, c.newSlot(x.extent, x.size)}}, 2*n.cost())
}

func (c *compiler) foldRows(n *node, f *folder, x, y *register) *register {
	e, work := x.extent|y.extent, 1
	in := instr{step: step{kind: foldRows, extent: e, folder: f}, dst: c.newSlot(e&perRow, x.size), args: arguments{x, y}}
	if f.rows == nil || c.m.cols > blockLength {
		in.args[2] = c.newSlot(perColumn, x.size)
	}
	if f.rows == nil {
		work = 2 * n.cost()
	}
	return c.emit(in, work)
}

// total reduces whole rows.
func (c *compiler) total(n *node) *register {
	if initial := n.args[1]; !initial.isLiteral() || initial.bits != identity(n.op, n.dtype) {
		return c.apply(binaryLike(n, n.op), arguments{c.value(initial), c.reduceTile(n)})
	}
	return c.reduceTile(n)
}

// dot sums products without storing them. It returns nil unless n is such a sum.
func (c *compiler) dot(n *node) *register {
	product := n.args[0]
	sumsProducts := n.op == ir.OpAdd && n.dtype.IsFloat() && product.is(ir.OpMul)
	if !sumsProducts || product.uses > 1 || c.reducedExtent() != perColumn {
		return nil
	}
	x, y := c.value(product.args[0]), c.value(product.args[1])
	if x.extent&y.extent&perColumn == 0 {
		return nil
	}
	f := newFolder(c.isa, n)
	f.rows = simd.LookupReduction(c.isa, simd.OpDot, n.dtype)
	return c.foldRows(n, f, x, y)
}

// accumulate stores the reduction of each run of tiles. Going down, whole tiles
// are combined and folded once at the end; going across, each tile is reduced first.
func (c *compiler) accumulate(n *node, partials *view) {
	if c.runTiles == 1 {
		c.store(c.reduceTile(n), partials)
		return
	}
	var x *register
	e := c.varying
	if c.down {
		x = c.value(n.args[0])
	} else {
		x, e = c.reduceTile(n), e&perRow
	}
	total, op, bits := c.newSlot(e, x.size), binaryLike(n, n.op), identity(n.op, n.dtype)
	total.lasting = true
	loop, args := c.fit(op, e, arguments{total, x})
	c.emit(instr{step: step{loop: loop, extent: e}, dst: total, args: args}, n.cost())

	c.into = &c.begin
	c.copy(total, nil, c.constant(single, x.size, raw.Bytes(bits[:])), nil)
	if c.into = &c.end; c.down {
		total = c.reduce(n, total)
	}
	c.store(total, partials)
	c.into = &c.each
}

// identity returns the value that the op leaves others unchanged by.
func identity(op ir.Op, dtype tensor.DType) element {
	var re, im float64
	switch op {
	case ir.OpAnd:
		return element{scalar.FromInt(dtype, -1)}
	case ir.OpMul:
		re = 1
	case ir.OpMax:
		re, im = math.Inf(-1), math.Inf(-1)
	case ir.OpMin:
		re, im = math.Inf(1), math.Inf(1)
	default:
		re, im = math.Copysign(0, -1), math.Copysign(0, -1)
	}
	var bits element
	part := scalar.Part(dtype)
	scalar.Put(part, raw.Bytes(bits[:]), 0, scalar.FromFloat(part, re))
	if dtype.IsComplex() {
		scalar.Put(part, raw.Bytes(bits[:]), 1, scalar.FromFloat(part, im))
	}
	return bits
}
