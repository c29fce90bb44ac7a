package conv

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
)

// shareForms lets phases that each want an input in a form of their own run as one kernel.
// The input's one form holds them all, end to end, and each phase is shown its part.
func shareForms(p *kernel.Product, phases []kernel.Kernel) []kernel.Form {
	var inputs []int
	for _, phase := range phases {
		for _, form := range phase.Forms {
			if !slices.Contains(inputs, form.Input) {
				inputs = append(inputs, form.Input)
			}
		}
	}
	wholes := make([]joinedForm, len(inputs))
	for i := range phases {
		offsets := make([]int, len(inputs))
		for k, input := range inputs {
			if at := slices.IndexFunc(phases[i].Forms, func(f kernel.Form) bool { return f.Input == input }); at >= 0 {
				offsets[k] = wholes[k].add(phases[i].Forms[at])
			} else {
				offsets[k] = wholes[k].add(unchanged(p, input))
			}
		}
		phases[i].Run = shifted(phases[i].Run, inputs, offsets)
		phases[i].Forms = nil
	}
	forms := make([]kernel.Form, len(inputs))
	for k := range forms {
		forms[k] = wholes[k].form()
	}
	return forms
}

type joinedForm struct {
	parts   []kernel.Form
	offsets []int
	size    int
}

// add returns where a part starts.
func (j *joinedForm) add(part kernel.Form) int {
	if i := slices.IndexFunc(j.parts, func(f kernel.Form) bool { return f.Layout == part.Layout }); i >= 0 {
		return j.offsets[i]
	}
	offset := j.size
	j.parts = append(j.parts, part)
	j.offsets = append(j.offsets, offset)
	j.size += raw.RoundUp(part.Size)
	return offset
}

func (j *joinedForm) form() kernel.Form {
	key := gemm.NewFormKey("joined")
	for _, part := range j.parts {
		key = append(key.With(len(part.Layout)), part.Layout...)
	}
	return kernel.Form{Input: j.parts[0].Input, Layout: string(key), Size: j.size, Pack: func(t *kernel.Thread, dst, src []byte) {
		for i, part := range j.parts {
			part.Pack(t, dst[j.offsets[i]:][:part.Size], src)
		}
	}}
}

// unchanged returns the form that is an input itself, as far as the product reads it.
func unchanged(p *kernel.Product, input int) kernel.Form {
	view, shape, dtype := p.Rhs, p.Instr.Args[1].Shape, p.Instr.Args[1].DType
	for _, n := range p.Epilogue.Nodes {
		if n.Kind == kernel.Load && n.View.Buffer == input {
			view = n.View
			shape = p.Epilogue.Shape
			dtype = n.DType
		}
	}
	end := view.Offset + 1
	for axis, size := range shape {
		end += max((size-1)*view.Strides[axis], 0)
	}
	return kernel.Form{
		Input: input, Layout: string(gemm.NewFormKey("unchanged").With(end)), Size: end * dtype.Size(),
		Pack: func(_ *kernel.Thread, dst, src []byte) { copy(dst, src) },
	}
}

// shifted returns run on inputs that start at those offsets.
func shifted(run func(*kernel.Thread), inputs, offsets []int) func(*kernel.Thread) {
	return func(t *kernel.Thread) {
		whole := t.In
		t.In = t.Buffers(len(whole))
		copy(t.In, whole)
		for k, input := range inputs {
			t.In[input] = whole[input][offsets[k]:]
		}
		run(t)
		t.In = whole
	}
}
