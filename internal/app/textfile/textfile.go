// Package textfile reads and writes tensors as CSV and JSON. Such text has no element type, and
// only part of a shape, so it becomes a tensor once it meets the input or result that it is for.
package textfile

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// maxFilled keeps one value from claiming all memory.
const maxFilled = 1 << 30

// Member is one array of a file.
type Member struct {
	// Name is empty unless the file gives one.
	Name string
	// Read returns the values with the port's element type, and in its shape if they fit that.
	Read func(vm.Port) (*tensor.Tensor, error)
}

// Decode returns the arrays in JSON, which starts with a bracket or a brace, or else in CSV. The text need not be trusted.
// A CSV file is one array, unless its header names some of the ports.
func Decode(data []byte, ports []vm.Port) ([]Member, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text := string(data)
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") || strings.HasPrefix(start, "{") {
		return decodeJSON(text)
	}
	return decodeCSV(text, ports)
}

// Parse reads values such as "0" or "[[1, 2], [3, 4]]" for a port. They may leave out axes of size 1.
// As in a literal, one list may hold all the elements, and one bare value fills the shape.
func Parse(text string, port vm.Port) (*tensor.Tensor, error) {
	t, err := tensor.ParseValues(port.DType, text)
	if err != nil {
		return nil, err
	}
	if shape, fits := withUnitAxes(t.Shape(), port.Shape); fits {
		return reshaped(t, shape)
	}
	count, isStatic := product(port.Shape)
	switch {
	case len(t.Shape()) == 0:
		return filled(t, port)
	case len(t.Shape()) == 1 && isStatic && count == t.Len():
		return reshaped(t, port.Shape)
	}
	return t, nil
}

// withUnitAxes returns shape with axes of size 1 put in, if that can make it the wanted one.
func withUnitAxes(shape, wanted []int) (_ []int, fits bool) {
	result := make([]int, len(wanted))
	for axis, size := range slices.Backward(wanted) {
		last := len(shape) - 1
		switch {
		case last >= 0 && (size == shape[last] || size == vm.AnySize):
			result[axis] = shape[last]
			shape = shape[:last]
		case size == 1 || size == vm.AnySize:
			result[axis] = 1
		default:
			return nil, false
		}
	}
	return result, len(shape) == 0
}

// product multiplies the sizes that are known, and reports whether all are.
func product(shape []int) (count int, isStatic bool) {
	count = 1
	for _, size := range shape {
		if size != vm.AnySize {
			count *= size
		}
	}
	return count, !slices.Contains(shape, vm.AnySize)
}

func reshaped(t *tensor.Tensor, shape []int) (*tensor.Tensor, error) {
	return tensor.FromBytes(t.DType(), t.Bytes(), shape...)
}

// filled repeats a scalar over the port's shape, in which a size that may vary is 1.
func filled(value *tensor.Tensor, port vm.Port) (*tensor.Tensor, error) {
	shape := slices.Clone(port.Shape)
	for axis, size := range shape {
		if size == vm.AnySize {
			shape[axis] = 1
		}
	}
	count, _ := product(shape)
	if count < 0 || count > maxFilled/port.DType.Size() {
		return nil, fmt.Errorf("one value may fill at most %d bytes", maxFilled)
	}
	return tensor.FromBytes(port.DType, slices.Repeat(value.Bytes(), count), shape...)
}
