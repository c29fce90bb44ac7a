package move

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
)

// An Accumulator combines rows of updates into a thread's outputs, in order.
// The rows start at the elements that from and to give.
type Accumulator func(t *kernel.Thread, updates [][]byte, to, from []int)

// The least widths at which a row is worth a call of a vector loop, and of a region.
const (
	loopWidth   = 4
	regionWidth = 64
)

// NewAccumulator returns the accumulator for rows of width elements.
// Unless straddle is set, rows that overlap in the outputs start at the same place.
func NewAccumulator(c *region.Combiner, width int, straddle bool) Accumulator {
	scalar := region.Scalar(c, accumulate[float32], accumulate[float64], accumulate[int32], accumulate[int64])
	switch {
	case c.Op == region.Replace, c.Loop != nil && width >= loopWidth:
		return func(t *kernel.Thread, updates [][]byte, to, from []int) {
			c.Rows(t.Out[0], updates[0], to, from, width)
		}
	case scalar != nil:
		return func(t *kernel.Thread, updates [][]byte, to, from []int) {
			scalar(c.Op, t.Out[0], updates[0], to, from, width)
		}
	case straddle || width >= regionWidth:
		return rowByRow(c, width)
	}
	return inBatches(c, width)
}

func accumulate[T region.Number](op ir.Op, out, updates []byte, to, from []int, width int) {
	dst, src := raw.As[T](out), raw.As[T](updates)
	from = from[:len(to)]
	if op == ir.OpAdd {
		for i, offset := range to {
			sums := dst[offset:][:width]
			for j, update := range src[from[i]:][:width] {
				sums[j] += update
			}
		}
		return
	}
	for i, offset := range to {
		for j := range width {
			dst[offset+j] = region.Combine(op, dst[offset+j], src[from[i]+j])
		}
	}
}

func rowByRow(c *region.Combiner, width int) Accumulator {
	n := len(c.Sizes)
	return func(t *kernel.Thread, updates [][]byte, to, from []int) {
		defer t.Release(t.Mark())
		params := t.Buffers(2 * n)
		for i := range to {
			for k, size := range c.Sizes {
				params[k], params[n+k] = t.Out[k][to[i]*size:][:width*size], updates[k][from[i]*size:][:width*size]
			}
			c.Apply(t, width, params, params[:n])
		}
	}
}

// inBatches gives the region as many short rows at once as have different targets.
func inBatches(c *region.Combiner, width int) Accumulator {
	n := len(c.Sizes)
	return func(t *kernel.Thread, updates [][]byte, to, from []int) {
		defer t.Release(t.Mark())
		params, packed := c.Params(t, len(to)*width), kernel.Scratch[int](t, len(to))
		for i := range packed {
			packed[i] = i * width
		}
		var seen targetSet
		for len(to) > 0 {
			count := seen.distinctPrefix(to)
			for k, size := range c.Sizes {
				strided.Take(raw.Pointer(params[k]), raw.Pointer(t.Out[k]), to[:count], size, width*size)
				strided.Take(raw.Pointer(params[n+k]), raw.Pointer(updates[k]), from[:count], size, width*size)
			}
			c.Apply(t, count*width, params, params[:n])
			for k, size := range c.Sizes {
				strided.Transfer(raw.Pointer(t.Out[k]), raw.Pointer(params[k]), to[:count], packed, size, width*size)
			}
			to, from = to[count:], from[count:]
		}
	}
}

// A targetSet holds hashes of offsets. A false match only ends a batch early.
type targetSet [256]uint64

// distinctPrefix returns a number of leading targets, at least one, that all differ. It leaves the set empty.
func (s *targetSet) distinctPrefix(targets []int) (count int) {
	hash := func(target int) uint32 { return uint32(target) * 0x9E3779B1 >> 18 }
	for ; count < len(targets); count++ {
		h := hash(targets[count])
		if s[h/64]&(1<<(h%64)) != 0 {
			break
		}
		s[h/64] |= 1 << (h % 64)
	}
	for _, target := range targets[:count] {
		s[hash(target)/64] = 0
	}
	return count
}
