package decoder

import (
	"bytes"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// metadataReader uses only those calls of msgpack that neither recurse nor
// allocate from a declared length.
type metadataReader struct {
	*stream
	rest    *bytes.Reader // the decoder reads no further ahead in it than it has to
	decoder *msgpack.Decoder
}

func readMetadata(s *stream, m *ir.Module) {
	rest := bytes.NewReader(s.bytes)
	r := &metadataReader{s, rest, msgpack.NewDecoder(rest)}
	r.entries(func(key string) {
		switch key {
		case wire.KeyProducer:
			m.Producer = r.text()
		case wire.KeyDialect:
			m.Dialect = r.text()
		case wire.KeyUser:
			m.Meta = map[string]string{}
			r.entries(func(key string) { m.Meta[key] = r.text() })
		case wire.KeyFunctions:
			for _, f := range m.Funcs[:r.noneOr("functions", len(m.Funcs))] {
				r.function(f)
			}
		case wire.KeyVariables:
			for _, v := range m.Variables[:r.noneOr("variables", len(m.Variables))] {
				v.Name = r.text()
			}
		default:
			r.skip()
		}
	})
	r.mark()
	r.end()
}

func (r *metadataReader) function(f *ir.Func) {
	r.entries(func(key string) {
		switch {
		case key == wire.KeyName && !f.Public:
			f.Name = r.text()
		case key == wire.KeyParams:
			f.ParamNames = fill(r.noneOr("parameters", len(f.Body.Params)), r.text)
		case key == wire.KeyResults:
			f.ResultNames = fill(r.noneOr("results", len(f.Results)), r.text)
		case key == wire.KeyParamDims:
			f.ParamDims = r.dims("parameters", len(f.Body.Params), func(i int) int { return f.Body.Params[i].Rank() })
		case key == wire.KeyResultDims:
			f.ResultDims = r.dims("results", len(f.Results), func(i int) int { return f.Results[i].Rank() })
		default:
			r.skip()
		}
	})
}

// dims does no work for an empty list, since a map may repeat its key any number of times.
func (r *metadataReader) dims(what string, count int, rank func(i int) int) [][]ir.Dim {
	var lists [][]ir.Dim
	for i := range r.noneOr(what, count) {
		lists = append(lists, fill(r.noneOr("axes", rank(i)), r.dim))
	}
	return lists
}

func (r *metadataReader) dim() ir.Dim {
	if r.noneOr("facts about a size", 3) == 0 {
		return ir.Dim{}
	}
	return ir.Dim{Name: r.text(), Min: r.bound(), Max: r.bound()}
}

func (r *metadataReader) bound() int {
	r.mark()
	n, err := r.decoder.DecodeInt64()
	if err != nil || n < 0 {
		r.failf("expected a bound of 0 or more")
	}
	return int(min(n, math.MaxInt))
}

// mark brings the stream up to the decoder.
func (r *metadataReader) mark() {
	r.next = len(r.bytes) - r.rest.Len()
	r.last = r.next
}

// length reads the length of something whose every entry takes at least a byte.
func (r *metadataReader) length(what string, decode func() (int, error)) int {
	r.mark()
	n, err := decode()
	if err != nil {
		r.failf("expected %s: %v", what, err)
	}
	if n < 0 || n > r.rest.Len() {
		r.failf("expected %s within the %d bytes left, found one of length %d", what, r.rest.Len(), n)
	}
	return n
}

func (r *metadataReader) content(n int) []byte {
	r.mark()
	content := r.take(uint64(n))
	r.rest.Reset(r.bytes[r.next:])
	return content
}

func (r *metadataReader) text() string {
	return string(r.content(r.length("a string", r.decoder.DecodeBytesLen)))
}

func (r *metadataReader) entries(value func(key string)) {
	n := r.length("a map", r.decoder.DecodeMapLen)
	if n > wire.MaxList {
		r.failf("expected at most %d keys, found %d", wire.MaxList, n)
	}
	for range n {
		value(r.text())
	}
}

// noneOr reads the length of an array that is empty or has an entry for each of count things.
func (r *metadataReader) noneOr(what string, count int) int {
	n := r.length("an array", r.decoder.DecodeArrayLen)
	if n != 0 && n != count {
		r.failf("expected an entry for each of %d %s, found %d", count, what, n)
	}
	return n
}

// skip passes over one value of any kind.
func (r *metadataReader) skip() {
	for pending := int64(1); pending > 0; pending-- {
		r.mark()
		code, err := r.decoder.PeekCode()
		switch {
		case err != nil:
		case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
			pending += 2 * int64(r.length("a map", r.decoder.DecodeMapLen))
		case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
			pending += int64(r.length("an array", r.decoder.DecodeArrayLen))
		case msgpcode.IsString(code) || msgpcode.IsBin(code):
			r.content(r.length("a string", r.decoder.DecodeBytesLen))
		case msgpcode.IsExt(code):
			r.content(r.length("an extension", func() (int, error) {
				_, n, err := r.decoder.DecodeExtHeader()
				return n, err
			}))
		default:
			err = r.decoder.Skip()
		}
		if err != nil {
			r.failf("expected a value: %v", err)
		}
	}
}
