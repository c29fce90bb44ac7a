//go:build unix

package simd

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// newFence returns memory that ends at a page whose every use faults.
func newFence(t *testing.T) fence {
	memory, err := unix.Mmap(-1, 0, fenceSize+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	require.NoError(t, unix.Mprotect(memory[fenceSize:], unix.PROT_NONE))
	return memory[:fenceSize]
}
