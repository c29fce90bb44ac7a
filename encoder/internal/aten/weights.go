package aten

import (
	"bytes"
	"maps"
	"slices"

	frame "github.com/amber/amber/encoder/internal/importer"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// weights turns parameters, buffers and constants into tensors. Most become a constant each, which can be
// replaced by name. Those that overlap, or whose memory the program writes or addresses, are views of their storage.
type weights struct {
	assumed, found weightUse
	// tied lists the names of each distinct weight of a storage, by its layout.
	tied      map[*pt2.Storage]map[string][]string
	overlap   map[*pt2.Storage]bool
	named     map[string]*alias
	stretches map[stretchKey]*stretch
	order     []*stretch
	variables map[*alias]*ir.Variable
	// unpacked has the levels behind each weight that the graph has packed to four bits.
	unpacked map[*alias]array
}

// weightUse is what a program does to its weights, beyond reading them.
type weightUse struct {
	written map[*pt2.Storage]bool // these become variables
	// addressed says that an operator such as as_strided may see the storage around a weight.
	addressed bool
}

// A stretch is a part of a storage, loaded once however many weights lie in it.
type stretch struct {
	storage *pt2.Storage
	tensor  *alias
	// partial says that the tensor is not the whole storage in its order.
	partial bool
}

type stretchKey struct {
	storage *pt2.Storage
	layout  string
}

func newWeights(archive *pt2.Archive, assumed weightUse) weights {
	ws := weights{
		assumed:   assumed,
		found:     weightUse{written: map[*pt2.Storage]bool{}, addressed: assumed.addressed},
		tied:      map[*pt2.Storage]map[string][]string{},
		overlap:   map[*pt2.Storage]bool{},
		named:     map[string]*alias{},
		stretches: map[stretchKey]*stretch{},
		variables: map[*alias]*ir.Variable{},
		unpacked:  map[*alias]array{},
	}
	maps.Copy(ws.found.written, assumed.written)
	used := map[*pt2.Storage]float64{}
	for _, name := range slices.Sorted(maps.Keys(archive.Weights)) {
		w := archive.Weights[name]
		if ws.tied[w.Storage] == nil {
			ws.tied[w.Storage] = map[string][]string{}
		}
		layouts := ws.tied[w.Storage]
		if layouts[w.Layout()] == nil {
			used[w.Storage] += w.ByteLen()
			ws.overlap[w.Storage] = used[w.Storage] > float64(len(w.Storage.Bytes))
		}
		layouts[w.Layout()] = append(layouts[w.Layout()], name)
	}
	return ws
}

// weight returns the weight of that name, which the graph records as meta. A constant in the code is not replaceable.
func (im *importer) weight(name string, meta *pt2.TensorMeta, replaceable bool) *alias {
	w, typ := im.archive.Weights[name], im.recordedType(meta)
	im.Need(w != nil, "the archive has no weight %.80q", name)
	if w.DType != typ.DType || !slices.EqualFunc(w.Sizes, typ.Shape, func(a int64, b int) bool { return a == int64(b) }) {
		im.Failf("weight %.80q: expected %s, found %s of shape %v", name, typ, w.DType, w.Sizes)
	}
	sharesWrites := im.assumed.written[w.Storage] && len(im.tied[w.Storage]) > 1
	var t *alias
	if im.overlap[w.Storage] || sharesWrites || im.assumed.addressed {
		t = im.viewOfStorage(name, w, typ, replaceable)
	} else {
		t = im.stretch(name, w, replaceable)
	}
	im.named[name] = t
	return t
}

// viewOfStorage loads the whole storage, as a weight that fills it if there is one.
func (im *importer) viewOfStorage(name string, w *pt2.Weight, typ ir.Type, replaceable bool) *alias {
	key := stretchKey{storage: w.Storage}
	if im.stretches[key] == nil {
		wholeName, whole := im.filling(name, w)
		im.stretch(wholeName, whole, replaceable && whole == im.archive.Weights[wholeName])
		im.stretches[key] = im.stretches[stretchKey{w.Storage, whole.Layout()}]
	}
	t := im.stretches[key].tensor
	if w.FillsStorage() && t.typ.Equal(typ) {
		return t
	}
	// The reader has checked that the elements lie in the storage, so the strides that matter fit in an int.
	view := im.striding(ir.Statics(typ.Shape...), each(w.Strides, limited), limited(w.Offset))
	return t.through(reshaping(array.Flat)).through(reinterpreting(w.DType)).through(view)
}

// filling returns a weight that is the whole of w's storage, in order: one of the archive's, or else a vector.
func (im *importer) filling(name string, w *pt2.Weight) (string, *pt2.Weight) {
	layouts := im.tied[w.Storage]
	for _, layout := range slices.Sorted(maps.Keys(layouts)) {
		if other := layouts[layout][0]; im.archive.Weights[other].FillsStorage() {
			return other, im.archive.Weights[other]
		}
	}
	length := int64(len(w.Storage.Bytes) / w.DType.Size())
	return name, &pt2.Weight{Storage: w.Storage, DType: w.DType, Sizes: []int64{length}, Strides: []int64{1}, Device: w.Device}
}

// stretch returns w's elements as a tensor that owns them.
func (im *importer) stretch(name string, w *pt2.Weight, replaceable bool) *alias {
	key := stretchKey{w.Storage, w.Layout()}
	if s := im.stretches[key]; s != nil {
		return s.tensor
	}
	meta := w.Meta()
	typ, data := im.recordedShape(w.DType, meta), w.Elements()
	if typ.DType == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		im.Failf("weight %.80q: expected booleans of 0 or 1, found a greater byte", name)
	}
	s := &stretch{storage: w.Storage, partial: !w.FillsStorage()}
	var v *ir.Value
	var variable *ir.Variable
	switch {
	case im.assumed.written[w.Storage]:
		variable = im.newVariable(name, typ, data)
		v = im.Emit(ir.OpLoad, &ir.Access{Variable: variable})
	case replaceable:
		v = im.Weight(typ, ir.SourceBlob(typ.DType, data), im.tied[w.Storage][w.Layout()]...)
	default:
		v = im.Constant(typ, data)
	}
	s.tensor = own(im.Array(v), meta)
	im.variables[s.tensor] = variable
	im.stretches[key] = s
	im.order = append(im.order, s)
	return s.tensor
}

func (im *importer) newVariable(name string, typ ir.Type, data []byte) *ir.Variable {
	if size := typ.DType.Size(); len(data) > size && bytes.Equal(data[size:], data[:len(data)-size]) {
		data = data[:size] // a cache of zeros takes no room in the artifact
	}
	variable := &ir.Variable{Name: name, Type: typ, Initial: ir.SourceBlob(typ.DType, data)}
	im.Module.Variables = append(im.Module.Variables, variable)
	return variable
}

// variableName names the variable that self is a part of, such as a cache, for a message. If there is none it returns "".
func (c *call) variableName() string {
	t, isTensor := c.args[0].(*alias)
	if !isTensor || c.variables[t.owner] == nil {
		return ""
	}
	return `the buffer "` + frame.Printable(c.variables[t.owner].Name) + `"`
}

// noteAddressed records that the program addresses the memory of an owner, which may be a weight.
func (im *importer) noteAddressed(owner *alias) {
	if slices.ContainsFunc(im.order, func(s *stretch) bool { return s.tensor == owner && s.partial }) {
		im.found.addressed = true
	}
}

func (im *importer) updateWeight(name string, x array) {
	t := im.named[name]
	im.Need(t != nil, "the program updates %.80q, which is not among its weights", name)
	t.write(x)
}

// storeWeights notes which storages have been written, and stores those that are variables.
func (im *importer) storeWeights() {
	for _, s := range im.order {
		if s.tensor.writes == never {
			continue
		}
		im.found.written[s.storage] = true
		if variable := im.variables[s.tensor]; variable != nil {
			im.Add(&ir.Instr{Op: ir.OpStore, Attrs: &ir.Access{Variable: variable}, Args: []*ir.Value{s.tensor.read().Value}})
		}
	}
}
