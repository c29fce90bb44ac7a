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
}

type payload struct {
	Path    string      `json:"path_name"`
	Pickled bool        `json:"use_pickle"`
	Meta    *TensorMeta `json:"tensor_meta"`
}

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
		return nil, errors.New("expected a plain tensor, found a pickled tensor subclass or custom object; Amber never unpickles")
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
	w := &Weight{r.storages[member], dtype, sizes, strides, p.Meta.Offset.Int}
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
