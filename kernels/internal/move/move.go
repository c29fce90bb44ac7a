// Package move holds the kernels that put elements elsewhere: pad, repack, gather and scatter.
package move

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// carryOver returns a function that copies input i to output i, unless they are the same buffer.
func carryOver(env *kernel.Env, i int, operand ir.Type) func(*kernel.Thread) {
	whole := kernel.View{Buffer: i, Strides: []int{1}}
	k := strided.Bind(env, 1, []int{operand.ByteLen()}, whole, whole)
	return func(t *kernel.Thread) {
		if raw.Pointer(t.Out[i]) != raw.Pointer(t.In[i]) {
			k.Run(t)
		}
	}
}
