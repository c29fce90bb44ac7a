package tensor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/amber/amber/internal/base/raw"
)

// Flax saves a tree of maps in MessagePack. An array is an extension that holds its shape, its type's name and its bytes.
const (
	flaxArray  = 1
	flaxScalar = 3
	// An array of over 1 GiB is a map with this key first, then its shape and its pieces.
	flaxChunked = "__msgpack_chunked_array__"

	maxFlaxPath = 1024 // bytes, which bounds the depth too
)

var flaxTypes = [len(dtypes)]string{
	Bool: "bool", I2: "int2", I4: "int4", I8: "int8", I16: "int16", I32: "int32", I64: "int64",
	U2: "uint2", U4: "uint4", U8: "uint8", U16: "uint16", U32: "uint32", U64: "uint64",
	F4E2M1FN: "float4_e2m1fn", F6E2M3FN: "float6_e2m3fn", F6E3M2FN: "float6_e3m2fn",
	F8E3M4: "float8_e3m4", F8E4M3: "float8_e4m3", F8E4M3FN: "float8_e4m3fn", F8E4M3FNUZ: "float8_e4m3fnuz",
	F8E4M3B11FNUZ: "float8_e4m3b11fnuz", F8E5M2: "float8_e5m2", F8E5M2FNUZ: "float8_e5m2fnuz", F8E8M0FNU: "float8_e8m0fnu",
	BF16: "bfloat16", F16: "float16", F32: "float32", F64: "float64", C64: "complex64", C128: "complex128",
}

// flaxReader uses only the decoder's primitive calls, which neither recurse nor allocate from a declared length.
type flaxReader struct {
	*msgpack.Decoder
	data    []byte
	rest    *bytes.Reader
	members []Member
}

// decodeFlax returns the arrays of a tree, named by their paths, as in params/Dense_0/kernel.
func decodeFlax(data []byte) ([]Member, error) {
	rest := bytes.NewReader(data)
	r := &flaxReader{Decoder: msgpack.NewDecoder(rest), data: data, rest: rest}
	err := r.value("")
	if err == nil && rest.Len() > 0 {
		err = errors.New("expected the end of the file")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is truncated")
	}
	if err != nil {
		return nil, fmt.Errorf("offset %d of a Flax checkpoint: %w", r.offset(), err)
	}
	return r.members, checkDistinct(r.members)
}

func (r *flaxReader) offset() int { return len(r.data) - r.rest.Len() }

// take returns the next n bytes in place. It takes an error too, so as to wrap a call that gives n.
func (r *flaxReader) take(n int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if n < 0 || n > r.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	taken := r.data[r.offset():][:n:n]
	_, err = r.rest.Seek(int64(n), io.SeekCurrent)
	return taken, err
}

func (r *flaxReader) text() (string, error) {
	text, err := r.take(r.DecodeBytesLen())
	return string(text), err
}

// value reads a subtree, and passes over what is not an array.
func (r *flaxReader) value(path string) error {
	code, err := r.PeekCode()
	switch {
	case err != nil:
	case len(path) > maxFlaxPath:
		err = fmt.Errorf("a name is beyond the limit of %d bytes", maxFlaxPath)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		err = r.entries(func(key string) error {
			if key == flaxChunked {
				return r.chunked(path)
			}
			return r.value(path + "/" + key)
		})
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		var count int
		count, err = r.DecodeArrayLen()
		for i := 0; i < count && err == nil; i++ {
			err = r.value(fmt.Sprintf("%s/%d", path, i))
		}
	case msgpcode.IsExt(code):
		var t *Tensor
		if t, err = r.array(); t != nil {
			r.add(path, t)
		}
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		_, err = r.take(r.DecodeBytesLen())
	default:
		err = r.Skip()
	}
	return err
}

func (r *flaxReader) add(path string, t *Tensor) {
	r.members = append(r.members, Member{Name: strings.TrimPrefix(path, "/"), Tensor: t})
}

// entries reads a map, calling each to read the value of every key. A chunked array takes the rest of its map.
func (r *flaxReader) entries(each func(key string) error) error {
	count, err := r.DecodeMapLen()
	for key := ""; count > 0 && err == nil && key != flaxChunked; count-- {
		if key, err = r.text(); err == nil {
			err = each(key)
		}
	}
	return err
}

// array reads an extension. It returns nil for one that is not an array of numbers.
func (r *flaxReader) array() (*Tensor, error) {
	kind, length, err := r.DecodeExtHeader()
	if err != nil || kind != flaxArray && kind != flaxScalar {
		_, err = r.take(length, err)
		return nil, err
	}
	end := r.offset() + length
	fields, _ := r.DecodeArrayLen()
	rank, err := r.DecodeArrayLen()
	isRank := 0 <= rank && rank <= maxRank
	if err != nil || fields != 3 || !isRank {
		return nil, fmt.Errorf("expected a shape of at most %d sizes, a type and elements", maxRank)
	}
	shape := make([]int, rank)
	for axis := range shape {
		if shape[axis], err = r.DecodeInt(); err != nil {
			return nil, err
		}
	}
	name, err := r.text()
	if err != nil {
		return nil, err
	}
	data, err := r.take(r.DecodeBytesLen())
	if err == nil && r.offset() != end {
		err = fmt.Errorf("expected the array to end at offset %d", end)
	}
	known := slices.Index(flaxTypes[:], name)
	if err != nil || known <= 0 {
		return nil, err
	}
	return FromBytes(DType(known), normalized(DType(known), data), shape...)
}

// chunked reads a chunked array from the value of its first key on.
func (r *flaxReader) chunked(path string) error {
	if _, err := r.DecodeBool(); err != nil {
		return err
	}
	var shape []int
	err := r.field("shape", func(string) error {
		size, err := r.DecodeInt()
		shape = append(shape, size)
		return err
	})
	if err != nil {
		return err
	}
	var dtype DType
	var pieces [][]byte
	size := 0
	err = r.field("chunks", func(string) error {
		piece, err := r.array()
		if piece == nil || dtype != 0 && piece.dtype != dtype {
			return errors.Join(err, errors.New("expected pieces of one type"))
		}
		dtype = piece.dtype
		pieces = append(pieces, piece.data)
		size += len(piece.data)
		return nil
	})
	if err != nil {
		return err
	}
	if dtype == 0 || len(shape) > maxRank {
		return fmt.Errorf("expected some pieces, and at most %d sizes", maxRank)
	}
	data := raw.Alloc(size)[:0]
	for _, piece := range pieces {
		data = append(data, piece...)
	}
	t, err := FromBytes(dtype, data, shape...)
	r.add(path, t)
	return err
}

// field reads a key that must be name, and the entries of the map that is its value.
func (r *flaxReader) field(name string, each func(key string) error) error {
	if key, _ := r.text(); key != name {
		return fmt.Errorf("expected the key %q, found %.40q", name, key)
	}
	return r.entries(each)
}
