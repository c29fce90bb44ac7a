package linalg

import "math"

// A bidiagonal is a real upper bidiagonal matrix between two bases.
type bidiagonal struct {
	diagonals
	left, right rotor
}

// fromLower rotates a matrix whose links are below the diagonal so that they are above.
func (b *bidiagonal) fromLower() {
	d := b.diagonal
	for j := 1; j < len(d); j++ {
		cos, sin, r := lapack.Dlartg(d[j-1], b.between[j])
		d[j-1], b.between[j], d[j] = r, sin*d[j], cos*d[j]
		b.left.rotate(j-1, j, cos, sin)
	}
}

// diagonalize is Demmel and Kahan's iteration, which finds even tiny values to high
// relative accuracy. It sweeps each block from its larger end to its smaller.
func (b *bidiagonal) diagonalize() bool {
	d, n := b.diagonal, len(b.diagonal)
	tolerance := min(max(math.Pow(b.epsilon, -1.0/8), 10), 100) * b.epsilon
	least, _ := b.leastValue(0, n-1, 1, -1)
	negligible := max(tolerance*least/math.Sqrt(float64(n)), 0x1p-970)
	oldFirst, oldLast, step := -1, -1, 1
	for last, budget := n-1, sweepsPerValue*n; last > 0; {
		first, greatest := last, math.Abs(d[last])
		for ; first > 0 && math.Abs(b.between[first]) > negligible; first-- {
			greatest = max(greatest, math.Abs(d[first-1]), math.Abs(b.between[first]))
		}
		if b.between[first] = 0; last-first < 2 {
			if first < last {
				b.diagonalizePair(first, last)
			}
			last = first - 1
			continue
		}
		if first > oldLast || last < oldFirst {
			if step = 1; math.Abs(d[first]) < math.Abs(d[last]) {
				step = -1
			}
		}
		start, end := first, last
		if step < 0 {
			start, end = last, first
		}
		corner := b.link(end, -step)
		if math.Abs(*corner) <= tolerance*math.Abs(d[end]) {
			*corner = 0
			continue
		}
		least, split := b.leastValue(start, end, step, tolerance)
		if split {
			continue
		}
		if budget--; budget < 0 {
			return false
		}
		b.left.t.Poll()
		oldFirst, oldLast = first, last
		shift, _ := lapack.Dlas2(d[end-step], *corner, d[end])
		if ratio := shift / d[start]; float64(n)*tolerance*(least/greatest) <= max(b.epsilon, tolerance/100) || ratio*ratio < b.epsilon {
			b.sweepUnshifted(start, end, step)
		} else {
			b.sweep(start, end, step, shift)
		}
	}
	b.left.flush()
	b.right.flush()
	return true
}

// leastValue estimates the least singular value of a block, unless it finds a link within the tolerance of that, and clears it.
func (b *bidiagonal) leastValue(start, end, step int, tolerance float64) (least float64, split bool) {
	bound := math.Abs(b.diagonal[start])
	least = bound
	for i := start; i != end && least > 0; i += step {
		link := b.link(i, step)
		if math.Abs(*link) <= tolerance*bound {
			*link = 0
			return 0, true
		}
		bound = math.Abs(b.diagonal[i+step]) * (bound / (bound + math.Abs(*link)))
		least = min(least, bound)
	}
	return least, false
}

func (b *bidiagonal) diagonalizePair(i, j int) {
	lesser, greater, sinRight, cosRight, sinLeft, cosLeft := lapack.Dlasv2(b.diagonal[i], b.between[j], b.diagonal[j])
	b.diagonal[i], b.between[j], b.diagonal[j] = greater, 0, lesser
	b.left.rotate(i, j, cosLeft, sinLeft)
	b.right.rotate(i, j, cosRight, sinRight)
}

// bases returns them as a sweep sees them: going up, it works on the transpose.
func (b *bidiagonal) bases(step int) (left, right *rotor) {
	if step < 0 {
		return &b.right, &b.left
	}
	return &b.left, &b.right
}

func (b *bidiagonal) sweep(start, end, step int, shift float64) {
	d := b.diagonal
	left, right := b.bases(step)
	f, bulge := (math.Abs(d[start])-shift)*(math.Copysign(1, d[start])+shift/d[start]), *b.link(start, step)
	for i := start; i != end; i += step {
		j, link := i+step, *b.link(i, step)
		cos, sin, r := lapack.Dlartg(f, bulge)
		if i != start {
			*b.link(i, -step) = r
		}
		right.rotate(i, j, cos, sin)
		f, link, bulge, d[j] = cos*d[i]+sin*link, cos*link-sin*d[i], sin*d[j], cos*d[j]
		cos, sin, d[i] = lapack.Dlartg(f, bulge)
		left.rotate(i, j, cos, sin)
		f, d[j] = cos*link+sin*d[j], cos*d[j]-sin*link
		if j != end {
			next := b.link(j, step)
			bulge, *next = sin**next, cos**next
		}
	}
	*b.link(end, -step) = f
}

// sweepUnshifted never subtracts, and so loses no digits.
func (b *bidiagonal) sweepUnshifted(start, end, step int) {
	d := b.diagonal
	left, right := b.bases(step)
	cos, cosLeft, sinLeft := 1.0, 1.0, 0.0
	for i := start; i != end; i += step {
		var sin, r float64
		if cos, sin, r = lapack.Dlartg(d[i]*cos, *b.link(i, step)); i != start {
			*b.link(i, -step) = sinLeft * r
		}
		cosLeft, sinLeft, d[i] = lapack.Dlartg(cosLeft*r, d[i+step]*sin)
		right.rotate(i, i+step, cos, sin)
		left.rotate(i, i+step, cosLeft, sinLeft)
	}
	d[end], *b.link(end, -step) = d[end]*cos*cosLeft, d[end]*cos*sinLeft
}

// sort makes the values positive and decreasing.
func (b *bidiagonal) sort() {
	d, left, right := b.diagonal, b.left.basis, b.right.basis
	for j, value := range d {
		if d[j] = math.Abs(value); value < 0 && right.rows > 0 {
			for i, x := range right.col(j) {
				*right.at(i, j) = -x
			}
		}
	}
	for last := len(d) - 1; last > 0; last-- {
		least := 0
		for j := range last + 1 {
			if d[j] <= d[least] {
				least = j
			}
		}
		if d[last], d[least] = d[least], d[last]; right.rows > 0 {
			left.swapCols(last, least)
			right.swapCols(last, least)
		}
	}
}
