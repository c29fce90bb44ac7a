//go:build !purego

package quant

import (
	"golang.org/x/sys/cpu"

	"github.com/amber/amber/internal/kernel"
)

// assembled returns the sets that this processor can run with an instruction set, fastest first.
func assembled(isa kernel.ISA) []*set {
	switch {
	case isa == kernel.NEON && cpu.ARM64.HasASIMDDP:
		return []*set{&setQuadsNEON, &setPairsNEON}
	case isa == kernel.NEON:
		return []*set{&setPairsNEON}
	}
	return nil
}
