package stablehlo

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Each collective is an exchange, after which every process computes its own
// result from the stacked operands of its group.
var collectiveOps = opTable{
	"replica_id":           {lower: processID(ir.Replicas), doc: "process_id"},
	"partition_id":         {lower: processID(ir.Partitions), doc: "process_id"},
	"all_gather":           {operands: variadic, types: movedTensors, lower: allGather, doc: "exchange, transpose, reshape"},
	"all_reduce":           {operands: variadic, regions: 1, types: reducedTensors, lower: allReduce, doc: "exchange, and a loop over the members"},
	"cross-replica-sum":    {operands: 1, types: computedTensors, lower: single(crossReplicaSum), doc: "exchange, reduce"},
	"reduce_scatter":       {operands: 1, regions: 1, types: reducedTensors, lower: single(reduceScatter), doc: "exchange, dynamic_slice, and a loop over the members"},
	"all_to_all":           {operands: variadic, types: movedTensors, lower: allToAll, doc: "exchange, dynamic_slice, transpose, reshape"},
	"collective_broadcast": {operands: variadic, types: storedTensors, lower: collectiveBroadcast, doc: "exchange, dynamic_slice"},
	"collective_reduce":    {operands: variadic, regions: 1, types: reducedTensors, lower: collectiveReduce, doc: "exchange, and a loop over the members"},
}

func processID(scope ir.Scope) lowering {
	return single(func(c *site) *ir.Value { return c.Emit(ir.OpProcessID, &ir.ProcessID{Scope: scope}) })
}

// channel returns the op's channel, or 0 if it has none.
func (c *site) channel() int {
	if !c.has("channel_handle") {
		return 0
	}
	return c.group("channel_handle").int("handle")
}

// pairScope is the scope of the ops that stay within a replica once they have a channel.
func (c *site) pairScope() ir.Scope {
	if c.channel() > 0 {
		return ir.Partitions
	}
	return ir.Replicas
}

// groupScope is the scope of the ops that span partitions once they have a channel.
func (c *site) groupScope() ir.Scope {
	switch {
	case c.bool("use_global_device_ids"):
		c.Need(c.channel() > 0, "use_global_device_ids needs a positive channel, found %d", c.channel())
		c.Need(len(c.replicaGroups()) > 0, "use_global_device_ids needs replica groups, found none")
		return ir.Processes
	case c.channel() > 0:
		return ir.WholeReplicas
	}
	return ir.Replicas
}

func (c *site) replicaGroups() [][]int {
	c.Need(c.has("replica_groups"), "attribute replica_groups is missing")
	if _, ok := c.dict.Get("replica_groups").(*mlir.Struct); ok {
		return c.meshGroups(c.group("replica_groups"))
	}
	return c.rows("replica_groups")
}

// What an op asks of its replica groups.
type groupRule uint8

const (
	anyGroups    groupRule = iota // may leave processes out, and be padded with -1
	raggedGroups                  // cover every process, and may be padded
	evenGroups                    // cover every process
)

// exchange returns this process's position in its group, and the group's values stacked.
func (c *site) exchange(purpose string, scope ir.Scope, rule groupRule, values ...*ir.Value) (position *ir.Value, stacks []*ir.Value) {
	c.Need(len(values) > 0, "expected at least 1 operand to exchange, found 0")
	a := &ir.Exchange{Purpose: purpose, Channel: c.channel(), Scope: scope}
	for _, group := range c.replicaGroups() {
		if rule != evenGroups {
			group = slices.DeleteFunc(group, func(id int) bool { return id == -1 })
		}
		if len(group) > 0 {
			a.Members, a.Lengths = append(a.Members, group...), append(a.Lengths, len(group))
		}
	}
	c.Need(rule == anyGroups || len(a.Members) == 0 || slices.Max(a.Members) < len(a.Members),
		"expected replica groups that number their %d members from 0, found %v", len(a.Members), a.Members)
	results := c.Add(&ir.Instr{Op: ir.OpExchange, Attrs: a, Args: values})
	if rule != anyGroups {
		c.Assert(c.Compare(ir.GE, results[0], c.Int(tensor.I32, 0)), fmt.Sprintf("the call runs on more processes than the %d in the replica groups", len(a.Members)))
	}
	return results[0], results[1:]
}

// axisOf returns an attribute that names an axis of x.
func (c *site) axisOf(name string, x *ir.Value) int {
	axis := c.int(name)
	c.Need(0 <= axis && axis < x.Rank(), "%s is %d, which is out of range for %s", name, axis, x.Type)
	return axis
}

// partOf returns part number index of x along an axis, where parts have the given size.
func (c *site) partOf(x *ir.Value, axis int, index *ir.Value, size ir.Size) *ir.Value {
	starts, shape := slices.Repeat([]*ir.Value{c.Int(tensor.I64, 0)}, x.Rank()), c.Shape(x)
	starts[axis], shape[axis] = c.Op(ir.OpMul, c.Convert(index, tensor.I64), c.SizeValue(size)), size
	return c.DynamicSlice(x, starts, shape)
}

// layer returns x at one index of an axis, without that axis.
func (c *site) layer(x *ir.Value, axis int, index *ir.Value) *ir.Value {
	return c.Reshape(c.partOf(x, axis, index, ir.Static(1)), slices.Delete(c.Shape(x), axis, axis+1))
}

// share divides an axis of each member's value evenly, and returns the parts at position.
func (c *site) share(stack *ir.Value, axis int, position *ir.Value) *ir.Value {
	size, members := c.Dim(stack, axis+1), c.Dim(stack, 0)
	part := c.DivSize(size, members)
	if whole := c.MulSize(part, members); whole.Known() != ir.Dynamic {
		c.Need(whole == size, "axis %d has size %d, expected a multiple of %d", axis, size.Known(), members.Known())
	} else {
		c.Assert(c.Compare(ir.EQ, c.SizeValue(whole), c.SizeValue(size)), "size {0} cannot be shared among {1} processes", c.SizeValue(size), c.SizeValue(members))
	}
	return c.partOf(stack, axis+1, position, part)
}

// join concatenates the members' values along an axis.
func (c *site) join(stack *ir.Value, axis int) *ir.Value {
	shape := c.Shape(stack)[1:]
	shape[axis] = c.MulSize(shape[axis], c.Dim(stack, 0))
	return c.Reshape(c.Transpose(stack, slices.Insert(ir.Axes(stack.Rank())[1:], axis, 0)...), shape)
}

// widened returns the first n operands in the type of the op's region, which may be wider.
func (c *site) widened(n int) (values []*ir.Value) {
	for i := range n {
		values = append(values, c.promoted(0, c.op.Operands[i:i+1])...)
	}
	return values
}

// fold combines the members' values in order with the op's region.
func (c *site) fold(stack *ir.Value) *ir.Value {
	combine, one := c.region(0), c.Int(tensor.I64, 1)
	return c.While([]*ir.Value{one, c.layer(stack, 0, c.Int(tensor.I64, 0))}, func(state []*ir.Value) *ir.Value {
		return c.Compare(ir.LT, state[0], c.SizeValue(c.Dim(stack, 0)))
	}, func(state []*ir.Value) []*ir.Value {
		args := []*ir.Value{state[1], c.layer(stack, 0, state[0])}
		return []*ir.Value{c.Op(ir.OpAdd, state[0], one), c.Add(&ir.Instr{Op: ir.OpMap, Args: args, Regions: []*ir.Region{combine}})[0]}
	})[1]
}

func allGather(c *site) []*ir.Value {
	_, stacks := c.exchange("all_gather", c.groupScope(), evenGroups, c.args...)
	c.Need(len(c.results) == len(stacks), "expected %d results, found %d", len(stacks), len(c.results))
	for i, x := range c.args {
		axis := c.axisOf("all_gather_dim", x)
		c.Need(x.Shape[axis] != 0, "all_gather_dim is an empty axis of %s", x.Type)
		stacks[i] = c.declared(c.join(stacks[i], axis), c.results[i], axis, func(size int) bool {
			return x.Shape[axis] == ir.Dynamic || size%x.Shape[axis] == 0
		})
	}
	return stacks
}

// declared returns v, or a trap if the size of the groups contradicts a plausible
// declared size of one axis: the specification leaves that to be found at run time.
func (c *site) declared(v *ir.Value, t ir.Type, axis int, plausible func(size int) bool) *ir.Value {
	if t.Rank() != v.Rank() || t.Shape[axis] == ir.Dynamic {
		return v
	}
	c.Need(plausible(t.Shape[axis]), "no size of group gives axis %d the size %d", axis, t.Shape[axis])
	shape := slices.Clone(v.Shape)
	shape[axis] = t.Shape[axis]
	if ir.SizesAgree(v.Shape[axis], t.Shape[axis]) {
		return v
	}
	return c.Unreachable("the replica groups give a result of "+v.String(), []ir.Type{{DType: v.DType, Shape: shape}})[0]
}

func allReduce(c *site) []*ir.Value {
	_, stacks := c.exchange("all_reduce", c.groupScope(), raggedGroups, c.widened(len(c.args))...)
	for i, stack := range stacks {
		stacks[i] = c.fold(stack)
	}
	return stacks
}

func crossReplicaSum(c *site) *ir.Value {
	_, stacks := c.exchange("all_reduce", ir.Replicas, raggedGroups, c.args...)
	return c.Reduce(ir.OpAdd, stacks[0], c.Int(stacks[0].DType, 0), 0)
}

func reduceScatter(c *site) *ir.Value {
	x := c.args[0]
	axis := c.axisOf("scatter_dimension", x)
	c.Need(x.Shape[axis] != 0, "scatter_dimension is an empty axis of %s", x.Type)
	position, stacks := c.exchange("reduce_scatter", c.groupScope(), evenGroups, c.widened(1)...)
	return c.declared(c.fold(c.share(stacks[0], axis, position)), c.result(), axis, func(size int) bool {
		return size > 0 && (x.Shape[axis] == ir.Dynamic || x.Shape[axis]%size == 0)
	})
}

func allToAll(c *site) []*ir.Value {
	position, stacks := c.exchange("all_to_all", c.pairScope(), evenGroups, c.args...)
	parts := c.int("split_count")
	c.Need(stacks[0].Shape[0] == parts, "expected replica groups of split_count = %d members, found %v", parts, c.replicaGroups())
	for i, x := range c.args {
		stacks[i] = c.join(c.share(stacks[i], c.axisOf("split_dimension", x), position), c.axisOf("concat_dimension", x))
	}
	return stacks
}

// rooted splits the operands into values and, for each, the position of its root.
func (c *site) rooted() (values, roots []*ir.Value) {
	if !c.bool("has_dynamic_root") {
		return c.args, slices.Repeat([]*ir.Value{c.Int(tensor.I32, 0)}, len(c.args))
	}
	c.needOperands(2)
	values, list := c.args[:len(c.args)-1], c.args[len(c.args)-1:]
	c.needLeaves("roots", list, []ir.Type{ir.TensorOf(tensor.I32, len(values))})
	for i := range values {
		roots = append(roots, c.layer(list[0], 0, c.Int(tensor.I32, int64(i))))
	}
	return values, roots
}

func (c *site) assertRoot(root, stack *ir.Value) {
	if c.bool("has_dynamic_root") {
		members := c.SizeValue(c.Dim(stack, 0))
		c.Assert(c.Compare(ir.LT, c.Convert(root, tensor.U64), c.Convert(members, tensor.U64)), "root {0} is not in a group of {1}", root, members)
	}
}

// zeroOf returns the scalar that stands for 0 in result i.
func (c *site) zeroOf(i int, dtype tensor.DType) *ir.Value {
	if i < len(c.op.Results) {
		if q := standard.Quantization(c.op.Results[i].Type); q != nil {
			return c.Int(dtype, q.ZeroPoints[0])
		}
	}
	return c.Int(dtype, 0)
}

func collectiveBroadcast(c *site) []*ir.Value {
	values, roots := c.rooted()
	position, stacks := c.exchange("collective_broadcast", c.pairScope(), anyGroups, values...)
	member := c.Compare(ir.GE, position, c.Int(tensor.I32, 0))
	for i, stack := range stacks {
		c.assertRoot(roots[i], stack)
		stacks[i] = c.Select(member, c.layer(stack, 0, roots[i]), c.zeroOf(i, stack.DType))
	}
	return stacks
}

func collectiveReduce(c *site) []*ir.Value {
	values, roots := c.rooted()
	position, stacks := c.exchange("collective_reduce", c.groupScope(), anyGroups, c.widened(len(values))...)
	for i, stack := range stacks {
		c.assertRoot(roots[i], stack)
		total := c.fold(stack)
		stacks[i] = c.Select(c.Compare(ir.EQ, position, roots[i]), total, c.zeroOf(i, total.DType))
	}
	return stacks
}
