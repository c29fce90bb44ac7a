package campaign

import (
	"embed"
	"slices"
	"strings"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// A knownFault is one in a past amber-run, which is beyond repair. docs/compatibility.md lists them for users.
//
// It excuses a wrong answer only if all of these hold: the runner gets the fault's witness wrong,
// the program has the instruction that sets the fault off, and the answer shows the fault's symptom.
type knownFault struct {
	// name is that of the witness in the folder faults, a small program whose comment gives the cause.
	name    string
	setsOff func(*ir.Instr) bool
	// crash holds words of the message with which the runner fails. If it is
	// empty, the runner gives wrong results, and right ones with --no-opt unless the fault is in a kernel.
	crash      string
	isInKernel bool
}

//go:embed faults/*.amber
var witnesses embed.FS

var knownFaults = []*knownFault{
	{name: "negative-zero", setsOff: func(in *ir.Instr) bool {
		return in.Op == ir.OpMax && slices.ContainsFunc(in.Args, isZero) && slices.ContainsFunc(in.Args, followsProduct)
	}},
	{name: "spread-scale", setsOff: func(in *ir.Instr) bool {
		isShifted := func(v *ir.Value) bool { return isArithmetic(v) && followsProduct(v) }
		return (in.Op == ir.OpMul || in.Op == ir.OpDiv) && slices.ContainsFunc(in.Args, isShifted)
	}},
	{name: "empty-require", crash: "internal error", setsOff: func(in *ir.Instr) bool {
		mayBeZero := func(size int) bool { return ir.SizesAgree(size, 0) }
		return in.Op == ir.OpRequire && slices.ContainsFunc(in.Args[0].Shape, mayBeZero)
	}},
	{name: "padding-without-zero", isInKernel: true, setsOff: func(in *ir.Instr) bool {
		return in.Op == ir.OpConv && in.Args[0].DType == tensor.F8E8M0FNU
	}},
}

func isZero(v *ir.Value) bool {
	bits, isConstant := ir.SplatBits(v)
	return isConstant && bits == 0
}

func isArithmetic(v *ir.Value) bool {
	return slices.ContainsFunc([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv}, v.Is)
}

// followsProduct reports whether v is a product of floats, or arithmetic on one.
func followsProduct(v *ir.Value) bool {
	if isArithmetic(v) {
		return slices.ContainsFunc(v.Def.Args, followsProduct)
	}
	return v.DType.IsFloat() && (v.Is(ir.OpDot) || v.Is(ir.OpConv))
}

// knownFault returns the fault that explains a wrong answer, or nil.
func (t *trial) knownFault(r *runner, wrong answer) *knownFault {
	if isFrozen := t.module == nil; isFrozen || !r.isAmber {
		return nil
	}
	for _, f := range knownFaults {
		if f.isSetOffBy(bridge.IR(t.module)) && t.shows(f, r, wrong) && r.has(f) {
			return f
		}
	}
	return nil
}

func (f *knownFault) isSetOffBy(m *ir.Module) bool {
	return slices.ContainsFunc(m.Funcs, func(fn *ir.Func) bool { return slices.ContainsFunc(slices.Collect(fn.Body.All()), f.setsOff) })
}

func (t *trial) shows(f *knownFault, r *runner, wrong answer) bool {
	if f.crash != "" {
		return wrong.err != nil && strings.Contains(wrong.stderr, f.crash)
	}
	return wrong.err == nil && (f.isInKernel || t.mark(t.ask(r, "--no-opt")) == nil)
}

func (r *runner) has(f *knownFault) bool {
	has, known := r.faults[f]
	if !known {
		has = f.showsOnWitness(r)
		r.faults[f] = has
	}
	return has
}

func (f *knownFault) witness() (*program, error) {
	text, err := witnesses.ReadFile("faults/" + f.name + ".amber")
	if err != nil {
		return nil, err
	}
	return assemble(text, new(harness.Report))
}

// showsOnWitness reports false if it cannot tell, so that the wrong answer is a finding.
func (f *knownFault) showsOnWitness(r *runner) bool {
	p, err := f.witness()
	if err != nil {
		return false
	}
	plain, err := p.run(keeping, vm.WithoutOptimization())
	if err != nil {
		return false
	}
	t, err := newTrial(p, plain, func(got outcome) error { return compare(got, plain, exact) })
	if err != nil {
		return false
	}
	defer t.close()
	a := t.ask(r)
	return t.mark(a) != nil && t.shows(f, r, a)
}
