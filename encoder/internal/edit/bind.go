package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/amber/amber/internal/base/keypath"
	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
)

// Checkpoint is the tensors of one file, which Name stands for in messages.
type Checkpoint struct {
	Name    string
	Tensors []tensor.Member
}

// Bind replaces the weights that the checkpoints name, and turns the arguments that they name into weights.
// Tensors called arr_N stand for arguments of the given function. The module's samples are dropped.
func Bind(m *ir.Module, function string, allowUnused bool, checkpoints []Checkpoint) (_ *ir.Module, warnings []string) {
	b := newBinder(ir.Clone(m), function)
	for _, checkpoint := range checkpoints {
		unused := b.match(checkpoint)
		switch {
		case len(unused) == 0 && len(checkpoint.Tensors) > 0:
		case len(unused) == len(checkpoint.Tensors):
			b.misfit("%s: no tensor in it is named after an argument or a weight: see amber inspect --weights", checkpoint.Name)
			b.refuseUnused(unused)
		case allowUnused:
			warnings = append(warnings, fmt.Sprintf("%s: no argument or weight is named after %s, such as %q",
				checkpoint.Name, count(len(unused), "tensor"), unused[0].Name))
		default:
			b.refuseUnused(unused)
		}
	}
	for _, t := range b.targets {
		switch {
		case t.given == nil:
		case t.weight != nil:
			b.replace(t)
		default:
			b.checkArgument(t)
		}
	}
	b.reportMisfits()
	for _, f := range entry.Public(b.module) {
		b.bindArguments(f)
	}
	setElements(b.module, b.elements)
	b.module.Samples = nil
	return b.module, warnings
}

// target is a weight, or an argument of a public function.
type target struct {
	weight *weight.Weight
	f      *ir.Func
	index  int

	given *member
}

// member is a tensor of a checkpoint.
type member struct {
	tensor.Member
	file string
}

func (m *member) String() string { return fmt.Sprintf("%s: member %q", m.file, m.Name) }

type binder struct {
	module    *ir.Module
	targets   []*target
	byKey     map[string][]*target
	elements  map[*ir.Instr]*ir.Blob
	arguments map[*ir.Func][]*argument // nil for those that stay open
	misfits   []string
}

func newBinder(m *ir.Module, function string) *binder {
	b := &binder{
		module: m, byKey: map[string][]*target{},
		elements: map[*ir.Instr]*ir.Blob{}, arguments: map[*ir.Func][]*argument{},
	}
	for _, w := range weight.List(m) {
		b.addTarget(&target{weight: w}, w.Names...)
	}
	main, _ := entry.Find(m, "") // a module need not have one
	if function != "" {
		main = mustFind(m, function)
	}
	inGrid := gridPrograms(m)
	for _, f := range entry.Public(m) {
		if inGrid[f.Name] {
			continue // its grid goes on passing all its arguments
		}
		for i := range f.Body.Params {
			t := &target{f: f, index: i}
			if f == main && b.byKey[positional(i)] == nil {
				b.addTarget(t, ir.At(f.ParamNames, i), positional(i))
			} else {
				b.addTarget(t, ir.At(f.ParamNames, i))
			}
		}
	}
	return b
}

func (b *binder) addTarget(t *target, itsNames ...string) {
	b.targets = append(b.targets, t)
	for _, name := range itsNames {
		key := keypath.Key(name)
		b.byKey[key] = append(b.byKey[key], t)
	}
}

// match gives each tensor to the targets with its name, and returns those that have none.
func (b *binder) match(checkpoint Checkpoint) (unused []*member) {
	given := make([]string, len(checkpoint.Tensors))
	for i, m := range checkpoint.Tensors {
		if m.Tensor == nil {
			failf("%s: member %q has no tensor", checkpoint.Name, m.Name)
		}
		given[i] = m.Name
	}
	for i, key := range keypath.Match(given, slices.Collect(maps.Keys(b.byKey))) {
		m := &member{checkpoint.Tensors[i], checkpoint.Name}
		if key == "" {
			unused = append(unused, m)
			continue
		}
		for _, t := range b.byKey[key] {
			b.give(t, m)
		}
	}
	return unused
}

func (b *binder) give(t *target, m *member) {
	other := t.given
	t.given = m
	switch {
	case other == nil || other == m:
	case t.weight == nil:
		b.misfit("%q in %s and %q in %s name the same argument", other.Name, other.file, m.Name, m.file)
	case !sameTensor(other.Tensor, m.Tensor): // a state_dict has tied weights under each of their names
		b.misfit("%q in %s and %q in %s differ, but name the same weight, %s",
			other.Name, other.file, m.Name, m.file, strings.Join(t.weight.Names, " = "))
	}
}

func typeOf(t *tensor.Tensor) ir.Type { return ir.TensorOf(t.DType(), t.Shape()...) }

func sameTensor(a, b *tensor.Tensor) bool {
	return typeOf(a).Equal(typeOf(b)) && weight.Equal(typeOf(a), ir.NewBlob(a.Bytes()), ir.NewBlob(b.Bytes()))
}

// fit returns a target's tensor as the type that it expects, or a nil blob. Half precision widens to f32 exactly, so it is taken.
func (b *binder) fit(t *target, expected ir.Type, what string) (ir.Type, *ir.Blob) {
	given := t.given.As(expected.DType)
	found := typeOf(given)
	isHalf := found.DType == tensor.F16 || found.DType == tensor.BF16
	switch {
	case found.Compatible(expected):
		return found, ir.NewBlob(given.Bytes())
	case isHalf && found.With(tensor.F32).Compatible(expected):
		return found.With(tensor.F32), widened(given)
	}
	b.misfit("%s: expected %s for %s, found %s", t.given, expected, what, found)
	return found, nil
}

func widened(t *tensor.Tensor) *ir.Blob {
	return ir.LazyBlob(t.Len()*tensor.F32.Size(), func() ([]byte, error) {
		defer mapped.Evict(t.Bytes())
		floats := make([]float32, t.Len())
		weight.Floats(floats, t.DType(), t.Bytes())
		return raw.Bytes(floats), nil
	})
}

func (b *binder) replace(t *target) {
	w := t.weight
	if scales := b.scalesOf(w); scales != nil && t.given.Tensor.DType().IsFloat() {
		b.requantize(t, scales)
		return
	}
	_, data := b.fit(t, w.Type, "the weight")
	switch {
	case data == nil:
	case w.Folded && !weight.Equal(w.Type, w.Data, data):
		b.refuseFolded(t)
	case w.Variable != nil:
		w.Variable.Initial = cmp.Or(soleElement(w.Type, data), data)
	default:
		for _, in := range w.Instrs {
			b.elements[in] = data
			in.Weight = &ir.Weight{Names: w.Names, Folded: w.Folded}
		}
	}
}

// scalesOf returns the scales of a weight that Quantize made, or nil.
func (b *binder) scalesOf(levels *weight.Weight) *weight.Weight {
	for _, t := range b.byKey[keypath.Key(levels.Name()+scalesSuffix)] {
		if t.weight != nil && gridOf(levels.Type, t.weight.Type) != nil && levels.Variable == nil {
			return t.weight
		}
	}
	return nil
}

// requantize rounds a new value for a quantized weight as the old one was.
func (b *binder) requantize(t *target, scales *weight.Weight) {
	levels := t.weight
	found, data := b.fit(t, levels.Type.With(t.given.Tensor.DType()), "the weight")
	if data == nil {
		return
	}
	rounded := gridOf(levels.Type, scales.Type).round(found, data)
	if rounded == nil {
		b.misfit("%s: the weight is quantized, and cannot hold NaN or infinity", t.given)
		return
	}
	if levels.Folded && !rounded.equals(levels, scales) {
		b.refuseFolded(t)
		return
	}
	for _, in := range levels.Instrs {
		b.elements[in] = rounded.levels
	}
	for _, in := range scales.Instrs {
		b.elements[in] = rounded.scales
	}
}

func (b *binder) misfit(format string, args ...any) {
	b.misfits = append(b.misfits, fmt.Sprintf(format, args...))
}

func (b *binder) refuseFolded(t *target) {
	b.misfit("%s: the weight's value is built into the code: export the model again to change it", t.given)
}

func (b *binder) refuseUnused(members []*member) {
	for _, m := range members {
		b.misfit("%s: no argument or weight has that name", m)
	}
}

func (b *binder) reportMisfits() {
	const maxListed = 40
	misfits := slices.Compact(b.misfits)
	if len(misfits) > maxListed {
		misfits = append(misfits[:maxListed], fmt.Sprintf("and %d more", len(misfits)-maxListed))
	}
	if len(misfits) > 0 {
		failf("%s", strings.Join(misfits, "\n"))
	}
}
