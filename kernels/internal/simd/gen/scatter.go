package main

import (
	"slices"
	"strings"

	"github.com/amber/amber/kernels/internal/vasm"
)

const (
	// rowsAhead is how early a scatter prefetches the start of a row, which nothing else could predict.
	rowsAhead = 12
	// bytesAhead is how much of it. The CPU follows a longer row by itself.
	bytesAhead = 128
	cacheLine  = 64
	intSize    = 8
)

// scatters lists the ways to join in the order of simd's scatterKeys.
func scatters() []reduction {
	return slices.DeleteFunc(reductions(), func(r reduction) bool { return r.products })
}

// assembleScatter writes the scatter that joins as r does, and returns its name.
func (r reduction) assembleScatter(p *vasm.Package, target vasm.Target) string {
	name := strings.Replace(r.name, "Rows", "Scatter", 1)
	f := p.Func(target, name, "dst, src, to, from unsafe.Pointer, rows, width int")
	bases, offsets := []vasm.Reg{f.Arg("dst"), f.Arg("src")}, []vasm.Reg{f.Arg("to"), f.Arg("from")}
	rows, width := f.Arg("rows"), f.Arg("width")
	start := func(side, ahead int) vasm.Reg {
		return f.Address(bases[side].Index(f.LoadInt(offsets[side].At(ahead*intSize)), r.t.Size()))
	}
	rest := f.Int(width)
	f.AndInt(rest, f.Lanes(r.t)-1)
	tail := f.Tail(r.t, rest)
	f.While(rows, vasm.GT, 0, func() {
		f.If(rows, vasm.GT, rowsAhead, func() {
			for side := range bases {
				row := start(side, rowsAhead)
				for line := 0; line < bytesAhead; line += cacheLine {
					f.Prefetch(row.At(line))
				}
			}
		})
		sum, next, left := start(0, 0), start(1, 0), f.Int(width)
		f.Repeat(left, f.Lanes(r.t), func() {
			f.Store(sum.At(0), r.join(f, r.t, f.Load(sum.At(0)), f.Load(next.At(0))))
			f.Inc(sum, f.Bytes())
			f.Inc(next, f.Bytes())
		})
		f.If(left, vasm.GT, 0, func() {
			f.StoreTail(r.t, sum.At(0), tail, r.join(f, r.t, f.LoadTail(r.t, sum.At(0), tail), f.LoadTail(r.t, next.At(0), tail)))
		})
		for _, list := range offsets {
			f.Inc(list, intSize)
		}
		f.Dec(rows, 1)
	})
	return name
}
