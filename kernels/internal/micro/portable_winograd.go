package micro

import "unsafe"

// A strip is the part of a pixel or point that the portable transforms take at once.
type strip = [stripWidth]float32

const stripWidth = 16

// strips is the Algebra of strips. It has room for the steps of one line.
type strips struct {
	room [16]strip
	used int
}

func (m *strips) next() *strip {
	m.used++
	return &m.room[m.used-1]
}

func (m *strips) Add(a, b *strip) *strip {
	sum := m.next()
	for i := range sum {
		sum[i] = a[i] + b[i]
	}
	return sum
}

func (m *strips) Sub(a, b *strip) *strip {
	difference := m.next()
	for i := range difference {
		difference[i] = a[i] - b[i]
	}
	return difference
}

// MulAdd has a power of two as its factor, so it is a sum of two f32, which may be rounded twice without harm.
func (m *strips) MulAdd(factor float32, a, b *strip) *strip {
	sum := m.next()
	for i := range sum {
		sum[i] = float32(float64(factor)*float64(a[i]) + float64(b[i]))
	}
	return sum
}

// square holds a strip of each pixel or point of a patch.
type square [6][6]strip

// transform applies line to the n columns of s, and then to its first rows.
func (s *square) transform(n, rows int, line func(Algebra[*strip], []*strip)) {
	var m strips
	var places, values [6]*strip
	apply := func() {
		m.used = 0
		values = places
		line(Hidden(&m), Hidden(&values)[:n])
		for i, place := range places[:n] {
			*place = *values[i]
		}
	}
	for x := range n {
		for y := range n {
			places[y] = &s[y][x]
		}
		apply()
	}
	for y := range rows {
		for x := range n {
			places[x] = &s[y][x]
		}
		apply()
	}
}

func portableWinograd(side int) transforms {
	n := side + 2
	channels := func(p *Patch, first unsafe.Pointer, col int) []float32 {
		return run[float32](element[float32](first, col), min(stripWidth, p.Cols-col))
	}
	spread := func(p *Patch) {
		var s square
		for col := 0; col < p.Cols; col += stripWidth {
			for i, pixel := range p.Pixels[:n*n] {
				copy(s[i/n][i%n][:], channels(p, pixel, col))
			}
			s.transform(n, n, Spread)
			for i := range n * n {
				copy(channels(p, unsafe.Add(p.Points, i*p.PointStride), col), s[i/n][i%n][:])
			}
		}
	}
	gather := func(p *Patch) {
		var s square
		for col := 0; col < p.Cols; col += stripWidth {
			for i := range n * n {
				copy(s[i/n][i%n][:], channels(p, unsafe.Add(p.Points, i*p.PointStride), col))
			}
			s.transform(n, side, Gather)
			for i, pixel := range p.Pixels[:side*side] {
				var addend unsafe.Pointer
				if p.Addend != nil {
					addend = element[float32](p.Addends[i], col)
				}
				count := copy(channels(p, pixel, col), s[i/side][i%side][:])
				twin32.finish(&p.Result, element[float32](pixel, col), addend, col, count)
			}
		}
	}
	return transforms{spread, gather}
}
