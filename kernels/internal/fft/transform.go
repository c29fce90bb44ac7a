package fft

import (
	"math"
	"math/cmplx"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/fmath"
	"github.com/amber/amber/kernels/internal/simd"
)

// The directions of a transform, as [simd.Butterflies] takes them.
const forward, backward = 1, -1

// A transform is the DFT of one length: Stockham's algorithm if the
// length has only small factors, and Bluestein's convolution if not.
type transform struct {
	length int
	stages []stage

	// inner is the transform that does the convolution of the signal times chirp, whose other side has the spectrum filter.
	inner         *transform
	chirp, filter stage
}

func newTransform(isa kernel.ISA, tables *tables, length int) *transform {
	f, rest := &transform{length: length}, length
	split := func(radix int) {
		for ; rest%radix == 0; rest /= radix {
			s, r, n := newStage(isa, radix, rest/radix), int64(radix), int64(rest)
			s.roots = tables.add(radix, func(k int64) complex128 { return root(k, r) })
			s.twiddles = tables.add(s.groups*(radix-1), func(k int64) complex128 { return root(k/(r-1)*(k%(r-1)+1), n) })
			f.stages = append(f.stages, s)
		}
	}
	split(4)
	for p := 2; p <= simd.LargestRadix; p++ {
		split(p)
	}
	if rest == 1 {
		return f
	}
	padded := 4
	for padded < 2*length-1 {
		padded *= 2
	}
	if padded/4*3 >= 2*length-1 {
		padded = padded / 4 * 3
	}
	return newBluestein(isa, tables, length, padded)
}

func newBluestein(isa kernel.ISA, tables *tables, length, padded int) *transform {
	f := &transform{length: length, inner: newTransform(isa, tables, padded), chirp: newStage(isa, 1, length), filter: newStage(isa, 1, padded)}
	n := int64(length)
	chirp := func(k int64) complex128 { return root(k*k, 2*n) }
	f.chirp.twiddles = tables.add(length, chirp)
	f.filter.twiddles = tables.add(padded, func(k int64) complex128 {
		if k = min(k, int64(padded)-k); k < n {
			w, scale := cmplx.Conj(chirp(k)), 1/float64(padded)
			return complex(real(w)*scale, imag(w)*scale)
		}
		return 0
	})
	tables.then(func(t *kernel.Thread) {
		filter := tablesOf(t)[f.filter.twiddles:][:padded]
		spectrum, _ := f.inner.run(t, filter, make([]complex128, padded), 1, forward)
		copy(filter, spectrum)
	})
	return f
}

// room returns how many points the two buffers that run takes must hold.
func (f *transform) room() int {
	if f.inner != nil {
		return f.inner.length
	}
	return f.length
}

// root returns exp(-2πik/n) for k >= 0. The angle is reduced exactly, to at most an eighth of a turn.
func root(k, n int64) complex128 {
	quarters := (8*(k%n) + n) / (2 * n)
	angle := float64(math.Pi / 2 * (float64(4*(k%n)-quarters*n) / float64(n)))
	re, im := fmath.Cos(angle), -fmath.Sin(angle)
	for range quarters % 4 {
		re, im = im, -re
	}
	return complex(re, im)
}

// run transforms so many lines, which are interleaved at the start of x, and does
// not scale them. It returns the buffer that then holds the spectra, and the other.
func (f *transform) run(t *kernel.Thread, x, y []complex128, lines, direction int) (spectra, spare []complex128) {
	if f.inner != nil {
		f.chirp.run(t, x, x, lines, direction)
		clear(x[f.length*lines : f.room()*lines])
		x, y = f.inner.run(t, x, y, lines, direction)
		f.filter.run(t, x, x, lines, direction)
		x, y = f.inner.run(t, x, y, lines, -direction)
		f.chirp.run(t, x, x, lines, direction)
	}
	for i := range f.stages {
		f.stages[i].run(t, y, x, lines, direction)
		x, y, lines = y, x, lines*f.stages[i].radix
	}
	return x, y
}

// A stage splits each of some interleaved transforms of radix*groups points into radix shorter ones.
type stage struct {
	radix, groups int
	butterflies   simd.Butterflies
	// twiddles and roots say where those start among the tables.
	twiddles, roots int
}

func newStage(isa kernel.ISA, radix, groups int) stage {
	return stage{radix: radix, groups: groups, butterflies: simd.LookupButterflies(isa, radix)}
}

func (s *stage) run(t *kernel.Thread, dst, src []complex128, width, direction int) {
	const perTask = 1 << 12 // butterflies
	if s.groups*width <= 4*perTask {
		s.runPart(tablesOf(t), dst, src, width, direction, 0, s.groups, 0, width)
		return
	}
	groups, across := max(perTask/width, 1), kernel.CeilDiv(width, perTask)
	t.Parallel(kernel.CeilDiv(s.groups, groups)*across, func(t *kernel.Thread, i int) {
		group, line := i/across*groups, i%across*perTask
		s.runPart(tablesOf(t), dst, src, width, direction, group, min(groups, s.groups-group), line, min(perTask, width-line))
	})
}

// runPart does a range of groups for a range of lines.
func (s *stage) runPart(tables, dst, src []complex128, width, direction, group, groups, line, lines int) {
	part := s.groups * width
	if s.radix == simd.Untangle {
		part -= (2*group + 1) * width
	}
	s.butterflies(raw.Pointer(dst[group*max(s.radix, 1)*width+line:]), raw.Pointer(src[group*width+line:]),
		raw.Pointer(tables[s.twiddles+group*max(s.radix-1, 1):]), raw.Pointer(tables[s.roots:]), groups, lines, width, part, direction)
}
