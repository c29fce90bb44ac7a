//go:build !linux

package mapped

// Evict is a hint that only Linux takes.
func Evict([]byte) {}
