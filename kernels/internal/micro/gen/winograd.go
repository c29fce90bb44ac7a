package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// vectors is the micro.Algebra of registers.
type vectors struct{ f *vasm.Func }

func (v vectors) Add(a, b vasm.Vec) vasm.Vec { return v.f.Add(vasm.F32, a, b) }
func (v vectors) Sub(a, b vasm.Vec) vasm.Vec { return v.f.Sub(vasm.F32, a, b) }

func (v vectors) MulAdd(factor float32, a, b vasm.Vec) vasm.Vec {
	return v.f.MulAdd(vasm.F32, v.f.Const(vasm.F32, vasm.FloatBits(vasm.F32, float64(factor))), a, b)
}

// A sweep transforms one vector of channels of a square with the given side.
type sweep struct {
	*routine
	side  int
	line  func(micro.Algebra[vasm.Vec], []vasm.Vec)
	spill vasm.Reg
	col   vasm.Reg
}

// sweeps runs body on each vector of channels, with the first of its points.
func (r *routine) sweeps(side int, line func(micro.Algebra[vasm.Vec], []vasm.Vec), body func(s *sweep, points, stride vasm.Reg)) {
	s := &sweep{routine: r, side: side, line: line, spill: r.get("Spill"), col: r.Int(0)}
	stride := r.get("PointStride")
	r.whileBelow(s.col, r.lanes(), "Cols", func(vasm.Reg) {
		body(s, r.Address(r.get("Points").Index(s.col, 4)), stride)
	})
}

// columns transforms each column, and spills its first rows.
func (s *sweep) columns(rows int, load func(y, x int) vasm.Vec) {
	for x := range s.side {
		column := make([]vasm.Vec, s.side)
		for y := range column {
			column[y] = load(y, x)
		}
		s.line(vectors{s.Func}, column)
		for y, v := range column[:rows] {
			s.Store(s.spilled(y, x), v)
		}
	}
}

// row transforms a row of what columns spilled.
func (s *sweep) row(y int) []vasm.Vec {
	row := make([]vasm.Vec, s.side)
	for x := range row {
		row[x] = s.Load(s.spilled(y, x))
	}
	s.line(vectors{s.Func}, row)
	return row
}

func (s *sweep) spilled(y, x int) vasm.Mem { return s.spill.At((y*s.side + x) * s.Bytes()) }

// pixel returns the channels of entry i in a table of pointers.
func (s *sweep) pixel(table string, i int) vasm.Mem {
	return s.LoadInt(s.field(table).Plus(8*i)).Index(s.col, 4)
}

func spread(r *routine, outputs int) {
	r.sweeps(outputs+2, micro.Spread, func(s *sweep, point, stride vasm.Reg) {
		s.columns(s.side, func(y, x int) vasm.Vec { return s.Load(s.pixel("Pixels", y*s.side+x)) })
		for y := range s.side {
			for _, v := range s.row(y) {
				s.Store(point.At(0), v)
				s.Inc(point, stride)
			}
		}
	})
}

func gather(r *routine, outputs int) {
	r.sweeps(outputs+2, micro.Gather, func(s *sweep, top, stride vasm.Reg) {
		rowStride, point := s.Int(stride), s.Int(top)
		s.MulInt(rowStride, s.side)
		s.columns(outputs, func(y, x int) vasm.Vec {
			if y > 0 {
				s.Inc(point, rowStride)
			} else if x > 0 {
				s.Inc(top, stride)
				s.SetInt(point, top)
			}
			return s.Load(point.At(0))
		})
		for y := range outputs {
			s.finish(s.row(y)[:outputs], y*outputs)
		}
	})
}

// finish applies the Result to adjacent pixels, and stores them.
func (s *sweep) finish(pixels []vasm.Vec, first int) {
	t := &tile{routine: s.routine, col: s.col}
	for _, v := range pixels {
		t.sums = append(t.sums, []vasm.Vec{v})
	}
	t.scale()
	s.ifSet("Addend", func(vasm.Reg) {
		for x, v := range pixels {
			s.Set(v, s.Add(s.lane, v, s.Load(s.pixel("Addends", first+x))))
		}
	})
	t.clamp()
	for x, v := range pixels {
		s.Store(s.pixel("Pixels", first+x), v)
	}
}
