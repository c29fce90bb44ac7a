package mapped

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/amber/amber/internal/base/raw"
)

// Evict lets the pages of part leave the process, if it lies in a mapped file. Reading them brings them back.
func Evict(part []byte) {
	for _, data := range mappings.Range {
		data := data.([]byte)
		if start := uintptr(raw.Pointer(part)) - uintptr(raw.Pointer(data)); start < uintptr(len(data)) {
			first := int(start) &^ (os.Getpagesize() - 1)
			_ = unix.Madvise(data[first:int(start)+len(part)], unix.MADV_DONTNEED) // it is only a hint
		}
	}
}
