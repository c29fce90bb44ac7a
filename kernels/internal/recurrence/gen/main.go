// Gen writes the generated files of package recurrence into the current directory.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/vasm"
)

func main() {
	if err := generate().Write("."); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

type op struct {
	name  string
	apply func(f *vasm.Func, t vasm.Type, a, b vasm.Vec) vasm.Vec
}

var ops = []op{{"Add", (*vasm.Func).Add}, {"Mul", (*vasm.Func).Mul}, {"Min", (*vasm.Func).Min}, {"Max", (*vasm.Func).Max}}

// generate leaves out AVX-512, which has nothing to add to AVX2 for one lane.
func generate() vasm.Files {
	p := vasm.NewPackage("recurrence", "loops")
	for _, target := range []vasm.Target{vasm.AVX2, vasm.NEON} {
		var loops []*vasm.Func
		for _, t := range []vasm.Type{vasm.F32, vasm.F64, vasm.I32} {
			for _, sequence := range sequences() {
				loops = append(loops, assemble(p, target, t, sequence))
			}
		}
		p.Family("loops", "loop", loops)
	}
	return p.Files()
}

// sequences lists the short ones first.
func sequences() [][]op {
	all := [][]op{nil}
	for i := 0; len(all[i]) < ir.MaxRecurrenceSteps; i++ {
		for _, last := range ops {
			all = append(all, append(slices.Clip(all[i]), last))
		}
	}
	return all[1:]
}

func assemble(p *vasm.Package, target vasm.Target, t vasm.Type, sequence []op) *vasm.Func {
	name := "scan"
	for _, step := range sequence {
		name += step.name
	}
	f := p.Func(target, name+t.String(), "states, a, b, c unsafe.Pointer, aStep, bStep, cStep, n int")
	var operands, steps []vasm.Reg
	for _, operand := range []string{"a", "b", "c"}[:len(sequence)] {
		operands = append(operands, f.Arg(operand))
		steps = append(steps, f.Arg(operand+"Step"))
	}
	states := f.Arg("states")
	state := f.LoadLow(t.Size(), states.At(0))
	f.Repeat(f.Arg("n"), 1, func() {
		for i, step := range sequence {
			f.Set(state, step.apply(f, t, state, f.LoadLow(t.Size(), operands[i].At(0))))
			f.Inc(operands[i], steps[i])
		}
		f.Inc(states, t.Size())
		f.StoreLow(t.Size(), states.At(0), state)
	})
	return f
}
