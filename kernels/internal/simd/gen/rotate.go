package main

import "github.com/amber/amber/kernels/internal/vasm"

const (
	stripBytes   = 32 * 8 // of simd.StripRows
	rotationSize = 4 * 8
)

// assembleRotate writes a simd.Rotate. It keeps the column that a rotation ends on in registers for the next.
func assembleRotate(p *vasm.Package, target vasm.Target) {
	f := p.Func(target, "rotate", "strip, rotations unsafe.Pointer, n int")
	held := make([]vasm.Vec, min(stripBytes/f.Bytes(), 8))
	for i := range held {
		held[i] = f.Zero()
	}
	for top := 0; top < stripBytes; top += len(held) * f.Bytes() {
		strip, next := f.Arg("strip"), f.Arg("rotations")
		f.Inc(strip, top)
		column := func(field int) vasm.Reg {
			address := f.LoadInt(next.At(8 * field))
			f.MulInt(address, stripBytes)
			f.Inc(address, strip)
			return address
		}
		home := column(0)
		fetch := func() {
			for i, x := range held {
				f.Set(x, f.Load(home.At(i*f.Bytes())))
			}
		}
		putBack := func() {
			for i, x := range held {
				f.Store(home.At(i*f.Bytes()), x)
			}
		}
		fetch()
		f.Repeat(f.Arg("n"), 1, func() {
			first := column(0)
			f.If(first, vasm.NE, home, func() {
				putBack()
				f.SetInt(home, first)
				fetch()
			})
			f.SetInt(home, column(1))
			cos, sin := f.Broadcast(vasm.F64, next.At(16)), f.Broadcast(vasm.F64, next.At(24))
			for i, x := range held {
				y := f.Load(home.At(i * f.Bytes()))
				f.Store(first.At(i*f.Bytes()), f.MulAdd(vasm.F64, cos, x, f.Mul(vasm.F64, sin, y)))
				f.Set(x, f.NegMulAdd(vasm.F64, sin, x, f.Mul(vasm.F64, cos, y)))
			}
			f.Inc(next, rotationSize)
		})
		putBack()
	}
}
