package engine

import (
	"slices"
	"sync"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Block is a region of the module, with the plans made for it.
type Block struct {
	region *ir.Region
	// first is the entry at the region's start. Its inputs are the parameters, then the captures.
	first *entry
	// lastUse and entries are needed only by code that has no single plan.
	lastUse func() map[*ir.Value]int
	entries sync.Map // position -> *entry
	// sizing holds the small integers that sizes are computed from.
	sizing map[*ir.Value]bool
}

// Block returns the block for a region.
func (e *Engine) Block(r *ir.Region) *Block {
	if b, known := e.blocks.Load(r); known {
		return b.(*Block)
	}
	b := &Block{region: r, sizing: sizing(r), lastUse: sync.OnceValue(func() map[*ir.Value]int { return lastUses(r) })}
	b.first = b.newEntry(0, len(r.Body), append(r.Params[:len(r.Params):len(r.Params)], r.Captures()...))
	stored, _ := e.blocks.LoadOrStore(r, b)
	return stored.(*Block)
}

func (b *Block) forget() {
	b.first.stretches.Store(nil)
	b.entries.Clear()
}

// entry returns the entry at a position, for stretches of one instruction or of as many as can be planned.
func (b *Block) entry(position int, single bool) *entry {
	if position == 0 && !single {
		return b.first
	}
	if e, known := b.entries.Load(position); known {
		return e.(*entry)
	}
	rest := &ir.Region{Body: b.region.Body[position:], Results: b.region.Results}
	if single {
		rest = &ir.Region{Body: rest.Body[:1]}
	}
	e := b.newEntry(position, position+len(rest.Body), rest.Captures())
	e.single = single
	stored, _ := b.entries.LoadOrStore(position, e)
	return stored.(*entry)
}

func (b *Block) newEntry(start, limit int, inputs []*ir.Value) *entry {
	e := &entry{block: b, start: start, limit: limit, inputs: inputs, baked: make([]bool, len(inputs))}
	for i, v := range inputs {
		e.baked[i] = b.sizing[v]
	}
	return e
}

// lastUses gives the position of the last instruction that uses each value; for a result, the end.
func lastUses(r *ir.Region) map[*ir.Value]int {
	last := map[*ir.Value]int{}
	for position, in := range r.Body {
		for v := range in.Uses() {
			last[v] = position
		}
	}
	for _, v := range r.Results {
		last[v] = len(r.Body)
	}
	return last
}

// sizing follows sizes back through small integers. A plan is made for the very values of those among its inputs.
func sizing(r *ir.Region) map[*ir.Value]bool {
	marked := map[*ir.Value]bool{}
	mark := func(values []*ir.Value) {
		for _, v := range values {
			if (v.DType.IsInteger() || v.DType == tensor.Bool) && v.IsStatic() && v.Len() <= 2*ir.MaxRank {
				marked[v] = true
			}
		}
	}
	for _, in := range slices.Backward(r.Body) {
		mark(in.Sizes)
		followed := in.Op.Has(ir.Pointwise|ir.ViewCopy) || in.Op == ir.OpConcat
		if followed && marked[in.Results[0]] {
			mark(in.Args)
		}
	}
	return marked
}
