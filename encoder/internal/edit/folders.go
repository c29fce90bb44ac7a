package edit

import (
	"regexp"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

// HideFolders cuts absolute paths down to the names of their files, in a module that an importer has just made.
// An artifact is shipped, and should not tell where or by whom it was built.
func HideFolders(m *ir.Module) {
	h := hider{texts: map[string]string{}, locs: map[*ir.Loc]*ir.Loc{}}
	m.Producer = h.text(m.Producer)
	for key, value := range m.Meta {
		m.Meta[key] = h.text(value)
	}
	for _, f := range m.Funcs {
		if !f.Public {
			f.Name = h.text(f.Name)
		}
		f.Loc = h.loc(f.Loc)
		for _, names := range [][]string{f.ParamNames, f.ResultNames} {
			for i, name := range names {
				names[i] = h.text(name)
			}
		}
		for in := range f.Body.All() {
			in.Loc = h.loc(in.Loc)
			h.message(in)
		}
	}
}

// hider remembers its answers, since most instructions repeat another's file and scope.
type hider struct {
	texts map[string]string
	locs  map[*ir.Loc]*ir.Loc
}

// outsidePath matches a path that leaves the working folder: from a root, a drive, a home or a parent, or a URL.
var outsidePath = regexp.MustCompile(`^([/\\~]|[A-Za-z]:[/\\]|\w+://)|(^|[/\\])\.\.[/\\]`)

func (h hider) loc(loc *ir.Loc) *ir.Loc {
	if loc == nil {
		return nil
	}
	if h.locs[loc] == nil {
		hidden := *loc
		hidden.Scope = h.text(loc.Scope)
		if strings.ContainsAny(loc.File, `/\`) && outsidePath.MatchString(loc.File) {
			hidden.File = loc.File[strings.LastIndexAny(loc.File, `/\`)+1:]
		}
		h.locs[loc] = &hidden
	}
	return h.locs[loc]
}

// pathInText matches an absolute path to a source file. Without the extension it could be a
// layer, which ONNX calls /encoder/layer.0/MatMul. Folders may have spaces, but do not start or end with one.
var pathInText = regexp.MustCompile(`(^|[\s"'(\[<=,@]|file://)(?:[A-Za-z]:)?[/\\]+` +
	`(?:[^\s"'/\\]+(?: [^\s"'/\\]+)*[/\\]+)*?` +
	`([^\s"'/\\]+\.(?:pyx?|ipynb|jl|exs?|cc|cpp|mlir|mlirbc|onnx|pt2|tflite))\b`)

func (h hider) text(text string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}
	if h.texts[text] == "" {
		h.texts[text] = pathInText.ReplaceAllString(text, "$1$2")
	}
	return h.texts[text]
}

// message hides the folders in what a trap would say.
func (h hider) message(in *ir.Instr) {
	switch a := in.Attrs.(type) {
	case *ir.Assert:
		in.Attrs = &ir.Assert{Message: h.text(a.Message)}
	case *ir.Require:
		in.Attrs = &ir.Require{Message: h.text(a.Message)}
	case *ir.Unreachable:
		in.Attrs = &ir.Unreachable{Message: h.text(a.Message), Results: a.Results}
	}
}
