package fft

import "github.com/amber/amber/internal/kernel"

// largestRadix is the greatest prime factor that is transformed directly.
const largestRadix = 31

// A transform is the forward DFT of one length: Stockham's algorithm if the
// length has only small factors, and Bluestein's convolution if not.
type transform struct {
	length  int
	radices []int
	roots   []number

	// inner is the transform that does the convolution of the signal times chirp, whose other side has the spectrum filter.
	inner         *transform
	chirp, filter []number
}

func newTransform(length int) *transform {
	f, rest := &transform{length: length}, length
	for ; rest%4 == 0; rest /= 4 {
		f.radices = append(f.radices, 4)
	}
	for p := 2; p <= largestRadix; p++ {
		for ; rest%p == 0; rest /= p {
			f.radices = append(f.radices, p)
		}
	}
	if rest > 1 {
		padded := 4
		for padded < 2*length-1 {
			padded *= 2
		}
		if padded/4*3 >= 2*length-1 {
			padded = padded / 4 * 3
		}
		f.inner = newTransform(padded)
	}
	return f
}

// room returns how long the two buffers that run takes must be.
func (f *transform) room() int {
	if f.inner != nil {
		return f.inner.length
	}
	return f.length
}

// prepare makes the tables.
func (f *transform) prepare(t *kernel.Thread) {
	n := int64(f.length)
	if f.inner == nil {
		f.roots = table(t, f.length, func(k int64) number { return root(k, n) })
		return
	}
	f.inner.prepare(t)
	var square int64 // k*k modulo 2n
	f.chirp = table(t, f.length, func(k int64) number {
		w := root(square, 2*n)
		square = (square + 2*k + 1) % (2 * n)
		return w
	})
	padded := int64(f.room())
	f.filter = table(t, f.room(), func(k int64) number {
		if k = min(k, padded-k); k < n {
			return f.chirp[k].conj().scaled(1 / float64(padded))
		}
		return number{}
	})
	spectrum, _ := f.inner.run(t, f.filter, make([]number, padded))
	copy(f.filter, spectrum)
}

// run transforms the start of x. It returns the buffer that then holds the spectrum, and the other.
func (f *transform) run(t *kernel.Thread, x, y []number) (spectrum, spare []number) {
	if f.inner != nil {
		return f.convolve(t, x, y)
	}
	done := 1
	for _, radix := range f.radices {
		t.Poll()
		s := stage{x, y, f.roots, f.length / done / radix, done}
		switch radix {
		case 2:
			s.radix2()
		case 4:
			s.radix4()
		default:
			s.oddRadix(radix)
		}
		x, y, done = y, x, done*radix
	}
	return x, y
}

func (f *transform) convolve(t *kernel.Thread, x, y []number) (spectrum, spare []number) {
	for i, w := range f.chirp {
		x[i] = x[i].times(w)
	}
	clear(x[f.length:f.room()])
	x, y = f.inner.run(t, x, y)
	for i, w := range f.filter {
		x[i] = x[i].times(w).conj() // between conjugations, a transform is its inverse
	}
	x, y = f.inner.run(t, x, y)
	for i, w := range f.chirp {
		x[i] = x[i].conj().times(w)
	}
	return x, y
}

// A stage splits transforms of radix*groups points, which are interleaved width at a time, into radix shorter ones each.
type stage struct {
	src, dst, roots []number
	groups, width   int
}

func (s *stage) radix2() {
	width, half := s.width, s.groups*s.width
	for at := 0; at < half; at += width {
		w := s.roots[at]
		for q := range width {
			a, b := s.src[at+q], s.src[at+q+half]
			s.dst[2*at+q], s.dst[2*at+width+q] = a.plus(b), a.minus(b).times(w)
		}
	}
}

func (s *stage) radix4() {
	src, dst, width, quarter := s.src, s.dst, s.width, s.groups*s.width
	for at := 0; at < quarter; at += width {
		w1, w2, w3 := s.roots[at], s.roots[2*at], s.roots[3*at]
		for from, to := at, 4*at; from < at+width; from, to = from+1, to+1 {
			a, c := src[from], src[from+2*quarter]
			b, d := src[from+quarter], src[from+3*quarter]
			a, c, b, d = a.plus(c), a.minus(c), b.plus(d), b.minus(d).turned()
			dst[to], dst[to+2*width] = a.plus(b), a.minus(b).times(w2)
			dst[to+width], dst[to+3*width] = c.plus(d).times(w1), c.minus(d).times(w3)
		}
	}
}

// oddRadix pairs inputs j and radix-j, which meet conjugate roots, and likewise outputs.
func (s *stage) oddRadix(radix int) {
	var sums, differences [largestRadix/2 + 1]number
	src, dst, width, part := s.src, s.dst, s.width, s.groups*s.width
	for at := 0; at < part; at += width {
		for from, to := at, radix*at; from < at+width; from, to = from+1, to+1 {
			total := src[from]
			for j := 1; 2*j < radix; j++ {
				a, b := src[from+j*part], src[from+(radix-j)*part]
				sums[j], differences[j] = a.plus(b), a.minus(b).turned()
				total = total.plus(sums[j])
			}
			dst[to] = total
			for k := 1; 2*k < radix; k++ {
				even, odd := src[from], number{}
				for j, jk := 1, k; 2*j < radix; j, jk = j+1, jk+k {
					if jk >= radix {
						jk -= radix
					}
					w := s.roots[jk*part]
					even, odd = even.plus(sums[j].scaled(w.re)), odd.minus(differences[j].scaled(w.im))
				}
				dst[to+k*width] = even.plus(odd).times(s.roots[k*at])
				dst[to+(radix-k)*width] = even.minus(odd).times(s.roots[(radix-k)*at])
			}
		}
	}
}
