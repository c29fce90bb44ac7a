// Package importer is the frame that every importer works in. An importer is a
// table from source op to lowering. The frame gives it the rest:
//
//   - a Frame, which builds the module, knows which source op is being lowered,
//     and puts that op's place on each instruction, warning and error;
//   - a Scope, which maps the source's values to what they were lowered to;
//   - an Unsupported list, so that one error names every op that has no lowering.
//
// An import runs like this:
//
//	f := importer.New("model.onnx", "onnx")
//	module, warnings, err := f.Run(func() {
//		f.Refuse(findUnsupported(graph))
//		f.Func("main", types, func(params []*ir.Value) []*ir.Value {
//			for _, node := range graph.Nodes {
//				f.At(&ir.Loc{File: f.File, Op: node.Type, Scope: importer.Printable(node.Name)})
//				...
//			}
//		})
//	})
//
// Lowerings return no error. Failf and Need abandon the import, and Run reports why.
package importer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// Frame is the state that all importers share.
type Frame struct {
	*ir.Builder
	// File names the source in messages.
	File string

	input    fmt.Stringer // see AtInput
	depth    int          // of the source's regions
	warnings []string
	warned   map[string]bool
}

// New returns a frame with an empty module of the given dialect.
func New(file, dialect string) *Frame {
	f := &Frame{Builder: ir.NewBuilder(), File: file, warned: map[string]bool{}}
	f.Module.Dialect = dialect
	f.At(&ir.Loc{File: file})
	return f
}

// Error is the reason that an import was abandoned.
type Error struct {
	// Place is where in the source the fault is, as in "f.mlir:3:5: stablehlo.add".
	Place   string
	Message string
}

func (e *Error) Error() string {
	if e.Place == "" {
		return e.Message
	}
	return e.Place + ": " + e.Message
}

// Run calls build, which fills the module. An error is an *Error.
func (f *Frame) Run(build func()) (module *ir.Module, warnings []string, err error) {
	if fault, failed := errors.AsType[*ir.Error](attempt(build)); failed {
		return nil, nil, f.located(f.withoutRepeatedOp(fault.Message))
	}
	return f.Module, f.warnings, nil
}

func attempt(build func()) (err error) {
	defer ir.Catch(&err)
	build()
	return nil
}

// withoutRepeatedOp drops the name that the IR's rules put before a message, if it only repeats the source op's.
func (f *Frame) withoutRepeatedOp(message string) string {
	_, sourceOp, _ := strings.Cut(f.Loc.Op, ".")
	if op, rest, found := strings.Cut(message, ": "); found && strings.HasPrefix(sourceOp, op) {
		return rest
	}
	return message
}

// At moves to a source op. Its location goes on the instructions and messages that follow.
func (f *Frame) At(origin *ir.Loc) { f.AtInput(nil, origin) }

// AtInput is At for a source that has lines or offsets of its own. Messages point
// at the input, while instructions keep the origin that the producer recorded.
func (f *Frame) AtInput(input fmt.Stringer, origin *ir.Loc) {
	f.input = input
	f.Loc = origin
}

func (f *Frame) located(message string) *Error {
	if f.input != nil {
		return &Error{f.input.String(), message}
	}
	return &Error{f.Loc.String(), message}
}

// maxDepth leaves room, within the IR's limit, for the regions that a lowering adds.
const maxDepth = ir.MaxNesting - 4

// Nested calls lower on a region or subgraph of the source, and then moves back to the op that owns it.
func (f *Frame) Nested(lower func()) {
	input, origin := f.input, f.Loc
	f.depth++
	f.Need(f.depth < maxDepth, "regions are nested beyond the limit of %d", maxDepth)
	lower()
	f.depth--
	f.AtInput(input, origin)
}

// Need abandons the import unless a constraint holds.
func (f *Frame) Need(ok bool, format string, args ...any) {
	if !ok {
		f.Failf(format, args...)
	}
}

const maxWarnings = 50

// Warnf records a warning, at the first place that gives cause for it.
func (f *Frame) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if f.warned[message] || len(f.warnings) > maxWarnings {
		return
	}
	f.warned[message] = true
	if len(f.warnings) == maxWarnings {
		message = "this and further warnings are left out"
	}
	f.warnings = append(f.warnings, f.located(message).Error())
}

// Unreachable stands in, with a warning, for valid source that has no meaning here.
func (f *Frame) Unreachable(reason string, results []ir.Type) []*ir.Value {
	f.Warnf("%s; it traps if it is reached", reason)
	return f.Add(&ir.Instr{Op: ir.OpUnreachable, Attrs: &ir.Unreachable{Message: reason, Results: results}})
}

// HostCall appends, with a warning, a call of a function that the embedding program must supply.
func (f *Frame) HostCall(call *ir.CustomCall, args []*ir.Value) []*ir.Value {
	f.Warnf("custom call %.300q traps if it is reached, unless the program that embeds Amber supplies it", call.Name)
	return f.Add(&ir.Instr{Op: ir.OpCustomCall, Attrs: call, Args: args})
}

// Array returns a value in the form that package lower works with.
func (f *Frame) Array(v *ir.Value) lower.Array { return lower.Of(f.Builder, v) }

// Arrays returns each value as an Array.
func (f *Frame) Arrays(values []*ir.Value) []lower.Array { return lower.Arrays(f.Builder, values) }

// Printable makes text from a source safe to show: bounded, and with control characters escaped.
func Printable(text string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.300s", text))
	return quoted[1 : len(quoted)-1]
}
