package main

import (
	"fmt"

	"github.com/amber/amber/kernels/internal/vasm"
)

var transposed = []vasm.Type{vasm.U8, vasm.U16, vasm.U32, vasm.U64}

func transposeName(t vasm.Type) string { return fmt.Sprint("transpose", t) }

// assembleTranspose writes a transpose by squares, which takes a matrix that
// holds at least one. The last square of each side overlaps the one before it.
// Elements narrower than four bytes are widened on the way.
func assembleTranspose(p *vasm.Package, target vasm.Target, t vasm.Type) {
	f := p.Func(target, transposeName(t), "dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int")
	lane := max(t, vasm.U32)
	side := f.Lanes(lane)
	dstStride, srcStride := f.Arg("dstStride"), f.Arg("srcStride")
	f.MulInt(dstStride, t.Size())
	f.MulInt(srcStride, t.Size())
	corner := func(matrix string, row, stride, col vasm.Reg) vasm.Reg {
		offset := f.Int(row)
		f.MulInt(offset, stride)
		f.Inc(offset, f.Arg(matrix))
		return f.Address(offset.Index(col, t.Size()))
	}
	eachSquare(f, f.Arg("cols"), side, func(col vasm.Reg) {
		eachSquare(f, f.Arg("rows"), side, func(row vasm.Reg) {
			src, square := corner("src", row, srcStride, col), make([]vasm.Vec, side)
			for i := range square {
				square[i] = f.Convert(lane, t, f.LoadLow(side*t.Size(), src.At(0)))
				f.Inc(src, srcStride)
			}
			dst := corner("dst", col, dstStride, row)
			for _, v := range f.Transpose(lane, square) {
				f.StoreLow(side*t.Size(), dst.At(0), f.Convert(t, lane, v))
				f.Inc(dst, dstStride)
			}
		})
	})
}

// eachSquare runs body at 0, side, 2·side and so on, and last at length-side.
func eachSquare(f *vasm.Func, length vasm.Reg, side int, body func(start vasm.Reg)) {
	start, last := f.Int(0), f.Int(length)
	f.Dec(last, side)
	f.While(start, vasm.LT, length, func() {
		f.If(start, vasm.GT, last, func() { f.SetInt(start, last) })
		body(start)
		f.Inc(start, side)
	})
}
