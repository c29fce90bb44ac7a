//go:build !linux

package budget

// discard zeroes part of an anonymous mapping. Its pages stay with the process until the mapping goes.
func discard(part []byte) { clear(part) }
