package raw

import "golang.org/x/sys/unix"

const hugePage = 2 << 20

// PreferHugePages asks that long-lived memory, not yet touched, be backed by huge
// pages: far fewer faults at start, and fewer misses when weights are streamed.
func PreferHugePages(b []byte) []byte {
	skip := int(-uintptr(Pointer(b)) % hugePage)
	if whole := (len(b) - skip) &^ (hugePage - 1); whole > 0 {
		_ = unix.Madvise(b[skip:skip+whole], unix.MADV_HUGEPAGE) // it is only a hint
	}
	return b
}
