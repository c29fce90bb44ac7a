package ir

import (
	"fmt"
	"slices"
)

// Expansion rebuilds an instruction from the ops of the version before its own,
// with the same results and traps. It returns false if it cannot.
type Expansion func(b *Builder, in *Instr) (results []*Value, ok bool)

// Expansions holds those ops that have one. Unlike a downgrade, an expansion
// loses something, such as speed, so it is used only when a target demands it.
var Expansions = map[Op]Expansion{}

// Retarget returns m, or a copy of it, that the target version can express. If there is none, the error is a *Need.
func Retarget(m *Module, target Version) (_ *Module, err error) {
	defer Catch(&err)
	if !slices.Contains(Versions, target) {
		return nil, fmt.Errorf("expected a target among %v, found %s", Versions, target)
	}
	for _, v := range slices.Backward(Versions) {
		if v >= target && Exceeds(m, v) != nil {
			m = expand(m, v)
		}
	}
	if need := Exceeds(m, target); need != nil {
		return nil, need
	}
	return m, nil
}

// expand copies a module, expanding the instructions that a version lacks.
func expand(m *Module, v Version) *Module {
	return Rewrite(m, func(b *Builder, _, in *Instr) ([]*Value, bool) {
		if expansion := Expansions[in.Op]; expansion != nil && in.exceeds(v) != nil {
			return expansion(b, in)
		}
		return nil, false
	})
}
