package edit

import (
	"math"
	"sync/atomic"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

// scalesSuffix follows the name of a quantized weight in the name of its scales.
const scalesSuffix = "#scales"

// grid is the integers that a weight is rounded to, and the groups of them that share a scale.
// Scales are bf16, which has the range of f32. Their precision hardly matters, as each is rounded before its levels are chosen.
type grid struct {
	levels, scales ir.Type
	quantized.Groups
}

// gridOf returns the grid with those types, or nil if Quantize makes none such.
func gridOf(levels, scales ir.Type) *grid {
	groups, ok := quantized.GroupsOf(levels.Shape, scales.Shape)
	isLevels := levels.DType == tensor.I8 || levels.DType == tensor.I4
	if !ok || !isLevels || scales.DType != tensor.BF16 {
		return nil
	}
	return &grid{levels, scales, groups}
}

// rounded is a weight on a grid.
type rounded struct {
	// levels is computed again whenever it is read, so that a model's are never all in memory.
	levels, scales *ir.Blob
	// error is the norm of the change, over that of the weight.
	error float64
}

// round returns nil if the weight, which has all its elements, holds NaN or infinity.
func (g *grid) round(t ir.Type, data *ir.Blob) *rounded {
	scales := make([]uint16, g.scales.Len())
	changes, norms := make([]float64, g.tasks()), make([]float64, g.tasks())
	var notFinite atomic.Bool
	g.eachGroup(t, data, func(task, number int, group []float32) {
		extreme, norm := measure(group)
		if math.IsNaN(norm) || math.IsInf(norm, 0) {
			notFinite.Store(true)
			return
		}
		scale := chooseScale(g.levels.DType, group, extreme)
		scales[number] = uint16(math.Float32bits(scale) >> 16)
		changes[task] += squaredError(g.levels.DType, group, scale)
		norms[task] += norm
	})
	if notFinite.Load() {
		return nil
	}
	levels := ir.LazyBlob(g.levels.Len(), func() (_ []byte, err error) {
		defer ir.Catch(&err)
		return g.roundLevels(t, data, scales), nil
	})
	relative := math.Sqrt(sum(changes) / max(sum(norms), math.SmallestNonzeroFloat64))
	return &rounded{levels, ir.NewBlob(raw.Bytes(scales)), relative}
}

func (g *grid) roundLevels(t ir.Type, data *ir.Blob, scales []uint16) []byte {
	levels := make([]int8, g.levels.Len())
	g.eachGroup(t, data, func(_, number int, group []float32) {
		r := newRounder(g.levels.DType, math.Float32frombits(uint32(scales[number])<<16))
		first := number/g.Inner*g.Length*g.Inner + number%g.Inner
		for i, x := range group {
			levels[first+i*g.Inner] = int8(r.level(x))
		}
	})
	return raw.Bytes(levels)
}

// perTask returns how many indices of the outer axis one task takes.
func (g *grid) perTask() int { return max(1, (1<<16)/(g.Length*g.Inner)) }

func (g *grid) tasks() int { return (g.Outer + g.perTask() - 1) / g.perTask() }

// eachGroup visits the groups on all processors, numbered as their scales are. Those of one task come in order.
func (g *grid) eachGroup(t ir.Type, data *ir.Blob, visit func(task, number int, group []float32)) {
	content := weight.Peek(data)
	size := t.DType.Size()
	wire.EachChunk(g.tasks(), func(task int) {
		block := make([]float32, g.Length*g.Inner)
		group := make([]float32, g.Length)
		first, last := task*g.perTask(), min((task+1)*g.perTask(), g.Outer)
		for outer := first; outer < last; outer++ {
			weight.Floats(block, t.DType, content[outer*len(block)*size:])
			for inner := range g.Inner {
				for i := range group {
					group[i] = block[i*g.Inner+inner]
				}
				visit(task, outer*g.Inner+inner, group)
			}
		}
		mapped.Evict(content[first*len(block)*size : last*len(block)*size])
	})
}

func sum(terms []float64) (total float64) {
	for _, term := range terms {
		total += term
	}
	return total
}
