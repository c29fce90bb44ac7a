// Package weight finds the weights of a module, and reads them without keeping them in memory.
// It serves the tools that list, compare and replace them; the VM has a store of its own.
package weight

import (
	"slices"
	"strconv"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// Weight is a tensor that can be replaced by name: some constants, or the initial value of a variable.
type Weight struct {
	// Names has several entries for tied weights.
	Names []string
	// Numbered is set if the module gives no name, so that List made one up.
	Numbered bool
	// Folded is set if other instructions were derived from the value.
	Folded bool
	Type   ir.Type
	// Data holds every element, or one that stands for all.
	Data *ir.Blob

	// Instrs has an entry for each function that defines the weight. It is empty for a variable.
	Instrs   []*ir.Instr
	Variable *ir.Variable
}

// Name returns the first name.
func (w *Weight) Name() string { return w.Names[0] }

// List returns the constants that have a name or are large, and then the variables that have
// an initial value. Those without a name are called constant_N and variable_N.
func List(m *ir.Module) []*Weight {
	var list []*Weight
	byName := map[string]*Weight{}
	for _, f := range m.Live() {
		for in := range f.Body.All() {
			w := of(in)
			if w == nil {
				continue
			}
			if first := byName[ir.At(w.Names, 0)]; first != nil && first.sameAs(w) {
				first.Instrs = append(first.Instrs, in)
				first.Folded = first.Folded || w.Folded
				continue
			}
			for _, name := range w.Names {
				byName[name] = w
			}
			list = append(list, w)
		}
	}
	for _, v := range m.Variables {
		if v.Initial == nil || v.Type.DType == ir.Opaque {
			continue
		}
		w := &Weight{Type: v.Type, Data: v.Initial, Variable: v}
		if v.Name != "" {
			w.Names = []string{v.Name}
			byName[v.Name] = w
		}
		list = append(list, w)
	}
	number(list, byName)
	return list
}

// of returns the weight that an instruction defines, or nil.
func of(in *ir.Instr) *Weight {
	isLarge := in.Op == ir.OpConstant && in.Literal().Len() > wire.MaxInline
	if in.Weight == nil && !isLarge {
		return nil
	}
	if !in.Results[0].IsStatic() { // a file may declare a looser type than the constant's, but not for a weight
		return nil
	}
	w := &Weight{Type: in.Results[0].Type, Data: in.Literal(), Instrs: []*ir.Instr{in}}
	if in.Weight != nil {
		w.Names, w.Folded = in.Weight.Names, in.Weight.Folded
	}
	return w
}

// sameAs is true of the copies that several functions have of one weight. It reads nothing: the decoder and
// edit.Merge give equal constants one blob.
func (w *Weight) sameAs(other *Weight) bool {
	return w.Data == other.Data && w.Type.Equal(other.Type) && slices.Equal(w.Names, other.Names)
}

// number skips the names that are taken, so that replacing constant_1, which keeps that name, renumbers no other.
func number(list []*Weight, taken map[string]*Weight) {
	next := map[string]int{}
	for _, w := range list {
		kind := "constant_"
		if w.Variable != nil {
			kind = "variable_"
		}
		for w.Names == nil {
			if name := kind + strconv.Itoa(next[kind]); taken[name] == nil {
				w.Names = []string{name}
				w.Numbered = true
			}
			next[kind]++
		}
	}
}

// ConstantBytes returns the size of the module's distinct blobs, as tensors hold them.
func ConstantBytes(m *ir.Module) int64 {
	blobs := map[*ir.Blob]bool{}
	for _, v := range m.Variables {
		blobs[v.Initial] = true
	}
	for _, f := range m.Live() {
		for in := range f.Body.All() {
			blobs[in.Literal()] = true
		}
	}
	delete(blobs, nil)
	var total int64
	for blob := range blobs {
		total += int64(blob.Len())
	}
	return total
}
