package mapped

import "golang.org/x/sys/unix"

// UseHugePages says whether the memory of Anonymous should have huge pages. They mean far fewer
// faults at the start and fewer misses later, but waste memory that is only written here and there.
func UseHugePages(data []byte, use bool) {
	advice := unix.MADV_NOHUGEPAGE
	if use {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(data, advice) // it is only a hint
}
