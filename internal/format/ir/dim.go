package ir

import (
	"cmp"
	"fmt"
	"strings"
)

// Dim describes a dynamic size to callers. It changes no result: the program's own assertions enforce it.
type Dim struct {
	// Name is a symbol such as "batch", an expression such as "past + length", or empty. In one function, equal names are equal sizes.
	Name string
	// Min and Max are inclusive bounds. A Max of 0 is no bound.
	Min, Max int
}

// String returns the size as in "batch", "batch <= 64" or "2 <= ? <= 64".
func (d Dim) String() string {
	name := cmp.Or(d.Name, "?")
	hasMin := d.Min > 1 // a bound of 1 is what anyone would assume
	switch {
	case hasMin && d.Max > 0:
		return fmt.Sprintf("%d <= %s <= %d", d.Min, name, d.Max)
	case hasMin:
		return fmt.Sprintf("%s >= %d", name, d.Min)
	case d.Max > 0:
		return fmt.Sprintf("%s <= %d", name, d.Max)
	}
	return name
}

// Describe returns the type with what dims, which may be empty, say of its dynamic sizes: "(batch <= 64)x3xf32".
func (t Type) Describe(dims []Dim) string {
	var s strings.Builder
	for axis, size := range t.Shape {
		text := SizeString(size)
		if size == Dynamic && axis < len(dims) && dims[axis].String() != text {
			text = "(" + dims[axis].String() + ")"
		}
		s.WriteString(text + "x")
	}
	return s.String() + t.DType.String()
}

// At returns entry i of a list that may be empty instead, as those of a Func may.
func At[T any](list []T, i int) (entry T) {
	if i < len(list) {
		return list[i]
	}
	return entry
}
