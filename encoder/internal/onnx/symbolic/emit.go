package symbolic

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// InRegion calls build, which fills a region of its own. What it emits is forgotten afterwards.
func (t *Table) InRegion(build func()) {
	outer := t.emitted
	t.emitted = outer.Inner()
	defer func() { t.emitted = outer }()
	build()
}

// Size returns an integer as a size of the IR.
func (x *Term) Size() ir.Size {
	if n, known := x.Int(); known && int64(int(n)) == n && int(n) != ir.Dynamic {
		return ir.Static(int(n))
	}
	return x.table.b.SizeOf(x.Scalar().Value)
}

// Sizes returns each integer as a size of the IR.
func Sizes(terms []*Term) []ir.Size {
	sizes := make([]ir.Size, len(terms))
	for i, x := range terms {
		sizes[i] = x.Size()
	}
	return sizes
}

// Scalar emits the instructions that compute x, unless they are in scope already.
func (x *Term) Scalar() lower.Array {
	t := x.table
	v, found := t.emitted.Lookup(x)
	if !found {
		v = x.emit().Value
		t.emitted.Define(x, v)
		t.elements[v] = []*Term{x}
	}
	return lower.Of(t.b, v)
}

func (x *Term) emit() lower.Array {
	b := x.table.b
	switch x.kind {
	case constant:
		return lower.Of(b, b.Bits(x.dtype, x.bits))
	case dimension:
		return lower.Scalar(b, tensor.I64, b.Dim(x.value, x.index))
	case element:
		return lower.Of(b, x.value).Flat().At(0, x.index)
	case sum:
		total := x.monomials[0].emit(x.table)
		for _, m := range x.monomials[1:] {
			total = total.Add(m.emit(x.table))
		}
		return total
	case stretch:
		size := x.args[0].Scalar()
		for _, other := range x.args[1:] {
			size = size.Eq(1).Where(other.Scalar(), size)
		}
		return size
	}
	args := make([]*ir.Value, len(x.args))
	for i, arg := range x.args {
		args[i] = arg.Scalar().Value
	}
	switch x.op {
	case ir.OpConvert:
		return lower.Of(b, b.Convert(args[0], x.dtype))
	case ir.OpCompare:
		return lower.Of(b, b.Compare(x.direction, args[0], args[1]))
	}
	return lower.Of(b, b.Op(x.op, args...))
}

func (m monomial) emit(t *Table) lower.Array {
	factors := m.factors
	if m.coefficient != 1 || len(factors) == 0 {
		factors = append(factors[:len(factors):len(factors)], t.Int(m.coefficient))
	}
	product := factors[0].Scalar()
	for _, f := range factors[1:] {
		product = product.Mul(f.Scalar())
	}
	return product
}

// Tensor emits a tensor of a static type that holds the terms.
func (t *Table) Tensor(typ ir.Type, terms []*Term) lower.Array {
	var v lower.Array
	if data, constant := constantBytes(typ.DType, terms); constant {
		v = lower.Of(t.b, t.b.Constant(typ, data))
	} else {
		scalars := make([]lower.Array, len(terms))
		for i, x := range terms {
			scalars[i] = x.Scalar()
		}
		if v = scalars[0]; typ.Rank() > 0 {
			v = lower.Stack(0, scalars...).Reshape(ir.Statics(typ.Shape...)...)
		}
	}
	t.elements[v.Value] = terms
	return v
}

func constantBytes(dtype tensor.DType, terms []*Term) (data []byte, allConstant bool) {
	for _, x := range terms {
		if x.kind != constant {
			return nil, false
		}
		for i := range dtype.Size() {
			data = append(data, byte(x.bits>>(8*i)))
		}
	}
	return data, true
}
