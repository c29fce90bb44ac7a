package campaign

import (
	"fmt"
	"math/rand/v2"

	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/format/asm"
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

func (g generated) Generate(r *rand.Rand, _ int) []byte {
	return []byte(asm.String(generate.Program(r, g.Options)))
}

func (generated) Shrink(text []byte, _ string, fails func([]byte) bool) []byte {
	return shrink.Program(text, fails)
}

type differential struct{ generated }

func (differential) Check(text []byte, report *harness.Report) error {
	p, err := assemble(text, report)
	if err != nil {
		return err
	}
	p.calls = 2
	plain, err := p.run(lending, vm.WithoutOptimization())
	if err != nil {
		return err
	}
	optimized, err := p.run(lending)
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
	report.Count(agreement(optimized, plain))
	return nil
}

func (p *program) sameBitsEverywhere(optimized, plain outcome) error {
	same := func(want outcome, name string, options ...vm.Option) error {
		got, err := p.run(lending, options...)
		if err != nil {
			return err
		}
		if err := compare(got, want, exact); err != nil {
			return fmt.Errorf("the bits change with %s\n%w", name, err)
		}
		return nil
	}
	for _, isa := range kernel.ISAs {
		if isa.Available() {
			threads := 2 + (len(p.artifact)+int(isa))%6
			if err := same(optimized, fmt.Sprintf("--isa %s --threads %d", isa, threads), vm.WithISA(isa.String()), vm.WithThreads(threads)); err != nil {
				return err
			}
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
