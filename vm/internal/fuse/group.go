package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// maxNodes bounds a group, so that its tiles stay in cache and planning stays linear.
const maxNodes = 512

// intake says in what form a group can take a value.
type intake uint8

const (
	takesDense   intake = iota // stored, adjacent and in order
	takesStrided               // stored
	computes                   // stored or not
)

// A group is a consumer of values: a kernel.Program in the making, or one operand of another step.
type group struct {
	algebra
	intake   intake
	shape    []int
	schedule *Schedule
	time     int

	step    *Step
	rowAxes int
	nodes   []*node
	outputs []output
	product *product
	gathers bool
}

// A node is a value as one group sees it. It is a load until something better is found.
type node struct {
	kernel.Node
	group  *group
	value  *ir.Value
	access access // if hasAccess says so
	args   []*node
	// table is the demand for what a gather reads from.
	table *node
	// same is an equal node that takes this one's place.
	same *node
}

type output struct {
	node   *node
	value  *ir.Value
	access access
}

func (f *fuser) group(intake intake, shape []int) *group {
	return &group{algebra: f.algebra, intake: intake, shape: shape, schedule: f.schedule, time: f.time}
}

func (f *fuser) demand(g *group, v *ir.Value, a access) *node {
	n := &node{group: g, value: v, access: a}
	n.DType = v.DType
	g.nodes = append(g.nodes, n)
	f.demands[v] = append(f.demands[v], n)
	return n
}

// take returns the demands on v, having merged those that are equal.
func (f *fuser) take(v *ir.Value) []*node {
	var distinct []*node
	byGroup := map[*group][]*node{}
	for _, n := range f.demands[v] {
		if i := slices.IndexFunc(byGroup[n.group], func(m *node) bool { return m.access.equal(n.access) }); i >= 0 {
			n.same = byGroup[n.group][i]
		} else {
			distinct, byGroup[n.group] = append(distinct, n), append(byGroup[n.group], n)
		}
	}
	delete(f.demands, v)
	return distinct
}

// write adds a step whose new group stores the value v into dst through an access over v's shape.
// It returns the group's node for v, which nothing has been demanded for.
func (f *fuser) write(in *ir.Instr, v, dst *ir.Value, to access) *node {
	s := f.step(Fused, in)
	axes := ir.WideAxes(v.Shape)
	g := f.group(computes, ir.Pick(v.Shape, axes))
	n := &node{group: g, value: v, access: f.dense(g.shape)}
	n.DType = v.DType
	g.step, g.nodes, g.outputs = s, []*node{n}, []output{{n, dst, to.pick(axes)}}
	f.finishers = append(f.finishers, func() { f.finish(g) })
	return n
}

// store is write for an instruction's own result.
func (f *fuser) store(in *ir.Instr) *node {
	v := in.Results[0]
	return f.write(in, v, v, f.dense(v.Shape))
}

// firstConsumer returns the demand whose group could compute the value, which is the one that runs first, or nil.
func (f *fuser) firstConsumer(demands []*node) *node {
	if len(demands) == 0 {
		return nil
	}
	first := slices.MinFunc(demands, func(a, b *node) int { return a.group.time - b.group.time })
	g := first.group
	tied := slices.ContainsFunc(demands, func(n *node) bool { return n != first && n.group.time == g.time })
	if tied || g.intake != computes || g.schedule != f.schedule || len(g.nodes) > maxNodes {
		return nil
	}
	return first
}

// keep makes n's group store it too, for the demands that come later.
func (n *node) keep() { n.group.outputs = append(n.group.outputs, output{n, n.value, n.access}) }

// coversOnce reports whether the first axes of n's group reach each element of its value exactly once.
func (n *node) coversOnce(axes int) bool {
	domain := n.group.shape[:axes]
	return !n.access.repeats(domain) && n.group.Product(domain) == n.group.count(n.value)
}

// perRow returns the row axes that make n one element per row of its group, or 0 if there are none such.
func (n *node) perRow() int {
	g := n.group
	leading := len(g.shape)
	for leading > 0 && n.access.strides[leading-1] == 0 {
		leading--
	}
	rowAxes := len(g.shape) - leading
	if g.product != nil || g.rowAxes != 0 && g.rowAxes != rowAxes || !n.coversOnce(leading) {
		return 0
	}
	return rowAxes
}

// reindex gives the group another shape, and each access its form over that shape.
func (g *group) reindex(shape []int, change func(access) access) {
	g.shape = shape
	for _, n := range g.nodes {
		if n.hasAccess() {
			n.access = change(n.access)
		}
	}
	for i := range g.outputs {
		g.outputs[i].access = change(g.outputs[i].access)
	}
}

// through is algebra.through for a node, splitting the axes of its group if that helps.
func (n *node) through(shape []int, view access) (access, bool) {
	for g := n.group; ; {
		a, remedy, ok := g.through(n.access, g.shape, shape, view)
		if remedy == nil || g.intake != computes || g.product != nil {
			return a, ok && (g.intake != takesDense || g.isDense(a, g.shape))
		}
		if remedy.axis >= len(g.shape)-g.rowAxes {
			g.rowAxes++
		}
		axis := remedy.axis
		g.reindex(slices.Replace(slices.Clone(g.shape), axis, axis+1, remedy.outer, remedy.inner), func(a access) access {
			return access{a.offset, slices.Insert(slices.Clone(a.strides), axis, g.Mul(a.strides[axis], remedy.inner))}
		})
	}
}

// hasAccess reports whether the node finds its elements by an access of its own.
func (n *node) hasAccess() bool {
	return n.Kind == kernel.Load || n.Kind == kernel.Index || n.Kind == kernel.Gather
}

// compute turns a load into a node of another kind.
func (n *node) compute(kind kernel.NodeKind, args ...*node) {
	n.Kind, n.args, n.access = kind, args, access{}
}
