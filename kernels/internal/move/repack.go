package move

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// Repack binds repack.
func Repack(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	from, to := op.Instr.Args[0].Type, op.Instr.Results[0].Type
	wide, narrow := from, to
	if to.DType.Bits() > from.DType.Bits() {
		wide, narrow = to, from
	}
	bits := narrow.DType.Bits()
	if bits >= 8 {
		whole := kernel.View{Strides: []int{1}}
		return strided.Bind(env, 1, []int{to.ByteLen()}, whole, whole)
	}

	// No piece straddles two bytes, so the wide elements are just bytes.
	pieces, mask := min(wide.DType.Bits(), 8)/bits, byte(1<<bits-1)
	var unused int // the high bits of a result's byte that repeat its sign
	if to.DType.IsSigned() {
		unused = max(8-to.DType.Bits(), 0)
	}
	extend := func(b byte) byte { return byte(int8(b<<unused) >> unused) }
	const bytesPerTask = 1 << 14
	total, unpack := wide.ByteLen(), narrow.DType == to.DType
	task := func(t *kernel.Thread, part int) {
		in, out := t.In[0], t.Out[0]
		for i := part * bytesPerTask; i < min(total, (part+1)*bytesPerTask); i++ {
			if unpack {
				for p := range pieces {
					out[i*pieces+p] = extend(in[i] >> (p * bits) & mask)
				}
				continue
			}
			var packed byte
			for p := range pieces {
				packed |= in[i*pieces+p] & mask << (p * bits)
			}
			out[i] = extend(packed)
		}
	}
	return kernel.Kernel{Name: "repack", Run: func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(total, bytesPerTask), task) }}
}
