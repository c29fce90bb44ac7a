package mapped

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/amber/amber/internal/raw"
)

// Evict lets the pages of part leave the process, if it lies in a mapping. Reading them brings them back.
func (f *File) Evict(part []byte) {
	start := uintptr(raw.Pointer(part)) - uintptr(raw.Pointer(f.Data))
	if f.unmap != nil && start < uintptr(len(f.Data)) {
		first := int(start) &^ (os.Getpagesize() - 1)
		_ = unix.Madvise(f.Data[first:int(start)+len(part)], unix.MADV_DONTNEED) // it is only a hint
	}
}
