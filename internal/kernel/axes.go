package kernel

// An Axis is one of a shape, or several that were merged. ID says where views keep its
// stride. For merged axes it is that of the innermost.
type Axis struct{ Size, ID int }

// Stride returns the axis's entry in a list of strides, or 0 if the list has none.
func (a Axis) Stride(strides []int) int {
	if uint(a.ID) >= uint(len(strides)) {
		return 0
	}
	return strides[a.ID]
}

// AppendAxes appends the axes of a shape, in order.
func AppendAxes(axes []Axis, shape []int) []Axis {
	for id, size := range shape {
		axes = append(axes, Axis{size, id})
	}
	return axes
}

// MergeAxes drops axes of size 1, and merges neighbours that every view steps through
// as one. Indices keep their row-major order. The result takes the place of axes.
func MergeAxes(axes []Axis, views ...[]int) []Axis {
	return MergeAxesWith(func(a, b int) int { return a * b }, axes, views...)
}

// MergeAxesWith is MergeAxes for sizes that have their own multiplication, as symbolic ones do.
func MergeAxesWith(mul func(a, b int) int, axes []Axis, views ...[]int) []Axis {
	merged := axes[:0]
	for _, a := range axes {
		switch last := len(merged) - 1; {
		case a.Size == 1:
		case last >= 0 && continues(mul, merged[last], a, views):
			merged[last] = Axis{mul(merged[last].Size, a.Size), a.ID}
		default:
			merged = append(merged, a)
		}
	}
	return merged
}

// continues reports whether a step along outer is a whole run along inner, in every view.
func continues(mul func(a, b int) int, outer, inner Axis, views [][]int) bool {
	for _, strides := range views {
		if outer.Stride(strides) != mul(inner.Stride(strides), inner.Size) {
			return false
		}
	}
	return true
}
