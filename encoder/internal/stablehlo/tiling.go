package stablehlo

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A tiling says which shard of a tensor each device has. Each device is a partition of a grid.
type tiling struct {
	// parts is the number of shards along each axis.
	parts []int
	// Each shard is the reduction by combine of what terms devices have. Unless it is unreduced, there is one term.
	terms   int
	combine ir.Op
	// groups are the sets of devices that have one whole tensor between them, in row-major order of parts and then terms.
	groups [][]int
}

func (c *site) needTiling(t tiling, x *ir.Value) {
	c.Need(len(t.parts) == x.Rank(), "expected a sharding for each axis of %s, found %d", x.Type, len(t.parts))
	devices := slices.Sorted(slices.Values(slices.Concat(t.groups...)))
	c.Need(slices.Equal(devices, ir.Axes(len(devices))), "expected each device from 0 to %d once", len(devices)-1)
}

// shard returns this process's shard of a tensor that every process has whole.
func (c *site) shard(whole *ir.Value, t tiling) *ir.Value {
	c.needTiling(t, whole)
	if len(t.groups[0]) == 1 {
		return whole
	}
	positions := make([]int64, len(t.groups)*len(t.groups[0]))
	for _, group := range t.groups {
		for position, device := range group {
			positions[device] = int64(position)
		}
	}
	device := c.Emit(ir.OpProcessID, &ir.ProcessID{Scope: ir.Partitions})
	position := c.Array(c.layer(c.Ints(tensor.I64, positions...), 0, device))

	x, number := c.Array(whole), position.Div(t.terms)
	for axis, parts := range slices.Backward(t.parts) {
		if parts > 1 {
			x = c.Array(c.partOf(x.Value, axis, number.Rem(parts).Value, c.DivSize(x.Dim(axis), ir.Static(parts))))
			number = number.Div(parts)
		}
	}
	if t.terms > 1 && t.combine == ir.OpAdd { // the first term is the whole sum
		x = position.Rem(t.terms).Eq(0).Where(x, 0)
	}
	return x.Value
}

// unshard gives every process the whole tensor, of which each has a shard.
func (c *site) unshard(shard *ir.Value, t tiling) *ir.Value {
	c.needTiling(t, shard)
	if len(t.groups[0]) == 1 {
		return shard
	}
	a := &ir.Exchange{
		Purpose: "shard_map", Scope: ir.Processes,
		Members: slices.Concat(t.groups...), Lengths: slices.Repeat([]int{len(t.groups[0])}, len(t.groups)),
	}
	return t.assemble(c.Array(c.Add(&ir.Instr{Op: ir.OpExchange, Attrs: a, Args: []*ir.Value{shard}})[1]))
}

// assemble returns the whole tensor, given what the devices of one group have, stacked.
func (t tiling) assemble(stack lower.Array) *ir.Value {
	shape := stack.Sizes()[1:]
	x := stack.Unflatten(0, ir.Statics(slices.Concat(t.parts, []int{t.terms})...)...)
	rank := len(t.parts)
	if t.terms > 1 {
		x = x.Reduce(t.combine, rank)
	} else {
		x = x.Squeeze(rank)
	}
	var interleaved []int
	for axis, parts := range t.parts {
		interleaved = append(interleaved, axis, rank+axis)
		shape[axis] = x.B.MulSize(shape[axis], ir.Static(parts))
	}
	return x.Permute(interleaved...).Reshape(shape...).Value
}

// onEachDevice runs body as a grid with a partition for each device, all on the same arguments, and returns the results of each.
func (im *translator) onEachDevice(devices int, args []*ir.Value, body ir.Body) [][]*ir.Value {
	f := im.Func(fmt.Sprintf("shard_map.%d", len(im.Module.Funcs)), ir.Types(args), body)
	f.Public = true // a grid finds its programs by name
	p := ir.Parallel{Replicas: 1, Partitions: devices, Programs: slices.Repeat([]string{f.Name}, devices)}
	all := im.launch(p, slices.Repeat(args, devices), slices.Repeat(f.Results, devices))
	results := make([][]*ir.Value, devices)
	for device := range results {
		results[device] = all[device*len(f.Results):][:len(f.Results)]
	}
	return results
}
