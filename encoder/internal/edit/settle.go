package edit

import (
	"bytes"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// SettleWeights finishes the weights of a module that an importer has just made. It marks those
// whose values the importer read, and stores one element for those whose elements are all alike.
// That waits until now so that no lowering takes a norm's scale of ones for the number 1.
func SettleWeights(m *ir.Module) {
	data := map[*ir.Instr]*ir.Blob{}
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			if in.Weight == nil {
				continue
			}
			in.Weight.Folded = in.Weight.Folded || in.Literal().Used()
			if in.Op == ir.OpConstant {
				data[in] = in.Literal()
			}
		}
	}
	setElements(m, data)
}

// setElements makes each literal in data give those elements.
func setElements(m *ir.Module, data map[*ir.Instr]*ir.Blob) {
	orphans := map[*ir.Value]bool{} // the scalars that the literals broadcast, unless others use them too
	for in := range data {
		if in.Op == ir.OpBroadcast {
			orphans[in.Args[0]] = true
		}
	}
	eachRegion(m, func(r *ir.Region) {
		var body []*ir.Instr
		for _, in := range r.Body {
			if blob := data[in]; blob != nil {
				body = append(body, define(in, blob)...)
			} else {
				body = append(body, in)
			}
			for _, v := range slices.Concat(in.Args, in.Sizes) {
				delete(orphans, v)
			}
		}
		for _, v := range r.Results {
			delete(orphans, v)
		}
		r.Body = body
	})
	eachRegion(m, func(r *ir.Region) {
		r.Body = slices.DeleteFunc(r.Body, func(in *ir.Instr) bool {
			return in.Op == ir.OpConstant && in.Weight == nil && orphans[in.Results[0]]
		})
	})
}

func eachRegion(m *ir.Module, visit func(*ir.Region)) {
	for _, f := range m.Funcs {
		visit(f.Body)
		for in := range f.Body.All() {
			for _, r := range in.Regions {
				visit(r)
			}
		}
	}
}

// define makes in give the elements in data. It returns in, after the scalar that in now broadcasts if they are all alike.
func define(in *ir.Instr, data *ir.Blob) []*ir.Instr {
	t := in.Results[0].Type
	element := soleElement(t, data)
	if element == nil {
		in.Op = ir.OpConstant
		in.Attrs = &ir.Constant{DType: t.DType, Shape: t.Shape, Data: data}
		in.Args = nil
		return []*ir.Instr{in}
	}
	scalar := &ir.Instr{Op: ir.OpConstant, Attrs: &ir.Constant{DType: t.DType, Data: element}, Loc: in.Loc}
	scalar.SetResults([]ir.Type{ir.TensorOf(t.DType)})
	in.Op = ir.OpBroadcast
	in.Attrs = &ir.Broadcast{Shape: t.Shape}
	in.Args = scalar.Results
	return []*ir.Instr{scalar, in}
}

// soleElement returns the element that fills a tensor, or nil if there is none or the tensor is a scalar.
func soleElement(t ir.Type, blob *ir.Blob) *ir.Blob {
	if t.Rank() == 0 || t.Len() == 0 {
		return nil
	}
	size := t.DType.Size()
	var element []byte
	for piece := range weight.Pieces(t, blob) {
		if element == nil {
			element = append(raw.Alloc(size)[:0], piece[:size]...)
		}
		if !bytes.HasPrefix(piece, element) || !bytes.Equal(piece[size:], piece[:len(piece)-size]) {
			return nil
		}
	}
	return ir.NewBlob(element)
}
