// Package fft holds the kernel of fft. It computes in f64 whatever the type, and
// takes O(n log n) time for every length.
//
// Lines are transformed in bundles, interleaved so that a vector holds the same
// point of several. A line's bits do not depend on what it is bundled with.
package fft

import (
	"fmt"
	"math/cmplx"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/batch"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

const pointSize = int(unsafe.Sizeof(0i))

// Bind binds fft. It makes a pass for each axis, and keeps what lies between two in shared memory.
func Bind(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	a, x, result := op.Instr.Attrs.(*ir.FFT), op.Instr.Args[0].Type, op.Instr.Results[0].Type
	spectrum, direction, axes := result, forward, ir.Axes(x.Rank())[x.Rank()-len(a.Lengths):]
	if a.Kind == ir.InverseFFT || a.Kind == ir.InverseRealFFT {
		spectrum, direction = x, backward
	} else {
		slices.Reverse(axes) // the real axis is next to the signal
	}
	k := kernel.Kernel{Name: a.Kind.Names()[a.Kind]}
	between := 0
	if len(axes) > 1 {
		between = raw.RoundUp(spectrum.Len() * pointSize)
	}
	runs, tables := make([]func(*kernel.Thread), len(axes)), &tables{}
	for i, axis := range axes {
		p := &pass{
			first: i == 0, last: i == len(axes)-1, direction: direction,
			length: a.Lengths[axis-x.Rank()+len(axes)], bins: spectrum.Shape[axis], inner: ir.Product(spectrum.Shape[axis+1:]),
		}
		from, to := tensor.C128, tensor.C128
		if p.first {
			from = x.DType
		}
		if p.last {
			to = result.DType
		}
		var shared int
		runs[i], shared = p.plan(env.ISA, tables, from, to, spectrum.Len()/p.bins).Bind(between)
		k.Shared = max(k.Shared, shared)
	}
	k.Forms = []kernel.Form{tables.form(fmt.Sprint(k.Name, a.Lengths))}
	k.Run = func(t *kernel.Thread) {
		for _, run := range runs {
			run(t)
		}
	}
	return k
}

// A pass transforms each line along one axis.
type pass struct {
	first, last bool
	direction   int
	// A line has length elements in the signal and bins in the spectrum, inner apart.
	length, bins, inner int
	// Each run of evenly spaced lines is cut into bundles.
	run, bundle int
	src, dst    side
	// A real signal of even length is halved: it pairs up into half as many complex points.
	real, halved bool
	transform    *transform
	untangle     stage
	scale        float64
	multiply     simd.Loop
}

// plan returns the job whose items are the bundles.
func (p *pass) plan(isa kernel.ISA, tables *tables, from, to tensor.DType, lines int) batch.Job {
	p.real = from.IsComplex() != to.IsComplex()
	p.halved = p.real && p.length%2 == 0
	p.scale, p.multiply = 1, simd.Lookup(isa, simd.Key{Op: ir.OpMul, Type: tensor.F64, Scalars: simd.ScalarB})
	points := p.length
	if p.halved {
		points, p.untangle, p.scale = p.length/2, newStage(isa, simd.Untangle, p.bins), 0.5
		p.untangle.twiddles = tables.add(p.bins, func(k int64) complex128 { return root(k, int64(p.length)) })
	}
	if p.direction == backward {
		p.scale = 1 / float64(p.length)
	}
	p.transform = newTransform(isa, tables, points)
	room := max(p.transform.room(), p.bins)
	if p.run = p.inner; p.inner == 1 {
		p.run = lines
	}
	p.bundle = min(bundleOf(room, p.inner), p.run)
	sideOf := func(dtype tensor.DType) side {
		if dtype.IsComplex() {
			return newSide(isa, dtype, p.bins, p.inner, p.bundle)
		}
		if p.halved {
			dtype = scalar.ComplexOf(dtype)
		}
		return newSide(isa, dtype, points, 1, p.bundle)
	}
	p.src, p.dst = sideOf(from), sideOf(to)
	return batch.Job{
		Items: lines / p.run * kernel.CeilDiv(p.run, p.bundle), Cost: 4 * room * p.bundle,
		Workspace: 2 * room * p.bundle * pointSize, Do: p.transformBundle,
	}
}

// bundleOf returns how many lines to interleave. One long line fills vectors by itself after
// its first stage, so it goes alone if a bundle would leave the cache, unless it is strided.
func bundleOf(points, inner int) int {
	const lines, fewestPoints, cachedPoints, stridedPoints = 8, 256, 1 << 14, 1 << 17
	if points*lines > stridedPoints || points*lines > cachedPoints && inner == 1 {
		return 1
	}
	return kernel.CeilDiv(fewestPoints, points*lines) * lines
}

func (p *pass) transformBundle(t *kernel.Thread, i int, workspace []byte) {
	t.Poll()
	x, y := raw.As[complex128](workspace[:len(workspace)/2]), raw.As[complex128](workspace[len(workspace)/2:])
	src, dst := t.Shared, t.Shared
	if p.first {
		src = t.In[0]
	}
	if p.last {
		dst = t.Out[0]
	}
	perRun := kernel.CeilDiv(p.run, p.bundle)
	within := i % perRun * p.bundle
	first, count := i/perRun*p.run+within, min(p.bundle, p.run-within)

	p.src.load(x, y, src, first, count)
	switch {
	case !p.real:
		x, y = p.transform.run(t, x, y, p.bundle, p.direction)
	case p.direction == forward:
		x, y = p.fromReal(t, x, y)
	default:
		x, y = p.toReal(t, x, y)
	}
	if p.scale != 1 {
		p.multiply(raw.Pointer(x), raw.Pointer(x), unsafe.Pointer(&p.scale), nil, 2*p.dst.points*p.bundle)
	}
	p.dst.store(x, y, dst, first, count)
}

// bin returns one point of each line of a bundle.
func (p *pass) bin(x []complex128, k int) []complex128 { return x[k*p.bundle:][:p.bundle] }

// dropImaginary clears the imaginary parts of the bins that are their own mirror images.
func (p *pass) dropImaginary(x []complex128) {
	for k := 0; k < p.bins; k += (p.length + 1) / 2 {
		bin := p.bin(x, k)
		for i, z := range bin {
			bin[i] = complex(real(z), 0)
		}
	}
}

func (p *pass) fromReal(t *kernel.Thread, x, y []complex128) (spectra, spare []complex128) {
	x, y = p.transform.run(t, x, y, p.bundle, forward)
	if p.halved {
		copy(p.bin(x, p.bins-1), x)
		p.untangle.run(t, y, x, p.bundle, forward)
		x, y = y, x
	}
	p.dropImaginary(x)
	return x, y
}

func (p *pass) toReal(t *kernel.Thread, x, y []complex128) (signals, spare []complex128) {
	p.dropImaginary(x)
	if p.halved {
		p.untangle.run(t, y, x, p.bundle, backward)
		return p.transform.run(t, y, x, p.bundle, backward)
	}
	for k := p.bins; k < p.length; k++ {
		for i, z := range p.bin(x, p.length-k) {
			p.bin(x, k)[i] = cmplx.Conj(z)
		}
	}
	return p.transform.run(t, x, y, p.bundle, backward)
}
