package onnx

import (
	"cmp"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A value is an array, a list, a padded or an optional.
type value any

// A list is a sequence whose length is known now.
type list []array

// A padded is a sequence whose length is known only when the model runs. Its tensors have one rank.
type padded struct {
	// data stacks the tensors, each padded to the largest sizes, and shapes [length, rank] has their own.
	data, shapes array
	// dims has the size that all the tensors have on each axis, or nil where they may differ.
	dims []term
}

// An optional has a scalar boolean that says whether the content is there. The content is nil if it never is.
type optional struct {
	present array
	content value
}

func describe(v value) string {
	switch v := v.(type) {
	case array:
		return "a tensor " + v.String()
	case list:
		return "a sequence"
	case padded:
		return "a sequence whose length is known only when the model runs"
	case optional:
		return "an optional"
	}
	return "nothing"
}

func (im *importer) tensor(v value) array {
	x, isTensor := v.(array)
	if !isTensor {
		im.Failf("expected a tensor, found %s", describe(v))
	}
	return x
}

func (im *importer) boolean(holds bool) array {
	return lower.Scalar(im.Builder, tensor.Bool, either(holds, 1, 0))
}

// content traps unless the optional has one.
func (im *importer) content(o optional) value {
	im.Need(o.content != nil, "the optional is always empty")
	im.check(im.elements(o.present)[0], "the optional is empty")
	return o.content
}

// A layout says how a value passes out of a branch or around a loop, as tensors. It fits each value that may come that way.
type layout struct {
	kind layoutKind
	// dtype and dims describe a tensor, or those of a padded. A nil size may vary.
	dtype tensor.DType
	dims  []term
	// parts has the tensors of a list, or the content of an optional.
	parts []layout
}

type layoutKind uint8

const (
	tensorLayout layoutKind = iota
	listLayout
	paddedLayout
	optionalLayout
)

func (im *importer) layoutOf(v value) layout {
	switch v := v.(type) {
	case list:
		return layout{kind: listLayout, parts: each(v, func(x array) layout { return im.layoutOf(x) })}
	case padded:
		return layout{kind: paddedLayout, dtype: v.data.DType, dims: v.dims}
	case optional:
		if v.content == nil {
			return layout{kind: optionalLayout}
		}
		return layout{kind: optionalLayout, parts: []layout{im.layoutOf(v.content)}}
	}
	x := im.tensor(v)
	return layout{dtype: x.DType, dims: im.dims(x)}
}

func (l layout) equal(m layout) bool {
	return l.kind == m.kind && l.dtype == m.dtype && slices.Equal(l.dims, m.dims) &&
		slices.EqualFunc(l.parts, m.parts, layout.equal)
}

// tensorType returns the type of a tensor that has the layout's dims after the leading sizes.
func (l layout) tensorType(leading ...int) ir.Type {
	return ir.TensorOf(l.dtype, append(leading, each(l.dims, staticOrDynamic)...)...)
}

func staticOrDynamic(size term) int {
	if size != nil {
		if n, known := size.Int(); known {
			return int(n)
		}
	}
	return ir.Dynamic
}

// members returns what a layout holds: the tensors of a sequence, the content of an optional, or else itself.
func (l layout) members(of layoutKind) []layout {
	if l.kind == of {
		return l.parts
	}
	return []layout{l}
}

// join returns the layout that fits the values of both. It calls mismatch, which must not return, for tensors of two ranks.
func (im *importer) join(l, m layout, mismatch func(l, m layout)) layout {
	all := func(parts []layout) layout {
		joined := parts[0]
		for _, part := range parts[1:] {
			joined = im.join(joined, part, mismatch)
		}
		return joined
	}
	switch {
	case l.kind == optionalLayout || m.kind == optionalLayout:
		contents := slices.Concat(l.members(optionalLayout), m.members(optionalLayout))
		if len(contents) == 0 {
			return l
		}
		return layout{kind: optionalLayout, parts: []layout{all(contents)}}
	case (l.kind == tensorLayout) != (m.kind == tensorLayout):
		im.Failf("expected values of one kind, found a tensor and a sequence")
	case l.kind == listLayout && m.kind == listLayout && len(l.parts) == len(m.parts):
		return layout{kind: listLayout, parts: each(ir.Axes(len(l.parts)), func(i int) layout {
			return im.join(l.parts[i], m.parts[i], mismatch)
		})}
	case l.kind != tensorLayout:
		tensors := each(slices.Concat(l.members(listLayout), m.members(listLayout)), func(part layout) layout {
			return layout{dtype: part.dtype, dims: part.dims}
		})
		joined := all(tensors)
		joined.kind = paddedLayout
		return joined
	}
	im.Need(l.dtype == m.dtype, "expected tensors of one element type, found %s and %s", l.tensorType(), m.tensorType())
	if len(l.dims) != len(m.dims) {
		mismatch(l, m)
	}
	dims := slices.Clone(l.dims)
	for axis, size := range m.dims {
		if size != dims[axis] {
			dims[axis] = nil
		}
	}
	return layout{dtype: l.dtype, dims: dims}
}

func (im *importer) refuseRanks(l, m layout) {
	im.Failf("expected tensors of one rank, found %s and %s", l.tensorType(), m.tensorType())
}

// types lists the tensors that carry a value.
func (l layout) types() []ir.Type {
	switch l.kind {
	case tensorLayout:
		return []ir.Type{l.tensorType()}
	case paddedLayout:
		return []ir.Type{l.tensorType(ir.Dynamic), ir.TensorOf(tensor.I64, ir.Dynamic, len(l.dims))}
	case optionalLayout:
		return append([]ir.Type{ir.TensorOf(tensor.Bool)}, typesOf(l.parts)...)
	}
	return typesOf(l.parts)
}

func typesOf(layouts []layout) []ir.Type { return slices.Concat(each(layouts, layout.types)...) }

// flatten returns the tensors that carry the values. A nil value, the content of an empty optional, is given as zeros.
func (im *importer) flatten(layouts []layout, values []value) []array {
	var arrays []array
	for i, l := range layouts {
		switch v := ir.At(values, i); l.kind {
		case tensorLayout:
			if v == nil {
				v = im.zeros(l)
			}
			arrays = append(arrays, im.tensor(v))
		case listLayout:
			items, _ := v.(list)
			arrays = append(arrays, im.flatten(l.parts, resultList([]array(items)))...)
		case paddedLayout:
			p := im.pad(l, v)
			arrays = append(arrays, p.data, p.shapes)
		case optionalLayout:
			o, isOptional := v.(optional)
			if !isOptional {
				o = optional{im.boolean(v != nil), v}
			}
			arrays = append(append(arrays, o.present), im.flatten(l.parts, []value{o.content})...)
		}
	}
	return arrays
}

// zeros returns a tensor of the leading sizes and then the layout's, with nothing on the axes that vary.
func (im *importer) zeros(l layout, leading ...term) array {
	dims := each(l.dims, func(size term) term { return cmp.Or(size, im.number(0)) })
	return im.full(lower.Scalar(im.Builder, l.dtype, 0), append(leading, dims...)...)
}

// rebuild is the inverse of flatten. It also returns the arrays that are left over.
func (im *importer) rebuild(layouts []layout, arrays []array) (values []value, rest []array) {
	for _, l := range layouts {
		var v value
		var parts []value
		switch l.kind {
		case tensorLayout:
			im.sym.Assume(arrays[0].Value, l.dims)
			v, arrays = arrays[0], arrays[1:]
		case listLayout:
			parts, arrays = im.rebuild(l.parts, arrays)
			v = list(each(parts, im.tensor))
		case paddedLayout:
			im.sym.Assume(arrays[0].Value, append([]term{nil}, l.dims...))
			v, arrays = padded{arrays[0], arrays[1], l.dims}, arrays[2:]
		case optionalLayout:
			present := arrays[0]
			parts, arrays = im.rebuild(l.parts, arrays[1:])
			v = optional{present, ir.At(parts, 0)}
		}
		values = append(values, v)
	}
	return values, arrays
}
