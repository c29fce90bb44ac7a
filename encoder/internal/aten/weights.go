package aten

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// weights turns parameters, buffers and constants into tensors. Those in a storage
// that the program writes are variables, and the rest are constants.
type weights struct {
	variable, written map[*pt2.Storage]bool
	shared            map[*pt2.Storage]bool // seen in more than one way
	named             map[string]*alias
	stretches         map[stretchKey]*stretch
	order             []*stretch
}

// A stretch is a part of a storage, loaded once however many weights lie in it.
type stretch struct {
	storage  *pt2.Storage
	tensor   *alias
	variable *ir.Variable
}

type stretchKey struct {
	storage *pt2.Storage
	layout  string
}

func layoutOf(w *pt2.Weight) string { return fmt.Sprint(w.DType, w.Sizes, w.Strides, w.Offset) }

func newWeights(archive *pt2.Archive, variable map[*pt2.Storage]bool) weights {
	layouts, shared := map[*pt2.Storage]string{}, map[*pt2.Storage]bool{}
	for _, w := range archive.Weights {
		if other, seen := layouts[w.Storage]; seen && other != layoutOf(w) {
			shared[w.Storage] = true
		}
		layouts[w.Storage] = layoutOf(w)
	}
	return weights{variable, map[*pt2.Storage]bool{}, shared, map[string]*alias{}, map[stretchKey]*stretch{}, nil}
}

// weight returns the named weight, which the graph records as meta.
func (im *importer) weight(name string, meta *pt2.TensorMeta) *alias {
	w, typ := im.archive.Weights[name], im.recordedType(meta)
	if w == nil {
		im.Failf("the archive has no weight %.80q", name)
	}
	if w.DType != typ.DType || !slices.EqualFunc(w.Sizes, typ.Shape, func(a int64, b int) bool { return a == int64(b) }) {
		im.Failf("weight %.80q: expected %s, found %s of shape %v", name, typ, w.DType, w.Sizes)
	}
	// The reader has checked that the elements lie in the storage, so these fit in an int.
	first, span, strides := int(w.Offset), 1, make([]ir.Size, len(w.Strides))
	for axis, size := range typ.Shape {
		if size > 1 {
			strides[axis] = ir.Static(int(w.Strides[axis]))
			span += (size - 1) * int(w.Strides[axis])
		}
	}
	if typ.Len() == 0 {
		first, span = 0, 0
	}
	var t *alias
	if !im.shared[w.Storage] && contiguous(w) {
		t = im.stretch(name, w, first, typ)
	} else {
		offset := zero
		if im.shared[w.Storage] {
			offset, first, span = ir.Static(first), 0, len(w.Storage.Bytes)/w.DType.Size()
		}
		t = im.stretch(name, w, first, ir.TensorOf(w.DType, span)).through(view{get: func(memory array) array {
			return strided(memory, ir.Statics(typ.Shape...), strides, offset)
		}})
	}
	t.meta, im.named[name] = meta, t
	return t
}

func contiguous(w *pt2.Weight) bool {
	count := int64(1)
	for axis, size := range slices.Backward(w.Sizes) {
		if size > 1 && w.Strides[axis] != count {
			return false
		}
		count *= size
	}
	return true
}

// stretch returns the elements of w's storage from first on, as a tensor of the given type.
func (im *importer) stretch(name string, w *pt2.Weight, first int, typ ir.Type) *alias {
	key := stretchKey{w.Storage, fmt.Sprint(first, typ)}
	if b := im.stretches[key]; b != nil {
		return b.tensor
	}
	size := typ.DType.Size()
	data := w.Storage.Bytes[first*size:][:typ.ByteLen()]
	if typ.DType == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		im.Failf("weight %.80q: expected booleans of 0 or 1, found a greater byte", name)
	}
	b := &stretch{storage: w.Storage}
	if im.variable[w.Storage] {
		if len(data) > size && bytes.Equal(data[size:], data[:len(data)-size]) {
			data = data[:size] // a cache of zeros takes no room in the artifact
		}
		b.variable = &ir.Variable{Name: name, Type: typ, Initial: ir.NewBlob(raw.Aligned(data, min(size, 8)))}
		im.Module.Variables = append(im.Module.Variables, b.variable)
		b.tensor = own(lower.Of(im.Builder, im.Emit(ir.OpLoad, &ir.Access{Variable: b.variable})), nil)
	} else {
		b.tensor = own(lower.Of(im.Builder, im.Constant(typ, data)), nil)
	}
	im.stretches[key], im.order = b, append(im.order, b)
	return b.tensor
}

func (im *importer) updateWeight(name string, x array) {
	t := im.named[name]
	if t == nil {
		im.Failf("the program updates %.80q, which is not among its weights", name)
	}
	t.write(x)
}

// storeWeights notes which storages have been written, and stores those that are variables.
func (im *importer) storeWeights() {
	for _, b := range im.order {
		if !b.tensor.written() {
			continue
		}
		im.written[b.storage] = true
		if b.variable != nil {
			im.Add(&ir.Instr{Op: ir.OpStore, Attrs: &ir.Access{Variable: b.variable}, Args: []*ir.Value{b.tensor.read().Value}})
		}
	}
}
