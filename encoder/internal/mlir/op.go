// Package mlir holds MLIR programs as a tree of generic operations, and parses
// that tree from text.
//
// The tree is always in generic form: whatever custom syntax an op was written
// in, it has the name, operands, attributes and regions that
// --mlir-print-op-generic would show. Properties and discardable attributes
// share one dictionary. The package gives no op a meaning; importers do.
//
// Text is untrusted. Nesting is bounded by MaxDepth, and memory is proportional
// to the input.
package mlir

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

// MaxDepth bounds the nesting of regions, types, attributes and locations.
const MaxDepth = 512

// Op is one operation. A file is one Op named "builtin.module".
type Op struct {
	Name     string // with its dialect: "stablehlo.add"
	Operands []*Value
	Results  []*Value
	Attrs    Dict
	Regions  []*Region
	Pos      Pos       // where the op stands in the input
	Loc      *Location // where its producer says it came from; nil if unknown
}

// Origin returns the location for op's instructions: where its producer says it came from, or else where it stands.
func (op *Op) Origin() *ir.Loc {
	loc := &ir.Loc{File: op.Pos.File, Line: op.Pos.Line, Col: op.Pos.Col, Op: op.Name}
	if origin := op.Loc; origin != nil {
		loc.Scope = withoutParameters(origin.Name)
		if origin.File != "" {
			loc.File, loc.Line, loc.Col = origin.File, origin.Line, origin.Col
		}
	}
	return loc
}

// withoutParameters cuts "jit(f)/sum[axes=(0,)]" short, as later versions of JAX do. Parameters can be long, and hold paths.
func withoutParameters(scope string) string {
	if name, parameters, _ := strings.Cut(scope, "["); strings.Contains(parameters, "=") {
		return name
	}
	return scope
}

// String names op for a message: its place in the input, and its name.
func (op *Op) String() string { return op.Pos.String() + ": " + op.Name }

// Nested yields the ops of op's regions at every depth, owners first.
func (op *Op) Nested() iter.Seq[*Op] {
	return func(yield func(*Op) bool) { op.walk(yield) }
}

func (op *Op) walk(yield func(*Op) bool) bool {
	for _, r := range op.Regions {
		for _, block := range r.Blocks {
			for _, inner := range block.Ops {
				if !yield(inner) || !inner.walk(yield) {
					return false
				}
			}
		}
	}
	return true
}

// Region is a list of blocks. The body of a function declaration has none.
type Region struct {
	Blocks []*Block
}

// Block is a list of ops, of which the last is usually a terminator.
type Block struct {
	Args []*Value
	Ops  []*Op
}

// Value is an op's result or a block's argument. Values are compared by pointer.
type Value struct {
	Type Type
	Loc  *Location // of a block argument; JAX puts the argument's name here
}

// Location is the part of an MLIR location that messages use. Of a call site it
// keeps the callee; of a fused location, the first file and the first name.
type Location struct {
	Name      string // of the outermost named location
	File      string // empty if no file is known
	Line, Col int
}

// Pos is a place in the input: a line and a column of text, both from 1, or,
// when Line is 0, an offset into bytecode.
type Pos struct {
	File      string
	Line, Col int
	Offset    int64
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File + ": offset " + strconv.FormatInt(p.Offset, 10)
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ":" + strconv.Itoa(p.Col)
}

// Error is a fault in the input.
type Error struct {
	Pos Pos
	Msg string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Msg }

// Errorf returns an error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Msg: fmt.Sprintf(format, args...)}
}
