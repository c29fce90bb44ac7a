//go:build !unix

package simd

import "testing"

// newFence returns plain memory: only Unix is asked to guard its end.
func newFence(*testing.T) fence { return make(fence, fenceSize) }
