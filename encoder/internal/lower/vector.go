package lower

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Vector returns a constant of any real type that holds the numbers.
func Vector[T int | int64 | float64](b *ir.Builder, dtype tensor.DType, numbers []T) Array {
	data := raw.Alloc(len(numbers) * dtype.Size())
	_, floats := any(numbers).([]float64)
	for i, n := range numbers {
		if floats {
			scalar.Put(dtype, data, i, scalar.FromFloat(dtype, float64(n)))
		} else {
			scalar.Put(dtype, data, i, scalar.FromInt(dtype, int64(n)))
		}
	}
	return Of(b, b.Constant(ir.TensorOf(dtype, len(numbers)), data))
}
