//go:build unix

package kerneltest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Fenced returns memory that ends at a page whose every use faults.
func Fenced(tb testing.TB, size int) []byte {
	page := os.Getpagesize()
	end := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, unix.Munmap(memory)) })
	require.NoError(tb, unix.Mprotect(memory[end:], unix.PROT_NONE))
	return memory[end-size : end : end]
}
