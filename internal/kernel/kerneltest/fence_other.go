//go:build !unix

package kerneltest

import (
	"testing"

	"github.com/amber/amber/internal/base/raw"
)

// Fenced returns plain memory: only Unix is asked to guard its end.
func Fenced(_ testing.TB, size int) []byte { return raw.Alloc(size) }
