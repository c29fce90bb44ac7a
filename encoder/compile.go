// Package encoder compiles tensor programs to modules, and writes modules as artifacts.
//
// Between the two, an edit makes a new module of an old one, which stays as it was: [Bind], [Quantize], [Merge],
// [Rename], [SetMeta], [Attach], [Detach] and [AddSample]. The old one may come from package decoder.
//
// Sources are untrusted: a bad one gets an error that names its place. No function here panics.
package encoder

import (
	"fmt"
	"io/fs"
	"runtime/debug"

	"github.com/amber/amber/encoder/internal/aten"
	"github.com/amber/amber/encoder/internal/edit"
	"github.com/amber/amber/encoder/internal/jaxexport"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/vhlo"
	"github.com/amber/amber/encoder/internal/onnx"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/encoder/internal/tosa"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
)

// Compile imports a source, whose kind is told by its content; name serves only
// in messages and locations, which keep no absolute path. The module may share the source's memory.
// Each warning names something in the source that will trap if it is reached,
// or that Amber treats otherwise than its producer does.
func Compile(name string, source []byte) (module *format.Module, warnings []string, err error) {
	return CompileFS(nil, name, source)
}

// CompileFS is Compile for a source that refers to files beside it, as an ONNX model may for its
// weights. They are read from folder when they are needed, which may be as late as [Write].
func CompileFS(folder fs.FS, name string, source []byte) (module *format.Module, warnings []string, err error) {
	return Fixed{}.CompileFS(folder, name, source)
}

// CompileFS is the function of that name, with what f fixes.
func (f Fixed) CompileFS(folder fs.FS, name string, source []byte) (module *format.Module, warnings []string, err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	parts, warnings, err := f.importParts(folder, name, source)
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts {
		if err := ir.Verify(part.Module); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		ir.Upgrade(part.Module)
		edit.HideFolders(part.Module)
		edit.SettleWeights(part.Module)
	}
	if len(parts) == 1 {
		return bridge.Seal(parts[0].Module), warnings, nil
	}
	merged, more := edit.Merge(parts)
	return bridge.Seal(merged), append(warnings, more...), nil
}

// importParts returns the programs of a source. Only a PyTorch archive may hold several.
func (f Fixed) importParts(folder fs.FS, name string, source []byte) ([]edit.Part, []string, error) {
	if filekind.Of(source) == filekind.PT2 {
		return aten.Import(name, source)
	}
	m, warnings, err := f.importSource(folder, name, source)
	return []edit.Part{{Module: m}}, warnings, err
}

// importSource picks the importer. Folder is nil if the source has none.
func (f Fixed) importSource(folder fs.FS, name string, source []byte) (*ir.Module, []string, error) {
	kind := filekind.Of(source)
	if kind != filekind.ONNX && !f.isZero() {
		return nil, nil, fmt.Errorf("%s: only the inputs of an ONNX model can be fixed, and this is %s", name, kind)
	}
	switch kind {
	case filekind.ONNX:
		return onnx.Import(name, source, onnx.Options{Folder: folder, Shapes: f.Shapes, Sizes: f.Sizes, Constants: f.Constants})
	case filekind.Text:
		return importMLIR(stablehlo.Parse(name, source, tosa.Syntax))
	case filekind.MLIRBytecode:
		return importMLIR(vhlo.Read(name, source))
	case filekind.JAXExport:
		return jaxexport.Import(name, source)
	case filekind.Assembly:
		listing, err := asm.Parse(name, source)
		return listing.Module, nil, err
	default:
		return nil, nil, fmt.Errorf("%s: expected a program to compile, found %s", name, kind)
	}
}

func importMLIR(tree *mlir.Op, err error) (*ir.Module, []string, error) {
	if err != nil {
		return nil, nil, err
	}
	if tosa.Owns(tree) {
		return tosa.Import(tree)
	}
	return stablehlo.Import(tree)
}
