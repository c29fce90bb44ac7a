package bytecode

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/amber/amber/encoder/internal/mlir"
)

// Reader is a cursor over one part of a file. Its methods report bad input by
// panicking with an *mlir.Error, which Read recovers.
type Reader struct {
	file     *file
	what     string // the part, for messages
	pos, end int
	extent   extent // of the attributes and types read so far
}

// Failf ends the reading with an error at the cursor.
func (r *Reader) Failf(format string, args ...any) {
	panic(mlir.Errorf(r.position(), format, args...))
}

func (r *Reader) position() mlir.Pos { return mlir.Pos{File: r.file.name, Offset: int64(r.pos)} }

func (r *Reader) left() int { return r.end - r.pos }

// finish checks that the part holds nothing more.
func (r *Reader) finish() {
	if r.left() != 0 {
		r.Failf("expected the end of the %s, found %d more bytes", r.what, r.left())
	}
}

func (r *Reader) bytes(n uint64) []byte {
	if n > uint64(r.left()) {
		r.Failf("expected %d more bytes in the %s, found %d", n, r.what, r.left())
	}
	start := r.pos
	r.pos += int(n)
	return r.file.data[start:r.pos:r.pos]
}

// part splits off the next n bytes.
func (r *Reader) part(what string, n uint64) Reader {
	start := r.pos
	r.bytes(n)
	return Reader{file: r.file, what: what, pos: start, end: r.pos}
}

// Byte reads one byte.
func (r *Reader) Byte() byte { return r.bytes(1)[0] }

// Uint reads a varint, whose first byte has one trailing zero bit per further byte.
func (r *Reader) Uint() uint64 {
	first := r.Byte()
	if first == 0 {
		return binary.LittleEndian.Uint64(r.bytes(8))
	}
	more := bits.TrailingZeros8(first)
	word := [8]byte{first}
	copy(word[1:], r.bytes(uint64(more)))
	return binary.LittleEndian.Uint64(word[:]) >> (more + 1)
}

// peek returns the next varint without moving past it.
func (r *Reader) peek() uint64 {
	ahead := *r
	return ahead.Uint()
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Ints reads a list of zigzag varints.
func (r *Reader) Ints() []int64 {
	list := List(r, (*Reader).Int)
	r.extent.size += len(list)
	return list
}

// Sizes reads a list of sizes, any of which may be mlir.Dynamic.
func (r *Reader) Sizes() []int64 {
	sizes := r.Ints()
	for i, n := range sizes {
		if n == math.MinInt64 {
			sizes[i] = mlir.Dynamic
		} else if n < 0 {
			r.Failf("expected a size, found %d", n)
		}
	}
	return sizes
}

// Float64 reads a double.
func (r *Reader) Float64() float64 { return math.Float64frombits(uint64(r.Int())) }

// Blob reads counted bytes, which alias the input.
func (r *Reader) Blob() []byte { return r.bytes(r.Uint()) }

// Text reads a reference into the string table.
func (r *Reader) Text() string { return pick(r, "string", r.file.strings, r.Uint()) }

// flagged reads a varint whose lowest bit is a flag.
func (r *Reader) flagged() (uint64, bool) {
	v := r.Uint()
	return v >> 1, v&1 != 0
}

func (r *Reader) cString() string {
	n := bytes.IndexByte(r.file.data[r.pos:r.end], 0)
	if n < 0 {
		r.Failf("expected a NUL byte to end the string in the %s", r.what)
	}
	return string(r.bytes(uint64(n) + 1)[:n])
}

// count checks a claimed number of items, each at least a byte long.
func (r *Reader) count(n uint64) int {
	if n > uint64(r.left()) {
		r.Failf("expected room for %d items in the %s, found %d bytes", n, r.what, r.left())
	}
	return int(n)
}

// List reads a count and as many items.
func List[T any](r *Reader, item func(*Reader) T) []T { return repeat(r, r.Uint(), item) }

// repeat grows its result as items arrive: lists nest, and each level could
// otherwise claim the same remaining bytes.
func repeat[T any](r *Reader, n uint64, item func(*Reader) T) []T {
	list := make([]T, 0, min(r.count(n), 16))
	for range n {
		list = append(list, item(r))
	}
	return list
}

func pick[T any](r *Reader, what string, table []T, i uint64) T {
	if i >= uint64(len(table)) {
		r.Failf("expected one of %d %s entries, found number %d", len(table), what, i)
	}
	return table[i]
}
