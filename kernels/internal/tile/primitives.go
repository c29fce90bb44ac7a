package tile

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels/internal/simd"
)

// Primitives returns a program of loads, literals and pointwise ops as the loops that
// its kernel would run, each after its arguments, and the one that each output stores.
func Primitives(isa kernel.ISA, p *kernel.Program) (list []cell.Primitive, outputs []int) {
	stores := newGraph(isa, len(p.Nodes)).program(p, nil)
	numbers := map[*node]int{}
	for _, n := range reachable(stores) {
		if n.is(ir.OpBitcast) {
			numbers[n] = numbers[n.args[0]]
			continue
		}
		primitive := cell.Primitive{Kind: n.kind, DType: n.dtype, Bits: n.bits}
		switch n.kind {
		case kernel.Load:
			primitive.View = n.view.public()
		case kernel.Apply:
			for _, arg := range n.operands() {
				primitive.Args = append(primitive.Args, numbers[arg])
			}
			n.describeLoop(isa, &primitive)
		}
		numbers[n] = len(list)
		list = append(list, primitive)
	}
	for _, s := range stores {
		outputs = append(outputs, numbers[s.node])
	}
	return list, outputs
}

func (n operation) describeLoop(isa kernel.ISA, p *cell.Primitive) {
	key := n.key()
	key.Scalars = n.fixedScalars()
	routine, isMirrored := simd.Routine(key)
	if isMirrored {
		n.direction = n.direction.Swapped()
		p.Args[0], p.Args[1] = p.Args[1], p.Args[0]
	}
	p.Op = n.op
	p.Name = simd.Name(n.op)
	p.Direction = n.direction
	p.Operand = key.Type
	p.Loop = n.loop(isa, key.Scalars)
	p.Routine = routine
}
