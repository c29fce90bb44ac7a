package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// separatePool finds the extreme of each row of a large window, and then the extreme of those. Overlapping
// windows share their rows, so a 13x13 one takes 26 steps for 169. A sum is left alone, as its order shows.
func separatePool(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpReduceWindow {
		return nil
	}
	op, isPlain := in.Regions[0].PlainCombiner()
	isExtreme := isPlain && (op == ir.OpMax || op == ir.OpMin) && !in.Args[0].DType.IsComplex()
	window := in.Attrs.(*ir.Window)
	axes := ir.WideAxes(window.Shape)
	if !isExtreme || len(axes) < 2 || slices.ContainsFunc(slices.Concat(window.Shape, window.Strides), ir.IsSymbolic) {
		return nil
	}
	last := axes[len(axes)-1]
	others := ir.Axes(len(window.Shape), []int{last})
	// Each result reads this many rows, of which this many are new. Floats cannot overflow.
	rows, newRows := 1.0, 1.0
	for _, axis := range others {
		rows *= float64(window.Shape[axis])
		newRows *= float64(window.Strides[axis])
	}
	width := float64(window.Shape[last])
	if halvesTheWork := 2*(newRows*width+rows) <= rows*width; !halvesTheWork {
		return nil
	}
	ofRows := b.again(in, slidingOn(window, []int{last}), in.Args...)
	return b.again(in, slidingOn(window, others), ofRows, in.Args[1])
}

// slidingOn returns a window that is like w on some axes, and leaves the others as they are.
func slidingOn(w *ir.Window, axes []int) *ir.Window {
	return &ir.Window{Shape: onlyOn(w.Shape, axes, 1), Sliding: ir.Sliding{
		Strides: onlyOn(w.Strides, axes, 1), Low: onlyOn(w.Low, axes, 0), High: onlyOn(w.High, axes, 0),
		InputDilation: onlyOn(w.InputDilation, axes, 1), WindowDilation: onlyOn(w.WindowDilation, axes, 1),
	}}
}

//go:noinline // six times over, which would swell the runner
func onlyOn(sizes ir.Sizes, axes []int, neutral int) ir.Sizes {
	kept := slices.Repeat([]int{neutral}, len(sizes))
	for _, axis := range axes {
		kept[axis] = sizes[axis]
	}
	return kept
}
