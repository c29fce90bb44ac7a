package tile

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/simd/formula"
)

// formula computes n, and some of the ops before it, in one loop. It returns nil if there is none for them.
func (c *compiler) formula(n *node) *register {
	for i := range formula.All {
		var m match
		f := &formula.All[i]
		if f.Type != n.dtype || !m.op(&f.Term, n) {
			continue
		}
		var args arguments
		for k, operand := range m.operands {
			if operand != nil {
				args[k] = c.value(operand)
			}
		}
		key := simd.Key{Op: simd.OpFormula + ir.Op(i), Type: f.Type, Scalars: simd.Scalars(f.Scalars())}
		if !c.suits(args, key.Scalars) {
			return nil
		}
		s := step{loop: kernel.Loop(simd.Lookup(c.isa, key)), extent: args[0].extent}
		return c.emit(instr{step: s, dst: c.newSlot(s.extent, args[0].size), args: args}, m.cost)
	}
	return nil
}

// suits reports whether a loop can take the arguments as they are, with some of them as scalars.
func (c *compiler) suits(args arguments, scalars simd.Scalars) bool {
	const longRow = 256 // a call for each row would wait for the latency of its last vectors
	e := args[0].extent
	for i, r := range args.list() {
		suits := r.extent == e
		if scalars>>i&1 == 1 {
			suits = r.extent == single || r.extent == perRow && e == full && c.m.cols >= longRow
		}
		if !suits {
			return false
		}
	}
	return true
}

// A match holds the nodes that a formula's operands stand for, and the cost of its ops.
type match struct {
	operands [3]*node
	cost     int
}

// op matches a term that is an op. If that fails, the match is as it was.
func (m *match) op(t *formula.Term, n *node) bool {
	if n.is(simd.OpClamp) && t.Op == ir.OpMin && t.Args[0].Op == ir.OpMax {
		inner := t.Args[0].Args
		return m.all([]*formula.Term{&inner[0], &inner[1], &t.Args[1]}, n.args[:], n)
	}
	if !n.is(t.Op) && (t.Op != formula.Rotate || !n.is(simd.OpRotateLeft)) {
		return false
	}
	if len(t.Args) == 1 {
		return m.all([]*formula.Term{&t.Args[0]}, n.args[:1], n)
	}
	return m.all([]*formula.Term{&t.Args[0], &t.Args[1]}, n.args[:2], n) ||
		commutes(n) && m.all([]*formula.Term{&t.Args[1], &t.Args[0]}, n.args[:2], n)
}

func commutes(n *node) bool { return n.op == ir.OpAdd || n.op == ir.OpMul || n.op == ir.OpXor }

// all matches each term with an argument of user.
func (m *match) all(terms []*formula.Term, args []*node, user *node) bool {
	before := *m
	for i, t := range terms {
		if !m.term(t, args[i], user) {
			*m = before
			return false
		}
	}
	m.cost += user.cost()
	return true
}

func (m *match) term(t *formula.Term, n, user *node) bool {
	switch {
	case len(t.Args) > 0:
		return n.uses == 1 && n.value == nil && m.op(t, n)
	case t.Operand == 0:
		return n.isLiteral() && n.bits[0] == scalar.FromFloat(n.dtype, t.Number)
	case commutes(user) && t.IsScalar != n.isLiteral(): // nothing else tells the two apart yet
		return false
	}
	bound := &m.operands[t.Operand-1]
	if *bound == nil {
		*bound = n
	}
	return *bound == n
}
