package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
)

// reductionBytes is simd.ReductionBytes.
const reductionBytes = 128

type reduction struct {
	name     string
	t        vasm.Type
	identity uint64
	join     func(f *vasm.Func, t vasm.Type, a, b vasm.Vec) vasm.Vec
	products bool
}

// reductions lists them in the order of simd's reductionKeys.
func reductions() []reduction {
	var all []reduction
	for _, t := range []vasm.Type{vasm.F32, vasm.F64, vasm.I32} {
		zero, least, greatest := uint64(0), uint64(1<<31), uint64(1<<31-1)
		if t.IsFloat() {
			zero, least, greatest = 1<<(t.Bits()-1), vasm.FloatBits(t, math.Inf(-1)), vasm.FloatBits(t, math.Inf(1))
		}
		all = append(all,
			reduction{"sumRows" + t.String(), t, zero, (*vasm.Func).Add, false},
			reduction{"maxRows" + t.String(), t, least, (*vasm.Func).Max, false},
			reduction{"minRows" + t.String(), t, greatest, (*vasm.Func).Min, false})
		if t.IsFloat() {
			all = append(all, reduction{"dotRows" + t.String(), t, zero, (*vasm.Func).Add, true})
		}
	}
	return all
}

// A reducer writes one reduction for one target.
type reducer struct {
	*vasm.Func
	reduction
	neutral vasm.Vec
	rows    []vasm.Reg // where the row of each operand starts
}

func (r reduction) assemble(p *vasm.Package, target vasm.Target) {
	f := &reducer{Func: p.Func(target, r.name, "dst, a, b unsafe.Pointer, rows, n, aStride, bStride int"), reduction: r}
	f.neutral, f.rows = f.Const(r.t, r.identity), []vasm.Reg{f.Arg("a")}
	strides := []vasm.Reg{f.Arg("aStride")}
	if r.products {
		f.rows = append(f.rows, f.Arg("b"))
		strides = append(strides, f.Arg("bStride"))
	}
	dst, n := f.Arg("dst"), f.Arg("n")
	eachRow := func(vectors int) {
		tails := f.tails(n, vectors)
		f.Repeat(f.Arg("rows"), 1, func() {
			f.StoreLow(r.t.Size(), dst.At(0), f.row(f.Int(n), tails))
			f.Inc(dst, r.t.Size())
			for i, row := range f.rows {
				f.SetInt(row, f.Address(row.Index(strides[i], r.t.Size())))
			}
		})
	}
	// Short rows leave the upper lanes empty, and save the time of joining them.
	vectors := reductionBytes / f.Bytes()
	f.IfElse(n, vasm.LE, vectors/2*f.Lanes(r.t), func() { eachRow(vectors / 2) }, func() { eachRow(vectors) })
}

// tails returns, for each of so many accumulators, its part of what is left when all have had their turns.
func (f *reducer) tails(n vasm.Reg, vectors int) []vasm.Tail {
	left := f.Int(n)
	f.AndInt(left, vectors*f.Lanes(f.t)-1)
	tails := make([]vasm.Tail, vectors)
	for i := range tails {
		if i > 0 {
			f.Dec(left, f.Lanes(f.t))
		}
		tails[i] = f.Tail(f.t, left)
	}
	return tails
}

// row returns a vector whose first lane is the reduction of one row.
func (f *reducer) row(n vasm.Reg, tails []vasm.Tail) vasm.Vec {
	var next []vasm.Reg
	for _, row := range f.rows {
		next = append(next, f.Int(row))
	}
	group := f.accumulators(len(tails))
	f.accumulate(group, next, n)
	f.If(n, vasm.GT, 0, func() {
		for i, acc := range group {
			// A missing product is -0 times 0, which changes no sum.
			a := f.LoadTailOver(f.t, next[0].At(i*f.Bytes()), tails[i], f.neutral)
			f.take(acc, a, func() vasm.Vec { return f.LoadTail(f.t, next[1].At(i*f.Bytes()), tails[i]) })
		}
	})
	v := f.halve(group, 1)[0]
	for size := f.Bytes() / 2; size >= f.t.Size(); size /= 2 {
		v = f.join(f.Func, f.t, v, f.SlideDown(v, size))
	}
	return v
}

func (f *reducer) accumulators(count int) []vasm.Vec {
	all := make([]vasm.Vec, count)
	for i := range all {
		all[i] = f.Copy(f.neutral)
	}
	return all
}

// accumulate takes one vector into each accumulator, while that many remain.
func (f *reducer) accumulate(accumulators []vasm.Vec, next []vasm.Reg, n vasm.Reg) {
	f.Repeat(n, len(accumulators)*f.Lanes(f.t), func() {
		for i, acc := range accumulators {
			f.take(acc, f.Load(next[0].At(i*f.Bytes())), func() vasm.Vec { return f.Load(next[1].At(i * f.Bytes())) })
		}
		for _, pointer := range next {
			f.Inc(pointer, len(accumulators)*f.Bytes())
		}
	})
}

func (f *reducer) take(acc, a vasm.Vec, loadB func() vasm.Vec) {
	if f.products {
		a = f.Mul(f.t, a, loadB())
	}
	f.Set(acc, f.join(f.Func, f.t, acc, a))
}

// halve joins the upper half of the vectors to the lower until count are left.
func (f *reducer) halve(vectors []vasm.Vec, count int) []vasm.Vec {
	for len(vectors) > count {
		joined := make([]vasm.Vec, len(vectors)/2)
		for i := range joined {
			joined[i] = f.join(f.Func, f.t, vectors[i], vectors[i+len(joined)])
		}
		vectors = joined
	}
	return vectors
}
