package main

import "github.com/amber/amber/kernels/internal/vasm"

// assembleShuffle writes the loop that carries out a list of simd's moves, on vectors of size bytes.
func assembleShuffle(p *vasm.Package, target vasm.Target, name string, lane vasm.Type, size int) {
	f := p.Func(target, name, "dst, src, moves, patterns unsafe.Pointer, n int")
	dst, src, move, patterns := f.Arg("dst"), f.Arg("src"), f.Arg("moves"), f.Arg("patterns")
	result, zero := f.Zero(), f.Zero()
	f.Repeat(f.Arg("n"), 1, func() {
		field := func(i int, base vasm.Reg) vasm.Mem { return base.Index(f.LoadInt(move.At(8*i)), 1) }
		pattern := f.LoadLow(size, field(2, patterns))
		taken := f.Permute(lane, f.LoadLow(size, field(1, src)), pattern)
		f.Set(result, f.Select(lane, f.Compare(lane, vasm.LT, pattern, zero), result, taken))
		f.StoreLow(size, field(0, dst), result)
		f.Inc(move, 3*8)
	})
}

func assemblePrefetch(p *vasm.Package, target vasm.Target) {
	f := p.Func(target, "prefetch", "p unsafe.Pointer, offset, lines int")
	line := f.Arg("p")
	f.Inc(line, f.Arg("offset"))
	f.Repeat(f.Arg("lines"), 1, func() {
		f.PrefetchFar(line.At(0))
		f.Inc(line, 64)
	})
}
