// Package campaign holds the four campaigns: what cases each makes, and what it demands of them.
package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// A program is a valid artifact with inputs for its function main.
type program struct {
	module   *format.Module
	artifact []byte
	// calls holds the inputs of each call that a run makes, in one session.
	calls  [][]*tensor.Tensor
	report *harness.Report
}

// assemble reads a generated case.
func assemble(text []byte, report *harness.Report) (*program, error) {
	module, _, err := encoder.Compile("case", text)
	if err != nil {
		return nil, fmt.Errorf("a valid program is refused\n%w", err)
	}
	p := &program{module: module, report: report}
	for _, sample := range bridge.IR(module).Samples {
		p.calls = append(p.calls, sample.Inputs)
	}
	if len(p.calls) == 0 {
		p.calls = append(p.calls, nil)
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

// A caller is a way to call a function.
type caller func(f *vm.Func, inputs []*tensor.Tensor) ([]*tensor.Tensor, error)

// keeping makes a plain call, and checks that its inputs stay as they were.
func keeping(f *vm.Func, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	given := clones(inputs)
	results, err := f.Call(context.Background(), given...)
	if !slices.EqualFunc(given, inputs, func(a, b *tensor.Tensor) bool { return bytes.Equal(a.Bytes(), b.Bytes()) }) {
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
func (p *program) run(call caller, options ...vm.Option) (outcome, error) {
	loaded, err := load(p.artifact, options...)
	if err != nil {
		return outcome{}, fmt.Errorf("a valid artifact is refused\n%w", err)
	}
	defer loaded.Close()
	return p.runLoaded(loaded, call)
}

func (p *program) runLoaded(loaded *vm.Program, call caller) (o outcome, err error) {
	session := loaded.NewSession()
	defer session.Close()
	f, err := session.Func("main")
	if err != nil {
		return o, err
	}
	var traps []string
	for _, inputs := range p.calls {
		before := saved(session)
		results, err := call(f, inputs)
		trap, trapped := errors.AsType[*vm.Trap](err)
		switch {
		case err == nil:
			o.results = append(o.results, results...)
		case !trapped:
			return o, err
		case !bytes.Equal(saved(session), before):
			return o, fmt.Errorf("a call that traps changes its session\n%w", err)
		default:
			traps = append(traps, trap.Err.Error())
		}
	}
	o.trap = strings.Join(traps, "; then ")
	return o, nil
}

func saved(session *vm.Session) []byte {
	var state bytes.Buffer
	_ = session.Save(&state) // a buffer takes everything
	return state.Bytes()
}

// A watcher sees each op of a plain run, and may change its results.
type watcher func(in *ir.Instr, args, sizes, results []*tensor.Tensor) error

func watching(w watcher) vm.Option { return func(s *settings.Settings) { s.OnValues = w } }

// needing marks a finding as one that shows only with a flag, so that it cannot pass for want of it.
func needing(flag string, text []byte) []byte {
	return slices.Concat([]byte(needsPrefix+flag+"\n"), text)
}

const needsPrefix = "; needs "

// withoutMark returns the case in a finding, unless that needs a flag other than the one given.
func withoutMark(text []byte, given string) ([]byte, error) {
	rest, marked := bytes.CutPrefix(text, []byte(needsPrefix))
	if !marked {
		return text, nil
	}
	flag, rest, _ := bytes.Cut(rest, []byte("\n"))
	if needed := string(bytes.TrimSpace(flag)); needed != given {
		return nil, fmt.Errorf("this finding needs %s: the .txt file beside it has the command", needed)
	}
	return rest, nil
}
