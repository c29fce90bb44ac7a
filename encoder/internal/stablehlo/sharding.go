package stablehlo

import (
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// shardyMoves are the ops with which Shardy moves a value between devices. Amber keeps each value whole and reduced.
var shardyMoves = strings.Fields(`sharding_constraint reshard data_flow_edge func_data_flow_edge all_gather all_slice all_to_all
	collective_permute all_reduce reduce_scatter sharded_to_unreduced replicated_to_unreduced`)

// Shardy's ops say where values should lie, which changes none of them. Only a
// manual computation, JAX's shard_map, is written for one device of several.
var shardingOps = func() opTable {
	nothing := &opDef{operands: variadic, types: anyValues, lower: unchanged, doc: "nothing"}
	t := opTable{
		"sdy.manual_computation": {operands: variadic, regions: 1, types: anyValues, lower: manualComputation, doc: "its body, as a grid of processes if the mesh has several devices"},
		"sdy.named_computation":  {operands: variadic, regions: 1, types: anyValues, lower: func(c *site) []*ir.Value { return c.inline(0, c.args) }, doc: "its body"},
		"sdy.sharding_group":     {operands: 1, types: anyValues, lower: func(*site) []*ir.Value { return nil }, doc: "nothing"},
		"sdy.constant":           {types: storedTensors, lower: single(constant), doc: "constant"},

		"sdy.propagation_barrier":            nothing,
		"builtin.unrealized_conversion_cast": nothing,
	}
	for _, name := range shardyMoves {
		t["sdy."+name] = nothing
	}
	return t
}()

func unchanged(c *site) []*ir.Value { return c.args }

// manualComputation runs its body on each device's shards of the operands, and joins the results.
// The outermost one starts a grid of all the mesh's devices, in which those nested in it then run.
func manualComputation(c *site) []*ir.Value {
	first := c.entry("in_shardings", 0)
	if !first.has("mesh") {
		first = c.entry("out_shardings", 0)
	}
	m := c.mesh(first)
	if len(m.devices) == 1 || !hasManualAxes(c.op) {
		return c.inline(0, c.args)
	}
	inputs := c.tilings(c.attrs, "in_shardings", c.op.Operands)
	outputs := c.tilings(c.attrs, "out_shardings", c.op.Results)
	body := func(args []*ir.Value) []*ir.Value { return c.inline(0, c.tiled(c.shard, args, inputs)) }
	if c.inGrid[c.op] {
		return c.tiled(c.unshard, body(c.args), outputs)
	}

	shards := c.onEachDevice(len(m.devices), c.args, body)
	c.Need(len(shards[0]) == len(outputs), "expected %d region results, found %d", len(outputs), len(shards[0]))
	results := make([]*ir.Value, len(outputs))
	for i, t := range outputs {
		c.needTiling(t, shards[0][i])
		var group []lower.Array
		for _, device := range t.groups[0] {
			c.Need(device < len(shards), "expected shardings on one mesh of %d devices", len(shards))
			group = append(group, c.Array(shards[device][i]))
		}
		results[i] = t.assemble(lower.Stack(0, group...))
	}
	return results
}

func hasManualAxes(op *mlir.Op) bool {
	axes, _ := op.Attrs.Get("manual_axes").(mlir.Array)
	return op.Name == "sdy.manual_computation" && len(axes) > 0
}

// nestedComputations finds the manual computations that run within another, directly or through calls.
func (im *translator) nestedComputations() map[*mlir.Op]bool {
	nested, visited := map[*mlir.Op]bool{}, map[*mlir.Op]bool{}
	var pending []*mlir.Op
	for op := range im.module.Nested() {
		if hasManualAxes(op) {
			pending = append(pending, op)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if visited[pending[0]] {
			continue
		}
		visited[pending[0]] = true
		for op := range pending[0].Nested() {
			if hasManualAxes(op) {
				nested[op] = true
				visited[op] = true
			}
			pending = append(pending, im.callees(op)...)
		}
	}
	return nested
}

// tiled applies shard or unshard to each value.
func (c *site) tiled(move func(*ir.Value, tiling) *ir.Value, values []*ir.Value, tilings []tiling) []*ir.Value {
	c.Need(len(values) == len(tilings), "expected %d tensors, one for each sharding, found %d", len(tilings), len(values))
	moved := make([]*ir.Value, len(values))
	for i, v := range values {
		moved[i] = move(v, tilings[i])
	}
	return moved
}

// tilings reads the sharding of each tensor among values. Only the axes that a lists as manual divide it.
func (c *site) tilings(a attrs, name string, values []*mlir.Value) (tilings []tiling) {
	manual := map[mlir.Attr]bool{}
	for _, axis := range a.array("manual_axes") {
		manual[mlir.String(c.wrap("manual_axes", axis).string("manual_axes"))] = true
	}
	var m deviceMesh
	for i, v := range values {
		if isToken(v.Type) {
			continue
		}
		sharding := a.entry(name, i)
		if m.devices == nil {
			m = c.mesh(sharding)
		}
		var axes []meshAxis
		divide := func(refs mlir.Attr) (parts int) {
			parts = 1
			list := c.wrap(name, refs)
			for j := range list.array(name) {
				if ref := list.entry(name, j); manual[mlir.String(ref.string("name"))] {
					axes = append(axes, c.meshAxis(m, ref))
					parts *= axes[len(axes)-1].size
				}
			}
			return parts
		}
		var t tiling
		for _, dimension := range sharding.array("dimensions") {
			t.parts = append(t.parts, divide(dimension))
		}
		t.terms = divide(sharding.dict.Get("unreduced"))
		reduction := sharding.intOr("reduction", 0)
		c.Need(0 <= reduction && reduction < len(shardyReductions), "expected a reduction among %v, found number %d", shardyReductions, reduction)
		t.combine = [...]ir.Op{ir.OpAdd, ir.OpMax, ir.OpMin}[reduction]
		t.groups = c.groupsAlong(m, axes)
		tilings = append(tilings, t)
	}
	return tilings
}

// shardyReductions are the ways to combine an unreduced value, in the order of their numbers.
var shardyReductions = []string{"sum", "max", "min"}
