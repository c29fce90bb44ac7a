// Gen writes the assembly of package quant into the current folder.
package main

import (
	"fmt"
	"log"
	"reflect"
	"strings"

	"github.com/amber/amber/kernels/internal/quant"
	"github.com/amber/amber/kernels/internal/vasm"
)

func main() {
	if err := files().Write("."); err != nil {
		log.Fatal(err)
	}
}

// A method is a way to add the products of four bytes to a lane.
type method string

const (
	pairs method = "Pairs" // through sums of two, which every target has
	quads method = "Quads" // in one instruction, of VNNI or of NEON's dot product
)

func methods(target vasm.Target) []method {
	if target == vasm.AVX2 {
		return []method{pairs}
	}
	return []method{pairs, quads}
}

func files() vasm.Files {
	pkg := vasm.NewPackage("quant", "quant")
	for _, target := range vasm.Targets {
		g := generator{pkg, target, map[string]string{}}
		for _, m := range methods(target) {
			source := fmt.Sprintf("var set%s%s = set{\n%s,\n%s,\n}\n", m, target, g.routines(m, 4), g.routines(m, 8))
			pkg.Declare(target, source)
		}
	}
	return pkg.Files()
}

type generator struct {
	pkg    *vasm.Package
	target vasm.Target
	names  map[string]string // of the functions so far
}

// once describes a function unless that has been done, and returns its name for the target.
func (g generator) once(name, params string, describe func(*vasm.Func)) string {
	if g.names[name] == "" {
		f := g.pkg.Func(g.target, name, params)
		describe(f)
		g.names[name] = f.Name
	}
	return g.names[name]
}

// routines adds the functions for one width of level, and returns the Go value that lists them.
func (g generator) routines(m method, bits int) string {
	add := func(name string, describe func(*routine)) string {
		return g.once(fmt.Sprintf("%sInt%d", name, bits), "panel *Panel", func(f *vasm.Func) {
			describe(&routine{Func: f, panel: f.Arg("panel"), bits: bits, method: m})
		})
	}
	sample := &routine{Func: &vasm.Func{Target: g.target}, bits: bits, method: m}
	levelBytes := sample.levelBytes()
	rounder := g.once(fmt.Sprint("roundInt", 8*levelBytes), "records, x unsafe.Pointer, groups, bias int",
		func(f *vasm.Func) { round(f, levelBytes) })
	var tiles []string
	for _, height := range quant.Heights {
		tiles = append(tiles, add(fmt.Sprint("multiply", height, "By", m), func(r *routine) { multiply(r, height) }))
	}
	return fmt.Sprintf("{\n%s, %s,\n%s, %d, %d,\n[...]routine{%s},\n}",
		add("expand", expand), add("vector", vector), rounder, sample.bias(), levelBytes, strings.Join(tiles, ", "))
}

// A routine is a function that takes a quant.Panel.
type routine struct {
	*vasm.Func
	panel  vasm.Reg
	bits   int
	method method
}

// field returns the address of a field of the panel, such as "Scales.Step".
func (r *routine) field(path string) vasm.Mem {
	t, words := reflect.TypeFor[quant.Panel](), 0
	for name := range strings.SplitSeq(path, ".") {
		field, ok := t.FieldByName(name)
		if !ok {
			panic("no field " + path)
		}
		t = field.Type
		words += int(field.Offset / reflect.TypeFor[int]().Size())
	}
	return r.panel.At(8 * words) // on a 64-bit machine, whichever runs the generator
}

func (r *routine) get(path string) vasm.Reg { return r.LoadInt(r.field(path)) }

func (r *routine) lanes() int { return r.Lanes(vasm.F32) }

// parameter calls use with each vector of a group's parameters, from the first given one on.
func (r *routine) parameter(name string, data vasm.Reg, first, count int, use func(j int, v vasm.Vec)) {
	r.IfElse(r.get(name+".Step"), vasm.EQ, quant.NarrowStep, func() {
		for j := range count {
			use(j, r.ShiftLeft(vasm.U32, r.LoadConverted(vasm.U32, vasm.U16, data.At((first+j)*r.Bytes()/2)), 16))
		}
	}, func() {
		for j := range count {
			use(j, r.Load(data.At((first+j)*r.Bytes())))
		}
	})
}

// prefetchDistance is far enough to cover the latency of memory at a core's full bandwidth.
const prefetchDistance = 2048

const cacheLine = 64

// loadLevels loads a vector of levels, and asks for those ahead. NEON's cores do that well by themselves.
func (r *routine) loadLevels(levels vasm.Reg, offset int, prefetch bool) vasm.Vec {
	if prefetch && offset%cacheLine == 0 && r.Target != vasm.NEON {
		r.Prefetch(levels.At(offset + prefetchDistance))
	}
	return r.Load(levels.At(offset))
}

// withMemory applies an operation to floats, the second of which x86 reads without an instruction of its own.
func (r *routine) withMemory(mnemonic string, op func(vasm.Type, vasm.Vec, vasm.Vec) vasm.Vec, a vasm.Vec, b vasm.Mem) vasm.Vec {
	if r.Target == vasm.NEON {
		return op(vasm.F32, a, r.Load(b))
	}
	result := r.NewVec()
	r.Raw(mnemonic+" %v, %v, %v", b, a, result)
	return result
}

// mulAddFrom returns a*b+c in the same way. It may overwrite a.
func (r *routine) mulAddFrom(a, b vasm.Vec, c vasm.Mem) vasm.Vec {
	if r.Target == vasm.NEON {
		return r.MulAdd(vasm.F32, a, b, r.Load(c))
	}
	r.Raw("VFMADD213PS %v, %v, %v", c, b, a)
	return a
}
