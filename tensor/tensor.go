// Package tensor holds the values that callers pass to programs and get back,
// and reads and writes them as .npy, .npz and .safetensors files. It reads Flax's checkpoints too.
package tensor

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/internal/base/raw"
)

// Tensor is a dense array in row-major order.
type Tensor struct {
	dtype DType
	shape []int
	data  []byte
}

// Element lists the Go types that are also element types. Tensors of the other
// types are built with FromBytes or [Tensor.Convert], and read with Bytes or [Values].
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		float32 | float64 | complex64 | complex128
}

// New returns a tensor of zero bytes. It panics if the shape is negative or too large.
func New(dtype DType, shape ...int) *Tensor {
	size, err := byteSize(dtype, shape)
	if err != nil {
		panic("tensor.New: " + err.Error())
	}
	return &Tensor{dtype, slices.Clone(shape), raw.Alloc(size)}
}

// FromSlice returns a tensor that shares data. With no shape it is a vector.
// It panics if the shape does not hold exactly len(data) elements.
func FromSlice[T Element](data []T, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	t, err := FromBytes(dtypeOf[T](), raw.Bytes(data), shape...)
	if err != nil {
		panic("tensor.FromSlice: " + err.Error())
	}
	return t
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](value T) *Tensor {
	return &Tensor{dtype: dtypeOf[T](), data: raw.Bytes([]T{value})}
}

// FromBytes returns a tensor over little-endian elements. It shares data,
// unless data is not aligned for the type.
func FromBytes(dtype DType, data []byte, shape ...int) (*Tensor, error) {
	size, err := byteSize(dtype, shape)
	if err != nil {
		return nil, err
	}
	if size != len(data) {
		return nil, fmt.Errorf("%s of shape %v takes %d bytes, found %d", dtype, slices.Clone(shape), size, len(data))
	}
	return &Tensor{dtype, slices.Clone(shape), raw.Aligned(data, min(dtype.Size(), 8))}, nil
}

// Data returns t's elements, sharing its memory. It panics if T is not t's element type.
func Data[T Element](t *Tensor) []T {
	if want := dtypeOf[T](); t.dtype != want {
		panic(fmt.Sprintf("tensor.Data: asked for %s, but the tensor holds %s", want, t.dtype))
	}
	return raw.As[T](t.data)
}

// DType returns the element type.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns the size of each axis. The caller must not change it.
func (t *Tensor) Shape() []int { return t.shape }

// Len returns the number of elements.
func (t *Tensor) Len() int {
	n := 1
	for _, size := range t.shape {
		n *= size
	}
	return n
}

// Bytes returns t's memory.
func (t *Tensor) Bytes() []byte { return t.data }

func byteSize(dtype DType, shape []int) (int, error) {
	if dtype != 0 && dtype.Size() == 0 {
		return 0, fmt.Errorf("%s is not an element type", dtype)
	}
	count := 1
	for _, size := range shape {
		if size < 0 || size > math.MaxInt/max(dtype.Size(), 1)/count {
			return 0, fmt.Errorf("shape %v is negative or too large", slices.Clone(shape))
		}
		count *= max(size, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return count * dtype.Size(), nil
}

func dtypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int8:
		return I8
	case *int16:
		return I16
	case *int32:
		return I32
	case *int64:
		return I64
	case *uint8:
		return U8
	case *uint16:
		return U16
	case *uint32:
		return U32
	case *uint64:
		return U64
	case *float32:
		return F32
	case *float64:
		return F64
	case *complex64:
		return C64
	default:
		return C128
	}
}
