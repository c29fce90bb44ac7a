package main

import (
	"slices"

	"github.com/amber/amber/kernels/internal/vasm"
)

// An assembler writes one loop for one target.
type assembler struct {
	*vasm.Func
	*loop
	steps    []*node
	lanes    int // elements to a vector, which the widest type decides
	n, dst   vasm.Reg
	pointers map[*node]vasm.Reg
	// scalars holds the parameters and steps that are the same for all elements.
	scalars map[*node]vasm.Vec
}

// An access moves the elements of one vector.
type access struct {
	load  func(vasm.Type, vasm.Mem) vasm.Vec
	store func(vasm.Type, vasm.Mem, vasm.Vec)
}

func (l *loop) assemble(p *vasm.Package, target vasm.Target) *vasm.Func {
	a := &assembler{
		Func: p.Func(target, l.name, loopParams), loop: l, lanes: target.Bytes(),
		pointers: map[*node]vasm.Reg{}, scalars: map[*node]vasm.Vec{},
	}
	a.steps = schedule(l.result, a.resolve)
	for _, step := range a.steps {
		a.lanes = min(a.lanes, target.Lanes(step.t))
	}
	a.n, a.dst = a.Arg("n"), a.Arg("dst")
	for _, p := range l.params {
		if pointer := a.Arg(p.format); p.scalar {
			a.scalars[p] = a.Broadcast(p.t, pointer.At(0))
		} else {
			a.pointers[p] = pointer
		}
	}
	a.hoist()

	a.repeat(a.unroll(), a.lanes)
	if target != vasm.AVX512 && a.unroll() > 1 {
		a.repeat(1, a.lanes) // elsewhere a masked store is slow, or there is none
	}
	switch {
	case target == vasm.AVX512:
		a.masked(func() vasm.Tail { return a.TailWithin(a.lanes, a.n) })
	case target == vasm.AVX2 && a.wholeWords():
		a.masked(func() vasm.Tail { return a.Tail(l.result.t, a.n) })
	default:
		a.repeat(1, 1)
	}
	return a.Func
}

func (a *assembler) resolve(n *node) *node {
	switch {
	case a.Target == vasm.AVX2 && n.avx2 != nil:
		return n.avx2
	case a.Target == vasm.AVX512 && n.avx512 != nil:
		return n.avx512
	}
	return n
}

// hoist computes the steps that depend on scalars alone.
func (a *assembler) hoist() {
	varies := func(n *node) bool {
		_, isScalar := a.scalars[a.resolve(n)]
		return !isScalar && !n.isConstant()
	}
	for _, step := range a.steps {
		if len(step.operands) == 0 || slices.ContainsFunc(step.operands, varies) {
			continue
		}
		var operands []vasm.Vec
		for _, operand := range step.operands {
			if operand.isConstant() {
				operands = append(operands, operand.emit(a.Func, nil))
			} else {
				operands = append(operands, a.scalars[a.resolve(operand)])
			}
		}
		a.scalars[step] = step.emit(a.Func, operands)
	}
}

// unroll returns how many vectors are computed side by side. More of them hide
// latency and share the loads of constants, but take registers and code.
func (a *assembler) unroll() int {
	const (
		spare     = 3   // registers for constants, and for steps of several instructions
		mostSteps = 400 // in one pass of the loop
	)
	vectors := 2
	switch {
	case a.function != "" || a.isLong():
		vectors = 8
	case a.result.t == vasm.F32:
		vectors = 4
	}
	for vectors > 1 && (vectors*a.pressure()+len(a.scalars)+spare > a.Vectors() || vectors*len(a.steps) > mostSteps) {
		vectors--
	}
	return vectors
}

// isLong reports whether the loop waits for the latency of its steps, as that of a function does.
func (a *assembler) isLong() bool { return a.result.t == vasm.F32 && a.result.depth > 12 }

// pressure returns the greatest number of values that one vector has waiting at once.
func (a *assembler) pressure() int {
	most, waiting := 0, map[*node]bool{}
	for _, step := range slices.Backward(a.steps) {
		delete(waiting, step)
		for _, operand := range step.operands {
			if _, isScalar := a.scalars[operand]; !isScalar && !operand.isConstant() {
				waiting[a.resolve(operand)] = true
			}
		}
		most = max(most, len(waiting))
	}
	return most
}

// wholeWords reports whether every operand fills its vector with lanes that AVX2 can mask.
func (a *assembler) wholeWords() bool {
	narrow := func(n *node) bool { return n.t.Size() < 4 || a.Lanes(n.t) != a.lanes }
	return !narrow(a.result) && !slices.ContainsFunc(a.params, narrow)
}

// repeat computes so many vectors of so many elements each, while that many remain.
func (a *assembler) repeat(vectors, elements int) {
	a.Repeat(a.n, vectors*elements, func() {
		a.body(vectors, elements, access{
			load:  func(t vasm.Type, m vasm.Mem) vasm.Vec { return a.LoadLow(elements*t.Size(), m) },
			store: func(t vasm.Type, m vasm.Mem, v vasm.Vec) { a.StoreLow(elements*t.Size(), m, v) },
		})
	})
}

// masked computes all the elements that remain.
func (a *assembler) masked(remaining func() vasm.Tail) {
	a.While(a.n, vasm.GT, 0, func() {
		tail := remaining()
		a.body(1, a.lanes, access{
			load:  func(t vasm.Type, m vasm.Mem) vasm.Vec { return a.LoadTail(t, m, tail) },
			store: func(t vasm.Type, m vasm.Mem, v vasm.Vec) { a.StoreTail(t, m, tail, v) },
		})
		a.Dec(a.n, a.lanes)
	})
}

// compute takes each step on all the vectors before the next. It asks for vector i of a parameter when it needs it.
func (a *assembler) compute(vectors int, parameter func(p *node, i int) vasm.Vec) []vasm.Vec {
	values := map[*node][]vasm.Vec{}
	for _, step := range a.steps {
		if step.isConstant() {
			continue
		}
		if v, isScalar := a.scalars[step]; isScalar {
			values[step] = slices.Repeat([]vasm.Vec{v}, vectors)
			continue
		}
		// A constant is loaded for each use: there are too few registers to keep them.
		for _, operand := range step.operands {
			if operand.isConstant() {
				values[operand] = slices.Repeat([]vasm.Vec{operand.emit(a.Func, nil)}, vectors)
			}
		}
		values[step] = make([]vasm.Vec, vectors)
		for i := range vectors {
			if step.param != 0 {
				values[step][i] = parameter(step, i)
				continue
			}
			var operands []vasm.Vec
			for _, operand := range step.operands {
				operands = append(operands, values[a.resolve(operand)][i])
			}
			values[step][i] = step.emit(a.Func, operands)
		}
	}
	return values[a.resolve(a.result)]
}

// body computes and stores the vectors, and then advances the pointers.
func (a *assembler) body(vectors, elements int, memory access) {
	results := a.compute(vectors, func(p *node, i int) vasm.Vec {
		return memory.load(p.t, a.pointers[p].At(i*elements*p.t.Size()))
	})
	t := a.result.t
	for i, v := range results {
		memory.store(t, a.dst.At(i*elements*t.Size()), v)
	}
	a.Inc(a.dst, vectors*elements*t.Size())
	for _, p := range a.params {
		if !p.scalar {
			a.Inc(a.pointers[p], vectors*elements*p.t.Size())
		}
	}
}
