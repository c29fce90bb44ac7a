package stablehlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

var transferOps = opTable{
	"collective_permute": {operands: 1, types: movedTensors, lower: collectivePermute, doc: "send, recv"},
	"send":               {operands: variadic, types: anyValues, lower: send, doc: "send"},
	"recv":               {operands: 1, types: anyValues, lower: recv, doc: "recv"},
	"outfeed":            {operands: variadic, types: anyValues, lower: outfeed, doc: "send, to the host"},
	"infeed":             {operands: 1, types: anyValues, lower: infeed, doc: "recv, from the host"},
	"async_start":        {operands: variadic, regions: 1, types: anyValues, lower: asyncStart, doc: "its body, run at once"},
	"async_done":         {operands: 1, types: anyValues, lower: asyncDone, doc: "nothing"},
	ir.ParallelCall:      {operands: variadic, types: anyValues, lower: runParallel, doc: "custom_call, which the runner implements"},
}

// pairs returns the transfer between the op's sources and targets.
func (c *site) pairs() *ir.Transfer {
	a := &ir.Transfer{Channel: c.channel(), Scope: c.pairScope()}
	for _, pair := range c.rows("source_target_pairs") {
		c.Need(len(pair) == 2, "expected pairs in source_target_pairs, found %v", pair)
		a.Sources, a.Targets = append(a.Sources, pair[0]), append(a.Targets, pair[1])
	}
	return a
}

func collectivePermute(c *site) []*ir.Value {
	c.Need(c.has("source_target_pairs"), "attribute source_target_pairs is missing")
	x, a := c.args[0], c.pairs()
	c.Add(&ir.Instr{Op: ir.OpSend, Attrs: a, Args: c.args})
	return []*ir.Value{c.Emit(ir.OpRecv, a, c.Splat(c.zeroOf(0, x.DType), c.Shape(x)))}
}

// The types of channel.
const (
	deviceToDevice = 1
	deviceToHost   = 2
	hostToDevice   = 3
)

// transfer returns the attribute of a send or recv. One without pairs can only mean the host.
func (c *site) transfer(hostType int) *ir.Transfer {
	c.Need(c.has("channel_handle"), "attribute channel_handle is missing")
	expected, found := deviceToDevice, c.group("channel_handle").int("type")
	if c.bool("is_host_transfer") {
		expected = hostType
	}
	// Early versions left the type at 0.
	c.Need(found == expected || found == 0, "expected a channel of type %d, found %d", expected, found)
	if a := c.pairs(); expected == deviceToDevice && len(a.Sources) > 0 {
		return a
	}
	return &ir.Transfer{Channel: max(c.channel(), 0), Scope: ir.Host}
}

var feed = &ir.Transfer{Channel: ir.FeedChannel, Scope: ir.Host}

func send(c *site) []*ir.Value    { return c.sendOn(c.transfer(deviceToHost)) }
func recv(c *site) []*ir.Value    { return c.recvOn(c.transfer(hostToDevice)) }
func outfeed(c *site) []*ir.Value { return c.sendOn(feed) }

func infeed(c *site) []*ir.Value {
	results := c.recvOn(feed)
	if c.has("layout") {
		layouts := c.rows("layout")
		c.Need(len(layouts) == len(results), "expected a layout for each of %d tensors, found %d", len(results), len(layouts))
	}
	return results
}

// needPayload checks that values are tensors, then a token.
func (c *site) needPayload(what string, values []*mlir.Value) {
	c.Need(len(values) > 0 && isToken(values[len(values)-1].Type),
		"expected %s that end in a token, found (%s)", what, mlir.TypeList(mlir.TypesOf(values)))
	for _, v := range values[:len(values)-1] {
		_, ok := v.Type.(*mlir.Tensor)
		c.Need(ok, "expected tensors before the token, found %s", v.Type)
	}
}

func (c *site) sendOn(a *ir.Transfer) []*ir.Value {
	c.needPayload("operands", c.op.Operands)
	c.needPayload("results", c.op.Results)
	return c.Add(&ir.Instr{Op: ir.OpSend, Attrs: a, Args: c.args})
}

func (c *site) recvOn(a *ir.Transfer) []*ir.Value {
	c.needPayload("operands", c.op.Operands)
	c.needPayload("results", c.op.Results)
	var otherwise []*ir.Value
	for i, t := range c.results {
		if t.DType == ir.Opaque || !t.IsStatic() {
			return c.Unreachable("only tensors of static shape can be received", c.results)
		}
		otherwise = append(otherwise, c.Splat(c.zeroOf(i, t.DType), ir.Statics(t.Shape...)))
	}
	return c.Add(&ir.Instr{Op: ir.OpRecv, Attrs: a, Args: otherwise})
}

var asynchronous = strings.Fields(`all_gather all_reduce all_to_all collective_broadcast collective_permute
	collective_reduce reduce_scatter slice dynamic_slice dynamic_update_slice`)

func asyncStart(c *site) []*ir.Value {
	block := c.block(0)
	c.Need(len(block.Ops) == 2, "expected a region of one op and a return, found %d ops", len(block.Ops))
	c.Need(slices.Contains(asynchronous, shortName(block.Ops[0])), "expected a collective or a slice in the region, found %s", block.Ops[0].Name)
	c.needTypes("region arguments", mlir.TypesOf(block.Args), mlir.TypesOf(c.op.Operands))
	c.Need(len(c.op.Results) == 1, "expected 1 result, found %d", len(c.op.Results))
	c.needTypes("region results", returnedTypes(block), c.promised(c.op.Results[0].Type))
	return c.inline(0, c.args)
}

func asyncDone(c *site) []*ir.Value {
	c.needTypes("results", mlir.TypesOf(c.op.Results), c.promised(c.op.Operands[0].Type))
	return c.args
}

// promised returns the types that a future holds.
func (c *site) promised(t mlir.Type) []mlir.Type {
	future, ok := t.(*mlir.DialectType)
	c.Need(ok && future.Name == "stablehlo.future", "expected a future, found %s", t)
	parts, _ := partsOf(future)
	return parts
}

func runParallel(c *site) []*ir.Value {
	rows := c.array("programs")
	p := ir.Parallel{Replicas: len(rows)}
	var inputs, results []mlir.Type
	for _, row := range rows {
		programs := c.wrap("programs", row).array("programs")
		c.Need(p.Partitions == 0 || len(programs) == p.Partitions, "expected %d programs for each replica, found %d", p.Partitions, len(programs))
		c.Need(len(programs) > 0, "expected a program for each replica, found none")
		p.Partitions = len(programs)
		for _, symbol := range programs {
			f, signature := c.publish(symbol)
			p.Programs = append(p.Programs, f.Name)
			inputs, results = append(inputs, signature.Inputs...), append(results, signature.Results...)
			c.Need(len(inputs) <= len(c.op.Operands) && len(results) <= len(c.op.Results), "the programs have more arguments or results than the op")
		}
	}
	c.Need(len(rows) > 0, "expected programs, found none")
	c.needTypes("operands", mlir.TypesOf(c.op.Operands), inputs)
	c.needTypes("results", mlir.TypesOf(c.op.Results), results)
	for _, symbol := range c.array("infeed") {
		f, signature := c.publish(symbol)
		c.needTypes("arguments to an infeed function", signature.Inputs, nil)
		p.Infeed = append(p.Infeed, f.Name)
	}
	return c.launch(p, c.args, c.results)
}

// publish returns a function and makes it public, since a grid finds its programs by name.
func (c *site) publish(symbol mlir.Attr) (*ir.Func, *mlir.Function) {
	f, signature := c.function(c.wrap("function", symbol).string("function"))
	f.Public = true
	return f, signature
}

func (im *translator) launch(p ir.Parallel, args []*ir.Value, results []ir.Type) []*ir.Value {
	call := &ir.CustomCall{Name: ir.ParallelCall, Config: p.Config(), Results: results}
	return im.Add(&ir.Instr{Op: ir.OpCustomCall, Attrs: call, Args: args})
}
