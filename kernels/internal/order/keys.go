package order

import (
	"reflect"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// keyLanes is how many keys are computed at a time.
const keyLanes = 1024

// keys computes the words that a comparator orders elements by, the most significant first.
type keys struct {
	nodes []node
	keys  []key
	words int
}

// A node is one value of the key functions: a loop over earlier nodes, a constant, or else an operand.
type node struct {
	size     int
	loop     kernel.Loop
	args     [3]int
	constant *ir.Blob
	operand  int
}

type key struct {
	node int
	encoding
}

// operandKeys orders by the first operand, in descending total order.
func operandKeys(dtype tensor.DType) *keys {
	e := newEncoding(dtype, true, true)
	return &keys{nodes: []node{{size: dtype.Size()}}, keys: []key{{0, e}}, words: e.words()}
}

// A matcher looks for keys in a comparator.
type matcher struct {
	keys
	isa    kernel.ISA
	region *ir.Region
	// found maps a value of the first element and its mirror image to their node, or to -1.
	found map[[2]*ir.Value]int
}

// findKeys returns nil unless the comparator is less(k, k') or less(k, k') || k == k' && another such.
func findKeys(isa kernel.ISA, r *ir.Region) *keys {
	m := &matcher{isa: isa, region: r, found: map[[2]*ir.Value]int{}}
	for rest := r.Results[0]; rest != nil; {
		less := rest
		if rest = nil; less.Is(ir.OpOr) {
			if less, rest = splitLexicographic(less.Def); less == nil {
				return nil
			}
		}
		if !m.addKey(less) {
			return nil
		}
	}
	return &m.keys
}

// splitLexicographic takes apart less || tie && rest, in any order, where tie is the equality that goes with less.
func splitLexicographic(or *ir.Instr) (less, rest *ir.Value) {
	for i := range 4 {
		less, and := or.Args[i/2], or.Args[1-i/2]
		if !less.Is(ir.OpCompare) || !and.Is(ir.OpAnd) || !and.Def.Args[i%2].Is(ir.OpCompare) {
			continue
		}
		tie, sides := and.Def.Args[i%2].Def, less.Def.Args
		equality := ir.Compare{Direction: ir.EQ, Total: less.Def.Attrs.(*ir.Compare).Total}
		if *tie.Attrs.(*ir.Compare) == equality && (slices.Equal(tie.Args, sides) || tie.Args[0] == sides[1] && tie.Args[1] == sides[0]) {
			return less, and.Def.Args[1-i%2]
		}
	}
	return nil, nil
}

func (m *matcher) addKey(less *ir.Value) bool {
	if !less.Is(ir.OpCompare) {
		return false
	}
	a, x, y := less.Def.Attrs.(*ir.Compare), less.Def.Args[0], less.Def.Args[1]
	direction, n := a.Direction, m.mirror(x, y)
	if n < 0 {
		direction, n = direction.Swapped(), m.mirror(y, x)
	}
	if n < 0 || direction != ir.LT && direction != ir.GT || x.DType.IsComplex() {
		return false
	}
	e := newEncoding(x.DType, a.Total, direction == ir.GT)
	m.keys.keys, m.words = append(m.keys.keys, key{n, e}), m.words+e.words()
	return true
}

// maxPairs bounds the search, and so its depth. Comparators in use have a few dozen values.
const maxPairs = 4096

// mirror returns the node for x if it is a function of the first element, and y the same function of the second. Otherwise it returns -1.
func (m *matcher) mirror(x, y *ir.Value) int {
	pair := [2]*ir.Value{x, y}
	if n, seen := m.found[pair]; seen {
		return n
	}
	m.found[pair] = -1
	n := node{size: x.DType.Size()}
	switch param := slices.Index(m.region.Params, x); {
	case !x.Equal(y.Type) || x.Rank() > 0 || len(m.found) > maxPairs:
		return -1
	case param >= 0:
		if n.operand = param / 2; param%2 != 0 || y != m.region.Params[param+1] {
			return -1
		}
	case x.Def == nil || !y.Is(x.Def.Op):
		return -1
	case x.Is(ir.OpConstant):
		if n.constant = x.Def.Attrs.(*ir.Constant).Data; !sameBytes(n.constant, y.Def.Attrs.(*ir.Constant).Data) {
			return -1
		}
	case x.Def.Op.Has(ir.Pointwise) && reflect.DeepEqual(x.Def.Attrs, y.Def.Attrs):
		args := x.Def.Args
		for i := range args {
			if n.args[i] = m.mirror(args[i], y.Def.Args[i]); n.args[i] < 0 {
				return -1
			}
		}
		n.loop = tile.Loop(m.isa, x.Def.Op, x.Def.Attrs, args[len(args)-1].DType)
	default:
		return -1
	}
	m.found[pair], m.nodes = len(m.nodes), append(m.nodes, n)
	return m.found[pair]
}

func sameBytes(a, b *ir.Blob) bool {
	x, errA := a.Bytes()
	y, errB := b.Bytes()
	return errA == nil && errB == nil && slices.Equal(x, y)
}

// compute writes the words of the elements in [first, end). Each word has an array of its own, and they fill all.
func (k *keys) compute(t *kernel.Thread, all []uint32, first, end int) {
	values, lanes := t.Buffers(len(k.nodes)), min(keyLanes, end-first)
	for i, n := range k.nodes {
		if n.loop != nil || n.constant != nil {
			values[i] = t.Scratch(lanes * n.size)
		}
		if n.constant != nil {
			strided.Fill(values[i], kernel.Bytes(n.constant))
		}
	}
	total := len(all) / k.words
	for ; first < end; first += lanes {
		count := min(lanes, end-first)
		for i := range k.nodes {
			switch n := &k.nodes[i]; {
			case n.loop != nil:
				n.loop(raw.Pointer(values[i]), raw.Pointer(values[n.args[0]]), raw.Pointer(values[n.args[1]]), raw.Pointer(values[n.args[2]]), count)
			case n.constant == nil:
				values[i] = t.In[n.operand][first*n.size:]
			}
		}
		at := first
		for _, key := range k.keys {
			for word := range key.words() {
				key.encode(all[at:at+count], values[key.node], word)
				at += total
			}
		}
	}
}
