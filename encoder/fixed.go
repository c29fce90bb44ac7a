package encoder

import "github.com/amber/amber/tensor"

// Fixed settles what an ONNX model leaves open about its inputs. A model needs that only
// where a rank would depend on them, and its error then says which input to fix.
type Fixed struct {
	// Shapes replace the declared shapes of inputs. A negative size stays dynamic.
	Shapes map[string][]int
	// Sizes fix named dimensions, such as "batch_size", wherever the inputs have them.
	Sizes map[string]int
	// Constants take the place of inputs.
	Constants map[string]*tensor.Tensor
}

func (f Fixed) isZero() bool { return len(f.Shapes)+len(f.Sizes)+len(f.Constants) == 0 }
