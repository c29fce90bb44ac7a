package main

import (
	"fmt"

	"github.com/amber/amber/kernels/internal/vasm"
)

const (
	complexSize = 16
	untangle    = 0 // as in simd
)

var radices = []int{untangle, 1, 2, 3, 4, 5, 7}

// A butterfly works on vectors of c128. Its steps are those of simd's portable one.
type butterfly struct {
	*vasm.Func
	radix           int
	twiddles, roots vasm.Reg
	negated         vasm.Vec // the sign bit of the part that a quarter turn negates
}

// assembleButterflies writes a simd.Butterflies, and returns its name.
func assembleButterflies(p *vasm.Package, target vasm.Target, radix int) string {
	name := fmt.Sprintf("radix%dButterflies", radix)
	f := p.Func(target, name, "dst, src, twiddles, roots unsafe.Pointer, groups, count, width, part, direction int")
	b := butterfly{f, radix, f.Arg("twiddles"), f.Arg("roots"), signOfPart(f, 1)}
	f.If(f.Arg("direction"), vasm.LT, 0, func() { f.Set(b.negated, signOfPart(f, 0)) })
	dst, src, width, part := f.Arg("dst"), f.Arg("src"), f.Arg("width"), f.Arg("part")
	f.MulInt(width, complexSize)
	f.MulInt(part, complexSize)
	f.Repeat(f.Arg("groups"), 1, func() {
		to, from, count := f.Int(dst), f.Int(src), f.Arg("count")
		for size := f.Bytes(); size >= complexSize; size = min(size-1, complexSize) {
			f.Repeat(count, size/complexSize, func() {
				x, at := make([]vasm.Vec, b.inputs()), f.Int(from)
				for j := range x {
					x[j] = f.LoadLow(size, at.At(0))
					f.Inc(at, part)
				}
				f.SetInt(at, to)
				for _, y := range b.outputs(x) {
					f.StoreLow(size, at.At(0), y)
					f.Inc(at, width)
				}
				f.Inc(from, size)
				f.Inc(to, size)
			})
		}
		f.Inc(src, width)
		for range max(radix, 1) {
			f.Inc(dst, width)
		}
		f.Inc(b.twiddles, max(radix-1, 1)*complexSize)
		if radix == untangle {
			f.Dec(part, width)
			f.Dec(part, width)
		}
	})
	return name
}

func signOfPart(f *vasm.Func, part int) vasm.Vec {
	return f.Table(vasm.U64, func(i int) uint64 { return uint64(1-(i^part)&1) << 63 })
}

func (b butterfly) inputs() int {
	if b.radix == untangle {
		return 2
	}
	return b.radix
}

func (b butterfly) plus(x, y vasm.Vec) vasm.Vec  { return b.Add(vasm.F64, x, y) }
func (b butterfly) minus(x, y vasm.Vec) vasm.Vec { return b.Sub(vasm.F64, x, y) }
func (b butterfly) turned(x vasm.Vec) vasm.Vec   { return b.Xor(b.SwapPairs(x), b.negated) }

func (b butterfly) scaled(x vasm.Vec, factor vasm.Mem) vasm.Vec {
	return b.Mul(vasm.F64, x, b.Broadcast(vasm.F64, factor))
}

func (b butterfly) twiddled(x vasm.Vec, i int) vasm.Vec {
	w := b.twiddles.At(i * complexSize)
	return b.minus(b.scaled(x, w), b.scaled(b.turned(x), w.Plus(8)))
}

func (b butterfly) outputs(x []vasm.Vec) []vasm.Vec {
	switch b.radix {
	case untangle:
		mirror := b.Xor(x[1], signOfPart(b.Func, 1))
		return []vasm.Vec{b.plus(b.plus(x[0], mirror), b.twiddled(b.turned(b.minus(x[0], mirror)), 0))}
	case 1:
		return []vasm.Vec{b.twiddled(x[0], 0)}
	case 2:
		x = []vasm.Vec{b.plus(x[0], x[1]), b.minus(x[0], x[1])}
	case 4:
		p, q, r, s := b.plus(x[0], x[2]), b.plus(x[1], x[3]), b.minus(x[0], x[2]), b.turned(b.minus(x[1], x[3]))
		x = []vasm.Vec{b.plus(p, q), b.plus(r, s), b.minus(p, q), b.minus(r, s)}
	default:
		x = b.odd(x)
	}
	for k := 1; k < len(x); k++ {
		x[k] = b.twiddled(x[k], k-1)
	}
	return x
}

func (b butterfly) odd(x []vasm.Vec) []vasm.Vec {
	n := len(x)
	for j := 1; 2*j < n; j++ {
		x[j], x[n-j] = b.plus(x[j], x[n-j]), b.turned(b.minus(x[j], x[n-j]))
	}
	y := make([]vasm.Vec, n)
	y[0] = x[0]
	for k := 1; 2*k < n; k++ {
		even, odd := x[0], b.Zero()
		for j := 1; 2*j < n; j++ {
			w := b.roots.At(j * k % n * complexSize)
			even, odd = b.plus(even, b.scaled(x[j], w)), b.minus(odd, b.scaled(x[n-j], w.Plus(8)))
		}
		y[0], y[k], y[n-k] = b.plus(y[0], x[k]), b.plus(even, odd), b.minus(even, odd)
	}
	return y
}
