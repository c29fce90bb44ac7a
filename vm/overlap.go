package vm

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// span is the memory of the tensor at an index of a call's inputs or outputs.
type span struct {
	start, end uintptr
	index      int
}

func spanOf(t *tensor.Tensor, index int) span {
	start := uintptr(raw.Pointer(t.Bytes()))
	return span{start, start + uintptr(len(t.Bytes())), index}
}

// spans sorts by start. A generic sort of its own would add 12 KB to the runner.
type spans []span

func (s *spans) Len() int           { return len(*s) }
func (s *spans) Less(i, j int) bool { return (*s)[i].start < (*s)[j].start }
func (s *spans) Swap(i, j int)      { (*s)[i], (*s)[j] = (*s)[j], (*s)[i] }

// spanLists keeps warm calls from allocating.
var spanLists = sync.Pool{New: func() any { return new(spans) }}

// checkOverlap refuses outputs that share memory with each other, or with an
// input other than by being that very input. Writing them would give wrong results.
func (f *Func) checkOverlap(outputs, inputs []*tensor.Tensor) error {
	if !slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return t != nil }) {
		return nil
	}
	list := spanLists.Get().(*spans)
	defer spanLists.Put(list)
	written := (*list)[:0]
	for i, out := range outputs {
		if engine.MayBeWritten(out, f.source.Results[i]) {
			written = append(written, spanOf(out, i))
		}
	}
	*list = written
	sort.Sort(list)
	for i := 1; i < len(written); i++ {
		if a, b := written[i-1], written[i]; b.start < a.end {
			return f.mismatch("outputs %d and %d share memory", min(a.index, b.index), max(a.index, b.index))
		}
	}
	for i, in := range inputs {
		read := spanOf(in, i)
		at, _ := slices.BinarySearchFunc(written, read.start+1, func(s span, end uintptr) int { return cmp.Compare(s.end, end) })
		if read.start == read.end || at == len(written) || written[at].start >= read.end {
			continue
		}
		out := written[at]
		isDonated := out.start == read.start && engine.TypeOf(outputs[out.index]).Equal(engine.TypeOf(in))
		if !isDonated {
			return f.mismatch("output %d shares memory with input %d, but is not that very tensor", out.index, i)
		}
	}
	return nil
}
