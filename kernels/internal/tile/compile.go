package tile

import (
	"slices"
	"sync"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
)

// A register is where a value's tile lies: in a slot of scratch memory, among the literals, or in a port.
// Neighbouring columns are adjacent, as are neighbouring rows of a value that has no columns.
type register struct {
	operand
	extent extent
	size   int
	// invariant values are the same in every tile.
	invariant bool
	// A slot is scratch memory. Once pinned, it can no longer be moved to the port that it is stored to.
	slot, pinned bool
	// lasting slots live from one tile to the next.
	lasting bool
	// lastUse is the position of the last step that reads the register.
	lastUse int32
	// expanded holds copies that are repeated to fill greater extents.
	expanded [full + 1]*register
}

// arguments are the registers that a step reads, followed by nils.
type arguments [3]*register

func (a *arguments) list() []*register {
	if end := slices.Index(a[:], nil); end >= 0 {
		return a[:end]
	}
	return a[:]
}

// An instr is a step whose operands have no place yet.
type instr struct {
	step
	dst  *register
	args arguments
	// complete, if set, finishes the step once they have.
	complete func(*step)
}

// A compiler turns nodes into the steps of a machine.
type compiler struct {
	tiling
	isa kernel.ISA
	m   *machine
	// varying holds the sides on which a tile has more than one element.
	varying extent
	// hoists says to compute invariant values once.
	hoists bool
	// partial says that tiles may have any size up to the greatest.
	partial bool

	registers slab[register]

	once, begin, each, end []instr
	// into is the list being added to.
	into *[]instr
}

// compilers keeps the lists of those that have finished, which are most of what binding would allocate.
var compilers = sync.Pool{New: func() any { return new(compiler) }}

func newCompiler(isa kernel.ISA, t tiling, stores []store) *compiler {
	nodes := countUses(stores)
	for _, n := range nodes {
		n.value = nil
	}
	c := compilers.Get().(*compiler)
	c.tiling = t
	c.isa = isa
	c.m = &machine{rows: t.rows.extent(), cols: t.cols.extent(), work: 1, ports: make([]use, 0, 4)}
	if room := 2*len(nodes) + len(stores); cap(c.registers) < room {
		c.registers = make([]register, 0, room)
	}
	c.into = &c.each
	if c.m.rows > 1 {
		c.varying |= perRow
	}
	if c.m.cols > 1 {
		c.varying |= perColumn
	}
	return c
}

func (c *compiler) elements(e extent) int {
	return [...]int{single: 1, perRow: c.m.rows, perColumn: c.m.cols, full: c.m.rows * c.m.cols}[e]
}

// densePitch returns the pitch of a value that lies in one piece.
func (c *compiler) densePitch(e extent, size int) int {
	if e&perRow == 0 {
		return 0
	}
	return c.elements(e&perColumn) * size
}

func (c *compiler) newSlot(e extent, size int) *register {
	return c.registers.put(register{operand: operand{offset: -1, pitch: c.densePitch(e, size)}, extent: e, size: size, slot: true})
}

// emit adds a step that takes cost for each element, and returns its result.
func (c *compiler) emit(in instr, cost int) *register {
	// The last tile may be narrower, and so reduce to something else.
	keepable := in.dst.slot && !in.dst.lasting && in.kind != foldRows
	if c.hoists && keepable && !slices.ContainsFunc(in.args.list(), func(r *register) bool { return !r.invariant }) {
		in.dst.invariant, in.dst.lasting = true, true
		c.once = append(c.once, in)
		return in.dst
	}
	if *c.into = append(*c.into, in); c.into == &c.each {
		const perCall = 200
		c.m.work += cost*c.elements(in.extent)*in.dst.size/4 + perCall
	}
	return in.dst
}

func (c *compiler) value(n *node) *register {
	r := n.value
	if r != nil {
		return r
	}
	switch n.kind {
	case kernel.Load:
		r = c.load(n.view, n.dtype.Size())
	case kernel.Literal:
		r = c.constant(single, n.dtype.Size(), raw.Bytes(n.bits[:]))
	case kernel.Index:
		r = c.index(n.dtype, n.view, full)
	case kernel.Gather:
		r = c.gather(n)
	case kernel.Reduce:
		r = c.total(n)
	case kernel.Apply:
		if r = c.formula(n); r != nil {
			break
		}
		var args arguments
		for i, arg := range n.operands() {
			args[i] = c.value(arg)
		}
		if r = args[0]; n.op != ir.OpBitcast {
			r = c.apply(n.operation, args)
		}
	}
	n.value = r
	return r
}

// constant puts data among the literals.
func (c *compiler) constant(e extent, size int, data []byte) *register {
	first, each := len(c.m.literals), len(raw.Bytes([]element{{}}))
	c.m.literals = append(c.m.literals, make([]element, (len(data)+each-1)/each)...)
	copy(raw.Bytes(c.m.literals[first:]), data)
	at := operand{literalCursor * cursorSize, first * each, c.densePitch(e, size)}
	return c.registers.put(register{operand: at, extent: e, size: size, invariant: true})
}

// binaryLike names the loop of op on the type of n.
func binaryLike(n *node, op ir.Op) operation {
	return operation{kind: kernel.Apply, op: op, dtype: n.dtype, args: [3]*node{n, n}}
}

// apply emits the loop of n, over the least extent that holds its arguments.
func (c *compiler) apply(n operation, args arguments) *register {
	var e extent
	for _, r := range args.list() {
		e |= r.extent
	}
	loop, args := c.fit(n, e, args)
	return c.emit(instr{step: step{loop: loop, extent: e}, dst: c.newSlot(e, n.dtype.Size()), args: args}, n.cost())
}

// fit returns a loop for n, and the arguments in forms that it takes. Those that are
// the same all through a call of the loop stay scalars, as far as there are loops for that.
func (c *compiler) fit(n operation, e extent, args arguments) (kernel.Loop, arguments) {
	var scalars simd.Scalars
	for i, r := range args.list() {
		switch {
		case r.extent == e && (n.op != simd.OpClamp || i == 0):
		case r.extent != single && c.prefersWholeTiles(r):
			args[i] = c.expand(r, e)
		case r.extent != perColumn:
			scalars |= 1 << i
		}
	}
	for kept := scalars; ; kept = (kept - 1) & scalars {
		if loop := n.loop(c.isa, kept); loop != nil {
			for i := range args {
				if (scalars&^kept)>>i&1 == 1 {
					args[i] = c.expand(args[i], e)
				}
			}
			return loop, args
		}
	}
}

// prefersWholeTiles reports whether a value for each row or column is better repeated than used row by row.
func (c *compiler) prefersWholeTiles(r *register) bool {
	switch {
	case c.hoists && r.invariant:
		return c.m.cols <= 2*stripColumns
	case c.shuffles() && r.size <= 8:
		return c.m.cols < stripColumns
	}
	return c.m.cols < fewColumns
}

// cost estimates the time of a loop per element, as machine.work counts it.
func (n *operation) cost() int {
	const transcendental, scalar = 8, 16
	cost := 1
	if ir.OpSqrt <= n.op && n.op <= ir.OpErf || n.op == ir.OpDiv || n.op == ir.OpRem || n.op == ir.OpPow || n.op == ir.OpAtan2 {
		cost *= transcendental
	}
	if n.op != simd.OpClamp && !simd.Exists(n.key()) {
		cost *= scalar
	}
	return cost
}
