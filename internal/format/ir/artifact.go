package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

// Sealed is a verified module that code outside Amber cannot look into. It underlies format.Module.
type Sealed struct{ module *Module }

// Seal wraps a module that has passed Verify.
func Seal(m *Module) *Sealed { return &Sealed{m} }

// Module returns the module within.
func (s *Sealed) Module() *Module { return s.module }

// Sample is a recorded call of a public function, with which a runner can test itself.
type Sample struct {
	Func            string
	Seed            uint64
	Inputs, Results []*tensor.Tensor
}

// Attachment is a file that travels with a program, such as a tokenizer. A module's have distinct names.
type Attachment struct {
	Name string
	Data *Blob
}

// ForeignSection is a section of an artifact that this release does not know, kept so that a rewrite can copy it.
type ForeignSection struct {
	ID           [4]byte
	Flags, Codec uint16
	RawLen       uint64
	Stored       []byte
}

// Live returns the functions that an artifact holds, in its order: the public
// ones, and then those that they reach, in order of first call.
func (m *Module) Live() []*Func {
	live := slices.DeleteFunc(slices.Clone(m.Funcs), func(f *Func) bool { return !f.Public })
	seen := map[*Func]bool{}
	for i := 0; i < len(live); i++ {
		for in := range live[i].Body.All() {
			if callee := in.Callee(); callee != nil && !callee.Public && !seen[callee] {
				seen[callee] = true
				live = append(live, callee)
			}
		}
	}
	return live
}

// SourceOp describes an op of a source dialect that an importer takes.
type SourceOp struct {
	// Lowering says what the op becomes.
	Name, Lowering string
	Tags           Tags
}
