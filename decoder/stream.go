package decoder

import (
	"encoding/binary"
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// stream reads the primitives of SPEC.md from a section.
type stream struct {
	name  string
	bytes []byte
	next  int // the first byte not yet read
	last  int // where the latest primitive began, for messages

	items   int
	strings pool[string]
}

func (s *stream) failf(format string, args ...any) { failAt(s.name, s.last, format, args...) }

func (s *stream) left() int { return len(s.bytes) - s.next }

// end refuses bytes that nothing has read.
func (s *stream) end() {
	if s.left() > 0 {
		failAt(s.name, s.next, "expected the end of the section, found %d more bytes", s.left())
	}
}

func (s *stream) take(n uint64) []byte {
	if s.last = s.next; n > uint64(s.left()) {
		s.failf("expected %d bytes, found %d before the end of the section", n, s.left())
	}
	s.next += int(n)
	return s.bytes[s.last:s.next:s.next]
}

func (s *stream) uint() uint64 {
	s.last = s.next
	value, length := binary.Uvarint(s.bytes[s.next:])
	if length == 0 {
		s.failf("expected a number, found the end of the section")
	}
	if length < 0 || length > 1 && s.bytes[s.next+length-1] == 0 {
		s.failf("expected a number of at most 64 bits in its shortest form")
	}
	s.next += length
	return value
}

// below reads a number less than limit.
func (s *stream) below(what string, limit int) int {
	value := s.uint()
	if value >= uint64(limit) {
		s.failf("expected %s below %d, found %d", what, limit, value)
	}
	return int(value)
}

func (s *stream) bool() bool { return s.below("a flag", 2) == 1 }

func (s *stream) int() int { return s.signed(s.uint()) }

func (s *stream) size() int {
	value := s.uint()
	if value == 0 {
		return ir.Dynamic
	}
	return s.signed(value - 1)
}

func (s *stream) signed(zigzag uint64) int {
	value := int64(zigzag>>1) ^ -int64(zigzag&1)
	if value < -math.MaxInt || value > math.MaxInt {
		s.failf("%d is too large for this machine", value)
	}
	return int(value)
}

func (s *stream) string() string {
	return s.strings.refer(s, "a string", func() string { return string(s.take(s.uint())) })
}

func (s *stream) dtype(version ir.Version) tensor.DType {
	dtype := tensor.DType(s.below("an element type", 256))
	if dtype != ir.Opaque && dtype.Bits() == 0 || ir.DTypeSince[dtype] > version {
		s.failf("expected an element type of format %s, found number %d", version, uint8(dtype))
	}
	return dtype
}

func (s *stream) plainType(version ir.Version) ir.Type {
	return ir.Type{DType: s.dtype(version), Shape: fill(s.count("axes", ir.MaxRank), s.size)}
}

// count reads the length of a list, each entry of which takes at least a byte.
func (s *stream) count(what string, limit int) int {
	n := s.uint()
	switch {
	case n > uint64(s.left()):
		s.failf("%d %s do not fit in the %d bytes left", n, what, s.left())
	case n > uint64(limit):
		s.failf("expected at most %d %s, found %d", limit, what, n)
	}
	s.addItems(int(n))
	return int(n)
}

func (s *stream) addItems(n int) {
	if s.items += n; s.items > wire.MaxItems {
		s.failf("the lists hold more than the limit of %d entries", wire.MaxItems)
	}
}

// fill returns the results of n reads.
func fill[T any](n int, read func() T) []T {
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = read()
	}
	return items
}

// pool holds values in order of first use.
type pool[T any] []T

// refer reads the number of a value, counted from 1, or else 0 and a definition.
func (p *pool[T]) refer(s *stream, what string, define func() T) T {
	number := s.uint()
	switch {
	case number == 0:
		*p = append(*p, define())
		number = uint64(len(*p))
	case number > uint64(len(*p)):
		s.failf("expected %s among the %d defined so far, found number %d", what, len(*p), number)
	}
	return (*p)[number-1]
}
