package aten

import (
	"math"
	"strings"

	"github.com/amber/amber/encoder/internal/aten/expr"
	"github.com/amber/amber/encoder/internal/aten/pt2"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
)

// describeResults gives the results of main their names, and their dynamic sizes theirs.
func (im *importer) describeResults(main *ir.Func) {
	module := &im.archive.Program.Module
	names, taken := im.archive.Program.ResultNames(), map[string]bool{}
	place := 0 // among the user's outputs, None included
	for i, spec := range module.Signature.Outputs {
		if role, _ := spec.Role(); role != "user_output" && role != "loss_output" {
			continue
		}
		name := strings.ToValidUTF8(ir.At(names, place), "")
		place++
		output := module.Graph.Outputs[i]
		if output.Kind == pt2.None {
			continue
		}
		if taken[name] {
			name = ""
		}
		taken[name] = true
		main.ResultDims = append(main.ResultDims, im.dims(output, main.Results[len(main.ResultNames)]))
		main.ResultNames = append(main.ResultNames, name)
	}
	if strings.Join(main.ResultNames, "") == "" {
		main.ResultNames = nil
	}
}

// dims describes the dynamic sizes of an input or an output. Export saves the symbol
// that it made for a Dim, such as s77, and not the name that the Dim had.
func (im *importer) dims(arg pt2.Argument, typ ir.Type) []ir.Dim {
	meta := im.archive.Program.Module.Graph.Tensors[arg.Text]
	if arg.Kind != pt2.Tensor || meta == nil || len(meta.Sizes) != typ.Rank() || typ.IsStatic() {
		return nil
	}
	dims := make([]ir.Dim, typ.Rank())
	for axis, size := range meta.Sizes {
		if size.Expr == nil || typ.Shape[axis] != ir.Dynamic {
			continue
		}
		if e, err := expr.Parse(size.Expr.Text); err == nil {
			dims[axis] = im.bounded(e)
		}
	}
	return dims
}

// bounded returns a size with the bounds that the program enforces.
func (im *importer) bounded(size *expr.Expr) ir.Dim {
	const maxName = 100
	dim := ir.Dim{Name: size.Infix()}
	r := im.archive.Program.Ranges[dim.Name]
	if r.Min != nil && *r.Min > assumedMinimum && *r.Min <= math.MaxInt32 {
		dim.Min = int(*r.Min)
	}
	if r.Max != nil && *r.Max >= pt2.Integer(dim.Min) && *r.Max <= math.MaxInt32 {
		dim.Max = int(*r.Max)
	}
	if len(dim.Name) > maxName || frame.Printable(dim.Name) != dim.Name {
		dim.Name = ""
	}
	return dim
}
