package kernel

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
)

// CeilDiv returns how many pieces of the given size it takes to cover n.
func CeilDiv(n, size int) int { return (n + size - 1) / size }

// Scratch is Thread.Scratch for n values of a type that holds no pointers.
func Scratch[T any](t *Thread, n int) []T {
	return raw.As[T](t.Scratch(n * int(unsafe.Sizeof(*new(T)))))
}
