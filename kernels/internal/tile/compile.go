package tile

import (
	"slices"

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
}

// An instr is a step whose operands have no place yet.
type instr struct {
	step
	dst  *register
	args []*register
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

	uses   map[*node]int
	values map[*node]*register
	spread map[spreading]*register

	once, begin, each, end []instr
	// into is the list being added to.
	into *[]instr
}

type spreading struct {
	*register
	to extent
}

func newCompiler(isa kernel.ISA, t tiling, stores []store) *compiler {
	c := &compiler{
		tiling: t, isa: isa, m: &machine{rows: t.rows.extent(), cols: t.cols.extent(), work: 1},
		uses: countUses(stores), values: map[*node]*register{}, spread: map[spreading]*register{},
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
	return &register{operand: operand{offset: -1, pitch: c.densePitch(e, size)}, extent: e, size: size, slot: true}
}

// emit adds a step that takes cost for each element, and returns its result.
func (c *compiler) emit(in instr, cost int) *register {
	// The last tile may be narrower, and so reduce to something else.
	keepable := in.dst.slot && !in.dst.lasting && in.kind != reduceRows && in.kind != foldRows
	if c.hoists && keepable && !slices.ContainsFunc(in.args, func(r *register) bool { return !r.invariant }) {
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
	r := c.values[n]
	if r != nil {
		return r
	}
	switch n.kind {
	case kernel.Load:
		r = c.load(n.view, n.dtype.Size())
	case kernel.Literal:
		r = c.constant(single, n.dtype.Size(), raw.Bytes(n.bits[:]))
	case kernel.Index:
		r = c.index(n)
	case kernel.Reduce:
		r = c.total(n)
	case kernel.Accumulated:
		r = c.accumulators(n)
	case kernel.Apply:
		var args []*register
		for _, arg := range n.operands() {
			args = append(args, c.value(arg))
		}
		if r = args[0]; n.op != ir.OpBitcast {
			r = c.apply(n, args...)
		}
	}
	c.values[n] = r
	return r
}

// constant puts data among the literals.
func (c *compiler) constant(e extent, size int, data []byte) *register {
	first, each := len(c.m.literals), len(raw.Bytes([]element{{}}))
	c.m.literals = append(c.m.literals, make([]element, (len(data)+each-1)/each)...)
	copy(raw.Bytes(c.m.literals[first:]), data)
	at := operand{literalCursor * cursorSize, first * each, c.densePitch(e, size)}
	return &register{operand: at, extent: e, size: size, invariant: true}
}

// binaryLike returns a node that names the loop of op on the type of n.
func binaryLike(n *node, op ir.Op) *node {
	return &node{kind: kernel.Apply, op: op, dtype: n.dtype, args: [3]*node{n, n}}
}

// apply emits the loop of n, over the least extent that holds its arguments.
func (c *compiler) apply(n *node, args ...*register) *register {
	var e extent
	for _, r := range args {
		e |= r.extent
	}
	loop, args := c.fit(n, e, args)
	return c.emit(instr{step: step{loop: loop, extent: e}, dst: c.newSlot(e, n.dtype.Size()), args: args}, cost(n))
}

// fit returns a loop for n, and the arguments in forms that it takes. Those that are
// the same all through a call of the loop stay scalars, as far as there are loops for that.
func (c *compiler) fit(n *node, e extent, args []*register) (kernel.Loop, []*register) {
	args = slices.Clone(args)
	var scalars simd.Scalars
	for i, r := range args {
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
		return c.m.cols <= stripColumns
	}
	return c.m.cols < fewColumns
}

// cost estimates the time of a loop per element, as machine.work counts it.
func cost(n *node) int {
	const transcendental, scalar = 8, 16
	cost := 1
	if ir.OpSqrt <= n.op && n.op <= ir.OpErf || n.op == ir.OpDiv || n.op == ir.OpRem || n.op == ir.OpPow || n.op == ir.OpAtan2 {
		cost *= transcendental
	}
	if n.op != simd.OpClamp && simd.Lookup(kernel.Portable, n.key()) == nil {
		cost *= scalar
	}
	return cost
}

// finish gives each slot its memory and returns the machine.
func (c *compiler) finish() *machine {
	m := c.m
	m.memory = raw.RoundUp((firstPort + len(m.ports) + 1) * cursorSize)
	c.allocate(slices.Concat(c.once, c.begin, c.each, c.end))
	m.once, m.begin, m.each, m.end = c.steps(c.once), c.steps(c.begin), c.steps(c.each), c.steps(c.end)
	return m
}

// allocate reuses the memory that was freed last, as it is the likeliest to be in the cache.
func (c *compiler) allocate(instrs []instr) {
	lastUse := map[*register]int{}
	for i, in := range instrs {
		for _, r := range in.args {
			lastUse[r] = i
		}
	}
	free := map[int][]int{}
	bytes := func(r *register) int { return raw.RoundUp(c.elements(r.extent) * r.size) }
	take := func(r *register) {
		if !r.slot || r.offset >= 0 {
			return
		}
		if list := free[bytes(r)]; len(list) > 0 {
			r.offset, free[bytes(r)] = list[len(list)-1], list[:len(list)-1]
		} else {
			r.offset = c.m.memory
			c.m.memory += bytes(r)
		}
	}
	for i, in := range instrs {
		release := func(r *register) {
			if r.slot && !r.lasting && lastUse[r] == i {
				free[bytes(r)], lastUse[r] = append(free[bytes(r)], r.offset), -1
			}
		}
		for _, r := range in.args {
			take(r) // a fold's spare is written by no other step
			if in.kind == applyLoop && r.extent == in.dst.extent && r.size == in.dst.size {
				release(r)
			}
		}
		take(in.dst)
		for _, r := range in.args {
			release(r)
		}
	}
}

func (c *compiler) steps(instrs []instr) []step {
	steps := make([]step, len(instrs))
	for i, in := range instrs {
		s := &steps[i]
		*s = in.step
		for k, r := range append([]*register{in.dst}, in.args...) {
			*[...]*operand{&s.dst, &s.a, &s.b, &s.c}[k] = r.operand
			if in.kind == applyLoop && in.extent == full && r.extent != single && (r.extent != full || r.pitch != c.densePitch(full, r.size)) {
				s.extent = rowByRow
			}
		}
		if in.complete != nil {
			in.complete(s)
		}
	}
	return steps
}
