package main

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/simd/formula"
)

// The ops that formulas may have, as the loops of those ops describe them.
var (
	unaryTerms  = map[ir.Op]func(*node) *node{ir.OpExp: exp, ir.OpLogistic: logistic, ir.OpTanh: tanh, ir.OpErf: erf}
	binaryTerms = map[ir.Op]func(*node, operand) *node{
		ir.OpAdd: (*node).add, ir.OpSub: (*node).sub, ir.OpMul: (*node).mul, ir.OpDiv: (*node).div,
		ir.OpMax: (*node).max, ir.OpMin: (*node).min, ir.OpXor: (*node).xor, formula.Rotate: (*node).rotateLeftBy,
	}
)

func (c *catalog) formulas() {
	for i, f := range formula.All {
		k := key{op: fmt.Sprint("OpFormula + ", i), dtype: f.Type, scalars: int(f.Scalars())}
		a, b, third := k.params(lanes[f.Type])
		c.add(k, describeTerm(f.Term, []*node{a, b, third}))
		c.last().name = f.Name
		c.last().servesCells = false
	}
}

func describeTerm(t formula.Term, params []*node) *node {
	switch {
	case t.Operand > 0:
		return params[t.Operand-1]
	case len(t.Args) == 0:
		return params[0].like(t.Number)
	case len(t.Args) == 1:
		return unaryTerms[t.Op](describeTerm(t.Args[0], params))
	}
	return binaryTerms[t.Op](describeTerm(t.Args[0], params), describeTerm(t.Args[1], params))
}
