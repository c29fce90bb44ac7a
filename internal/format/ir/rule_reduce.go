package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

// needCombiner checks a region that takes a scalar for each value, twice over, and returns one for each.
func (in check) needCombiner(r *Region, values []*Value) {
	scalars := shaped(values, nil)
	in.needRegion("combiner", r, slices.Concat(scalars, scalars), scalars)
}

// reduction checks what reduce and reduce_window share, and returns the inputs and their shape.
func reduction(in check) ([]*Value, []int) {
	n := len(in.Args) / 2
	need(n > 0 && len(in.Args) == 2*n, "expected inputs and as many initial values, found %d operands", len(in.Args))
	inputs := in.Args[:n]
	in.needTypes("initial values", Types(in.Args[n:]), shaped(inputs, nil))
	in.needCombiner(in.Regions[0], inputs)
	return inputs, in.sharedShape("inputs", inputs)
}

func reduceRule(in check) []Type {
	axes := in.Attrs.(*OnAxes).Axes
	inputs, shape := reduction(in)
	needAxes("axes", len(shape), axes)
	return shaped(inputs, Pick(shape, Axes(len(shape), axes)))
}

// positions returns the number of places that a window takes on each axis of the input.
func (s *Sliding) positions(in check, input, window []int) []int {
	needLen("the window's shape", window, len(input))
	needLen("strides", s.Strides, len(input))
	needLen("low padding", s.Low, len(input))
	needLen("high padding", s.High, len(input))
	needLen("input dilation", s.InputDilation, len(input))
	needLen("window dilation", s.WindowDilation, len(input))
	in.needAtLeast("a stride", 1, s.Strides...)
	in.needAtLeast("an input dilation", 1, s.InputDilation...)
	in.needAtLeast("a window dilation", 1, s.WindowDilation...)
	shape := make([]int, len(input))
	for i := range shape {
		if anyDynamic(input[i], window[i], s.Strides[i], s.Low[i], s.High[i], s.InputDilation[i], s.WindowDilation[i]) {
			shape[i] = Dynamic
			continue
		}
		padded := in.add(in.dilated(input[i], s.InputDilation[i]), s.Low[i], s.High[i])
		if span := in.dilated(window[i], s.WindowDilation[i]); in.atMost(1, padded) && in.atMost(span, padded) {
			shape[i] = in.add(in.div(in.sub(padded, span), s.Strides[i]), 1)
		}
	}
	return shape
}

func (w *Window) resultShape(in check, input []int) []int {
	in.needAtLeast("a window size", 1, w.Shape...)
	in.checkType(TensorOf(tensor.Bool, w.Shape...))
	return w.positions(in, input, w.Shape)
}

func reduceWindowRule(in check) []Type {
	inputs, shape := reduction(in)
	return shaped(inputs, in.Attrs.(*Window).resultShape(in, shape))
}

func selectAndScatterRule(in check) []Type {
	w, x := in.Attrs.(*Window), in.Args[0]
	source, element := in.Args[1], TensorOf(x.DType)
	in.needType("a source", source.Type, Type{source.DType, w.resultShape(in, x.Shape)})
	for _, dilation := range slices.Concat(w.InputDilation, w.WindowDilation) {
		need(dilation != Dynamic && in.agree(dilation, 1), "expected no dilation, found %d", dilation)
	}
	in.needType("an initial value", in.Args[2].Type, TensorOf(source.DType))
	in.needRegion("selector", in.Regions[0], []Type{element, element}, one(tensor.Bool, nil))
	in.needCombiner(in.Regions[1], in.Args[1:2])
	return one(source.DType, x.Shape)
}

func sortRule(in check) []Type {
	shape := in.sharedShape("operands", in.Args)
	needAxes("axis", len(shape), []int{in.Attrs.(*OnAxis).Axis})
	var pairs []Type
	for _, element := range shaped(in.Args, nil) {
		pairs = append(pairs, element, element)
	}
	in.needRegion("comparator", in.Regions[0], pairs, one(tensor.Bool, nil))
	return shaped(in.Args, shape)
}

func topKRule(in check) []Type {
	x := in.Args[0]
	needClass("an operand", x.Type, booleans|integers|floats)
	need(x.Rank() > 0, "expected at least one axis, found %s", x.Type)
	shape := slices.Clone(x.Shape)
	shape[x.Rank()-1] = int(in.Attrs.(*TopK).K)
	in.needFits("k", shape, x.Shape)
	return []Type{{x.DType, shape}, {tensor.I32, shape}}
}

func mapRule(in check) []Type {
	r := in.Regions[0]
	need(len(r.Results) == 1, "expected a region with one result, found %d", len(r.Results))
	in.needRegion("region", r, shaped(in.Args, nil), shaped(r.Results, nil))
	return shaped(r.Results, in.sharedShape("operands", in.Args))
}
