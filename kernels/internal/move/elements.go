package move

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// An elementScatter combines single elements into a vector, straight from their indices:
// a histogram, a segment sum or a sparse product.
//
// Threads that own parts of the result keep the order of each element's updates. That pays if few chunks
// of the indices reach more than one part, as when they are sorted. Otherwise one thread does it all.
type elementScatter struct {
	op           ir.Op
	count, total int
	// safe is the number of updates that an element of a sum takes in place, as in longSums, or 0 for all.
	safe int
	// combine takes the updates from first up to end whose indices are from low up to high.
	// For such a sum it only counts them, and addWidely is there in case some element has too many.
	combine, addWidely combining
	// least and greatest are set if threads may share the work.
	least, greatest simd.Reduction

	// Thread.Shared holds the bounds of each chunk, and for long sums each element's tally and wide sum, at these offsets.
	talliesAt, sumsAt int
}

type combining func(s *elementScatter, t *kernel.Thread, first, end, low, high int)

// A tally is a sum of f32 beside the number of its terms, so that an update touches one cache line.
type tally struct {
	sum   float32
	count uint32
}

// chunk is the number of updates whose indices are bounded together.
const chunk = 2048

// scatterElements returns the kernel of a scatter whose rows are single elements, if it has the form that this one takes.
func scatterElements(isa kernel.ISA, in *ir.Instr, c *region.Combiner, to *locator, keep func(*kernel.Thread)) (k kernel.Kernel, ok bool) {
	x, indices := in.Args[0], in.Args[len(in.Results)]
	if len(in.Results) > 1 || len(to.axes) > 1 || len(to.components) != 1 {
		return k, false
	}
	s := &elementScatter{op: c.Op, count: to.axes[0].count, total: x.Len()}
	isInOrder := to.axes[0] == windowedAxis{count: s.count, indices: 1}
	isOffset := to.components[0] == component{limit: s.total - 1, stride: 1, drop: true}
	switch indices.DType {
	case tensor.I32:
		s.combine = combiningBy[int32](c)
	case tensor.I64:
		s.combine = combiningBy[int64](c)
	}
	hasLoop := isInOrder && isOffset && s.combine != nil
	// Counting for every element would take longer than a few updates do.
	hasFewUpdates := s.total/2 > s.count
	if !hasLoop || s.total == 0 || hasFewUpdates {
		return k, false
	}
	if indices.DType == tensor.I32 && s.count >= 8*chunk {
		s.least = simd.LookupReduction(isa, ir.OpMin, tensor.I32)
		s.greatest = simd.LookupReduction(isa, ir.OpMax, tensor.I32)
		k.Shared = raw.RoundUp(2 * s.count / chunk * tensor.I32.Size())
	}
	if safe, isLimited := region.SafeTerms(x.DType); isLimited && c.Op == ir.OpAdd && s.count > safe {
		s.safe = safe
		s.talliesAt = k.Shared
		s.sumsAt = s.talliesAt + raw.RoundUp(s.total*int(unsafe.Sizeof(tally{})))
		k.Shared = s.sumsAt + s.total*tensor.F64.Size()
		s.combine = addCounting[int32]
		s.addWidely = addWidely[int32]
		if indices.DType == tensor.I64 {
			s.combine = addCounting[int64]
			s.addWidely = addWidely[int64]
		}
	}
	task := s.task
	k.Name = "scatter elements " + c.Name()
	k.Run = func(t *kernel.Thread) {
		keep(t)
		t.Args[0] = s.parts(t)
		t.Parallel(t.Args[0], task)
	}
	return k, true
}

// bounds returns the least and the greatest index of each whole chunk.
func (s *elementScatter) bounds(t *kernel.Thread) (least, greatest []int32) {
	chunks := s.count / chunk
	both := raw.As[int32](t.Shared[:2*chunks*tensor.I32.Size()])
	return both[:chunks], both[chunks:]
}

// parts returns the number of parts that the result is cut into. If there are several, it has found the bounds.
func (s *elementScatter) parts(t *kernel.Thread) int {
	if s.least == nil || t.Threads() == 1 {
		return 1
	}
	least, greatest := s.bounds(t)
	parts := min(t.Threads(), len(least)/4)
	share, shared := kernel.CeilDiv(s.total, parts), 0
	for i := range least {
		indices := raw.Pointer(raw.As[int32](t.In[1])[i*chunk:])
		s.least(unsafe.Pointer(&least[i]), indices, nil, 1, chunk, 0, 0)
		s.greatest(unsafe.Pointer(&greatest[i]), indices, nil, 1, chunk, 0, 0)
		if int(least[i])/share != int(greatest[i])/share {
			if shared++; shared >= parts+len(least)/8 {
				return 1
			}
		}
	}
	return parts
}

func (s *elementScatter) task(t *kernel.Thread, part int) {
	share := kernel.CeilDiv(s.total, t.Args[0])
	low, high := min(part*share, s.total), min((part+1)*share, s.total)
	if s.safe == 0 {
		s.run(t, s.combine, low, high)
		return
	}
	out, tallies, sums := raw.As[float32](t.Out[0])[low:high], s.tallies(t)[low:high], s.sums(t)[low:high]
	add := func(combine combining) {
		for i, sum := range out {
			tallies[i] = tally{sum: sum}
		}
		s.run(t, combine, low, high)
	}
	isLong := func(element tally) bool { return element.count > uint32(s.safe) }
	mayBeShort := s.count/s.total < s.safe/8 && uint64(s.count) <= math.MaxUint32
	if mayBeShort {
		add(s.combine)
	}
	if !mayBeShort || slices.ContainsFunc(tallies, isLong) {
		add(s.addWidely)
	}
	for i, element := range tallies {
		if out[i] = element.sum; isLong(element) {
			out[i] = float32(sums[i] + float64(element.sum))
		}
	}
}

// run combines the chunks that may reach one part of the result.
func (s *elementScatter) run(t *kernel.Thread, combine combining, low, high int) {
	for first := 0; first < s.count; first += chunk {
		t.Poll()
		if t.Args[0] > 1 && first+chunk <= s.count {
			if least, greatest := s.bounds(t); int(greatest[first/chunk]) < low || int(least[first/chunk]) >= high {
				continue
			}
		}
		combine(s, t, first, min(first+chunk, s.count), low, high)
	}
}

func (s *elementScatter) tallies(t *kernel.Thread) []tally {
	return raw.As[tally](t.Shared[s.talliesAt:s.sumsAt])
}

func (s *elementScatter) sums(t *kernel.Thread) []float64 {
	return raw.As[float64](t.Shared[s.sumsAt:])
}

func combiningBy[I int32 | int64](c *region.Combiner) combining {
	return region.Scalar(c, combineAt[float32, I], combineAt[float64, I], combineAt[int32, I], combineAt[int64, I])
}

func combineAt[T region.Number, I int32 | int64](s *elementScatter, t *kernel.Thread, first, end, low, high int) {
	out, indices := raw.As[T](t.Out[0])[low:high], raw.As[I](t.In[1])[first:end]
	updates := raw.As[T](t.In[2])[first:][:len(indices)]
	// Each op is a constant where this is inlined, so that its loop has no choice to make.
	each := func(op ir.Op) {
		for i, index := range indices {
			if at := uint64(int64(index) - int64(low)); at < uint64(len(out)) {
				out[at] = region.Combine(op, out[at], updates[i])
			}
		}
	}
	switch s.op {
	case ir.OpAdd:
		each(ir.OpAdd)
	case ir.OpMul:
		each(ir.OpMul)
	case ir.OpMax:
		each(ir.OpMax)
	default:
		each(ir.OpMin)
	}
}

func addCounting[I int32 | int64](s *elementScatter, t *kernel.Thread, first, end, low, high int) {
	tallies, indices := s.tallies(t)[low:high], raw.As[I](t.In[1])[first:end]
	updates := raw.As[float32](t.In[2])[first:][:len(indices)]
	for i, index := range indices {
		if at := uint64(int64(index) - int64(low)); at < uint64(len(tallies)) {
			element := &tallies[at]
			element.sum += updates[i]
			element.count++
		}
	}
}

// addWidely stops a count at one more than safe, which says that the element has a wide sum.
func addWidely[I int32 | int64](s *elementScatter, t *kernel.Thread, first, end, low, high int) {
	tallies, indices := s.tallies(t)[low:high], raw.As[I](t.In[1])[first:end]
	updates, sums, safe := raw.As[float32](t.In[2])[first:][:len(indices)], s.sums(t)[low:][:len(tallies)], uint32(s.safe)
	for i, index := range indices {
		at := uint64(int64(index) - int64(low))
		if at >= uint64(len(tallies)) {
			continue
		}
		switch element := &tallies[at]; {
		case element.count > safe:
			sums[at] += float64(updates[i])
		case element.count < safe:
			element.count++
			element.sum += updates[i]
		default:
			element.count++
			sums[at] = float64(updates[i])
		}
	}
}
