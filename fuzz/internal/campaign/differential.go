package campaign

import (
	"context"
	"fmt"

	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm"
)

// Differential returns the campaign that runs generated programs in every way that
// Amber can. Given a Python that has JAX, it compares Amber with XLA instead.
func Differential(python string) harness.Campaign {
	if python != "" {
		return &againstXLA{generated: generated{generate.Options{Small: true, StableHLO: true}}, python: python}
	}
	return differential{}
}

// generated makes cases that are assembly, which no writer has touched.
type generated struct{ generate.Options }

func (g generated) Generate(seed uint64, index int) []byte {
	return []byte(asm.String(generate.Program(harness.Rand(seed, index), g.Options)))
}

func (generated) Shrink(ctx context.Context, text []byte, _ string, fails func([]byte) bool) []byte {
	return shrink.Program(ctx, text, fails)
}

type differential struct{ generated }

// rowsKey marks, in its metadata, a program that does not mix the rows of its batch.
const rowsKey = "independent rows"

func (differential) Generate(seed uint64, index int) []byte {
	r := harness.Rand(seed, index)
	options := generate.Options{Hard: r.IntN(3) == 0, Failing: true}
	var m *ir.Module
	switch r.IntN(8) {
	case 0:
		m = generate.Rows(r, options)
		m.Meta = map[string]string{rowsKey: "true"}
	case 1:
		m = generate.AnySizes(r)
	default:
		m = generate.Program(r, options)
	}
	return []byte(asm.String(m))
}

func (differential) Check(text []byte, report *harness.Report) error {
	text, err := withoutMark(text, "")
	if err != nil {
		return err
	}
	p, err := assemble(text, report)
	if err != nil {
		return err
	}
	if len(p.calls) == 1 {
		p.calls = append(p.calls, p.calls[0]) // to meet a warm plan, dirty memory and changed variables
	}
	plain, err := p.runAgainstF64()
	if err != nil {
		return err
	}
	optimized, err := p.run(keeping)
	if err != nil {
		return err
	}
	if err := p.withinRounding(optimized, plain, rewritten); err != nil {
		return fmt.Errorf("the optimized run differs from the plain one\n%w", err)
	}
	if err := p.sameBitsEverywhere(optimized, plain); err != nil {
		return err
	}
	unfolded, err := p.run(donating, func(s *settings.Settings) { s.KeepConstants = true })
	if err != nil {
		return err
	}
	if err := p.withinRounding(unfolded, plain, rewritten); err != nil {
		return fmt.Errorf("the run with donated inputs and unfolded constants differs from the plain one\n%w", err)
	}
	if bridge.IR(p.module).Meta[rowsKey] != "" {
		report.Count("rows tried alone and in batches")
		err = p.sameBitsInAnyBatch(optimized)
	}
	if err == nil && report.Unjudged == "" {
		report.Count(agreement(optimized, plain))
	}
	return err
}

func (p *program) sameBitsEverywhere(optimized, plain outcome) error {
	same := func(want outcome, name string, options ...vm.Option) error {
		got, err := p.run(keeping, options...)
		if err != nil {
			return err
		}
		if err := compare(got, want, exact); err != nil {
			return fmt.Errorf("the bits change with %s\n%w", name, err)
		}
		return nil
	}
	for _, isa := range kernel.ISAs {
		if !isa.Available() {
			continue
		}
		threads := 2 + (len(p.artifact)+int(isa))%6
		flags := fmt.Sprintf("--isa %s --threads %d", isa, threads)
		if err := same(optimized, flags, vm.WithISA(isa.String()), vm.WithThreads(threads)); err != nil {
			return err
		}
	}
	if len(p.artifact)%4 > 0 { // the slowest run, whose kernels the others have mostly reached
		return nil
	}
	return same(plain, "--isa portable --no-opt", vm.WithISA("portable"), vm.WithoutOptimization())
}

// agreement names the way in which two outcomes agree.
func agreement(got, want outcome) string {
	switch {
	case compare(got, want, exact) != nil:
		return "agree within rounding"
	case want.trap != "":
		return "trap alike"
	}
	return "agree bit for bit"
}
