package mlir

import (
	"github.com/amber/amber/encoder/internal/importer"
)

// RefuseUnknown abandons an import if the functions of a module hold ops that are
// not known. The error stands at the first of them, and lists them all.
func RefuseUnknown(f *importer.Frame, module *Op, known func(*Op) bool) {
	var list importer.Unsupported
	user := "the module"
	for op := range module.Nested() {
		if name, ok := op.Attrs.Get("sym_name").(String); ok && op.Name == "func.func" {
			user = "@" + importer.Printable(string(name))
		} else if !known(op) {
			if list.Len() == 0 {
				f.AtInput(op.Pos, op.Origin())
			}
			list.Add(importer.Printable(op.Name), user, "")
		}
	}
	f.Refuse(&list)
}
