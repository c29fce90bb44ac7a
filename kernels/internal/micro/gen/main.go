// Gen writes the assembly of package micro into the current folder.
package main

import (
	"fmt"
	"log"
	"reflect"
	"strings"

	"github.com/amber/amber/kernels/internal/vasm"
)

func main() {
	if err := files().Write("."); err != nil {
		log.Fatal(err)
	}
}

// A family describes a micro.Set. Types are named as package micro's constants are.
type family struct {
	name, operand, sum string
	lane               vasm.Type
	product            product
	// vectors and channels give the ways that Vector and Channelwise load an operand.
	vectors, channels []storage
}

func families(target vasm.Target) []family {
	floats := []storage{plain(vasm.F32), bfloat16, widened(vasm.F32, vasm.F16, 2)}
	doubles, bytes := []storage{plain(vasm.F64)}, []storage{widened(vasm.I32, vasm.I8, 1)}
	all := []family{
		{"F32", "f32", "f32", vasm.F32, wholeLanes, floats, floats},
		{"F64", "f64", "f64", vasm.F64, wholeLanes, doubles, doubles},
		{"I32", "i32", "i32", vasm.I32, wholeLanes, nil, []storage{plain(vasm.I32)}},
	}
	if target != vasm.NEON {
		all = append(all, family{"Pairs", "i16", "i32", vasm.I32, pairs, []storage{widened(vasm.I16, vasm.I8, 2)}, bytes})
	}
	if target != vasm.AVX2 {
		all = append(all, family{"Quads", "i8", "i32", vasm.I32, quads, []storage{{name: "i8", laneBytes: 4}}, bytes})
	}
	return all
}

func files() vasm.Files {
	pkg := vasm.NewPackage("micro", "micro")
	for _, target := range vasm.Targets {
		for _, f := range families(target) {
			pkg.Declare(target, f.generate(pkg, target))
		}
	}
	return pkg.Files()
}

// generate adds a family's routines, and returns the declaration of their Set.
func (f family) generate(pkg *vasm.Package, target vasm.Target) string {
	add := func(name string, layout reflect.Type, describe func(*routine)) string {
		r := newRoutine(pkg, target, name+f.name, f.lane, layout)
		r.product = f.product
		describe(r)
		return r.Name
	}
	byType := func(name string, storages []storage, describe func(*routine, storage)) string {
		var entries []string
		for _, s := range storages {
			entries = append(entries, s.name+": "+add(name+strings.ToUpper(s.name)+"To", block, func(r *routine) { describe(r, s) }))
		}
		return "byType{" + strings.Join(entries, ", ") + "}"
	}
	var across []storage
	if f.lane.IsFloat() {
		across = f.channels
	}
	lanes := target.Lanes(f.lane)
	fields := []string{
		fmt.Sprintf("%s, %s, %d, %d", f.operand, f.sum, lanes, lanes*tileVectors(target)),
		add("multiply", block, multiply), byType("vector", f.vectors, vector), byType("transposed", across, transposed),
		byType("channelwise", f.channels, channelwise), "nil", "nil",
	}
	if f.operand == "i32" {
		fields[6] = add("rescale", rescaling, rescale)
	}
	if f.lane == vasm.F32 {
		var entries []string
		for _, side := range []int{2, 4} {
			entries = append(entries, fmt.Sprintf("%d: {%s, %s}", side,
				add(fmt.Sprint("spread", side), patch, func(r *routine) { spread(r, side) }),
				add(fmt.Sprint("gather", side), patch, func(r *routine) { gather(r, side) })))
		}
		fields[5] = "map[int]transforms{" + strings.Join(entries, ", ") + "}"
	}
	return fmt.Sprintf("var set%s%s = Set{\n\t%s,\n}\n", f.name, target, strings.Join(fields, ",\n\t"))
}
