package encoder

import (
	"bytes"
	"maps"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// metadataWriter writes MessagePack to a buffer, which cannot fail. decoder/metadata.go reads it.
type metadataWriter struct {
	encoder *msgpack.Encoder
	// hasContent is set once anything but a key or an empty name has been written.
	hasContent bool
}

// writeMetadata writes names and provenance, with keys in a fixed order, or nothing if there are none.
func writeMetadata(m *ir.Module, funcs []*ir.Func) []byte {
	var buffer bytes.Buffer
	w := &metadataWriter{encoder: msgpack.NewEncoder(&buffer)}
	w.hasContent = anyText(m.Producer, m.Dialect) || len(m.Meta) > 0

	w.mapOf(5)
	w.texts(wire.KeyProducer, m.Producer, wire.KeyDialect, m.Dialect, wire.KeyUser)
	checkLimit("metadata keys", len(m.Meta), wire.MaxList)
	w.mapOf(len(m.Meta))
	for _, key := range slices.Sorted(maps.Keys(m.Meta)) {
		w.texts(key, m.Meta[key])
	}
	w.texts(wire.KeyFunctions)
	w.arrayOf(len(funcs))
	for _, f := range funcs {
		w.function(f)
	}
	var variables []string
	for _, v := range m.Variables {
		variables = append(variables, v.Name)
	}
	w.names(wire.KeyVariables, variables)
	if !w.hasContent {
		return nil
	}
	return buffer.Bytes()
}

func (w *metadataWriter) function(f *ir.Func) {
	hasAny := func(dims []ir.Dim) bool { return len(dims) > 0 }
	if slices.ContainsFunc(slices.Concat(f.ParamDims, f.ResultDims), hasAny) {
		w.mapOf(5)
		w.dims(wire.KeyParamDims, f.ParamDims, len(f.Body.Params))
		w.dims(wire.KeyResultDims, f.ResultDims, len(f.Results))
	} else {
		w.mapOf(3)
	}
	name := f.Name
	if f.Public {
		name = "" // it is in the code section
	}
	w.hasContent = w.hasContent || name != ""
	w.texts(wire.KeyName, name)
	w.names(wire.KeyParams, f.ParamNames)
	w.names(wire.KeyResults, f.ResultNames)
}

func (w *metadataWriter) names(key string, names []string) {
	if !anyText(names...) {
		names = nil
	}
	w.hasContent = w.hasContent || names != nil
	w.texts(key)
	w.arrayOf(len(names))
	w.texts(names...)
}

// dims writes count lists, so that no lists and empty lists are written alike.
func (w *metadataWriter) dims(key string, lists [][]ir.Dim, count int) {
	w.hasContent = true
	w.texts(key)
	w.arrayOf(count)
	for i := range count {
		list := ir.At(lists, i)
		w.arrayOf(len(list))
		for _, d := range list {
			w.arrayOf(3)
			w.texts(d.Name)
			_ = w.encoder.EncodeInt(int64(d.Min))
			_ = w.encoder.EncodeInt(int64(d.Max))
		}
	}
}

func (w *metadataWriter) mapOf(n int)   { _ = w.encoder.EncodeMapLen(n) }
func (w *metadataWriter) arrayOf(n int) { _ = w.encoder.EncodeArrayLen(n) }

func (w *metadataWriter) texts(texts ...string) {
	for _, text := range texts {
		_ = w.encoder.EncodeString(text)
	}
}

func anyText(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return text != "" })
}
