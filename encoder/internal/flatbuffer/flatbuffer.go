// Package flatbuffer reads untrusted FlatBuffers. Every offset is checked, and the work done is bounded by the size of the data.
package flatbuffer

import "encoding/binary"

// maxExpansion bounds the tables and bytes of text that are read, per byte of the data.
const maxExpansion = 16

// Buffer is the data that tables lie in.
type Buffer struct {
	// Failf reports bad data at an offset, and does not return.
	Failf func(at int64, format string, args ...any)
	data  []byte
	// budget is how many more tables and bytes of text may be read. Offsets can
	// point to the same place, so that a small file could describe a huge tree.
	budget int64
}

// Root returns the table that data opens with.
func Root(data []byte, failf func(at int64, format string, args ...any)) Table {
	b := &Buffer{failf, data, maxExpansion * int64(len(data))}
	return b.tableAt(0)
}

// Bytes returns n bytes from an offset.
func (b *Buffer) Bytes(at, n int64) []byte {
	if at < 0 || n > int64(len(b.data))-at {
		b.Failf(at, "expected %d bytes here, but the file has %d in all", n, len(b.data))
	}
	return b.data[at : at+n]
}

// Spend counts n bytes that a reader makes of the data at an offset.
func (b *Buffer) Spend(at, n int64) {
	if b.budget -= n; b.budget < 0 {
		b.Failf(at, "shared tables and names expand to more than %d times the size of the file", maxExpansion)
	}
}

// The unsigned numbers at an offset.

func (b *Buffer) U16(at int64) int64  { return int64(binary.LittleEndian.Uint16(b.Bytes(at, 2))) }
func (b *Buffer) U32(at int64) int64  { return int64(binary.LittleEndian.Uint32(b.Bytes(at, 4))) }
func (b *Buffer) U64(at int64) uint64 { return binary.LittleEndian.Uint64(b.Bytes(at, 8)) }

// follow returns where the offset stored at a place leads.
func (b *Buffer) follow(at int64) int64 { return at + b.U32(at) }

// Table is a record, whose fields are numbered from 0 and may be absent.
type Table struct {
	*Buffer
	At int64
}

func (b *Buffer) tableAt(offset int64) Table {
	b.Spend(offset, 1)
	return Table{b, b.follow(offset)}
}

// Field returns where a field is stored.
func (t Table) Field(n int64) (at int64, present bool) {
	index := t.At - int64(int32(t.U32(t.At)))
	slot := 4 + 2*n
	if slot >= t.U16(index) || t.U16(index+slot) == 0 {
		return 0, false
	}
	return t.At + t.U16(index+slot), true
}

// Byte returns a field of one byte, which is 0 if it is absent.
func (t Table) Byte(n int64) byte {
	if at, ok := t.Field(n); ok {
		return t.Bytes(at, 1)[0]
	}
	return 0
}

// Table returns a field that must be present, and that what describes.
func (t Table) Table(n int64, what string) Table {
	at, ok := t.Field(n)
	if !ok {
		t.Failf(t.At, "expected %s, found none", what)
	}
	return t.tableAt(at)
}

// Span returns the place and length of a vector whose items take size bytes.
func (t Table) Span(n, size int64) (start, count int64) {
	at, ok := t.Field(n)
	if !ok {
		return 0, 0
	}
	at = t.follow(at)
	start = at + 4
	count = t.U32(at)
	t.Bytes(start, count*size)
	return start, count
}

// Vector reads each item of a vector.
func Vector[T any](t Table, n, size int64, item func(at int64) T) []T {
	start, count := t.Span(n, size)
	t.Spend(start, count)
	items := make([]T, count)
	for i := range items {
		items[i] = item(start + int64(i)*size)
	}
	return items
}

// Tables reads a vector of tables.
func (t Table) Tables(n int64) []Table { return Vector(t, n, 4, t.tableAt) }

// Strings reads a vector of strings.
func (t Table) Strings(n int64) []string {
	return Vector(t, n, 4, func(offset int64) string {
		at := t.follow(offset)
		t.Spend(at, t.U32(at))
		return string(t.Bytes(at+4, t.U32(at)))
	})
}
