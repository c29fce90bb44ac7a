// Gen writes the assembly of package micro into the current folder.
package main

import (
	"log"

	"github.com/amber/amber/kernels/internal/vasm"
)

func main() {
	if err := files().Write("."); err != nil {
		log.Fatal(err)
	}
}

func files() vasm.Files {
	pkg := vasm.NewPackage("micro", "micro")
	for _, target := range vasm.Targets {
		for _, lane := range []vasm.Type{vasm.F32, vasm.F64, vasm.I32} {
			multiply(newRoutine(pkg, target, "multiply"+lane.String(), lane, block))
			channelwise(newRoutine(pkg, target, "channelwise"+lane.String(), lane, block))
			if lane.IsFloat() {
				inner(newRoutine(pkg, target, "inner"+lane.String(), lane, block))
			}
		}
		for _, name := range pairProducts[target] {
			r := newRoutine(pkg, target, "multiply"+name, vasm.I32, block)
			r.product = name
			multiply(r)
		}
		for side, name := range []string{2: "2", 4: "4"} {
			if name != "" {
				spread(newRoutine(pkg, target, "spread"+name, vasm.F32, patch), side)
				gather(newRoutine(pkg, target, "gather"+name, vasm.F32, patch), side)
			}
		}
	}
	return pkg.Files()
}
