// Package ir is the in-memory form of an artifact, shared by the importers, the
// writer, the decoder and the planner. Callers see it only as format.Module.
//
// A Module is a list of functions and variables. A function's body is a Region:
// parameters, instructions in order, and results. Each Value is a tensor that is
// assigned once and visible to the rest of its region and to the regions nested
// there. Control flow is structured: while and case own their regions.
//
// The op table (ops.go) gives each op its attributes, effect, tags and shape
// rule. The Builder applies the rule to infer result types, Verify applies it to
// untrusted modules, and the planner applies it again once shapes are known.
package ir

import (
	"fmt"
	"iter"

	"github.com/amber/amber/tensor"
)

// Module is a whole program.
type Module struct {
	Funcs     []*Func
	Variables []*Variable
	// Producer, Dialect and Meta say where the program came from; they change no result.
	Producer, Dialect string
	Meta              map[string]string
	// Samples, Attachments and Foreign travel with the program, and change no result either.
	Samples     []Sample
	Attachments []Attachment
	Foreign     []ForeignSection
}

// Func is a function. Only public ones can be called from outside, and only they keep their names when stripped.
type Func struct {
	Name   string
	Public bool
	Body   *Region
	// Results are declared, so that a call can be typed before the body is read.
	Results []Type
	// ParamNames and ResultNames are empty, or hold a name or "" for each.
	ParamNames, ResultNames []string
	// ParamDims and ResultDims are empty, or hold for each a list that is empty or has a Dim for each axis.
	ParamDims, ResultDims [][]Dim
	// Donated lists the parameters whose memory a result may take over.
	Donated []int
	Loc     *Loc
}

// Variable is a tensor of static shape that persists across the calls of a session.
type Variable struct {
	Name string
	Type Type
	// Initial is nil for a variable that must be stored before it is loaded.
	// It holds every element, or one that stands for them all.
	Initial *Blob
}

// Region is a list of instructions with parameters and results.
type Region struct {
	Params  []*Value
	Body    []*Instr
	Results []*Value
}

// Instr is one use of an op.
type Instr struct {
	Op Op
	// Attrs points to the op's attribute struct, or is nil if it has none. It is never changed, so it may be shared.
	Attrs any
	Args  []*Value
	// Sizes holds a scalar i64 for each Dynamic among the attributes, in field order.
	Sizes   []*Value
	Regions []*Region
	Results []*Value
	Loc     *Loc
	// Weight is nil unless the result has a name. It changes no result.
	Weight *Weight
}

// Value is a region's parameter, with no Def, or result Index of an instruction.
type Value struct {
	Type
	Def   *Instr
	Index int
}

// Loc says where an instruction came from. Any field may be empty.
type Loc struct {
	File      string
	Line, Col int
	// Op is the source op, such as "stablehlo.add", and Scope the layer or function it belongs to.
	Op, Scope string
}

// String returns "file:line:col: op (scope)", less the parts that are unknown.
func (l *Loc) String() string {
	if l == nil {
		return ""
	}
	place := l.File
	if l.Line > 0 {
		place += fmt.Sprintf(":%d:%d", l.Line, l.Col)
	}
	if place != "" && l.Op != "" {
		place += ": "
	}
	place += l.Op
	if l.Scope != "" {
		place += " (" + l.Scope + ")"
	}
	return place
}

// Func returns the function with that name, or nil.
func (m *Module) Func(name string) *Func {
	for _, f := range m.Funcs {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// NewRegion returns an empty region with parameters of the given types.
func NewRegion(params ...Type) *Region {
	r := &Region{Params: make([]*Value, len(params))}
	for i, t := range params {
		r.Params[i] = &Value{Type: t, Index: i}
	}
	return r
}

// All yields each instruction of r and of its nested regions, owners first.
func (r *Region) All() iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) { r.walk(yield) }
}

func (r *Region) walk(yield func(*Instr) bool) bool {
	for _, in := range r.Body {
		if !yield(in) {
			return false
		}
		for _, nested := range in.Regions {
			if !nested.walk(yield) {
				return false
			}
		}
	}
	return true
}

// SetResults gives the instruction new results of the given types.
func (in *Instr) SetResults(types []Type) {
	in.Results = make([]*Value, len(types))
	for i, t := range types {
		in.Results[i] = &Value{Type: t, Def: in, Index: i}
	}
}

// Place names the instruction for a message: its location, or else its op.
func (in *Instr) Place() string {
	if place := in.Loc.String(); place != "" {
		return place
	}
	return in.Op.String()
}

// Is reports whether v is a result of op.
func (v *Value) Is(op Op) bool { return v.Def != nil && v.Def.Op == op }

// Types returns the type of each value.
func Types(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

// Opaque is the element type of source values that have no meaning in Amber.
const Opaque tensor.DType = 0
