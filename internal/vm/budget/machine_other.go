//go:build !linux

package budget

import "runtime"

// machineMemory returns a guess at the most that one process could be given.
func machineMemory() int64 {
	if runtime.GOARCH == "wasm" {
		return 2 << 30
	}
	return 256 << 30
}
