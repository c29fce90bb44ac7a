package encoder

import (
	"encoding/binary"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// writeLocations writes the location of each function and instruction, or nothing if none has one.
func writeLocations(funcs []*ir.Func) []byte {
	var s stream
	var last ir.Loc
	found := false
	put := func(loc *ir.Loc) {
		if loc == nil {
			loc = &ir.Loc{}
		}
		if s.bool(*loc != last); *loc != last {
			s.string(loc.File)
			s.int(loc.Line - last.Line)
			s.int(loc.Col)
			s.string(loc.Op)
			s.string(loc.Scope)
			last, found = *loc, true
		}
	}
	for _, f := range funcs {
		put(f.Loc)
		for in := range f.Body.All() {
			put(in.Loc)
		}
	}
	if !found {
		return nil
	}
	return s.bytes
}

// writeWeights writes the names of constants, or nothing if none has one.
func writeWeights(funcs []*ir.Func) []byte {
	type entry struct {
		*ir.Weight
		skipped int
	}
	var entries []entry
	skipped := 0
	for _, f := range funcs {
		for in := range f.Body.All() {
			if in.Weight == nil {
				skipped++
				continue
			}
			entries = append(entries, entry{in.Weight, skipped})
			skipped = 0
		}
	}
	if len(entries) == 0 {
		return nil
	}
	var s stream
	list(&s, entries, func(e entry) {
		checkLimit("names for one weight", len(e.Names), wire.MaxList)
		s.uint(e.skipped)
		s.bool(e.Folded)
		list(&s, e.Names, s.string)
	})
	return s.bytes
}

func writeAttachments(attachments []ir.Attachment) []byte {
	if len(attachments) == 0 {
		return nil
	}
	checkLimit("attachments", len(attachments), wire.MaxList)
	var s stream
	list(&s, attachments, func(a ir.Attachment) {
		data := weight.Peek(a.Data)
		s.string(a.Name)
		s.uint(len(data))
		s.bytes = append(s.bytes, data...)
	})
	return s.bytes
}

func writeSamples(samples []ir.Sample) []byte {
	if len(samples) == 0 {
		return nil
	}
	var s stream
	put := func(t *tensor.Tensor) {
		s.plainType(ir.TensorOf(t.DType(), t.Shape()...))
		s.bytes = append(s.bytes, bitpack.Pack(t.Bytes(), t.DType().Bits())...)
	}
	tensors := 0
	list(&s, samples, func(sample ir.Sample) {
		tensors += len(sample.Inputs) + len(sample.Results)
		checkLimit("samples, or inputs or results in one,", max(len(samples), len(sample.Inputs), len(sample.Results)), wire.MaxList)
		checkLimit("tensors in its samples", tensors, wire.MaxNodes)
		s.string(sample.Func)
		s.bytes = binary.AppendUvarint(s.bytes, sample.Seed)
		list(&s, sample.Inputs, put)
		list(&s, sample.Results, put)
	})
	return s.bytes
}
