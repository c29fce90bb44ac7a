// Package symbolic works out, while a module is being built, what is known of
// its sizes and of its small tensors.
//
// ONNX has no type for a size. Exporters compute shapes as tensors, with Shape,
// Gather, Concat and arithmetic, and give them to Reshape and its like. The importer
// lowers those operators as it does any other. Where it then needs sizes, it asks this
// package for a Term for each element, and emits the Terms as scalars, so that the
// tensor arithmetic is left unused. Terms also tell which dynamic sizes are equal,
// and so need no broadcast.
package symbolic

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Table makes the Terms of one function, and remembers those of its values.
type Table struct {
	b        *ir.Builder
	terms    map[termKey]*Term
	dims     map[*ir.Value][]*Term
	elements map[*ir.Value][]*Term
	emitted  *importer.Scope[*Term, *ir.Value]
	nesting  int // of calls of Elements
}

// NewTable returns a table for the values that b builds.
func NewTable(b *ir.Builder) *Table {
	return &Table{
		b:        b,
		terms:    map[termKey]*Term{},
		dims:     map[*ir.Value][]*Term{},
		elements: map[*ir.Value][]*Term{},
		emitted:  &importer.Scope[*Term, *ir.Value]{},
	}
}

type kind uint8

const (
	constant  kind = iota
	dimension      // the size of axis index of value
	element        // element index of value
	sum            // of monomials, in i64
	operation      // op on args
	stretch        // the size to which the args broadcast
)

// Term is an expression for a scalar. Terms that are the same pointer have the same value.
type Term struct {
	termKey
	table     *Table
	id        int
	args      []*Term
	monomials []monomial
	bounds
	depth int
	// fromData is set unless the term follows from sizes and constants alone.
	fromData bool
}

type termKey struct {
	kind      kind
	dtype     tensor.DType
	bits      uint64
	value     *ir.Value
	index     int
	op        ir.Op
	direction ir.Direction
	operands  string // the ids of the args, and any coefficients
}

// bounds are inclusive limits on the value of an integer.
type bounds struct{ low, high float64 }

var unbounded = bounds{math.Inf(-1), math.Inf(1)}

// intern returns the one Term that equals the draft.
func (t *Table) intern(draft Term) *Term {
	for _, arg := range draft.args {
		draft.operands += fmt.Sprint(" ", arg.id)
		draft.depth = max(draft.depth, arg.depth+1)
		draft.fromData = draft.fromData || arg.fromData
	}
	if known := t.terms[draft.termKey]; known != nil {
		return known
	}
	draft.table = t
	draft.id = len(t.terms)
	t.terms[draft.termKey] = &draft
	return &draft
}

func (t *Table) constant(dtype tensor.DType, bits uint64) *Term {
	n := scalar.Float(dtype, bits)
	return t.intern(Term{termKey: termKey{kind: constant, dtype: dtype, bits: bits}, bounds: bounds{n, n}})
}

// Int returns an i64 constant.
func (t *Table) Int(n int64) *Term { return t.constant(tensor.I64, uint64(n)) }

// Float returns a constant of any real type.
func (t *Table) Float(dtype tensor.DType, x float64) *Term {
	return t.constant(dtype, scalar.FromFloat(dtype, x))
}

// Unknown returns the size of an axis as a symbol of its own.
func (t *Table) Unknown(v *ir.Value, axis int) *Term {
	key := termKey{kind: dimension, dtype: tensor.I64, value: v, index: axis}
	return t.intern(Term{termKey: key, bounds: bounds{0, ir.MaxElements}})
}

func (t *Table) element(v *ir.Value, i int) *Term {
	key := termKey{kind: element, dtype: v.DType, value: v, index: i}
	return t.intern(Term{termKey: key, bounds: unbounded, fromData: true})
}

// Int returns the value of a constant integer or boolean.
func (x *Term) Int() (n int64, known bool) {
	if x.kind != constant || x.dtype.IsFloat() {
		return 0, false
	}
	return scalar.Int(x.dtype, x.bits), true
}

// Float returns the value of any constant.
func (x *Term) Float() (value float64, known bool) { return x.low, x.kind == constant }

// Is reports whether x is the constant n.
func (x *Term) Is(n float64) bool { return x.kind == constant && x.low == n }

// FromData reports whether x may depend on more than sizes and constants.
func (x *Term) FromData() bool { return x.fromData }

// Leaf is something that a Term takes as given: an element of a value, or the size of one of its axes.
type Leaf struct {
	Value *ir.Value
	// Axis is -1 for an element.
	Axis int
}

// Leaves lists what x depends on.
func (x *Term) Leaves() []Leaf {
	var leaves []Leaf
	seen := map[*Term]bool{}
	for queue := []*Term{x}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		switch {
		case seen[next]:
			continue
		case next.kind == dimension:
			leaves = append(leaves, Leaf{next.value, next.index})
		case next.kind == element:
			leaves = append(leaves, Leaf{next.value, -1})
		}
		seen[next] = true
		queue = append(queue, next.args...)
	}
	return leaves
}

// Broadcast returns the size to which two sizes broadcast, either of which may turn out to be 1.
func (x *Term) Broadcast(y *Term) *Term {
	switch {
	case x == y || y.Is(1):
		return x
	case x.Is(1):
		return y
	case x.low > 1 || x.Is(0) || y.isCapped(x):
		return x
	case y.low > 1 || y.Is(0) || x.isCapped(y):
		return y
	}
	members := slices.Concat(x.members(), y.members())
	slices.SortFunc(members, byID)
	key := termKey{kind: stretch, dtype: tensor.I64}
	return x.table.intern(Term{termKey: key, args: slices.Compact(members), bounds: bounds{0, ir.MaxElements}})
}

func (x *Term) members() []*Term {
	const most = 8
	if x.kind == stretch && len(x.args) < most {
		return x.args
	}
	return []*Term{x}
}

// isCapped reports whether x is min(n, limit), as the length of a slice of a table
// of positions is. It is then 1 whenever n is, and so never stretches n.
func (x *Term) isCapped(n *Term) bool {
	return x.is(ir.OpMin) && slices.Contains(x.args, n) && max(x.args[0].low, x.args[1].low) >= 1
}

func (x *Term) is(op ir.Op) bool { return x.kind == operation && x.op == op }

func byID(x, y *Term) int { return x.id - y.id }
