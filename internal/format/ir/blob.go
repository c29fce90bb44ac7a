package ir

import (
	"sync"
	"sync/atomic"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/tensor"
)

// Blob holds a constant's elements, laid out as in a tensor. It may be read on first use.
type Blob struct {
	size int
	load func() ([]byte, error)
	peek func() ([]byte, error)
	used atomic.Bool
	// read is nil if the content is in memory.
	read func(dst []byte) error
	// Recipe is set for a constant that the VM derives from others. It has no parameters, and one result.
	Recipe *Region
}

// NewBlob returns a blob over data, which must be aligned for its elements and never change.
func NewBlob(data []byte) *Blob {
	load := func() ([]byte, error) { return data, nil }
	return &Blob{size: len(data), load: load, peek: load}
}

// SourceBlob returns a blob over part of a source, which must never change. It is copied only if Bytes finds it misaligned.
func SourceBlob(dtype tensor.DType, data []byte) *Blob {
	b := NewBlob(data)
	b.load = sync.OnceValues(func() ([]byte, error) { return raw.Aligned(data, min(dtype.Size(), 8)), nil })
	return b
}

// LazyBlob returns a blob of size bytes, which load must give alike at each call.
func LazyBlob(size int, load func() ([]byte, error)) *Blob {
	return &Blob{size: size, load: sync.OnceValues(load), peek: load}
}

// StoredBlob returns a blob that takes no memory until it is read. Read fills dst, and must do so alike at each call.
func StoredBlob(size int, read func(dst []byte) error) *Blob {
	b := LazyBlob(size, func() ([]byte, error) {
		data := raw.AllocDirty(size)
		return data, read(data)
	})
	b.read = read
	return b
}

// IsStored reports whether the blob's content has to be given memory before it can be used.
func (b *Blob) IsStored() bool { return b.read != nil }

// ReadInto puts the content of a stored blob into memory of the caller's.
func (b *Blob) ReadInto(dst []byte) error { return b.read(dst) }

// Len returns the blob's size in bytes without reading it.
func (b *Blob) Len() int { return b.size }

// Bytes returns the blob's content, which is read-only, and keeps it for the next call.
func (b *Blob) Bytes() ([]byte, error) {
	b.used.Store(true)
	return b.load()
}

// Peek is Bytes for a pass over all of a model's weights: nothing is kept, and the content may be misaligned.
func (b *Blob) Peek() ([]byte, error) { return b.peek() }

// Used reports whether Bytes has been called. After an import, it tells which weights may have shaped the code.
func (b *Blob) Used() bool { return b.used.Load() }
