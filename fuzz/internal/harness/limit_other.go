//go:build !linux

package harness

import "time"

// Elsewhere, the address space is not limited, and wall time stands for processor time.

func limitMemory(int64) error { return nil }

var started = time.Now()

func processorTime() time.Duration { return time.Since(started) }
