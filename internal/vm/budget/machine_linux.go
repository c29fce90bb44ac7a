package budget

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// machineMemory returns the most that one process could be given.
func machineMemory() int64 {
	size := uint64(math.MaxInt64)
	if info := (unix.Sysinfo_t{}); unix.Sysinfo(&info) == nil {
		size = (uint64(info.Totalram) + uint64(info.Totalswap)) * uint64(info.Unit) //nolint:unconvert // they have 32 bits on some machines
	}
	if limit := (unix.Rlimit{}); unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil {
		size = min(size, limit.Cur/3) // the runtime reserves a part, and garbage takes as much as what is live
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		size = min(size, limit-limit/8) // the container is killed at its limit, and the runtime needs some of it
	}
	return int64(size)
}
