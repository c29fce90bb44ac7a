package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

var fftOps = table{
	"fft_fft fft_fft2 fft_fftn":       fourier(ir.ForwardFFT, false),
	"fft_ifft fft_ifft2 fft_ifftn":    fourier(ir.InverseFFT, false),
	"fft_rfft fft_rfft2 fft_rfftn":    fourier(ir.ForwardRealFFT, false),
	"fft_irfft fft_irfft2 fft_irfftn": fourier(ir.InverseRealFFT, false),
	"fft_hfft fft_hfft2 fft_hfftn":    fourier(ir.InverseRealFFT, true),
	"fft_ihfft fft_ihfft2 fft_ihfftn": fourier(ir.ForwardRealFFT, true),

	"_fft_r2c": func(c *call) any { return c.bareFourier(either(c.flag("onesided"), ir.ForwardRealFFT, ir.ForwardFFT)) },
	"_fft_c2c": func(c *call) any { return c.bareFourier(either(c.flag("forward"), ir.ForwardFFT, ir.InverseFFT)) },
	"_fft_c2r": func(c *call) any { return c.bareFourier(ir.InverseRealFFT) },

	"fft_fftshift":  centering(1),
	"fft_ifftshift": centering(-1),
	"fft_fftfreq": func(c *call) any {
		n := c.size("n")
		i := c.count(n)
		return i.Lt(c.ceilDiv(n, two)).Where(i, i.Sub(n)).To(tensor.F64).Div(n).Div(c.float("d"))
	},
	"fft_rfftfreq": func(c *call) any {
		return c.count(c.bins(c.size("n"))).To(tensor.F64).Div(c.size("n")).Div(c.float("d"))
	},

	"stft":  shortTimeFourier,
	"istft": inverseShortTimeFourier,
}

// A normalization is what a transform's sums are divided by, numbered as PyTorch does.
type normalization int

const (
	byOne normalization = iota
	byRootOfLength
	byLength
)

func isInverse(kind ir.FFTKind) bool { return kind == ir.InverseFFT || kind == ir.InverseRealFFT }

// bins returns the length of a real signal's spectrum.
func (c *call) bins(length ir.Size) ir.Size { return c.AddSize(c.DivSize(length, two), one) }

// transform pads or cuts the axes to fit signals of the given lengths, and transforms them.
func (c *call) transform(x array, kind ir.FFTKind, axes []int, lengths []ir.Size, s normalization) array {
	if x = x.Wide(); kind != ir.ForwardRealFFT {
		x = x.To(scalar.ComplexOf(scalar.Part(x.DType)))
	}
	if len(axes) == 0 {
		return x
	}
	for i, axis := range axes {
		size := lengths[i]
		if kind == ir.InverseRealFFT && i == len(axes)-1 {
			size = c.bins(size)
		}
		x = x.Pad(axis, zero, c.SubSize(size, x.Dim(axis)), 0)
	}
	perm, sized := append(ir.Axes(x.Rank(), x.Axes(axes...)), each(axes, x.Axis)...), new(ir.Sized)
	a := &ir.FFT{Kind: kind, Lengths: sized.List(lengths)}
	x = lower.Of(c.Builder, c.Add(&ir.Instr{Op: ir.OpFFT, Attrs: a, Args: []*ir.Value{x.Permute(perm...).Value}, Sizes: *sized})[0])
	power := -float64(s) / 2
	if isInverse(kind) {
		power++ // the op has divided by the length
	}
	if power != 0 {
		x = x.Mul(x.Like(raise(lower.Scalar(c.Builder, tensor.F64, c.MulSize(lengths...)), power)))
	}
	return x.Permute(ir.Inverse(perm)...)
}

func (c *call) bareFourier(kind ir.FFTKind) array {
	x, axes := c.self(), c.ints("dim")
	lengths := each(axes, x.Dim)
	if kind == ir.InverseRealFFT && len(axes) > 0 {
		lengths[len(axes)-1] = c.size("last_dim_size")
	}
	return c.transform(x, kind, axes, lengths, normalization(c.int("normalization")))
}

// fourier serves torch.fft. A Hermitian transform is the conjugate of the real one in the other direction.
func fourier(kind ir.FFTKind, hermitian bool) lowering {
	return func(c *call) any {
		x, axes, given := c.inexact(), c.ints("dim"), c.sizes("s", "n")
		if !c.has("dim") {
			axes = x.LastAxes(either(len(given) > 0, len(given), x.Rank()))
		}
		if len(given) > 0 && len(given) != len(axes) {
			c.Failf("expected a length for each of the axes %v, found %d", axes, len(given))
		}
		lengths := each(axes, x.Dim)
		if last := len(axes) - 1; kind == ir.InverseRealFFT && last >= 0 {
			lengths[last] = c.MulSize(c.SubSize(lengths[last], one), two)
		}
		for i, length := range given {
			lengths[i] = either(length == ir.Static(-1), lengths[i], length)
		}
		s := byOne
		if c.has("norm") {
			s = normalization(c.choice("norm", "backward", "ortho", "forward"))
		}
		if isInverse(kind) != hermitian {
			s = byLength - s
		}
		if hermitian {
			return conjugate(c.transform(conjugate(x), kind, axes, lengths, s))
		}
		return c.transform(x, kind, axes, lengths, s)
	}
}

func centering(direction int) lowering {
	return func(c *call) any {
		x := c.self()
		for _, axis := range either(c.has("dim"), c.ints("dim"), ir.Axes(x.Rank())) {
			x = c.rolled(x, axis, c.MulSize(c.DivSize(x.Dim(axis), two), ir.Static(direction)))
		}
		return x
	}
}

// framing returns the length of a frame, the step between frames, and the window, centred in a frame.
func (c *call) framing(dtype tensor.DType) (length, hop ir.Size, window array) {
	length = c.size("n_fft")
	if hop = c.DivSize(length, ir.Static(4)); c.has("hop_length") {
		hop = c.size("hop_length")
	}
	if window = c.tensor("window").Wide(); !window.Present() {
		window = c.typed(int64(1), dtype).Expand(c.size("win_length", "n_fft"))
	}
	spare := c.SubSize(length, window.Dim(0))
	return length, hop, window.Pad(0, c.DivSize(spare, two), c.ceilDiv(spare, two), 0)
}

func shortTimeFourier(c *call) any {
	x := c.inexact()
	length, hop, window := c.framing(x.DType)
	if c.flag("center") {
		x = c.pad(x, slices.Repeat([]ir.Size{c.DivSize(length, two)}, 2), c.text("pad_mode"))
	}
	dtype := promote(x.DType, window.DType)
	frames := x.To(dtype).Take(-1, c.windows(x.Dim(-1), length, hop, one)).Mul(window.To(dtype))
	oneSided := !dtype.IsComplex() && (!c.has("onesided") || c.flag("onesided"))
	kind := either(oneSided, ir.ForwardRealFFT, ir.ForwardFFT)
	spectrum := c.transform(frames, kind, []int{-1}, []ir.Size{length}, either(c.flag("normalized"), byRootOfLength, byOne)).Swap(-1, -2)
	if !c.dtype().IsComplex() {
		return parts(spectrum)
	}
	return spectrum
}

// inverseShortTimeFourier adds up the windowed frames, and divides by the sum of the squared windows.
func inverseShortTimeFourier(c *call) any {
	length, hop, window := c.framing(scalar.Part(c.self().DType))
	kind := either(c.flag("return_complex"), ir.InverseFFT, ir.InverseRealFFT)
	frames := c.transform(c.self().Swap(-1, -2), kind, []int{-1}, []ir.Size{length}, either(c.flag("normalized"), byRootOfLength, byLength))
	window = window.To(frames.DType)
	total := c.AddSize(c.MulSize(c.SubSize(frames.Dim(-2), one), hop), length)
	overlapped := func(frames array) array {
		zeros := frames.Like(0).Expand(append(frames.Sizes()[:frames.Rank()-2], total)...)
		return zeros.Scatter(zeros.OnAxis(-1, c.windows(total, length, hop, one)), frames, ir.OpAdd)
	}
	envelope := overlapped(squaredMagnitude(window).Expand(frames.Dim(-2), length))
	signal := overlapped(frames.Mul(window)).Div(envelope.To(frames.DType))
	margin := either(c.flag("center"), c.DivSize(length, two), zero)
	end := c.SubSize(total, margin)
	if c.has("length") {
		end = c.AddSize(margin, c.size("length"))
	}
	c.require(envelope.Slice(0, margin, c.MinSize(end, total)).Lt(1e-11).Not(), "the windows leave a sample uncovered")
	return signal.Pad(-1, c.SubSize(zero, margin), c.SubSize(end, total), 0)
}
