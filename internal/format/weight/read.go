package weight

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// Peek returns a blob's content, which may be misaligned. If the blob is damaged, it panics with an *ir.Error.
func Peek(blob *ir.Blob) []byte {
	data, err := blob.Peek()
	if err != nil {
		panic(&ir.Error{Message: err.Error()})
	}
	return data
}

// Pieces yields the elements of a tensor in runs of a fixed length, and lets each leave memory afterwards.
// The blob holds every element, or one that stands for all.
func Pieces(t ir.Type, blob *ir.Blob) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data, total := Peek(blob), t.ByteLen()
		defer mapped.Evict(data)
		isSplat := len(data) < total
		if isSplat {
			data = bytes.Repeat(data, min(total, wire.ChunkSize)/len(data))
		}
		for start := 0; start < total; start += wire.ChunkSize {
			size := min(total-start, wire.ChunkSize)
			piece := data[:size]
			if !isSplat {
				piece = data[start:][:size]
			}
			more := yield(piece)
			mapped.Evict(piece)
			if !more {
				return
			}
		}
	}
}

// Pairs yields the Pieces of two tensors of one type side by side. If both are splats, it yields one element of each.
func Pairs(t ir.Type, a, b *ir.Blob) iter.Seq2[[]byte, []byte] {
	return func(yield func(x, y []byte) bool) {
		if max(a.Len(), b.Len()) < t.ByteLen() {
			yield(Peek(a), Peek(b))
			return
		}
		next, stop := iter.Pull(Pieces(t, b))
		defer stop()
		for x := range Pieces(t, a) {
			if y, _ := next(); !yield(x, y) {
				return
			}
		}
	}
}

// Equal reports whether two tensors of one type have the same bits.
func Equal(t ir.Type, a, b *ir.Blob) bool {
	if a == b {
		return true
	}
	for x, y := range Pairs(t, a, b) {
		if !bytes.Equal(x, y) {
			return false
		}
	}
	return true
}

// Floats fills dst with the first real elements of src, which need not be aligned.
func Floats[T float32 | float64](dst []T, dtype tensor.DType, src []byte) {
	switch dtype {
	case tensor.F32:
		for i := range dst {
			dst[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:])))
		}
	case tensor.BF16:
		for i := range dst {
			dst[i] = T(math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16))
		}
	case tensor.F16:
		for i := range dst {
			dst[i] = T(halves()[binary.LittleEndian.Uint16(src[2*i:])])
		}
	default:
		for i := range dst {
			dst[i] = T(scalar.Float(dtype, scalar.Get(dtype, src, i)))
		}
	}
}

// halves has the value of each f16, since decoding one is slow.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for bits := range table {
		table[bits] = float32(scalar.Float(tensor.F16, uint64(bits)))
	}
	return table
})

// Numbers returns the elements in data, or the parts of complex ones. It reuses the buffer.
func Numbers(buffer []float64, dtype tensor.DType, data []byte) []float64 {
	part := scalar.Part(dtype)
	count := len(data) / part.Size()
	numbers := slices.Grow(buffer[:0], count)[:count]
	Floats(numbers, part, data)
	return numbers
}

// Range is the least and the greatest finite number in a weight. Min > Max if it has none.
type Range struct {
	Min, Max  float64
	NotFinite int
}

// Range reads the weight.
func (w *Weight) Range() (r Range, err error) {
	defer ir.Catch(&err)
	r = Range{Min: math.Inf(1), Max: math.Inf(-1)}
	stored, copies := w.Type, 1
	if w.Data.Len() < w.Type.ByteLen() {
		stored = ir.TensorOf(w.Type.DType)
		copies = w.Type.Len()
	}
	var numbers []float64
	for piece := range Pieces(stored, w.Data) {
		numbers = Numbers(numbers, w.Type.DType, piece)
		for _, x := range numbers {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				r.NotFinite += copies
				continue
			}
			r.Min, r.Max = min(r.Min, x), max(r.Max, x)
		}
	}
	return r, nil
}
