package stablehlo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// Before JAX 0.7, shard_map had no region: custom calls cut its operands into shards, and others join its results.
// Nothing marks the ops between them, so a program that has such calls runs whole on each device.

var manualCalls = map[string]jaxCall{
	"SPMDFullToShardShape": func(c *call) []*ir.Value {
		whole := c.operands(1)[0]
		annotation := c.graph().Def[c.op.Operands[0]]
		c.Need(annotation != nil, "expected an operand that a Sharding call annotates")
		return []*ir.Value{c.shard(whole, c.hloTiling(annotation, whole.Rank()))}
	},
	"SPMDShardToFullShape": func(c *call) []*ir.Value {
		shard := c.operands(1)[0]
		return []*ir.Value{c.unshard(shard, c.hloTiling(c.op, shard.Rank()))}
	},
	"xla.sdy.GlobalToLocalShape": func(c *call) []*ir.Value {
		var users []*mlir.Op
		for _, result := range c.op.Results {
			users = append(users, c.graph().Uses[result]...)
		}
		return c.tiled(c.shard, c.args, c.textTilings("in_shardings", c.op.Operands, users))
	},
	"xla.sdy.LocalToGlobalShape": func(c *call) []*ir.Value {
		var producers []*mlir.Op
		for _, operand := range c.op.Operands {
			producers = append(producers, c.graph().Def[operand])
		}
		return c.tiled(c.unshard, c.args, c.textTilings("out_shardings", c.op.Results, producers))
	},
}

// wholeProgramDevices returns the number of devices that each public function must run on.
// The earliest modules do not count their partitions, so then a sharding must.
func (im *translator) wholeProgramDevices() int {
	isManual, devices := false, im.attrsOf(im.module).intOr("mhlo.num_partitions", 1)
	for op := range im.module.Nested() {
		a := im.attrsOf(op)
		if !a.has("call_target_name") {
			continue
		}
		im.at(op)
		isManual = isManual || manualCalls[a.string("call_target_name")] != nil
		if text, ok := op.Attrs.Get("mhlo.sharding").(mlir.String); ok && devices == 1 {
			if match := hloSharding.FindStringSubmatch(string(text)); match != nil {
				devices = deviceCount(im.numbers(match[1]))
			}
		}
	}
	if !isManual {
		return 1
	}
	im.Need(0 < devices && devices <= maxDevices, "expected 1 to %d partitions, found %d", maxDevices, devices)
	return devices
}

// hideCalledFunctions keeps functions that others call, which JAX may leave public, from starting grids of their own.
func (im *translator) hideCalledFunctions() {
	for op := range im.module.Nested() {
		for _, callee := range im.callees(op) {
			im.funcs[callee].Public = false
		}
	}
}

// deviceCount returns the product of some sizes, or a number above maxDevices.
func deviceCount(shape []int) int {
	count := 1
	for _, size := range shape {
		count = min(count*size, maxDevices+1)
	}
	return count
}

// An HLO sharding lays the devices out in an array, whose last axes may be those of groups that have the same shards.
// It lists them, as in {devices=[2,2]0,2,1,3}, or transposes a count, as in {devices=[2,2]<=[2,2]T(1,0)}.
var hloSharding = regexp.MustCompile(`^\{devices=\[([\d,]+)\](?:([\d,]+)|<=\[([\d,]+)\](?:T\(([\d,]+)\))?)[ }]`)

// hloTiling reads the sharding that annotates op.
func (c *site) hloTiling(op *mlir.Op, rank int) tiling {
	text := c.attrsOf(op).string("mhlo.sharding")
	t := tiling{parts: slices.Repeat([]int{1}, rank), terms: 1, groups: [][]int{{0}}}
	if !strings.HasPrefix(text, "{devices=") {
		return t // replicated, or on one device
	}
	c.spendShards(c.devices, 1)
	match := hloSharding.FindStringSubmatch(text)
	c.Need(match != nil, "expected a sharding such as {devices=[2,2]<=[4]}, found %.100q", text)
	shape, devices := c.deviceShape(match[1]), c.numbers(match[2])
	if devices == nil {
		devices = c.transposedCount(c.deviceShape(match[3]), c.numbers(match[4]))
	}
	c.Need(len(shape) >= rank && len(devices) == c.devices, "%.100s does not tile a tensor of rank %d over %d devices", text, rank, c.devices)
	t.parts = shape[:rank]
	t.groups = make([][]int, ir.Product(shape[rank:]))
	for i, device := range devices {
		t.groups[i%len(t.groups)] = append(t.groups[i%len(t.groups)], device)
	}
	return t
}

func (im *translator) numbers(list string) (numbers []int) {
	for digits := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(digits)
		im.Need(err == nil && n <= maxDevices, "expected numbers up to %d in a sharding, found %.40s", maxDevices, digits)
		numbers = append(numbers, n)
	}
	return numbers
}

// deviceShape reads the shape of an array of all the devices.
func (c *site) deviceShape(list string) []int {
	shape := c.numbers(list)
	fits := deviceCount(shape) == c.devices && len(shape) <= ir.MaxRank
	c.Need(fits, "expected a sharding over the module's %d partitions, found [%.100s]", c.devices, list)
	return shape
}

// transposedCount returns the numbers from 0, laid out in a shape and transposed.
func (c *site) transposedCount(shape, perm []int) []int {
	if perm == nil {
		perm = ir.Axes(len(shape))
	}
	c.Need(len(perm) == len(shape), "expected a permutation of %d axes in a sharding, found %v", len(shape), perm)
	c.needAxes("a sharding's permutation", len(shape), perm)
	axes := make([]meshAxis, len(perm))
	for i, axis := range perm {
		axes[i] = meshAxis{shape[axis], ir.Product(shape[axis+1:])}
	}
	return c.groupsAlong(deviceMesh{devices: ir.Axes(c.devices)}, axes)[0]
}

// shardyText returns those of Shardy's attributes that op keeps as text, as JAX 0.5 and 0.6 export them.
func (c *site) shardyText(op *mlir.Op, names ...string) attrs {
	texts, parsed := c.attrsOf(op).group("mhlo.frontend_attributes"), attrs{im: c.translator}
	for _, name := range names {
		if text := texts.stringOr("xla.sdy."+name, ""); text != "" {
			value, err := mlir.ParseAttr("xla.sdy."+name, []byte(text), dialects)
			c.Need(err == nil, "%v", err)
			parsed.dict.Set(name, value)
		}
	}
	return parsed
}

// textTilings finds shardings on the op itself, or else on the call of the body, which is among its neighbours.
func (c *site) textTilings(name string, values []*mlir.Value, neighbours []*mlir.Op) []tiling {
	for _, op := range append([]*mlir.Op{c.op}, neighbours[:min(len(neighbours), 1)]...) {
		if op == nil {
			continue
		}
		if a := c.shardyText(op, name, "manual_axes"); a.has(name) {
			return c.tilings(a, name, values)
		}
	}
	c.Failf("attribute xla.sdy.%s is missing", name)
	return nil
}
