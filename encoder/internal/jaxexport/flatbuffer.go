package jaxexport

import (
	"encoding/binary"

	"github.com/amber/amber/encoder/internal/mlir"
)

// buffer is a FlatBuffer. Its methods report bad input by panicking with an *mlir.Error.
type buffer struct {
	name string
	data []byte
	// budget is how many more tables and bytes of text may be read. Offsets can
	// point to the same place, so that a small file could describe a huge tree.
	budget int64
}

func (b *buffer) failf(at int64, format string, args ...any) {
	panic(mlir.Errorf(mlir.Pos{File: b.name, Offset: at}, format, args...))
}

func (b *buffer) bytes(at, n int64) []byte {
	if at < 0 || n > int64(len(b.data))-at {
		b.failf(at, "expected %d bytes here, but the file has %d in all", n, len(b.data))
	}
	return b.data[at : at+n]
}

func (b *buffer) spend(at, n int64) {
	if b.budget -= n; b.budget < 0 {
		b.failf(at, "shared tables and names expand to more than %d times the size of the file", maxExpansion)
	}
}

func (b *buffer) u16(at int64) int64 { return int64(binary.LittleEndian.Uint16(b.bytes(at, 2))) }
func (b *buffer) u32(at int64) int64 { return int64(binary.LittleEndian.Uint32(b.bytes(at, 4))) }

// follow returns where the offset stored at a place leads.
func (b *buffer) follow(at int64) int64 { return at + b.u32(at) }

// table is a record, whose fields are numbered from 0 and may be absent.
type table struct {
	*buffer
	at int64
}

func (b *buffer) tableAt(offset int64) table {
	b.spend(offset, 1)
	return table{b, b.follow(offset)}
}

// field returns where a field is stored.
func (t table) field(n int64) (at int64, present bool) {
	index := t.at - int64(int32(t.u32(t.at)))
	slot := 4 + 2*n
	if slot >= t.u16(index) || t.u16(index+slot) == 0 {
		return 0, false
	}
	return t.at + t.u16(index+slot), true
}

func (t table) byte(n int64) byte {
	if at, ok := t.field(n); ok {
		return t.bytes(at, 1)[0]
	}
	return 0
}

func (t table) table(n int64, what string) table {
	at, ok := t.field(n)
	if !ok {
		t.failf(t.at, "expected %s, found none", what)
	}
	return t.tableAt(at)
}

// span returns the place and length of a vector whose items take size bytes.
func (t table) span(n, size int64) (start, count int64) {
	at, ok := t.field(n)
	if !ok {
		return 0, 0
	}
	at = t.follow(at)
	start, count = at+4, t.u32(at)
	t.bytes(start, count*size)
	return start, count
}

// vector reads each item of a vector.
func vector[T any](t table, n, size int64, item func(at int64) T) []T {
	start, count := t.span(n, size)
	t.spend(start, count)
	items := make([]T, count)
	for i := range items {
		items[i] = item(start + int64(i)*size)
	}
	return items
}

func (t table) tables(n int64) []table { return vector(t, n, 4, t.tableAt) }

func (t table) strings(n int64) []string {
	return vector(t, n, 4, func(offset int64) string {
		at := t.follow(offset)
		t.spend(at, t.u32(at))
		return string(t.bytes(at+4, t.u32(at)))
	})
}
