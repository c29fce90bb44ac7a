package pt2

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/amber/amber/tensor"
)

// Storage is the memory behind one or more weights.
type Storage struct{ Bytes []byte }

// Weight is a strided view of a storage. Tied weights share the *Storage.
type Weight struct {
	Storage *Storage
	DType   tensor.DType
	Sizes   []int64
	Strides []int64 // in elements
	Offset  int64   // in elements
	Device  string
}

type payload struct {
	Path    string      `json:"path_name"`
	Pickled bool        `json:"use_pickle"`
	Meta    *TensorMeta `json:"tensor_meta"`
}

const loadWeights = "load the weights on the CPU, as model.load_state_dict(state, assign=True) does, and export again"

// readWeights adds the tensors under data/weights or data/constants to weights.
func (r *reader) readWeights(model, kind string, weights map[string]*Weight) error {
	var index struct{ Config map[string]payload }
	folder := "data/" + kind + "/"
	if err := r.readJSON(folder+model+"_"+kind+"_config.json", &index); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(index.Config)) {
		w, err := r.weight(folder, index.Config[name])
		if err != nil {
			return fmt.Errorf("weight %q: %w", name, err)
		}
		weights[name] = w
	}
	return nil
}

func (r *reader) weight(folder string, p payload) (*Weight, error) {
	if p.Pickled || p.Meta == nil {
		return nil, errors.New("expected a plain tensor, found a pickled tensor subclass or custom object; Amber never unpickles. " +
			"If torchao quantized the model, call torchao.utils.unwrap_tensor_subclass(model) before exporting it")
	}
	if p.Meta.Device.Type == "meta" {
		return nil, errors.New("it has no values, since the model was exported on the meta device: " + loadWeights)
	}
	dtype, err := p.Meta.Element()
	if err != nil {
		return nil, err
	}
	sizes, sizesKnown := static(p.Meta.Sizes)
	strides, stridesKnown := static(p.Meta.Strides)
	if !sizesKnown || !stridesKnown || p.Meta.Offset.Expr != nil || p.Meta.Offset.Int < 0 || len(sizes) != len(strides) {
		return nil, fmt.Errorf("expected non-negative sizes, as many strides and an offset, found sizes %v, strides %v and offset %v",
			p.Meta.Sizes, p.Meta.Strides, p.Meta.Offset)
	}
	member := folder + p.Path
	if r.storages[member] == nil {
		b, err := r.read(member)
		if err != nil {
			return nil, err
		}
		r.storages[member] = &Storage{b}
	}
	w := &Weight{r.storages[member], dtype, sizes, strides, p.Meta.Offset.Int, p.Meta.Device.Type}
	if len(w.Storage.Bytes) == 0 && w.ByteLen() > 0 {
		return nil, errors.New("it has no values, as in a model that was exported with fake tensors: " + loadWeights)
	}
	if n := int64(len(w.Storage.Bytes) / dtype.Size()); !w.fits(n) {
		return nil, fmt.Errorf("sizes %v, strides %v and offset %d reach outside its storage of %d elements",
			sizes, strides, w.Offset, n)
	}
	return w, nil
}

// fits reports whether every element of w is among the first n of its storage.
func (w *Weight) fits(n int64) bool {
	if slices.Contains(w.Sizes, 0) {
		return true
	}
	room := n - 1 - w.Offset
	for i, size := range w.Sizes {
		if room < 0 || w.Strides[i] > 0 && size-1 > room/w.Strides[i] {
			return false
		}
		room -= (size - 1) * w.Strides[i]
	}
	return room >= 0
}

// static returns sizes as numbers, if all are known and non-negative.
func static(sizes []SymInt) ([]int64, bool) {
	out := make([]int64, len(sizes))
	for i, s := range sizes {
		if s.Expr != nil || s.Int < 0 {
			return nil, false
		}
		out[i] = s.Int
	}
	return out, true
}

// Layout returns text that is the same for two weights of a storage only if they are one tensor.
func (w *Weight) Layout() string { return fmt.Sprint(w.DType, w.Sizes, w.Strides, w.Offset) }

// Meta returns the weight's layout in the form that graphs give it.
func (w *Weight) Meta() *TensorMeta {
	meta := &TensorMeta{Offset: SymInt{Int: w.Offset}}
	meta.Device.Type = w.Device
	for axis, size := range w.Sizes {
		meta.Sizes = append(meta.Sizes, SymInt{Int: size})
		meta.Strides = append(meta.Strides, SymInt{Int: w.Strides[axis]})
	}
	return meta
}

// ByteLen returns the size of the elements, which for an expanded tensor can be beyond any integer.
func (w *Weight) ByteLen() float64 {
	if slices.Contains(w.Sizes, 0) {
		return 0
	}
	n := float64(w.DType.Size())
	for _, size := range w.Sizes {
		n *= float64(size)
	}
	return n
}

// FillsStorage reports whether the storage is just the weight's elements, in row-major order.
func (w *Weight) FillsStorage() bool {
	return w.ByteLen() == float64(len(w.Storage.Bytes)) && w.contiguous()
}

func (w *Weight) contiguous() bool {
	count := int64(1)
	for axis := range slices.Backward(w.Sizes) {
		if w.Sizes[axis] > 1 && w.Strides[axis] != count {
			return false
		}
		count *= w.Sizes[axis]
	}
	return true
}

// Elements returns the elements in row-major order: in place if they are stored so, and otherwise copied.
// They must be no more than the storage holds.
func (w *Weight) Elements() []byte {
	n, size := int64(w.ByteLen()), int64(w.DType.Size())
	switch {
	case n == 0:
		return nil
	case w.contiguous():
		return w.Storage.Bytes[w.Offset*size:][:n]
	}
	data := make([]byte, 0, n)
	var visit func(axis int, offset int64)
	visit = func(axis int, offset int64) {
		if axis == len(w.Sizes) {
			data = append(data, w.Storage.Bytes[offset*size:][:size]...)
			return
		}
		for i := range w.Sizes[axis] {
			visit(axis+1, offset+i*w.Strides[axis])
		}
	}
	visit(0, w.Offset)
	return data
}
