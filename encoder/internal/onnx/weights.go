package onnx

import (
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func (im *importer) dtype(element proto.Element) tensor.DType {
	dtype, err := element.DType()
	if err != nil {
		im.Failf("%v", err)
	}
	return dtype
}

// staticType checks a shape that the file gives.
func (im *importer) staticType(dtype tensor.DType, sizes []int64) ir.Type {
	im.Need(len(sizes) <= ir.MaxRank, "rank %d is beyond the limit of %d", len(sizes), ir.MaxRank)
	limit := int64(ir.MaxElements / dtype.Size())
	shape, count := make([]int, len(sizes)), int64(1)
	for axis, size := range sizes {
		im.Need(0 <= size && size <= limit/count, "expected a shape of 0 to %d elements, found %v", limit, sizes)
		shape[axis] = int(size)
		count *= max(size, 1)
	}
	return ir.TensorOf(dtype, shape...)
}

func initializerNames(graph *proto.Graph) map[string]bool {
	names := map[string]bool{}
	for _, t := range graph.Initializers {
		names[t.Name] = true
	}
	for _, t := range graph.Sparse {
		names[t.Values.Name] = true
	}
	return names
}

func (im *importer) defineInitializers(s *scope, graph *proto.Graph) {
	owner := im.Loc
	define := func(name string, emit func() array) {
		im.At(&ir.Loc{File: im.File, Op: "initializer", Scope: frame.Printable(name)})
		x := emit()
		im.sources[x.Value] = fromConstants
		s.values.Define(name, x)
	}
	for _, t := range graph.Initializers {
		define(t.Name, func() array { return im.stored(t, t.Name) })
	}
	for _, t := range graph.Sparse {
		define(t.Values.Name, func() array { return im.sparse(t) })
	}
	im.At(owner)
}

// stored emits a tensor of the file without reading it. With a name it is a weight, which can be replaced later.
func (im *importer) stored(t *proto.Tensor, name string) array {
	typ := im.staticType(im.dtype(t.Element), t.Shape)
	width := either(typ.DType == tensor.Bool || t.Unpacked, 8, typ.DType.Bits())
	size := int((int64(typ.Len())*int64(width) + 7) / 8)
	var blob *ir.Blob
	if t.External != nil {
		blob = im.external(t.External, typ.DType, size)
	} else {
		im.Need(len(t.Data) == size, "expected %d bytes for %s, found %d", size, typ, len(t.Data))
		blob = ir.SourceBlob(typ.DType, t.Data)
	}
	if typ.DType.Bits() < 8 {
		blob = unpacked(blob, typ, width)
	}
	if name == "" {
		return im.Array(im.Emit(ir.OpConstant, &ir.Constant{DType: typ.DType, Shape: typ.Shape, Data: blob}))
	}
	return im.Array(im.Weight(typ, blob, name))
}

// unpacked gives a byte to each element of a stream that has width bits for each, low bits first.
func unpacked(packed *ir.Blob, typ ir.Type, width int) *ir.Blob {
	return ir.LazyBlob(typ.Len(), func() ([]byte, error) {
		stream, err := packed.Peek()
		if err != nil {
			return nil, err
		}
		defer mapped.Evict(stream)
		var decoded [256]byte
		for code := range decoded {
			decoded[code] = narrowElement(typ.DType, byte(code))
		}
		elements := raw.Alloc(typ.Len())
		var pending uint16 // bits that have been read and not yet used
		available, next := 0, 0
		for i := range elements {
			if available < width {
				pending |= uint16(stream[next]) << available
				available += 8
				next++
			}
			elements[i] = decoded[byte(pending)]
			pending >>= width
			available -= width
		}
		return elements, nil
	})
}

// narrowElement returns the form in memory of the element in the low bits of code.
func narrowElement(dtype tensor.DType, code byte) byte {
	spare := 8 - dtype.Bits()
	switch {
	case dtype == tensor.Bool:
		return min(code, 1)
	case dtype.IsSigned():
		return byte(int8(code<<spare) >> spare)
	}
	return code << spare >> spare
}

func (im *importer) sparse(t *proto.SparseTensor) array {
	values, indices := im.stored(t.Values, ""), im.stored(t.Indices, "")
	typ := im.staticType(values.DType, t.Shape)
	if indices.Rank() == 2 {
		dense := values.Like(0).Expand(ir.Statics(typ.Shape...)...)
		return dense.Scatter(im.coordinates(dense, indices, 0), values, lower.Replace)
	}
	flat := values.Like(0).Expand(ir.Static(typ.Len()))
	flat = flat.Scatter(flat.OnAxis(0, im.wrapped(indices, im.number(typ.Len()))), values, lower.Replace)
	return flat.Reshape(ir.Statics(typ.Shape...)...)
}
