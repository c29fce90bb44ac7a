package ir

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
)

// Dynamic stands for a size that is known only when the program runs.
const Dynamic = math.MinInt

// Limits on any module, far above what models use. They keep size arithmetic
// from overflowing and recursive walks from exhausting the stack.
const (
	MaxRank     = 64
	MaxElements = min(1<<56, math.MaxInt/4)
	MaxNesting  = 256
)

// Type is a tensor's element type and shape. Shapes are shared and never changed.
type Type struct {
	DType tensor.DType
	Shape []int
}

// TensorOf returns the type with the given elements and shape.
func TensorOf(dtype tensor.DType, shape ...int) Type { return Type{dtype, shape} }

// Rank returns the number of axes.
func (t Type) Rank() int { return len(t.Shape) }

// IsStatic reports whether every size is known.
func (t Type) IsStatic() bool {
	return !slices.ContainsFunc(t.Shape, func(size int) bool { return size == Dynamic || IsSymbolic(size) })
}

// Len returns the number of elements of a static type.
func (t Type) Len() int { return Product(t.Shape) }

// ByteLen returns the memory that a static type takes.
func (t Type) ByteLen() int { return t.Len() * t.DType.Size() }

// With returns t's shape with other elements.
func (t Type) With(dtype tensor.DType) Type { return Type{dtype, t.Shape} }

// Equal reports whether the types are the same.
func (t Type) Equal(u Type) bool { return t.DType == u.DType && slices.Equal(t.Shape, u.Shape) }

// Compatible reports whether one tensor could have both types.
func (t Type) Compatible(u Type) bool {
	return t.DType == u.DType && slices.EqualFunc(t.Shape, u.Shape, SizesAgree)
}

// Refined returns t with its dynamic sizes taken from the compatible type u.
func (t Type) Refined(u Type) Type {
	if t.IsStatic() {
		return t
	}
	shape := slices.Clone(t.Shape)
	for i, size := range shape {
		shape[i] = known(size, u.Shape[i])
	}
	return Type{t.DType, shape}
}

// String returns the type as in "2x?xf32".
func (t Type) String() string {
	var s strings.Builder
	for _, size := range t.Shape {
		s.WriteString(SizeString(size) + "x")
	}
	return s.String() + t.DType.String()
}

// SizesAgree reports whether two sizes are equal or may turn out to be.
func SizesAgree(a, b int) bool { return a == b || a == Dynamic || b == Dynamic }

// The helpers on shapes below have hundreds of callers, none of them hot. Inlined, they would swell the runner.

// Product multiplies static sizes.
//
//go:noinline
func Product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		if IsSymbolic(size) {
			panic("a symbolic size is used as a number")
		}
		n *= size
	}
	return n
}

// Pick returns the items at the given positions.
//
//go:noinline
func Pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, p := range positions {
		picked[i] = items[p]
	}
	return picked
}

// Axes returns 0, 1, ..., rank-1, less those in the excluded lists.
//
//go:noinline
func Axes(rank int, excluded ...[]int) []int {
	axes := make([]int, 0, rank)
	for axis := range rank {
		if !slices.ContainsFunc(excluded, func(list []int) bool { return slices.Contains(list, axis) }) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// WideAxes lists the axes whose size is not 1.
//
//go:noinline
func WideAxes(shape []int) []int {
	return slices.DeleteFunc(Axes(len(shape)), func(axis int) bool { return shape[axis] == 1 })
}

// Inverse returns the permutation that undoes perm.
//
//go:noinline
func Inverse(perm []int) []int {
	inverse := make([]int, len(perm))
	for i, p := range perm {
		inverse[p] = i
	}
	return inverse
}

// known returns whichever of two agreeing sizes says more.
func known(a, b int) int {
	if a == Dynamic {
		return b
	}
	return a
}

// SizeString returns a size as in "3", "?" or, if it is symbolic, "$0".
func SizeString(size int) string {
	switch {
	case size == Dynamic:
		return "?"
	case IsSymbolic(size):
		return "$" + strconv.Itoa(size-FirstSymbolic)
	}
	return strconv.Itoa(size)
}
