//go:build !linux

package raw

// PreferHugePages is a hint that only Linux takes.
func PreferHugePages(b []byte) []byte { return b }
