// Gen writes the generated files of package simd into the current directory.
//
// A pointwise loop is described by the graph of steps that computes one element
// (node.go). From that graph come its assembly for each target (assembly.go) and
// its portable twin (twin.go). The loops are listed in pointwise.go.
// The same graphs give the handlers of package threaded (handler.go, forms.go, pairs.go).
package main

import (
	"fmt"
	"go/format"
	"maps"
	"os"
	"strings"

	"github.com/amber/amber/kernels/internal/vasm"
)

func main() {
	files, err := generate()
	if err == nil {
		err = files.Write(".")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

const imports = `
import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)
`

func generate() (vasm.Files, error) {
	c, p := pointwise(), vasm.NewPackage("simd", "loops")
	for _, target := range vasm.Targets {
		p.Declare(target, assemble(p, target, c))
	}

	var b strings.Builder
	b.WriteString(vasm.Header + "package simd\n" + imports)
	c.writeIndex(&b)
	b.WriteString("\nvar portableLoops = []Loop{\n")
	for _, l := range c.loops {
		b.WriteString(l.name + ",\n")
	}
	b.WriteString("}\n")
	c.writeTwins(&b)

	files := p.Files()
	maps.Copy(files, threadedFiles(c))
	var err error
	files["loops_portable.go"], err = format.Source([]byte(b.String()))
	return files, err
}

// assemble writes the functions of one target, and returns the Go table of them.
func assemble(p *vasm.Package, target vasm.Target, c *catalog) string {
	var b strings.Builder
	list := func(name string) { fmt.Fprintf(&b, "\t\t%s%v,\n", name, target) }
	var loops []*vasm.Func
	for _, l := range c.loops {
		loops = append(loops, l.assemble(p, target))
	}
	fmt.Fprintf(&b, "var table%v = table{\n\tbytes: %d,\n", target, target.Bytes())
	fmt.Fprintf(&b, "\tloops: %s,\n\treductions: []Reduction{\n", p.Family("loops", "Loop", loops))
	for _, r := range reductions() {
		r.assemble(p, target)
		list(r.name)
	}
	b.WriteString("\t},\n\tscatters: []Scatter{\n")
	for _, r := range scatters() {
		list(r.assembleScatter(p, target))
	}
	b.WriteString("\t},\n\ttransposes: []Transpose{\n")
	for _, t := range transposed {
		assembleTranspose(p, target, t)
		list(transposeName(t))
	}
	b.WriteString("\t},\n\tbutterflies: []Butterflies{\n")
	for _, radix := range radices {
		list(fmt.Sprint(radix, ": ", assembleButterflies(p, target, radix)))
	}
	assembleRotate(p, target)
	assemblePrefetch(p, target)
	assembleShuffle(p, target, "shuffleBytes", vasm.I8, 16)
	fmt.Fprintf(&b, "\t},\n\trotate:       rotate%v,\n\tprefetch:     prefetch%[1]v,\n\tshuffleBytes: shuffleBytes%[1]v,\n", target)
	if target != vasm.NEON {
		assembleShuffle(p, target, "shuffleWords", vasm.I32, target.Bytes())
		fmt.Fprintf(&b, "\tshuffleWords: shuffleWords%v,\n", target)
	}
	return b.String() + "}\n"
}
