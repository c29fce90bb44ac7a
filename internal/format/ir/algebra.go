package ir

import (
	"slices"
)

// In a file, a size is a number or Dynamic. Inside the VM it may also be symbolic:
// the name of an expression over the sizes of a call's inputs. Names are numbers far
// below any real size, so shapes and attributes hold them as they hold any other.
const (
	FirstSymbolic = Dynamic + 1
	LastSymbolic  = Dynamic + 1<<26
)

// IsSymbolic reports whether a size names an expression.
func IsSymbolic(size int) bool { return FirstSymbolic <= size && size <= LastSymbolic }

// Algebra does the arithmetic of the shape rules where a size is symbolic.
type Algebra interface {
	Add(a, b int) int
	Mul(a, b int) int
	Div(a, b int) int
	// Equal and AtMost answer for the call at hand. The algebra keeps each answer as a condition on other calls.
	Equal(a, b int) bool
	AtMost(a, b int) bool
}

// A check is an instruction under its rule. Its methods let one rule serve static,
// dynamic and symbolic sizes. Tests let Dynamic pass; arithmetic must not be given it.
type check struct {
	*Instr
	algebra Algebra
}

func (in check) symbolic(a, b int) bool { return in.algebra != nil && (IsSymbolic(a) || IsSymbolic(b)) }

func anyDynamic(sizes ...int) bool { return slices.Contains(sizes, Dynamic) }

func (in check) agree(a, b int) bool {
	return SizesAgree(a, b) || in.symbolic(a, b) && in.algebra.Equal(a, b)
}

func (in check) atMost(a, b int) bool {
	switch {
	case a == Dynamic || b == Dynamic:
		return true
	case in.symbolic(a, b):
		return in.algebra.AtMost(a, b)
	}
	return a <= b
}

func (in check) compatible(t, u Type) bool {
	return t.DType == u.DType && slices.EqualFunc(t.Shape, u.Shape, in.agree)
}

// stretches reports whether an axis can be broadcast to the target size.
func (in check) stretches(size, target int) bool {
	return size == 1 || in.agree(size, target) || in.agree(size, 1)
}

func (in check) add(sum int, terms ...int) int {
	for _, term := range terms {
		if in.symbolic(sum, term) {
			sum = in.algebra.Add(sum, term)
		} else {
			sum += term
		}
	}
	return sum
}

func (in check) sub(a, b int) int {
	if in.symbolic(a, b) {
		return in.algebra.Add(a, in.algebra.Mul(b, -1))
	}
	return a - b
}

func (in check) mul(a, b int) int {
	if in.symbolic(a, b) {
		return in.algebra.Mul(a, b)
	}
	if b != 0 && a > MaxElements/b {
		failf("size %d x %d is beyond the limit of %d elements", a, b, MaxElements)
	}
	return a * b
}

func (in check) div(a, b int) int {
	if in.symbolic(a, b) {
		return in.algebra.Div(a, b)
	}
	return a / b
}

// count returns the number of elements of a shape, or Dynamic.
func (in check) count(shape []int) int {
	if anyDynamic(shape...) {
		return Dynamic
	}
	count := 1
	for _, size := range shape {
		count = in.mul(count, size)
	}
	return count
}

// dilated returns the span of size elements that stand step apart.
func (in check) dilated(size, step int) int {
	if size == 0 {
		return 0
	}
	return in.add(in.mul(in.add(size, -1), step), 1)
}
