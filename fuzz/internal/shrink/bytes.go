// Package shrink makes a failing case smaller while it still fails.
package shrink

import (
	"bytes"
	"slices"
)

// Bytes removes runs of bytes.
func Bytes(data []byte, fails func([]byte) bool) []byte { return remove(data, fails) }

// Text removes runs of lines, and then of bytes.
func Text(text []byte, fails func([]byte) bool) []byte {
	lines := remove(slices.Collect(bytes.Lines(text)), func(lines [][]byte) bool { return fails(slices.Concat(lines...)) })
	return Bytes(slices.Concat(lines...), fails)
}

// maxRuns bounds how finely a list is cut, as each attempt copies it.
const maxRuns = 1 << 11

// remove tries ever shorter runs, from the end, where fewer things depend on them.
func remove[T any](items []T, fails func([]T) bool) []T {
	for run := len(items) / 2; run > len(items)/maxRuns; run /= 2 {
		for end := len(items); end >= run; end -= run {
			if shorter := slices.Concat(items[:end-run], items[end:]); fails(shorter) {
				items = shorter
			}
		}
	}
	return items
}
