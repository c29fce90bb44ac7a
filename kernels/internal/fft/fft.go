// Package fft holds the kernel of fft. It computes in f64 whatever the type, and
// takes O(n log n) time for every length.
package fft

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
	"github.com/amber/amber/kernels/internal/batch"
	"github.com/amber/amber/tensor"
)

const numberSize = int(unsafe.Sizeof(number{}))

// Bind binds fft. It makes a pass for each axis, and keeps what lies between two in shared memory.
func Bind(_ *kernel.Env, op *kernel.Op) kernel.Kernel {
	a, x, result := op.Instr.Attrs.(*ir.FFT), op.Instr.Args[0].Type, op.Instr.Results[0].Type
	spectrum, axes := result, ir.Axes(x.Rank())[x.Rank()-len(a.Lengths):]
	inverse := a.Kind == ir.InverseFFT || a.Kind == ir.InverseRealFFT
	if inverse {
		spectrum = x
	} else {
		slices.Reverse(axes) // the real axis is next to the signal
	}
	k := kernel.Kernel{Name: a.Kind.Names()[a.Kind]}
	between := 0
	if len(axes) > 1 {
		between = raw.RoundUp(spectrum.Len() * numberSize)
	}
	passes, runs := make([]*pass, len(axes)), make([]func(*kernel.Thread), len(axes))
	for i, axis := range axes {
		p := &pass{
			from: tensor.C128, to: tensor.C128, first: i == 0, last: i == len(axes)-1, inverse: inverse,
			length: a.Lengths[axis-x.Rank()+len(axes)], bins: spectrum.Shape[axis], inner: ir.Product(spectrum.Shape[axis+1:]),
		}
		if p.first {
			p.from = x.DType
		}
		if p.last {
			p.to = result.DType
		}
		p.transform = newTransform(p.points())
		lines := batch.Job{Items: spectrum.Len() / p.bins, Cost: 16 * p.length, Workspace: 2 * p.room() * numberSize, Do: p.line}
		var shared int
		runs[i], shared = lines.Bind(between)
		passes[i], k.Shared = p, max(k.Shared, shared)
	}
	k.Prepare = func(t *kernel.Thread) {
		for _, p := range passes {
			p.prepare(t)
		}
	}
	k.Run = func(t *kernel.Thread) {
		for _, run := range runs {
			run(t)
		}
	}
	return k
}

// A pass transforms each line along one axis. An inverse is a forward transform between conjugations.
type pass struct {
	from, to             tensor.DType
	first, last, inverse bool
	// A line has length elements in the signal and bins in the spectrum, inner apart.
	length, bins, inner int
	transform           *transform
	// twists holds roots of unity for a halved pass.
	twists []number
}

// halved reports whether the signal is real and pairs up into half as many complex points.
func (p *pass) halved() bool { return p.length%2 == 0 && p.from.IsComplex() != p.to.IsComplex() }

func (p *pass) points() int {
	if p.halved() {
		return p.length / 2
	}
	return p.length
}

func (p *pass) room() int { return max(p.transform.room(), p.bins) }

func (p *pass) prepare(t *kernel.Thread) {
	p.transform.prepare(t)
	if p.halved() {
		p.twists = table(t, p.bins, func(k int64) number { return root(k, int64(p.length)) })
	}
}

func table(t *kernel.Thread, length int, entry func(k int64) number) []number {
	entries := raw.As[number](t.Keep(length * numberSize))
	for k := range entries {
		t.Poll()
		entries[k] = entry(int64(k))
	}
	return entries
}

func (p *pass) line(t *kernel.Thread, i int, workspace []byte) {
	x, y := raw.As[number](workspace)[:p.room()], raw.As[number](workspace)[p.room():]
	start := i/p.inner*p.bins*p.inner + i%p.inner
	src, dst := line{t.Shared, p.from, start, p.inner}, line{t.Shared, p.to, start, p.inner}
	if p.first {
		src.data = t.In[0]
	}
	if p.last {
		dst.data = t.Out[0]
	}
	switch {
	case !p.from.IsComplex():
		src.start = i * p.length
		dst.store(p.fromReal(t, src, x, y), false, 1)
	case !p.to.IsComplex():
		dst.start = i * p.length
		src.load(x[:p.bins], true)
		p.toReal(t, dst, x, y)
	default:
		src.load(x[:p.length], p.inverse)
		x, _ = p.transform.run(t, x, y)
		scale := 1.0
		if p.inverse {
			scale /= float64(p.length)
		}
		dst.store(x[:p.length], p.inverse, scale)
	}
}

func (p *pass) fromReal(t *kernel.Thread, signal line, x, y []number) []number {
	if !p.halved() {
		signal.load(x[:p.length], false)
		x, _ = p.transform.run(t, x, y)
		x[0].im = 0
		return x[:p.bins]
	}
	half := p.points()
	signal.paired().load(x[:half], false)
	x, y = p.transform.run(t, x, y)
	for k := 1; k < half; k++ {
		y[k] = untangle(x[k], x[half-k], p.twists[k]).scaled(0.5)
	}
	y[0], y[half] = number{re: x[0].re + x[0].im}, number{re: x[0].re - x[0].im}
	return y[:p.bins]
}

// toReal takes the conjugate of the spectrum in x. The bins that are their own mirror images count as real.
func (p *pass) toReal(t *kernel.Thread, signal line, x, y []number) {
	scale := 1 / float64(p.length)
	x[0].im = 0
	if !p.halved() {
		for k := p.bins; k < p.length; k++ {
			x[k] = x[p.length-k].conj()
		}
		x, _ = p.transform.run(t, x, y)
		signal.store(x[:p.length], true, scale)
		return
	}
	half := p.points()
	x[half].im = 0
	for k := range half {
		y[k] = untangle(x[k], x[half-k], p.twists[k])
	}
	y, _ = p.transform.run(t, y, x)
	signal.paired().store(y[:half], true, scale)
}

// untangle converts between the spectrum of a real signal and that of its pairs, given a bin and its mirror image.
func untangle(bin, mirror, twist number) number {
	return bin.plus(mirror.conj()).plus(bin.minus(mirror.conj()).turned().times(twist))
}
