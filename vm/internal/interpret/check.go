package interpret

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// Require traps unless every element of a require's condition holds.
func Require(in *ir.Instr, condition []byte, values [][]byte) {
	if first := bytes.IndexByte(condition, 0); first >= 0 {
		violation(in, in.Attrs.(*ir.Require).Message, in.Args[1].Shape, first, in.Args[2:], values)
	}
}

// checkOverflow traps at the first element of a sum or a difference that has wrapped.
func checkOverflow(in *ir.Instr, args [][]byte, result []byte) {
	t := in.Results[0].Type
	value := func(v *ir.Value, data []byte, i int) uint64 { return scalar.Get(t.DType, data, i*min(v.Rank(), 1)) }
	less := func(a, b uint64) bool {
		if t.DType.IsSigned() {
			return scalar.Int(t.DType, a) < scalar.Int(t.DType, b)
		}
		return a < b
	}
	for i := range t.Len() {
		x, y, found := value(in.Args[0], args[0], i), value(in.Args[1], args[1], i), value(in.Results[0], result, i)
		// Unless it has wrapped, a sum is below x just when y is negative, and a difference above it.
		isBeyond, symbol := less(found, x), "+"
		if in.Op == ir.OpSubV2 {
			isBeyond, symbol = less(x, found), "-"
		}
		if isBeyond != less(y, 0) {
			violation(in, fmt.Sprintf("{0} %s {1} does not fit in %s", symbol, t.DType), t.Shape, i, in.Args, args)
		}
	}
}

// violation traps with a message about element number n of a shape, to which the values broadcast.
func violation(in *ir.Instr, message string, shape []int, n int, values []*ir.Value, data [][]byte) {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], n = n%size, n/size
	}
	elements := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		offset := 0
		for axis, size := range v.Shape {
			offset = offset*size + index[axis]%size
		}
		elements[i] = tensor.New(v.DType)
		copy(elements[i].Bytes(), data[i][offset*v.DType.Size():])
	}
	if message = Interpolate(message, elements); len(shape) > 0 {
		message += " at element " + strings.ReplaceAll(fmt.Sprint(index), " ", ", ")
	}
	kernel.Fail(in, "%s", message)
}

// Interpolate puts scalars in the place of {0}, {1}, ...
func Interpolate(message string, values []*tensor.Tensor) string {
	var pairs []string
	for i, t := range values {
		dtype := t.DType()
		bits := scalar.Get(dtype, t.Bytes(), 0)
		text := strconv.FormatUint(bits, 10)
		switch {
		case dtype.IsFloat():
			text = strconv.FormatFloat(scalar.Float(dtype, bits), 'g', -1, max(dtype.Bits(), 32))
		case dtype.IsSigned():
			text = strconv.FormatInt(scalar.Int(dtype, bits), 10)
		}
		pairs = append(pairs, fmt.Sprintf("{%d}", i), text)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
