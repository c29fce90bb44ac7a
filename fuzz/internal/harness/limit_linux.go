package harness

import (
	"syscall"
	"time"
)

// limitMemory lowers the soft limit only, so that a peer that the child starts can lift it again.
func limitMemory(bytes int64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(uint64(bytes), limit.Max)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
