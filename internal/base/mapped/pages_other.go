//go:build !linux

package mapped

// UseHugePages is a hint that only Linux takes.
func UseHugePages([]byte, bool) {}
