package prepare

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/symbolic"
)

// Request says which segment to prepare.
type Request struct {
	// Region is the function's body or a region within it, and Start a position there.
	Region *ir.Region
	Start  int
	// Example gives a value from before Start as it is in the call at hand. Data may be nil.
	Example func(v *ir.Value) (shape []int, data []byte)
	// Fixed makes a class of the example alone.
	Fixed bool
}

// Segment is the instructions of a region from one position up to End, prepared.
type Segment struct {
	// Code has a parameter for each of Inputs, and a result for each of Outputs.
	Code  *ir.Region
	Sizes *symbolic.Algebra
	// Inputs and Outputs are values of the function. At the start of a region, the first inputs are its parameters.
	Inputs, Outputs []*ir.Value
	// Symbols says where to find the value of each symbol of Sizes.
	Symbols []Symbol

	// End is where the next segment starts. If this one is empty, the instruction there must be run by
	// other means, as a loop whose state grows must.
	End int
	// Returns is set if Outputs are the region's results.
	Returns bool
	// Refusal is set if the instruction at End is sure to trap.
	Refusal *Refusal
}

// RefusesSizes reports whether the segment ends in a trap that other inputs might avoid.
func (s *Segment) RefusesSizes() bool { return s.Refusal != nil && len(s.Symbols) > 0 }

// Refusal is a trap that sizes alone cause.
type Refusal struct {
	Instr *ir.Instr
	// Message is as an assertion's: {0}, {1}, ... stand for the segment's outputs.
	Message string
	// OfExample is set if the message fits only the example, and not its whole class.
	OfExample bool
}

// Symbol is a size of an input, or one of its elements.
type Symbol struct {
	Input, Index int
	IsElement    bool
}

// Read returns the symbol's value in a call.
func (s Symbol) Read(inputs []*tensor.Tensor) int64 {
	t := inputs[s.Input]
	if s.IsElement {
		return elementAt(t.DType(), t.Bytes(), s.Index)
	}
	return int64(t.Shape()[s.Index])
}

// elementAt returns an integer's value, and the bits of anything else.
func elementAt(dtype tensor.DType, data []byte, i int) int64 {
	bits := scalar.Get(dtype, data, i)
	if dtype.IsInteger() {
		return scalar.Int(dtype, bits)
	}
	return int64(bits)
}
