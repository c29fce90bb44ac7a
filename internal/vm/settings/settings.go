// Package settings holds what a vm.Option sets. Amber's own commands write options
// of their own against it, to reach the switches and probes that are not kept for good.
package settings

import (
	"context"
	"time"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/tensor"
)

// Settings configures a loaded program. The zero value gives the defaults.
type Settings struct {
	Threads int
	ISA     string
	NoOpt   bool
	// MemoryLimit, if not 0, makes a new Budget. With neither, programs share the process's.
	MemoryLimit int64
	Budget      *budget.Budget
	Seed        uint64
	Hosts       map[string]HostFunc

	// KeepConstants folds only what shapes depend on, so that a program without inputs runs its kernels.
	KeepConstants bool
	// Poison fills recycled memory with junk before each plan runs, and verifies the code after each pass.
	Poison bool
	// OnStep is told the time of each step that runs. A run of scalar steps counts as its first.
	OnStep func(step *Step, elapsed time.Duration)
	// OnValues makes the program run op by op, and sees each op's operands, sizes
	// and results. An error from it is a trap at that op.
	OnValues func(in *ir.Instr, args, sizes, results []*tensor.Tensor) error
	// OnPass sees the code after each pass that prepares it, with notes on its symbolic sizes.
	OnPass func(pass string, code *ir.Region, notes []string)
	// Explain, if not nil, is given the program's Explainer on loading.
	Explain *Explainer
}

// HostFunc runs a custom call.
type HostFunc func(ctx context.Context, call *ir.CustomCall, args []*tensor.Tensor) ([]*tensor.Tensor, error)

// Explainer plans a public function for inputs of static types, without running it or packing its weights.
type Explainer func(ctx context.Context, name string, inputs []ir.Type) (*Plan, error)

// Plan describes how a function will run.
type Plan struct {
	Steps []*Step
	// ArenaBytes is the working memory of a call, and ResultBytes what it returns.
	ArenaBytes, ResultBytes int
	// Rest is the instruction at which the plan stops, because what follows depends on values; or nil.
	Rest *ir.Instr
}

// Step describes one step of a plan.
type Step struct {
	// Index is the step's place in its plan, which jumps refer to.
	Index int
	// Name is the kernel or machine instruction; Detail its operands, shapes and fused ops.
	Name, Detail string
	Loc          *ir.Loc
	// FLOPs counts arithmetic for one run of the step.
	FLOPs int64
	// Loops is the number of loops around the step.
	Loops int
}
