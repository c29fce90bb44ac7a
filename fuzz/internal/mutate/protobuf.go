package mutate

import (
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A field is one of a protocol buffer's, read without a schema.
type field struct {
	number protowire.Number
	kind   protowire.Type
	// value lacks the length, if the field has one. Nested is set instead where those bytes read as a message.
	value  []byte
	nested []*field
}

// Protobuf changes, drops and repeats fields at any depth, and repairs the lengths around them. Donor lends fields.
func Protobuf(r *rand.Rand, data, donor []byte) []byte {
	root := &field{nested: parseFields(data, 0)}
	spare := (&field{nested: parseFields(donor, 0)}).descendants()
	for range few(r) {
		all := root.descendants()
		if len(all) == 0 {
			return Bytes(r, data)
		}
		// Each field is as likely as any other, however deep it lies.
		target := choose(r, all...)
		parent, i := target.parent, slices.Index(target.parent.nested, target.field)
		switch r.IntN(10) {
		case 0:
			parent.nested = slices.Delete(parent.nested, i, i+1)
		case 1:
			parent.nested = slices.Insert(parent.nested, i, target.field)
		case 2, 3, 4:
			parent.nested[i] = target.similar(r, choose(r, all, spare))
		default:
			target.change(r)
		}
	}
	return appendFields(nil, root.nested)
}

// parseFields returns nil for what is no message.
func parseFields(data []byte, depth int) (fields []*field) {
	const maxDepth, maxNumber = 20, 64
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		isField := size >= 0 && number <= maxNumber && kind != protowire.StartGroupType
		if !isField || depth > maxDepth {
			return nil
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		f := &field{number: number, kind: kind, value: data[tagSize:size]}
		if kind == protowire.BytesType {
			f.value, _ = protowire.ConsumeBytes(f.value)
			if f.nested = parseFields(f.value, depth+1); f.nested != nil {
				f.value = nil
			}
		}
		fields = append(fields, f)
		data = data[size:]
	}
	return fields
}

func appendFields(data []byte, fields []*field) []byte {
	for _, f := range fields {
		data = protowire.AppendTag(data, f.number, f.kind)
		if f.kind == protowire.BytesType {
			data = protowire.AppendBytes(data, appendFields(slices.Clone(f.value), f.nested))
		} else {
			data = append(data, f.value...)
		}
	}
	return data
}

// A placed field knows the message that holds it.
type placed struct {
	*field
	parent *field
}

func (f *field) descendants() (all []placed) {
	for _, child := range f.nested {
		all = append(append(all, placed{child, f}), child.descendants()...)
	}
	return all
}

// similar returns a copy of a field with the same meaning as p, as far as numbers tell, or else p's own.
func (p placed) similar(r *rand.Rand, candidates []placed) *field {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c placed) bool {
		return c.number != p.number || c.kind != p.kind || c.parent.number != p.parent.number
	})
	chosen := choose(r, append(candidates, p)...)
	return &field{number: p.number, kind: p.kind, value: appendFields(slices.Clone(chosen.value), chosen.nested)}
}

func (f *field) change(r *rand.Rand) {
	switch {
	case len(f.nested) > 0:
		choose(r, f.nested...).change(r)
	case f.kind == protowire.VarintType:
		old, _ := protowire.ConsumeVarint(f.value)
		f.value = protowire.AppendVarint(nil, uint64(choose(r, edge(r, int64(old)), r.Int64N(26))))
	case f.kind != protowire.BytesType:
		f.value = slices.Clone(f.value)
		f.value[len(f.value)-1] = byte(choose(r, 0, 0x7f, 0x80, 0xff)) // a float's sign and exponent
	case mayBeSizes(f.value):
		f.value = slices.Clone(f.value)
		copy(f.value[8*r.IntN(len(f.value)/8):], protowire.AppendFixed64(nil, uint64(edge(r, 2))))
	default:
		f.value = Bytes(r, f.value)
	}
}

// mayBeSizes reports whether data looks more like raw 64-bit numbers, such as sizes or axes, than like text.
func mayBeSizes(data []byte) bool {
	if len(data) == 0 || len(data)%8 != 0 {
		return false
	}
	return data[1] == 0 || !utf8.Valid(data)
}
