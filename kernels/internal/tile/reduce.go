package tile

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// Reduce returns the kernel of the op reduce, with any combiner and any number of inputs.
// It keeps elements in order, so the combiner need not be commutative.
func Reduce(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	in := op.Instr
	reduced := slices.Sorted(slices.Values(in.Attrs.(*ir.OnAxes).Axes))
	shape := in.Args[0].Shape
	kept := ir.Axes(len(shape), reduced)
	if e, ok := matchExtremum(in.Regions[0]); ok {
		return e.bind(env, in, kept, reduced)
	}

	r := &reducer{combine: op.Regions[0], lanes: in.Results[0].Len(), length: ir.Product(ir.Pick(shape, reduced))}
	if r.length >= 4*stripColumns {
		r.segments = min(lanesAtOnce, 2*int(math.Sqrt(float64(r.length))))
	}
	for k, result := range in.Results {
		r.addInput(env.ISA, k, result.DType, shape, slices.Concat(reduced, kept))
	}
	reduceSegments, reduceLanes := r.reduceSegments, r.reduceLanes
	return kernel.Kernel{Name: "reduce", Shared: r.shared, Run: func(t *kernel.Thread) {
		for _, rearrange := range r.copies {
			rearrange(t)
		}
		t.Parallel((r.segments*r.lanes+segmentLanes-1)/segmentLanes, reduceSegments)
		t.Parallel((r.lanes+lanesAtOnce-1)/lanesAtOnce, reduceLanes)
	}}
}

// segmentLanes is lanesAtOnce for segments, which are fewer.
const segmentLanes = lanesAtOnce / 4

// A reducer gives each result a lane. It first cuts long rows into segments with a lane each,
// and what is left over comes last. The order depends on the length of a row alone.
type reducer struct {
	combine                 kernel.Lanes
	lanes, length, segments int
	dtypes                  []tensor.DType
	// For each input: its elements as [length, lanes] and as [length / segments, segments, lanes], and the result of each segment.
	ordered, dealt, partial []place

	copies []func(*kernel.Thread)
	shared int
}

// A place finds a buffer.
type place func(*kernel.Thread) []byte

func (r *reducer) temporary(size int) place {
	offset := r.shared
	r.shared += raw.RoundUp(size)
	return func(t *kernel.Thread) []byte { return t.Shared[offset : offset+size] }
}

// transposed returns the place of src with its axes permuted.
func (r *reducer) transposed(isa kernel.ISA, src place, size int, shape, perm []int) place {
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(perm), func(axis int) bool { return shape[axis] == 1 })) {
		return src
	}
	dst, permuted := r.temporary(ir.Product(shape)*size), ir.Pick(shape, perm)
	transpose := strided.New(isa, size, permuted, kernel.RowMajor(permuted), ir.Pick(kernel.RowMajor(shape), perm))
	r.copies = append(r.copies, transpose.Parallel(func(t *kernel.Thread) (_, _ unsafe.Pointer) {
		return raw.Pointer(dst(t)), raw.Pointer(src(t))
	}))
	return dst
}

func (r *reducer) addInput(isa kernel.ISA, k int, dtype tensor.DType, shape, perm []int) {
	ordered := r.transposed(isa, func(t *kernel.Thread) []byte { return t.In[k] }, dtype.Size(), shape, perm)
	r.dtypes, r.ordered = append(r.dtypes, dtype), append(r.ordered, ordered)
	if r.segments > 0 {
		r.dealt = append(r.dealt, r.transposed(isa, ordered, dtype.Size(), []int{r.segments, r.length / r.segments, r.lanes}, []int{1, 0, 2}))
		r.partial = append(r.partial, r.temporary(r.segments*r.lanes*dtype.Size()))
	}
}

func (r *reducer) reduceSegments(t *kernel.Thread, i int) {
	width, first := r.segments*r.lanes, i*segmentLanes
	n, params := min(segmentLanes, width-first), t.Buffers(2*len(r.dtypes))
	for k, dtype := range r.dtypes {
		params[k] = section(r.partial[k](t), dtype, first, n)
		copy(params[k], section(r.dealt[k](t), dtype, first, n))
	}
	r.fold(t, params, r.dealt, first+width, width, r.length/r.segments-1, n)
}

func (r *reducer) reduceLanes(t *kernel.Thread, i int) {
	first := i * lanesAtOnce
	n, params := min(lanesAtOnce, r.lanes-first), t.Buffers(2*len(r.dtypes))
	for k, dtype := range r.dtypes {
		params[k] = section(t.Out[k], dtype, first, n)
		strided.Fill(params[k], t.In[len(r.dtypes)+k][:dtype.Size()])
	}
	left := r.length
	if r.segments > 0 {
		r.fold(t, params, r.partial, first, r.lanes, r.segments, n)
		left %= r.segments
	}
	r.fold(t, params, r.ordered, first+(r.length-left)*r.lanes, r.lanes, left, n)
}

// fold combines rows of n elements from the sources into the first half of params.
func (r *reducer) fold(t *kernel.Thread, params [][]byte, sources []place, first, stride, rows, n int) {
	for row := range rows {
		for k, dtype := range r.dtypes {
			params[len(r.dtypes)+k] = section(sources[k](t), dtype, first+row*stride, n)
		}
		r.combine(t, n, params, params[:len(r.dtypes)])
		t.Poll()
	}
}
