package gemm

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// A Layout says which axes of a result number its matrices, their rows and their columns.
type Layout struct{ Batch, Rows, Cols []int }

// A Finisher applies an epilogue to blocks of sums: its first steps in the
// registers of a micro routine, and the rest while the block is in the cache.
type Finisher struct {
	size int // of a sum
	rows int // of a matrix

	shifted, scaled    bool
	shift, scale, bias column
	bounds             []byte
	addend             *matrices
	rescaler           *rescaler
	// output is set if the output is matrices of the size of element that those steps give.
	output *matrices
	// draft is what follows those steps, if anything does, and rest the same once it is bound.
	draft  *tile.Draft
	rest   *tile.Epilogue
	layout Layout
	// stride is the elements between two rows of sums.
	stride int
}

// matrices is a view whose rows are evenly spaced runs of adjacent elements.
type matrices struct {
	kernel.View
	batch  walk
	stride int
}

// matricesOf returns nil for a view that is not of that kind.
func (l Layout) matricesOf(shape []int, v kernel.View) *matrices {
	rows := walkOf(shape, v.Strides, l.Rows)
	if !rows.even() || !walkOf(shape, v.Strides, l.Cols).adjacent() {
		return nil
	}
	return &matrices{v, walkOf(shape, v.Strides, l.Batch), rows[0].stride}
}

func (m *matrices) at(buffers [][]byte, size, batch, row, col int) unsafe.Pointer {
	return unsafe.Add(raw.Pointer(buffers[m.Buffer]), (m.Offset+m.batch.offset(batch)+row*m.stride+col)*size)
}

// NewFinisher divides an epilogue. Unless inRegisters is set, all of it waits for [Finisher.Finish]. Bind must follow.
func NewFinisher(env *kernel.Env, epilogue *kernel.Program, sum tensor.DType, layout Layout, inRegisters bool) *Finisher {
	f := &Finisher{size: sum.Size(), rows: 1, layout: layout}
	for _, axis := range layout.Rows {
		f.rows *= epilogue.Shape[axis]
	}
	if r, rest := matchRescaler(env.ISA, epilogue, layout); r != nil && sum == tensor.I32 {
		f.rescaler = r
		epilogue = rest
		sum = rest.Nodes[0].DType
	}
	draft := tile.NewDraft(env, epilogue, sum)
	if inRegisters && f.rescaler == nil {
		(&absorber{f, draft, epilogue.Shape, sum}).absorb()
	}
	out := epilogue.Outputs[0]
	if (inRegisters || f.rescaler != nil) && epilogue.Nodes[out.Node].DType.Size() == sum.Size() {
		f.output = layout.matricesOf(epilogue.Shape, out.View)
	}
	if f.output == nil || !draft.Done() {
		f.draft = draft
	}
	return f
}

// Bind readies the finisher for blocks of up to so many columns. Unless it is direct, that is the stride of their sums.
func (f *Finisher) Bind(width int) {
	f.stride = width
	if f.draft == nil {
		return
	}
	blocks := tile.Blocks{RowAxes: slices.Concat(f.layout.Batch, f.layout.Rows), ColAxes: f.layout.Cols, Width: width, Stride: width}
	if f.output != nil {
		blocks.Stride = f.output.stride
	}
	f.rest = f.draft.Compile(blocks)
	f.draft = nil
}

// Forms returns those that the kernel must ask for.
func (f *Finisher) Forms() []kernel.Form {
	if f.rescaler == nil {
		return nil
	}
	return f.rescaler.forms
}

// Direct reports whether sums go to [Finisher.Output]. If not, they go to scratch memory.
func (f *Finisher) Direct() bool { return f.output != nil && f.rescaler == nil }

// Output points r at the output, from the given element on.
func (f *Finisher) Output(t *kernel.Thread, r *micro.Result, batch, row, col int) {
	r.Dst, r.DstStride = f.output.at(t.Out, f.size, batch, row, col), f.output.stride*f.size
}

// Fuse sets the steps of r, for a block that starts at the given element.
func (f *Finisher) Fuse(t *kernel.Thread, r *micro.Result, batch, row, col int) {
	if f.shifted {
		r.Shift = f.shift.from(t, col)
	}
	if f.scaled {
		r.Scale, r.Bias = f.scale.from(t, col), f.bias.from(t, col)
	}
	if f.addend != nil {
		r.Addend, r.AddendStride = f.addend.at(t.In, f.size, batch, row, col), f.addend.stride*f.size
	}
	r.Bounds = raw.Pointer(f.bounds)
}

// Finish runs the rest of the epilogue on a block of sums. They are in the output, if the finisher is direct.
func (f *Finisher) Finish(t *kernel.Thread, sums unsafe.Pointer, batch, row, rows, col, cols int) {
	if f.rest == nil && f.rescaler == nil {
		return
	}
	mark, values, stride := t.Mark(), sums, f.stride
	if f.output != nil {
		size := f.size
		if f.rescaler != nil {
			size = 1
		}
		values, stride = f.output.at(t.Out, size, batch, row, col), f.output.stride
	} else if f.rescaler != nil {
		values = raw.Pointer(t.Scratch(rows * stride))
	}
	if f.rescaler != nil {
		f.rescaler.run(t, values, sums, stride, f.stride, rows, col, cols)
	}
	if f.rest != nil {
		f.rest.Finish(t, values, batch*f.rows+row, rows, col, cols)
	}
	t.Release(mark)
}

// startingAt returns what remains of an epilogue once a node is known, which becomes its Accumulated.
func startingAt(p *kernel.Program, known int) *kernel.Program {
	rest := &kernel.Program{Shape: p.Shape, Nodes: []kernel.Node{{Kind: kernel.Accumulated, DType: p.Nodes[known].DType}}}
	out := p.Outputs[0]
	needed := make([]bool, len(p.Nodes))
	needed[out.Node] = true
	for i := out.Node; i >= 0; i-- {
		if needed[i] = needed[i] && i != known; needed[i] {
			for _, arg := range p.Nodes[i].Args {
				needed[arg] = true
			}
		}
	}
	renumbered := make([]int, len(p.Nodes))
	for i, node := range p.Nodes {
		if needed[i] {
			node.Args, renumbered[i] = ir.Pick(renumbered, node.Args), len(rest.Nodes)
			rest.Nodes = append(rest.Nodes, node)
		}
	}
	rest.Outputs = []kernel.Output{{Node: renumbered[out.Node], View: out.View}}
	return rest
}
