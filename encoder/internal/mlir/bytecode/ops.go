package bytecode

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
)

// The parts that an op may have, as bits of its mask.
const (
	hasAttrs = 1 << iota
	hasResults
	hasOperands
	hasSuccessors
	hasRegions
	hasUseLists
	hasProperties
)

// scope numbers the values of an isolated op. Each region reserves a range of
// numbers on entry and gives it back on exit.
type scope struct {
	values   map[uint64]*mlir.Value
	next     uint64 // the number of the current region's next value
	reserved uint64 // the end of its range
	depth    int
}

func readModule(r *Reader) *mlir.Op {
	start := r.position()
	top := r.block(&scope{})
	r.finish()
	if len(top.Ops) == 1 && top.Ops[0].Name == "builtin.module" {
		return top.Ops[0]
	}
	return &mlir.Op{Name: "builtin.module", Regions: []*mlir.Region{{Blocks: []*mlir.Block{top}}}, Pos: start}
}

func (r *Reader) region(outer *scope) *mlir.Region {
	blocks := r.Uint()
	if blocks == 0 {
		return &mlir.Region{}
	}
	if outer.depth >= mlir.MaxDepth {
		r.Failf("regions nest more than %d deep", mlir.MaxDepth)
	}
	s := &scope{outer.values, outer.reserved, outer.reserved + uint64(r.count(r.Uint())), outer.depth + 1}
	region := &mlir.Region{Blocks: repeat(r, blocks, func(r *Reader) *mlir.Block { return r.block(s) })}
	for n := outer.reserved; n < s.next; n++ {
		delete(s.values, n)
	}
	return region
}

func (r *Reader) block(s *scope) *mlir.Block {
	ops, hasArgs := r.flagged()
	b := &mlir.Block{}
	if hasArgs {
		b.Args = List(r, func(r *Reader) *mlir.Value { return r.define(s, r.argument()) })
		if r.file.version >= versionUseLists && r.Byte() != 0 {
			r.skipUseLists(len(b.Args))
		}
	}
	b.Ops = repeat(r, ops, func(r *Reader) *mlir.Op { return r.op(s) })
	return b
}

func (r *Reader) argument() *mlir.Value {
	i, located := r.Uint(), true
	if r.file.version >= versionOptionalArgLocs {
		i, located = i>>1, i&1 != 0
	}
	v := &mlir.Value{Type: r.typeAt(i)}
	if located {
		v.Loc = r.location()
	}
	return v
}

func (r *Reader) define(s *scope, v *mlir.Value) *mlir.Value {
	if s.next == s.reserved {
		r.Failf("a region defines more values than it declares")
	}
	s.values[s.next] = v
	s.next++
	return v
}

func (r *Reader) op(s *scope) *mlir.Op {
	op := &mlir.Op{Pos: r.position()}
	name := pick(r, "op name", r.file.opNames, r.Uint())
	if name.dialect.Closed && name.layouts == nil {
		r.Failf("unknown op %q", name.name)
	}
	op.Name = name.name
	mask := r.Byte()
	op.Loc = r.location()
	if mask&hasAttrs != 0 {
		op.Attrs = slices.Clone(As[mlir.Dict](r, "a dictionary", r.Attr()))
	}
	if mask&hasProperties != 0 {
		op.Attrs = append(r.properties(name), op.Attrs...)
	}
	if mask&hasResults != 0 {
		op.Results = List(r, func(r *Reader) *mlir.Value { return &mlir.Value{Type: r.Type()} })
	}
	if mask&hasOperands != 0 {
		op.Operands = List(r, func(r *Reader) *mlir.Value { return r.operand(s) })
	}
	if mask&hasSuccessors != 0 {
		r.Failf("expected structured control flow, found %q, which branches to other blocks", op.Name)
	}
	if mask&hasUseLists != 0 {
		r.skipUseLists(len(op.Results))
	}
	r.spend()
	if mask&hasRegions != 0 {
		op.Regions = r.regions(s)
	}
	for _, v := range op.Results {
		r.define(s, v)
	}
	return op
}

// spend charges the file for the attributes and types that r has referred to.
func (r *Reader) spend() {
	r.file.budget -= r.extent.size
	r.extent = extent{}
}

func (r *Reader) operand(s *scope) *mlir.Value {
	n := r.Uint()
	v := s.values[n]
	if v == nil {
		r.Failf("value %d is used before it is defined", n)
	}
	return v
}

func (r *Reader) regions(s *scope) []*mlir.Region {
	n, isolated := r.flagged()
	body := r
	if isolated {
		s = &scope{values: map[uint64]*mlir.Value{}, depth: s.depth}
		if r.file.version >= versionLazyRegions {
			body = r.nestedSection(sectionOps)
		}
	} else if s.values == nil {
		s.values = map[uint64]*mlir.Value{}
	}
	regions := repeat(body, n, func(r *Reader) *mlir.Region { return r.region(s) })
	if body != r {
		body.spend()
		body.finish()
	}
	return regions
}

// properties reads a reference to an op's own attributes.
func (r *Reader) properties(op *opName) (attrs mlir.Dict) {
	p := pick(r, "properties", r.file.properties, r.Uint())
	defer p.spend()
	if !op.registered {
		return slices.Clone(As[mlir.Dict](&p, "a dictionary", p.Attr()))
	}
	if op.dialect.Ops == nil {
		r.Failf("the attributes of %q cannot be read from bytecode; save the program as text", op.name)
	}
	if op.layouts == nil {
		return nil
	}
	p.what = "properties of " + op.name
	count := 0
	for ahead := p; ahead.left() > 0; ahead.Uint() {
		count++
	}
	layout := slices.IndexFunc(op.layouts, func(names []string) bool {
		if slices.Contains(names, "...") {
			return r.file.version >= versionSegmentSizes && count >= len(names)
		}
		return len(names) == count
	})
	if layout < 0 {
		p.Failf("expected %d properties of %s, found %d", len(op.layouts[0]), op.name, count)
	}
	for _, property := range op.layouts[layout] {
		if property == "..." {
			break
		}
		name, optional := strings.CutSuffix(property, "?")
		read := (*Reader).Attr
		if optional {
			read = (*Reader).OptionalAttr
		}
		if value := read(&p); value != nil {
			attrs = append(attrs, mlir.NamedAttr{Name: name, Value: value})
		}
	}
	return attrs
}

// skipUseLists passes over the order of the uses of some values, which has no meaning.
func (r *Reader) skipUseLists(values int) {
	lists := 1
	if values > 1 {
		lists = r.count(r.Uint())
	}
	for range lists {
		if values > 1 {
			r.Uint()
		}
		uses, _ := r.flagged()
		for range r.count(uses) {
			r.Uint()
		}
	}
}
