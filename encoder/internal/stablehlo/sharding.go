package stablehlo

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// Shardy's ops say where values should lie, which changes none of them. Only a
// manual computation, JAX's shard_map, is written for one device of several.
var shardingOps = func() opTable {
	t := opTable{
		"sdy.manual_computation": {operands: variadic, regions: 1, types: anyValues, lower: manualComputation, doc: "its body, as a grid of processes if the mesh has several devices"},
		"sdy.named_computation":  {operands: variadic, regions: 1, types: anyValues, lower: func(c *site) []*ir.Value { return c.inline(0, c.args) }, doc: "its body"},
		"sdy.sharding_group":     {operands: 1, types: anyValues, lower: func(*site) []*ir.Value { return nil }, doc: "nothing"},
		"sdy.constant":           {types: storedTensors, lower: func(c *site) []*ir.Value { return c.table["constant"].lower(c) }, doc: "constant"},
	}
	for _, name := range []string{
		"builtin.unrealized_conversion_cast", "sdy.sharding_constraint", "sdy.reshard", "sdy.propagation_barrier", "sdy.data_flow_edge",
	} {
		t[name] = &opDef{operands: variadic, types: anyValues, lower: unchanged, doc: "nothing"}
	}
	return t
}()

func unchanged(c *site) []*ir.Value { return c.args }

// A few bytes can describe a large mesh, each of whose devices costs instructions. maxDevices
// bounds one mesh, and maxShards the sum of devices times values over the ops that use meshes.
const (
	maxDevices = 1 << 12
	maxShards  = 1 << 20
)

// deviceMesh is a grid of devices with named axes. Places number its points in row-major order.
type deviceMesh struct {
	axes    map[string]meshAxis
	devices []int // at each place
}

// meshAxis is an axis of a mesh, or a part of one.
type meshAxis struct{ size, stride int }

// mesh returns the mesh that a's field of that name holds or refers to.
func (c *site) mesh(a attrs) deviceMesh {
	if symbol, ok := a.dict.Get("mesh").(mlir.Symbol); ok {
		c.Need(c.symbols[string(symbol)] != nil, "there is no mesh @%s", symbol)
		a = c.attrsOf(c.symbols[string(symbol)])
	}
	if a.has("stablehlo.mesh") {
		a = a.group("stablehlo.mesh")
	} else {
		a = a.group("mesh")
	}
	m, places := deviceMesh{axes: map[string]meshAxis{}}, 1
	for i := range slices.Backward(a.array("axes")) {
		axis := a.entry("axes", i)
		size := axis.int("size")
		c.Need(0 < size && size <= maxDevices/places, "expected a mesh of 1 to %d devices", maxDevices)
		m.axes[axis.string("name")] = meshAxis{size, places}
		places *= size
	}
	m.devices = a.intsOr("device_ids", ir.Axes(places))
	c.Need(len(m.devices) == places, "expected %d device ids, found %d", places, len(m.devices))
	values := len(c.args) + len(c.results) + 1
	c.Need(values <= (maxShards-c.shards)/places, "the program's values have more than %d shards in all", maxShards)
	c.shards += values * places
	return m
}

// meshAxis returns the axis that a reference names.
func (c *site) meshAxis(m deviceMesh, ref attrs) meshAxis {
	axis, ok := m.axes[ref.string("name")]
	c.Need(ok, "the mesh has no axis %q", ref.string("name"))
	if !ref.has("sub_axis_info") {
		return axis
	}
	before, size := ref.group("sub_axis_info").int("pre_size"), ref.group("sub_axis_info").int("size")
	c.Need(before > 0 && size > 0 && axis.size%before == 0 && axis.size/before%size == 0, "(%d)%d is no part of an axis of size %d", before, size, axis.size)
	return meshAxis{size, axis.stride * axis.size / before / size}
}

// along returns a place's number along some axes taken as one, and the place where that number is 0.
func along(axes []meshAxis, place int) (number, origin int) {
	origin = place
	for _, axis := range axes {
		coordinate := place / axis.stride % axis.size
		number, origin = number*axis.size+coordinate, origin-coordinate*axis.stride
	}
	return number, origin
}

// meshGroups returns the groups of devices that differ only along some axes.
// It returns none for a symbol that describes no mesh.
func (c *site) meshGroups(a attrs) (groups [][]int) {
	m := c.mesh(a)
	if len(m.axes) == 0 {
		return nil
	}
	var axes []meshAxis
	members := 1
	for i := range a.array("axes") {
		axes = append(axes, c.meshAxis(m, a.entry("axes", i)))
		members *= axes[i].size
		c.Need(members <= len(m.devices), "the axes of a replica group overlap")
	}
	byOrigin := map[int][]int{}
	for place, device := range m.devices {
		number, origin := along(axes, place)
		if byOrigin[origin] == nil {
			byOrigin[origin] = make([]int, members)
			groups = append(groups, byOrigin[origin])
		}
		byOrigin[origin][number] = device
	}
	return groups
}

// manualComputation cuts each operand into its devices' shards, runs the body as a partition for each, and joins the results.
func manualComputation(c *site) []*ir.Value {
	block := c.block(0)
	local := c.leafTypes(mlir.TypesOf(block.Args)...)
	c.Need(len(local) == len(c.args), "expected %d region arguments, found %d", len(c.args), len(local))
	first := c.entry("in_shardings", 0)
	if !first.has("mesh") {
		first = c.entry("out_shardings", 0)
	}
	m := c.mesh(first)
	if len(m.devices) == 1 || len(c.array("manual_axes")) == 0 {
		return c.inline(0, c.args)
	}
	body := c.Func(fmt.Sprintf("shard_map.%d", len(c.Module.Funcs)), local, func(params []*ir.Value) []*ir.Value {
		return c.lowerBlock(block, params)
	})
	body.Public = true
	c.Need(len(body.Results) == len(c.results), "expected %d region results, found %d", len(c.results), len(body.Results))

	places := make([]int, len(m.devices)) // of each partition
	for place, device := range m.devices {
		c.Need(0 <= device && device < len(places), "expected device ids below %d, found %d", len(places), device)
		places[device] = place
	}
	inputs, outputs := c.splits(m, "in_shardings", c.op.Operands), c.splits(m, "out_shardings", c.op.Results)
	var shards []*ir.Value
	for _, place := range places {
		for i, x := range c.args {
			shape := c.Shape(x)
			for axis := range shape {
				shape[axis] = c.DivSize(shape[axis], ir.Static(inputs[i].parts(axis)))
			}
			shards = append(shards, c.DynamicSlice(x, c.shardStart(inputs[i], place, shape), shape))
		}
	}
	p := ir.Parallel{Replicas: 1, Partitions: len(places), Programs: slices.Repeat([]string{body.Name}, len(places))}
	shards = c.launch(p, shards, slices.Repeat(body.Results, len(places)))

	results := make([]*ir.Value, len(c.results))
	for i, split := range outputs {
		shape := c.Shape(shards[i])
		c.Need(len(shape) == len(split), "expected shards of rank %d, found %s", len(split), shards[i].Type)
		whole := slices.Clone(shape)
		for axis := range whole {
			whole[axis] = c.MulSize(shape[axis], ir.Static(split.parts(axis)))
		}
		results[i] = c.Splat(c.Int(shards[i].DType, 0), whole)
		for device, place := range slices.Backward(places) {
			results[i] = c.DynamicUpdateSlice(results[i], shards[device*len(results)+i], c.shardStart(split, place, shape))
		}
	}
	return results
}

// split lists, for each axis of a tensor, the manual axes of the mesh that divide it.
type split [][]meshAxis

func (s split) parts(axis int) int {
	n := 1
	for _, a := range s[axis] {
		n = min(n*a.size, maxDevices)
	}
	return n
}

// splits reads the sharding of each tensor among values.
func (c *site) splits(m deviceMesh, name string, values []*mlir.Value) (splits []split) {
	for i, v := range values {
		if isToken(v.Type) {
			continue
		}
		t, ok := v.Type.(*mlir.Tensor)
		dimensions := c.entry(name, i).array("dimensions")
		c.Need(ok && len(dimensions) == len(t.Shape), "%s: expected a sharding for each axis of %s, found %d", name, v.Type, len(dimensions))
		s := make(split, len(dimensions))
		for axis, dimension := range dimensions {
			refs := c.wrap(name, dimension)
			for j := range refs.array(name) {
				if ref := refs.entry(name, j); slices.Contains(c.array("manual_axes"), mlir.Attr(mlir.String(ref.string("name")))) {
					s[axis] = append(s[axis], c.meshAxis(m, ref))
				}
			}
		}
		splits = append(splits, s)
	}
	return splits
}

// shardStart returns where the shard of a place starts.
func (c *site) shardStart(s split, place int, shape []ir.Size) []*ir.Value {
	starts := make([]*ir.Value, len(shape))
	for axis, size := range shape {
		number, _ := along(s[axis], place)
		starts[axis] = c.SizeValue(c.MulSize(size, ir.Static(number)))
	}
	return starts
}
