package encoder

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// writeMetadata writes names and provenance, with keys in a fixed order, or nothing if there are none.
func writeMetadata(m *ir.Module, funcs []*ir.Func) []byte {
	found := anyText(m.Producer, m.Dialect) || len(m.Meta) > 0
	var buffer bytes.Buffer
	// Writes to a buffer do not fail.
	encoder := msgpack.NewEncoder(&buffer)
	mapOf := func(n int) { _ = encoder.EncodeMapLen(n) }
	arrayOf := func(n int) { _ = encoder.EncodeArrayLen(n) }
	put := func(texts ...string) {
		for _, text := range texts {
			_ = encoder.EncodeString(text)
		}
	}
	names := func(key string, texts []string) {
		if !anyText(texts...) {
			texts = nil
		}
		found = found || texts != nil
		put(key)
		arrayOf(len(texts))
		put(texts...)
	}
	dims := func(key string, lists [][]ir.Dim) {
		found = true
		put(key)
		arrayOf(len(lists))
		for _, list := range lists {
			arrayOf(len(list))
			for _, d := range list {
				arrayOf(3)
				put(d.Name)
				_ = encoder.EncodeInt(int64(d.Min))
				_ = encoder.EncodeInt(int64(d.Max))
			}
		}
	}

	mapOf(5)
	put(wire.KeyProducer, m.Producer, wire.KeyDialect, m.Dialect, wire.KeyUser)
	checkLimit("metadata keys", len(m.Meta), wire.MaxList)
	mapOf(len(m.Meta))
	for _, key := range slices.Sorted(maps.Keys(m.Meta)) {
		put(key, m.Meta[key])
	}
	put(wire.KeyFunctions)
	arrayOf(len(funcs))
	for _, f := range funcs {
		if anyDims(f) {
			mapOf(5)
			dims(wire.KeyParamDims, spelledOut(f.ParamDims, len(f.Body.Params)))
			dims(wire.KeyResultDims, spelledOut(f.ResultDims, len(f.Results)))
		} else {
			mapOf(3)
		}
		if f.Public {
			put(wire.KeyName, "") // it is in the code section
		} else {
			put(wire.KeyName, f.Name)
			found = found || f.Name != ""
		}
		names(wire.KeyParams, f.ParamNames)
		names(wire.KeyResults, f.ResultNames)
	}
	var variables []string
	for _, v := range m.Variables {
		variables = append(variables, v.Name)
	}
	names(wire.KeyVariables, variables)
	if !found {
		return nil
	}
	return buffer.Bytes()
}

func anyText(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return text != "" })
}

func anyDims(f *ir.Func) bool {
	return slices.ContainsFunc(slices.Concat(f.ParamDims, f.ResultDims), func(dims []ir.Dim) bool { return len(dims) > 0 })
}

// spelledOut returns n lists, so that no lists and empty lists are written alike.
func spelledOut(lists [][]ir.Dim, n int) [][]ir.Dim {
	if len(lists) == 0 {
		return make([][]ir.Dim, n)
	}
	return lists
}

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
