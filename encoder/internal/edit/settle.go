// Package edit changes modules: it binds, names, merges and attaches.
package edit

import (
	"bytes"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
)

// SettleWeights finishes the weights of a module that an importer has just made. It marks those
// whose values the importer read, and stores one element for those whose elements are all alike.
// That waits until now so that no lowering takes a norm's scale of ones for the number 1.
func SettleWeights(m *ir.Module) (err error) {
	defer ir.Catch(&err)
	for _, f := range m.Funcs {
		settle(f.Body)
	}
	return nil
}

func settle(r *ir.Region) {
	body := make([]*ir.Instr, 0, len(r.Body))
	for _, in := range r.Body {
		for _, nested := range in.Regions {
			settle(nested)
		}
		if in.Weight != nil {
			in.Weight.Folded = in.Weight.Folded || in.Literal().Used()
		}
		if in.Weight != nil && in.Op == ir.OpConstant {
			body = append(body, define(in, in.Literal())...)
		} else {
			body = append(body, in)
		}
	}
	r.Body = body
}

// define makes in give the elements in data. It returns in, after the scalar that in now broadcasts if they are all alike.
func define(in *ir.Instr, data *ir.Blob) []*ir.Instr {
	t := in.Results[0].Type
	element := soleElement(t, data)
	if element == nil {
		in.Op, in.Attrs, in.Args = ir.OpConstant, &ir.Constant{DType: t.DType, Shape: t.Shape, Data: data}, nil
		return []*ir.Instr{in}
	}
	scalar := &ir.Instr{Op: ir.OpConstant, Attrs: &ir.Constant{DType: t.DType, Data: element}, Loc: in.Loc}
	scalar.SetResults([]ir.Type{ir.TensorOf(t.DType)})
	in.Op, in.Attrs, in.Args = ir.OpBroadcast, &ir.Broadcast{Shape: t.Shape}, scalar.Results
	return []*ir.Instr{scalar, in}
}

// soleElement returns the element that fills a tensor, or nil if there is none or the tensor is a scalar.
func soleElement(t ir.Type, blob *ir.Blob) *ir.Blob {
	if t.Rank() == 0 || t.Len() == 0 {
		return nil
	}
	data, err := blob.Peek()
	if err != nil {
		panic(&ir.Error{Message: err.Error()})
	}
	defer mapped.Evict(data)
	size := t.DType.Size()
	if !bytes.Equal(data[size:], data[:len(data)-size]) {
		return nil
	}
	element := raw.Alloc(size)
	copy(element, data)
	return ir.NewBlob(element)
}
