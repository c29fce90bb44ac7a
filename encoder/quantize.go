package encoder

import (
	"github.com/amber/amber/encoder/internal/edit"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
)

// QuantizeOptions say how [Quantize] rounds a module.
type QuantizeOptions struct {
	// To is [tensor.I8] or [tensor.I4]. Weights that 4 bits would harm most get 8 either way.
	To tensor.DType
	// Keep lists the weights to leave as they are. A pattern matches a name, or the layer that
	// the name starts with, and * in it stands for any text. Each must match some weight.
	Keep []string
	// WeightsOnly leaves the other operand of each product as it is. Otherwise that is rounded to
	// 8 bits too, in groups within each row, which lets integer kernels run the product.
	WeightsOnly bool
	// Progress may be nil.
	Progress Progress
}

// Quantized says what became of one weight.
type Quantized struct {
	Name  string
	Shape []int
	// From and To are equal if the weight was left as it was.
	From, To tensor.DType
	// Before and After count its bytes in an artifact, with its scales.
	Before, After int64
	// Group is the number of elements that share a scale.
	Group int
	// Error is the norm of the change, over the norm of the weight.
	Error float64
	// Reason says why the weight was left, or why it has more bits than were asked for.
	Reason string
}

// Quantize returns the module with the weights of its products and lookups as integers and scales,
// and says what it did with each weight. docs/quantization.md says what that costs.
//
// The integers are computed as [Write] needs them, so the result refers to the old weights.
// It has no samples, since their results would be out of date.
func Quantize(m *format.Module, options QuantizeOptions) (quantized *format.Module, report []Quantized, err error) {
	quantized, err = edited(func() *ir.Module {
		if options.To != tensor.I8 && options.To != tensor.I4 {
			failf("expected to quantize to i8 or i4, found %s", options.To)
		}
		progress := &meter{progress: options.Progress, total: weight.ConstantBytes(unseal(m))}
		result, outcomes := edit.Quantize(unseal(m), edit.Quantization{
			To: options.To, Keep: options.Keep, WeightsOnly: options.WeightsOnly, Advance: progress.add,
		})
		for _, outcome := range outcomes {
			report = append(report, Quantized(outcome))
		}
		return result
	})
	return quantized, report, err
}
