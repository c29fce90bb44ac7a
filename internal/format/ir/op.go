package ir

import (
	"fmt"
	"reflect"
	"strings"
)

// Op is an opcode: an index into the op table.
type Op uint16

// Effect says what the planner may do with an instruction. The zero value is the safe one.
type Effect uint8

// The effects, from the most constrained to the least.
const (
	// Ordered instructions run exactly once each, in program order.
	Ordered Effect = iota
	// MayTrap instructions never run on a path the program would not take, but are removed if unused.
	MayTrap
	// Pure instructions may be folded, merged and hoisted.
	Pure
)

func (e Effect) String() string { return [...]string{"ordered", "may trap", "pure"}[e] }

// Tags are the properties that the planner reads from the table.
type Tags uint16

// The tags, named as in ATen.
const (
	// Pointwise ops compute each element from the same element of each operand, and so fuse.
	Pointwise Tags = 1 << iota
	// ViewCopy ops only renumber their operand's elements, and so may alias it.
	ViewCopy
	// InplaceView ops return their first operand with some elements changed, and so may overwrite it.
	InplaceView
	// DynamicOutputShape ops take sizes from values.
	DynamicOutputShape
	// DataDependentOutput ops choose their results' shapes as they run.
	DataDependentOutput
	// NondeterministicSeeded ops follow the seed, and are never folded or merged.
	NondeterministicSeeded
	// NondeterministicBitwise ops may differ in their last bits between architectures.
	NondeterministicBitwise
	// Core ops have no decomposition.
	Core
	// Generated ops are derived from another op.
	Generated
)

var tagNames = [...]string{
	"pointwise", "view_copy", "inplace_view", "dynamic_output_shape", "data_dependent_output",
	"nondeterministic_seeded", "nondeterministic_bitwise", "core", "generated",
}

// Names lists the tags that are set.
func (t Tags) Names() []string {
	var names []string
	for bit, name := range tagNames {
		if t&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// OpInfo is a row of the op table.
type OpInfo struct {
	Name string
	// Operands and Regions are names separated by spaces; "name..." stands for any number.
	Operands, Regions string
	// Attrs is a nil pointer of the attribute struct's type, or nil.
	Attrs  any
	Effect Effect
	Tags   Tags
	// Since is the first format version with the op, if that is not the first of all.
	// Until is the last, for an op that has been retired in favour of a successor.
	Since, Until Version
	// Doc gives the op's meaning, constraints and error bound, for SPEC.md.
	Doc  string
	rule rule
}

// Info returns the op's row, or nil if there is no such op.
func (op Op) Info() *OpInfo {
	if int(op) >= len(table) || table[op].Name == "" {
		return nil
	}
	return &table[op]
}

// Has reports whether the op has any of the tags.
func (op Op) Has(tags Tags) bool { return table[op].Tags&tags != 0 }

func (op Op) String() string {
	if info := op.Info(); info != nil {
		return info.Name
	}
	return fmt.Sprintf("op(%d)", uint16(op))
}

// NewAttrs returns a pointer to a zero attribute struct for the op, or nil if it has none.
func (op Op) NewAttrs() any {
	if table[op].Attrs == nil {
		return nil
	}
	return reflect.New(reflect.TypeOf(table[op].Attrs).Elem()).Interface()
}

// Ops lists in order every op that a file can hold.
func Ops() []Op {
	var ops []Op
	for op := range Op(len(table)) {
		if op.Info() != nil && !op.IsPrivate() {
			ops = append(ops, op)
		}
	}
	return ops
}

// Arity returns the least count that a list of operand or region names allows, and whether it allows more.
func Arity(names string) (least int, variadic bool) {
	if names == "" {
		return 0, false
	}
	lists := strings.Count(names, "...")
	return strings.Count(names, " ") + 1 - lists, lists > 0
}

// Effects finds the effects of instructions, looking into regions and callees.
type Effects map[*Func]Effect

// Of returns the most constrained effect of in and of all that it runs.
func (e Effects) Of(in *Instr) Effect {
	effect := in.Op.Info().Effect
	if call, ok := in.Attrs.(*CustomCall); ok && call.Pure {
		effect = MayTrap
	}
	if callee := in.Callee(); callee != nil {
		if _, seen := e[callee]; !seen {
			e[callee] = Ordered // what a recursive call finds
			e[callee] = e.OfRegion(callee.Body)
		}
		effect = min(effect, e[callee])
	}
	for _, r := range in.Regions {
		effect = min(effect, e.OfRegion(r))
	}
	return effect
}

// OfRegion returns the most constrained effect in r.
func (e Effects) OfRegion(r *Region) Effect {
	effect := Pure
	for _, in := range r.Body {
		effect = min(effect, e.Of(in))
	}
	return effect
}

// Callee returns the function that a call or composite runs, or nil.
func (in *Instr) Callee() *Func {
	switch a := in.Attrs.(type) {
	case *Call:
		return a.Callee
	case *Composite:
		return a.Callee
	}
	return nil
}
