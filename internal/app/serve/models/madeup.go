package models

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	// usualSize is given to axes that may vary, other than the first.
	usualSize = 8
	// maxMadeUp bounds the elements of all the inputs.
	maxMadeUp = 1 << 26
)

// madeUp returns inputs of one row, in the shapes of like if that is not nil. Floats lie between 0 and magnitude.
// So do the integers of the ports that are marked wide; other integers are 0 or 1.
func madeUp(ports []vm.Port, like []*tensor.Tensor, magnitude float64, wide []bool) ([]*tensor.Tensor, error) {
	random := rand.New(rand.NewPCG(math.Float64bits(magnitude), 0))
	inputs := make([]*tensor.Tensor, len(ports))
	elements := 0.0
	for i, port := range ports {
		shape := usualShape(port)
		if like != nil {
			copy(shape[1:], like[i].Shape()[1:])
		}
		count := 1.0
		for _, size := range shape {
			count *= float64(max(size, 1))
		}
		if elements += count; elements > maxMadeUp {
			return nil, errors.New("its inputs are too large to make up")
		}
		limit := magnitude
		isWide := wide != nil && wide[i]
		if !port.DType.IsFloat() && !isWide {
			limit = 1
		}
		values := tensor.New(tensor.F32, shape...)
		data := tensor.Data[float32](values)
		for j := range data {
			x := limit * random.Float64()
			if j == 0 {
				x = limit // so that a mask keeps something
			}
			if !port.DType.IsFloat() {
				x = math.Round(x)
			}
			data[j] = float32(x)
		}
		var err error
		if inputs[i], err = values.Convert(port.DType); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// usualShape picks sizes within the port's bounds.
func usualShape(port vm.Port) []int {
	shape := slices.Clone(port.Shape)
	for axis, size := range shape {
		if size != vm.AnySize {
			continue
		}
		if size = usualSize; axis == 0 {
			size = 1
		}
		if len(port.Dims) > 0 {
			bounds := port.Dims[axis]
			if size = max(size, bounds.Min); bounds.Max > 0 {
				size = min(size, bounds.Max)
			}
		}
		shape[axis] = size
	}
	return shape
}
