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

// equals reports whether two weights hold just these levels and scales.
func (r *rounded) equals(levels, scales *weight.Weight) bool {
	return weight.Equal(scales.Type, scales.Data, r.scales) && weight.Equal(levels.Type, levels.Data, r.levels)
}

// round returns nil if the weight, which has all its elements, holds NaN or infinity.
func (g *grid) round(t ir.Type, data *ir.Blob) *rounded {
	scales := make([]uint16, g.scales.Len())
	changes, norms := make([]float64, g.tasks()), make([]float64, g.tasks())
	var notFinite atomic.Bool
	g.eachTile(t, data, func(task int, tile tile) {
		var change, norm float64
		for i := range tile.groups {
			group := tile.values[i*g.Length:][:g.Length]
			extreme := extremeOf(group)
			if !(math.Abs(float64(extreme)) <= math.MaxFloat32) {
				notFinite.Store(true)
				return
			}
			scale := chooseScale(g.levels.DType, group, extreme)
			scales[tile.first+i] = uint16(math.Float32bits(scale) >> 16)
			groupChange, groupNorm := squares(g.levels.DType, group, scale)
			change += groupChange
			norm += groupNorm
		}
		changes[task] += change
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
	g.eachTile(t, data, func(_ int, tile tile) {
		for i := range tile.groups {
			r := newRounder(g.levels.DType, math.Float32frombits(uint32(scales[tile.first+i])<<16))
			group := tile.values[i*g.Length:][:g.Length]
			for k, x := range group {
				group[k] = r.level(x)
			}
		}
		if g.Inner == 1 {
			narrow(levels[tile.start:][:len(tile.values)], tile.values, 1)
			return
		}
		for k := range g.Length {
			narrow(levels[tile.start+k*g.Inner:][:tile.groups], tile.values[k:], g.Length)
		}
	})
	return raw.Bytes(levels)
}

func narrow(dst []int8, src []float32, stride int) {
	for i := range dst {
		dst[i] = int8(src[i*stride])
	}
}

// A tile is a run of groups, copied so that each lies together. First numbers its first scale, and start its first element.
type tile struct {
	first, start, groups int
	values               []float32
}

const (
	tileGroups   = 64
	taskElements = 1 << 18
)

// perTask returns how many indices of the outer axis one task takes.
func (g *grid) perTask() int { return max(1, taskElements/(g.Length*g.Inner)) }

func (g *grid) tasks() int { return (g.Outer + g.perTask() - 1) / g.perTask() }

// eachTile visits the weight on all processors. The tiles of one task come in order.
func (g *grid) eachTile(t ir.Type, data *ir.Blob, visit func(task int, tile tile)) {
	content, size := weight.Peek(data), t.DType.Size()
	defer mapped.Evict(content) // a task's reads may bring back the pages of its neighbours
	wire.EachChunk(g.tasks(), func(task int) {
		first, end := task*g.perTask()*g.Inner, min((task+1)*g.perTask(), g.Outer)*g.Inner
		values, row := make([]float32, min(tileGroups, end-first)*g.Length), make([]float32, tileGroups)
		for number := first; number < end; {
			next := tile{first: number, start: number/g.Inner*g.Length*g.Inner + number%g.Inner, groups: min(tileGroups, end-number)}
			if g.Inner == 1 {
				next.values = values[:next.groups*g.Length]
				weight.Floats(next.values, t.DType, content[next.start*size:])
			} else {
				next.groups = min(next.groups, g.Inner-number%g.Inner)
				next.values = values[:next.groups*g.Length]
				for k := range g.Length {
					weight.Floats(row[:next.groups], t.DType, content[(next.start+k*g.Inner)*size:])
					for i, x := range row[:next.groups] {
						values[i*g.Length+k] = x
					}
				}
			}
			visit(task, next)
			number += next.groups
		}
		mapped.Evict(content[first*g.Length*size : end*g.Length*size])
	})
}

func sum(terms []float64) (total float64) {
	for _, term := range terms {
		total += term
	}
	return total
}
