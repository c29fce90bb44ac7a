package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/keypath"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/tensor"
)

// Quantization says what Quantize does; see encoder.QuantizeOptions.
type Quantization struct {
	To          tensor.DType
	Keep        []string
	WeightsOnly bool
	// Advance is told the size of each weight that is done with.
	Advance func(bytes int)
}

// Outcome is what became of a weight; see encoder.Quantized.
type Outcome struct {
	Name          string
	Shape         []int
	From, To      tensor.DType
	Before, After int64
	Group         int
	Error         float64
	Reason        string
}

// Quantize turns the weights of products and lookups into integers and scales. The module's samples are dropped.
func Quantize(m *ir.Module, options Quantization) (*ir.Module, []Outcome) {
	q := &quantizer{
		Quantization: options, flow: newFlow(m),
		replacements: map[*ir.Instr]*replacement{}, quantized: map[*ir.Value]bool{},
	}
	weights := weight.List(m)
	q.survey(weights)
	var outcomes []Outcome
	for _, w := range weights {
		if w.Variable == nil && !strings.HasSuffix(w.Name(), scalesSuffix) {
			outcomes = append(outcomes, q.weight(w))
		}
		options.Advance(w.Data.Len())
	}
	q.chooseActivations(weights)
	m = ir.Rewrite(m, q.rewrite)
	m.Samples = nil
	return m, outcomes
}

type quantizer struct {
	Quantization
	*flow
	uses    map[*weight.Weight][]use
	kept    map[*weight.Weight]bool
	tables  [][]int // the shapes of the weights that are looked up
	largest int     // the size of the largest weight of a product, but for an output layer

	replacements map[*ir.Instr]*replacement
	quantized    map[*ir.Value]bool
	activations  map[*ir.Instr]activation // of the dots that round one
}

type replacement struct {
	*grid
	*rounded
	names []string
}

// activation is the operand of a dot that is not a weight, and the axis that it is rounded along.
type activation struct{ operand, axis, size int }

func (q *quantizer) survey(weights []*weight.Weight) {
	q.uses = map[*weight.Weight][]use{}
	for _, w := range weights {
		for _, in := range w.Instrs {
			if w.Type.Rank() >= 2 && w.Type.DType.IsFloat() {
				q.uses[w] = append(q.uses[w], q.usesOf(in.Results[0])...)
			}
		}
		if slices.ContainsFunc(q.uses[w], use.isLookup) {
			q.tables = append(q.tables, w.Type.Shape)
		}
	}
	for _, w := range weights {
		if slices.ContainsFunc(q.uses[w], use.isProduct) && !q.isVocabulary(w.Type.Shape) {
			q.largest = max(q.largest, w.Type.Len())
		}
	}
	q.findKept(weights)
}

func (q *quantizer) findKept(weights []*weight.Weight) {
	q.kept = map[*weight.Weight]bool{}
	for _, pattern := range q.Keep {
		matches := matcher(pattern)
		found := false
		for _, w := range weights {
			if slices.ContainsFunc(w.Names, matches) {
				q.kept[w] = true
				found = true
			}
		}
		if !found {
			failf("the pattern %q matches no weight: see amber inspect --weights", pattern)
		}
	}
}

// matcher returns the test for a pattern, in which * stands for any text. It must match a name, or the layer that the name starts with.
func matcher(pattern string) func(name string) bool {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(keypath.Key(pattern), "*"))
	expression := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(quoted, `\*`, `.*`) + `($|\.)`)
	return func(name string) bool { return expression.MatchString(keypath.Key(name)) }
}

func (q *quantizer) weight(w *weight.Weight) Outcome {
	size := int64(bitpack.Size(uint64(w.Data.Len()/w.Type.DType.Size()), w.Type.DType.Bits()))
	o := Outcome{
		Name: w.Name(), Shape: slices.Clone(w.Type.Shape),
		From: w.Type.DType, To: w.Type.DType, Before: size, After: size,
	}
	var g *grid
	if g, o.Reason = q.chooseGrid(w); g == nil {
		return o
	}
	r := g.round(w.Type, w.Data)
	if r == nil {
		o.Reason = "holds NaN or infinity"
		return o
	}
	for _, in := range w.Instrs {
		q.replacements[in] = &replacement{g, r, w.Names}
		q.quantized[in.Results[0]] = true
	}
	o.To = g.levels.DType
	o.Group = g.Length
	o.Error = r.error
	o.After = int64(bitpack.Size(uint64(g.levels.Len()), g.levels.DType.Bits())) + int64(g.scales.ByteLen())
	return o
}

// chooseActivations finds the dots whose other operand is rounded too, so that integer kernels can run them.
func (q *quantizer) chooseActivations(weights []*weight.Weight) {
	q.activations = map[*ir.Instr]activation{}
	for _, w := range weights {
		r := q.replacements[ir.At(w.Instrs, 0)]
		if q.WeightsOnly || r == nil || r.Length != quantized.GroupSize {
			continue
		}
		for _, u := range q.uses[w] {
			if u.in.Op != ir.OpDot {
				continue
			}
			own, paired := u.contracted()
			i := slices.IndexFunc(own, func(axis int) bool { return u.strides[axis] == r.Inner })
			// A function may be called with other tensors too, and a product may be of two weights.
			if i < 0 || !q.comesOnlyFrom(q.quantized, u.in.Args[u.operand]) || q.comesOnlyFrom(q.quantized, u.in.Args[1-u.operand]) {
				continue
			}
			if size := u.in.Args[u.operand].Shape[own[i]]; size > 0 && size%quantized.GroupSize == 0 {
				q.activations[u.in] = activation{1 - u.operand, paired[i], size}
			}
		}
	}
}

func (q *quantizer) rewrite(b *ir.Builder, original, in *ir.Instr) ([]*ir.Value, bool) {
	if r := q.replacements[original]; r != nil {
		levels := b.Weight(r.grid.levels, r.rounded.levels, r.names...)
		levels.Def.Weight.Folded = original.Weight != nil && original.Weight.Folded
		scales := b.Weight(r.grid.scales, r.rounded.scales, r.names[0]+scalesSuffix)
		return []*ir.Value{b.Convert(quantized.Dequantize(b, levels, scales), in.Results[0].DType)}, true
	}
	a, found := q.activations[original]
	if !found {
		return nil, false
	}
	operands := []*ir.Value{b.Convert(in.Args[0], tensor.F32), b.Convert(in.Args[1], tensor.F32)}
	operands[a.operand] = quantized.RoundGroups(b, operands[a.operand], a.axis, a.size)
	dot := *in.Attrs.(*ir.Dot)
	dot.Result = tensor.F32
	product := b.Convert(b.Dot(operands[0], operands[1], dot), in.Results[0].DType)
	return []*ir.Value{b.Refine(product, in.Results[0].Type)}, true
}
