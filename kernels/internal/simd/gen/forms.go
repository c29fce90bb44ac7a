package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels/internal/vasm"
)

// A form is a cell.Handler that knows how to write itself.
type form struct {
	cell.Handler
	// name ends with the operands that are forwarded, as in subF32_b.
	name string
	// isWide is set if it needs more than 16 bytes for four lanes.
	isWide bool
	write  func(h *threader)
}

// forms lists the forms that have handlers on a target.
type forms struct {
	target vasm.Target
	all    []*form
}

// add enters a form with no operand forwarded, and one for each of the sets of operands.
func (fs *forms) add(plain form, forwardable ...uint8) {
	fs.all = append(fs.all, &plain)
	for _, operands := range forwardable {
		f := plain
		f.Forwarded = operands
		f.name += "_"
		for i := range 4 {
			if operands>>i&1 == 1 {
				f.name += "abcd"[i:][:1]
			}
		}
		fs.all = append(fs.all, &f)
	}
}

func formsOf(c *catalog, target vasm.Target) []*form {
	fs := &forms{target: target}
	for i, l := range c.loops {
		if l.servesCells {
			fs.addLoop(l, i+1)
		}
	}
	for _, t := range []vasm.Type{vasm.U8, vasm.U16, vasm.U32, vasm.U64} {
		fs.addMoves(t)
	}
	fs.add(form{Handler: handlerOf(cell.Jump, 0, 0), name: "jump", write: (*threader).jump})
	fs.add(form{Handler: handlerOf(cell.JumpIf, 0, 0), name: "jumpIf", write: (*threader).jumpIf}, 1)
	return fs.all
}

func handlerOf(op cell.Op, size, variant int) cell.Handler {
	leaves := op != cell.Store && op != cell.StoreStrip && !op.IsJump()
	return cell.Handler{Form: cell.Form{Kind: cell.Kind{Op: op, Size: uint8(size), Variant: uint16(variant)}}, Leaves: leaves}
}

func (fs *forms) addLoop(l *loop, routine int) {
	f := form{Handler: handlerOf(cell.Apply, 0, routine), write: func(h *threader) { h.apply(l) }}
	f.name = strings.TrimRight(l.name, "VS")
	f.isWide = l.widest().Size() == 8
	f.Commutes = l.commutes
	// A narrow value is not laid out as in its cell if the loop shares it out among several vectors.
	isAsInCell := func(n *node) bool { return vectorsOfCell(fs.target, n.t) == vectorsOfCell(fs.target, l.widest()) }
	f.Leaves = isAsInCell(l.result)
	var forwardable []uint8
	for i, p := range l.params {
		isRare := i > 0 && (p.scalar || l.function != "")
		canSwap := i == 1 && l.commutes
		if isAsInCell(p) && !isRare && !canSwap {
			forwardable = append(forwardable, 1<<i)
		}
	}
	if l.commutes && strings.HasPrefix(l.name, "mul") && l.result.t.IsFloat() {
		forwardable = append(forwardable, 0b11) // a square
	}
	fs.add(f, forwardable...)
}

// addMoves enters the forms that depend only on the size of an element.
func (fs *forms) addMoves(t vasm.Type) {
	add := func(op cell.Op, name string, terms int, write func(h *threader), forwardable ...uint8) {
		f := form{Handler: handlerOf(op, t.Size(), terms), name: fmt.Sprint(name, t.Bits()), isWide: t.Size() == 8, write: write}
		if terms > 0 {
			f.name += fmt.Sprint("By", terms)
		}
		fs.add(f, forwardable...)
	}
	add(cell.Move, "move", 0, func(h *threader) { h.move(t) }, 1)
	add(cell.Spread, "spread", 0, func(h *threader) { h.spread(t, h.arg(0)) })
	add(cell.Pack, "pack", 0, func(h *threader) { h.pack(t) })
	for terms := range cell.MaxTerms + 1 {
		var lastIndex []uint8
		if terms > 0 {
			lastIndex = []uint8{1 << (terms - 1)}
		}
		add(cell.Load, "load", terms, func(h *threader) { h.load(t, terms) }, lastIndex...)
		add(cell.LoadStrip, "loadStrip", terms, func(h *threader) { h.loadStrip(t, terms) }, lastIndex...)
		add(cell.Store, "store", terms, func(h *threader) { h.store(t, terms) }, 1<<cell.Last)
		add(cell.StoreStrip, "storeStrip", terms, func(h *threader) { h.storeStrip(t, terms) }, 1<<cell.Last)
	}
	if t.Size() >= 4 {
		add(cell.Count, "count", 0, func(h *threader) { h.count(t) })
	}
}

// threadedFiles returns the generated files of package threaded. AVX-512 has nothing to add to AVX2 for four lanes.
func threadedFiles(c *catalog) vasm.Files {
	p := vasm.NewPackage("threaded", "handlers")
	for _, target := range []vasm.Target{vasm.AVX2, vasm.NEON} {
		thread(p, target, formsOf(c, target))
	}
	files := vasm.Files{}
	for name, content := range p.Files() {
		files["threaded/"+name] = content
	}
	return files
}

func thread(p *vasm.Package, target vasm.Target, all []*form) {
	newThreader(p.Func(target, "enter", "code, start, cells, last unsafe.Pointer")).enter()
	exit := newThreader(p.Handler(target, "exit", false))
	exit.exit()
	handlers := []*vasm.Func{exit.Func}
	handle := func(name string, forms ...*form) *vasm.Func {
		h := newThreader(p.Handler(target, name, !slices.ContainsFunc(forms, func(f *form) bool { return f.isWide })))
		h.run(forms...)
		return h.Func
	}

	common := slices.DeleteFunc(slices.Clone(all), func(f *form) bool { return !isCommon(f) })
	var table strings.Builder
	for _, f := range slices.Concat(common, slices.DeleteFunc(all, isCommon)) {
		handlers = append(handlers, handle(f.name, f))
		fmt.Fprintf(&table, "{Form: form{Kind: kind{Op: %d, Size: %d, Variant: %d}, Forwarded: %d}, Leaves: %t, Commutes: %t}, // %s\n",
			f.Op, f.Size, f.Variant, f.Forwarded, f.Leaves, f.Commutes, f.name)
	}
	for _, first := range common {
		for _, second := range common {
			var pair *vasm.Func
			if arePaired(first, second) {
				pair = handle(first.name+"_then_"+second.name, first, second)
			}
			handlers = append(handlers, pair)
		}
	}
	p.Addresses(target, fmt.Sprint("addresses", target), handlers)
	p.Declare(target, fmt.Sprintf("const common%v = %d\n\nvar singles%[1]v = singles{\n%[3]s}\n", target, len(common), table.String()))
}
