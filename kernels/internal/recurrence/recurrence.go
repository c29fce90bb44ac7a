// Package recurrence runs scans over one scalar, whose next value is a few ops away from its last.
//
// Such a scan can go no faster than that sequence of ops, and a generated loop for each sequence reaches that speed.
package recurrence

//go:generate go run ./gen

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// A loop computes n more states after the one at states. Each operand moves by so many bytes from one to the next.
type loop func(states, a, b, c unsafe.Pointer, aStep, bStep, cStep, n int)

// The generated loops are in the order of these types, and then of their sequences
// as numbers, whose digits count from 1 in the order of these ops.
var (
	generatedTypes = []tensor.DType{tensor.F32, tensor.F64, tensor.I32}
	ops            = []ir.Op{ir.OpAdd, ir.OpMul, ir.OpMin, ir.OpMax}
)

var twins = map[tensor.DType]func(steps []int) loop{
	tensor.F32: twin[float32], tensor.F64: twin[float64], tensor.I32: twin[int32], tensor.I64: twin[int64],
}

// statesPerPoll bounds the time until cancellation is noticed.
const statesPerPoll = 1 << 18

// Bind binds recurrence.
func Bind(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	a, dtype := op.Instr.Attrs.(*ir.Recurrence), op.Instr.Args[0].DType
	run, size := lookup(env.ISA, dtype, a.Steps), dtype.Size()
	var steps [ir.MaxRecurrenceSteps]int
	for i, operand := range op.Instr.Args[1:] {
		steps[i] = operand.Rank() * size
	}
	return kernel.Kernel{Name: "recurrence", Run: func(t *kernel.Thread) {
		copy(t.Out[0], t.In[0])
		for first := 0; first < a.Length; first += statesPerPoll {
			t.Poll()
			var operands [ir.MaxRecurrenceSteps]unsafe.Pointer
			for i, data := range t.In[1:] {
				operands[i] = raw.Pointer(data[first*steps[i]:])
			}
			states, n := strided.At(t.Out[0], first*size), min(statesPerPoll, a.Length-first)
			run(states, operands[0], operands[1], operands[2], steps[0], steps[1], steps[2], n)
		}
	}}
}

func lookup(isa kernel.ISA, dtype tensor.DType, steps []int) loop {
	place := slices.Index(generatedTypes, dtype)
	if isa == kernel.Portable || generated == nil || place < 0 {
		return twins[dtype](steps)
	}
	sequence := 0
	for _, op := range steps {
		sequence = sequence*len(ops) + 1 + slices.Index(ops, ir.Op(op))
	}
	return generated[place*len(generated)/len(generatedTypes)+sequence-1]
}

func twin[T region.Number](steps []int) loop {
	return func(states, a, b, c unsafe.Pointer, aStep, bStep, cStep, n int) {
		operands, strides := [...]unsafe.Pointer{a, b, c}, [...]int{aStep, bStep, cStep}
		out := unsafe.Slice((*T)(states), n+1)
		state := out[0]
		for i := range n {
			for k, op := range steps {
				state = region.Combine(ir.Op(op), state, *(*T)(unsafe.Add(operands[k], i*strides[k])))
			}
			out[i+1] = state
		}
	}
}
