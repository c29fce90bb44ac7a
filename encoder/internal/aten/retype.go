package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// These views see the same memory as another element type.

var splitting = view{
	get: parts,
	put: func(_, x array) array { return fromParts(x) },
	restride: func(l layout, z array) layout {
		l = l.rescaled(z.DType, scalar.Part(z.DType))
		l.strides = append(l.strides, one)
		return l
	},
	ordered: true,
}

var joining = view{
	get: fromParts,
	put: func(_, z array) array { return parts(z) },
	restride: func(l layout, x array) layout {
		l = l.rescaled(x.DType, scalar.ComplexOf(x.DType))
		l.strides = l.strides[:len(l.strides)-1]
		return l
	},
	ordered: true,
}

var realView = view{
	get: array.Real,
	put: func(z, x array) array { return x.Binary(ir.OpComplex, z.Imag()) },
	restride: func(l layout, z array) layout {
		l.conjugated = false
		return l.rescaled(z.DType, scalar.Part(z.DType))
	},
}

var imaginaryView = view{
	get: array.Imag,
	put: func(z, y array) array { return z.Real().Binary(ir.OpComplex, y) },
	restride: func(l layout, z array) layout {
		l = l.rescaled(z.DType, scalar.Part(z.DType))
		l.offset = l.b.AddSize(l.offset, one)
		return l
	},
}

var conjugating = view{
	get: conjugate,
	put: func(_, x array) array { return conjugate(x) },
	restride: func(l layout, z array) layout {
		l.conjugated = l.conjugated != z.DType.IsComplex()
		return l
	},
	ordered: true,
}

func parts(z array) array     { return lower.Stack(-1, z.Real(), z.Imag()) }
func fromParts(x array) array { return x.At(-1, 0).Binary(ir.OpComplex, x.At(-1, 1)) }

// reinterpreting sees the same bytes as another type, in which the last axis grows or shrinks.
func reinterpreting(to tensor.DType) view {
	return view{
		get: func(base array) array { return reinterpret(base, to) },
		put: func(base, viewed array) array { return reinterpret(viewed, base.DType) },
		restride: func(l layout, base array) layout {
			l = l.rescaled(base.DType, to)
			if base.DType.Size() != to.Size() {
				l.strides[len(l.strides)-1] = one
			}
			return l
		},
		ordered: true,
	}
}

func reinterpret(x array, to tensor.DType) array {
	from := x.DType
	switch {
	case from == to:
		return x
	case from == tensor.Bool:
		return reinterpret(x.To(tensor.U8), to)
	case to == tensor.Bool:
		return reinterpret(x, tensor.U8).To(to)
	case from.Size() < to.Size():
		pieces := ir.Static(to.Size() / from.Size())
		return x.Unflatten(-1, x.B.DivSize(x.Dim(-1), pieces), pieces).Bitcast(to)
	case from.Size() > to.Size():
		return x.Bitcast(to).Flatten(-2, -1)
	}
	return x.Bitcast(to)
}
