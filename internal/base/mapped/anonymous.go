//go:build !wasm

package mapped

import "github.com/edsrzf/mmap-go"

// IsLazy says that Anonymous works, and that its memory costs nothing until it is written.
const IsLazy = true

// Anonymous returns zeroed memory from the system, and the function that gives it back at once.
// It is no part of Go's heap, so it neither waits for the garbage collector nor makes it lazier.
func Anonymous(size int) (data []byte, free func() error, err error) {
	mapping, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	return mapping, mapping.Unmap, err
}
