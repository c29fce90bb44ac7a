package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// pad returns a sequence, or nil for an empty one, as a padded of a layout that fits it.
func (im *importer) pad(l layout, v value) padded {
	if p, isPadded := v.(padded); isPadded {
		return padded{p.data, p.shapes, l.dims}
	}
	items, _ := v.(list)
	rank := len(l.dims)
	if len(items) == 0 {
		noShapes := lower.Scalar(im.Builder, tensor.I64, 0).Expand(zero, ir.Static(rank))
		return padded{im.zeros(l, im.number(0)), noShapes, l.dims}
	}
	return im.chain(l, each(items, func(x array) padded {
		return padded{x.Unsqueeze(0), im.sym.Tensor(ir.TensorOf(tensor.I64, 1, rank), im.dims(x)), l.dims}
	})...)
}

// chain puts sequences end to end.
func (im *importer) chain(l layout, parts ...padded) padded {
	data := each(parts, func(p padded) array { return p.data })
	for axis, size := range l.dims {
		if size != nil {
			continue
		}
		largest := im.number(0)
		for _, x := range data {
			largest = largest.Max(im.dim(x, 1+axis))
		}
		data = each(data, func(x array) array { return im.padTo(x, 1+axis, largest) })
	}
	shapes := each(parts, func(p padded) array { return p.shapes })
	return padded{lower.Concat(0, data...), lower.Concat(0, shapes...), l.dims}
}

// padTo adds zeros at the end of an axis, or cuts it.
func (im *importer) padTo(x array, axis int, size term) array {
	return x.Pad(axis, zero, size.Sub(im.dim(x, axis)).Size(), 0)
}

// sequenceLayout returns the padded layout that fits all the sequences, of which one must not be empty.
func (im *importer) sequenceLayout(sequences ...value) layout {
	l := layout{kind: listLayout}
	for _, v := range sequences {
		l = im.join(l, im.layoutOf(v), im.refuseRanks)
	}
	im.Need(l.kind == paddedLayout, "the sequence is always empty")
	return l
}

func (im *importer) asPadded(v value) padded { return im.pad(im.sequenceLayout(v), v) }

func (im *importer) length(v value) term {
	if items, isList := v.(list); isList {
		return im.number(len(items))
	}
	return im.dim(im.asPadded(v).data, 0)
}

// item returns the tensor at a scalar position, which must be in range.
func (im *importer) item(p padded, position array) array {
	x, shape := p.data.Block(0, position, one).Squeeze(0), p.shapes.Block(0, position, one).Squeeze(0)
	for axis, size := range p.dims {
		if size == nil {
			x = x.Slice(axis, zero, im.SizeOf(shape.At(0, axis).Value))
		}
	}
	return x
}

// reordered returns the tensors at the positions.
func (p padded) reordered(positions array) padded {
	return padded{p.data.Take(0, positions), p.shapes.Take(0, positions), p.dims}
}

// appended returns the sequence with x at its end.
func (im *importer) appended(v value, x array) value {
	if items, isList := v.(list); isList {
		return append(slices.Clip(items), x)
	}
	l := im.sequenceLayout(v, list{x})
	return im.chain(l, im.pad(l, v), im.pad(l, list{x}))
}
