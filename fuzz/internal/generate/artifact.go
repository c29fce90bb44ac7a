package generate

import (
	"fmt"
	"math/rand/v2"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
)

// Artifact returns a small program as a file, which may be compressed and may have each optional section.
func Artifact(r *rand.Rand) []byte {
	m := Program(r, Options{Small: true})
	if r.IntN(4) > 0 {
		m.Samples = nil
	}
	if r.IntN(4) == 0 {
		m.Attachments = []ir.Attachment{{Name: "labels.txt", Data: ir.NewBlob([]byte("cat\ndog\n"))}}
	}
	describe(r, m)
	artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{Compress: r.IntN(8) == 0, Strip: r.IntN(2) == 0})
	if err != nil {
		panic(err) // the program is valid, and its constants are in memory
	}
	return artifact
}

// describe adds what stripping removes: metadata, locations, and the names of weights and sizes.
func describe(r *rand.Rand, m *ir.Module) {
	main := m.Funcs[0]
	m.Producer = "amber-fuzz"
	m.Meta = map[string]string{"key": "value"}
	for _, p := range main.Body.Params {
		dims := make([]ir.Dim, p.Rank())
		for axis, size := range p.Shape {
			if size == ir.Dynamic {
				dims[axis] = ir.Dim{Name: fmt.Sprint("n", len(main.ParamDims), "_", axis), Max: r.IntN(2) * large}
			}
		}
		main.ParamDims = append(main.ParamDims, dims)
	}
	for line, in := range main.Body.Body {
		in.Loc = &ir.Loc{File: "model.py", Line: 1 + line/3, Op: "op"}
		if in.Op == ir.OpConstant && in.Results[0].Rank() > 0 && in.Results[0].IsStatic() {
			in.Weight = &ir.Weight{Names: []string{fmt.Sprint("w", line)}}
		}
	}
}
