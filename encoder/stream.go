package encoder

import (
	"encoding/binary"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
)

// stream appends the primitives of SPEC.md to a section.
type stream struct {
	bytes   []byte
	items   int
	strings pool[string]
}

func (s *stream) uint(n int) { s.bytes = binary.AppendUvarint(s.bytes, uint64(n)) }

func (s *stream) int(n int) { s.bytes = binary.AppendVarint(s.bytes, int64(n)) }

func (s *stream) bool(b bool) {
	if b {
		s.uint(1)
	} else {
		s.uint(0)
	}
}

// size writes 0 for a dynamic size, and otherwise one more than int would.
func (s *stream) size(n int) {
	if n == ir.Dynamic {
		s.uint(0)
		return
	}
	wide := int64(n)
	s.bytes = binary.AppendUvarint(s.bytes, uint64(wide<<1^wide>>63)+1)
}

func (s *stream) string(text string) {
	if s.strings.refer(s, text) {
		s.uint(len(text))
		s.bytes = append(s.bytes, text...)
	}
}

func (s *stream) count(n int) {
	checkLimit("entries in one list", n, wire.MaxNodes)
	s.addItems(n)
	s.uint(n)
}

func (s *stream) addItems(n int) {
	s.items += n
	checkLimit("operands and list entries", s.items, wire.MaxItems)
}

// list writes a count and then each item.
func list[T any](s *stream, items []T, write func(T)) {
	s.count(len(items))
	for _, item := range items {
		write(item)
	}
}

// pool numbers values from 1 in order of first use.
type pool[K comparable] map[K]int

// refer writes the number of a value that has been seen. For a new one it
// writes 0 and returns true, and the caller writes the definition.
func (p *pool[K]) refer(s *stream, key K) (isNew bool) {
	number := (*p)[key]
	s.uint(number)
	if number == 0 {
		if *p == nil {
			*p = pool[K]{}
		}
		(*p)[key] = len(*p) + 1
	}
	return number == 0
}
