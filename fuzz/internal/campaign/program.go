// Package campaign holds the four campaigns: what cases each makes, and what it demands of them.
package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// A program is a valid artifact with inputs for its function main.
type program struct {
	module   *format.Module
	artifact []byte
	inputs   []*tensor.Tensor
	// calls is how often a run calls it, in one session: the second call finds a warm plan, dirty memory and changed variables.
	calls int
}

// assemble reads a generated case.
func assemble(text []byte, report *harness.Report) (*program, error) {
	module, _, err := encoder.Compile("case", text)
	if err != nil {
		return nil, fmt.Errorf("a valid program is refused\n%w", err)
	}
	p := &program{module: module, calls: 1}
	if samples := bridge.IR(module).Samples; len(samples) > 0 {
		p.inputs = samples[0].Inputs
	}
	if p.artifact, err = encoder.Encode(module, encoder.Options{}); err != nil {
		return nil, fmt.Errorf("a valid program cannot be written\n%w", err)
	}
	report.Ops = opsOf(module)
	return p, nil
}

func opsOf(module *format.Module) (ops []ir.Op) {
	for _, f := range bridge.IR(module).Live() {
		for in := range f.Body.All() {
			ops = append(ops, in.Op)
		}
	}
	slices.Sort(ops)
	return slices.Compact(ops)
}

// load poisons recycled memory, and binds what Amber's commands do.
func load(artifact []byte, options ...vm.Option) (*vm.Program, error) {
	all := []vm.Option{vm.WithThreads(1), func(s *settings.Settings) { s.Poison = true }}
	for name, call := range check.Calls() {
		all = append(all, vm.WithHostFunc(name, call))
	}
	return vm.Load(artifact, append(all, options...)...)
}

// An outcome holds the results of each call, up to one that traps.
type outcome struct {
	results []*tensor.Tensor
	trap    string
}

// A caller is a way to call a function.
type caller func(f *vm.Func, inputs []*tensor.Tensor) ([]*tensor.Tensor, error)

func lending(f *vm.Func, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	lent := clones(inputs)
	results, err := f.Call(context.Background(), lent...)
	if !slices.EqualFunc(lent, inputs, func(a, b *tensor.Tensor) bool { return bytes.Equal(a.Bytes(), b.Bytes()) }) {
		return nil, errors.New("a call changed its input")
	}
	return results, err
}

// donating has each result overwrite an input of its type, if there is one.
func donating(f *vm.Func, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	inputs = clones(inputs)
	free, outputs := slices.Clone(inputs), make([]*tensor.Tensor, len(f.Outputs()))
	for i, port := range f.Outputs() {
		if k := slices.IndexFunc(free, func(t *tensor.Tensor) bool { return t.DType() == port.DType && slices.Equal(t.Shape(), port.Shape) }); k >= 0 {
			outputs[i] = free[k]
			free = slices.Delete(free, k, k+1)
		}
	}
	return outputs, f.CallInto(context.Background(), outputs, inputs...)
}

func clones(tensors []*tensor.Tensor) []*tensor.Tensor {
	copies := make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		copies[i] = tensor.New(t.DType(), t.Shape()...)
		copy(copies[i].Bytes(), t.Bytes())
	}
	return copies
}

// run returns an error for any failure but a trap.
func (p *program) run(call caller, options ...vm.Option) (o outcome, err error) {
	loaded, err := load(p.artifact, options...)
	if err != nil {
		return o, fmt.Errorf("a valid artifact is refused\n%w", err)
	}
	defer loaded.Close()
	f, err := loaded.NewSession().Func("main")
	for i := 0; err == nil && i < p.calls; i++ {
		var results []*tensor.Tensor
		if results, err = call(f, p.inputs); err == nil {
			o.results = append(o.results, results...)
		}
	}
	if trap := (*vm.Trap)(nil); errors.As(err, &trap) {
		o.trap, err = trap.Err.Error(), nil
	}
	return o, err
}

// A slack says how far a result's number may be from the expected one. It is negative where the bits must be equal.
type slack func(result, index int) float64

func exact(int, int) float64 { return -1 }

// compare returns the first difference. Any NaN equals any other.
func compare(got, want outcome, allowed slack) error {
	if got.trap != want.trap || len(got.results) != len(want.results) {
		return fmt.Errorf("expected %d results and the trap %q, found %d and %q", len(want.results), want.trap, len(got.results), got.trap)
	}
	for r, w := range want.results {
		g := got.results[r]
		if !typeOf(g).Equal(typeOf(w)) {
			return fmt.Errorf("result %d: expected %s, found %s", r, typeOf(w), typeOf(g))
		}
		if bytes.Equal(g.Bytes(), w.Bytes()) {
			continue
		}
		for i := range numberCount(w) {
			if distance(g, w, i) > allowed(r, i) {
				return fmt.Errorf("result %d, %s, at %v: expected %v, found %v", r, typeOf(w), check.Index(w, i*w.Len()/numberCount(w)), number(w, i), number(g, i))
			}
		}
	}
	return nil
}

func typeOf(t *tensor.Tensor) ir.Type { return ir.TensorOf(t.DType(), t.Shape()...) }

// numberCount counts both parts of a complex element.
func numberCount(t *tensor.Tensor) int { return len(t.Bytes()) / max(scalar.Part(t.DType()).Size(), 1) }

func number(t *tensor.Tensor, i int) float64 {
	part := scalar.Part(t.DType())
	return scalar.Float(part, scalar.Get(part, t.Bytes(), i))
}

// distance is negative between equal bits, 0 between zeros of different sign, and infinite between different integers.
func distance(a, b *tensor.Tensor, i int) float64 {
	part, x, y := scalar.Part(a.DType()), number(a, i), number(b, i)
	switch {
	case scalar.Get(part, a.Bytes(), i) == scalar.Get(part, b.Bytes(), i) || math.IsNaN(x) && math.IsNaN(y):
		return -1
	case !part.IsFloat() || math.IsNaN(x-y):
		return math.Inf(1)
	}
	return math.Abs(x - y)
}
