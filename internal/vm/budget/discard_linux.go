package budget

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/amber/amber/internal/base/raw"
)

// discard zeroes part of an anonymous mapping, and gives the system back the whole pages in it.
func discard(part []byte) {
	page := os.Getpagesize()
	start := min(int(-uintptr(raw.Pointer(part))%uintptr(page)), len(part))
	end := start + (len(part)-start)/page*page
	clear(part[:start])
	clear(part[end:])
	if unix.Madvise(part[start:end], unix.MADV_DONTNEED) != nil { // as for locked memory
		clear(part[start:end])
	}
}
